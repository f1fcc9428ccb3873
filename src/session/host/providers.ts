/** The providers that the editor has rerouted or switched off. They last as long as the connection. @module */
import type { ModelInfo, ProviderRoute } from "../../channel/protocol.ts";

const ALIAS_PREFIX = "pier-route-";

export class Providers {
  readonly #routes = new Map<string, ProviderRoute>();
  readonly #disabled = new Set<string>();

  get routes(): ProviderRoute[] {
    return [...this.#routes.values()];
  }

  route(route: Omit<ProviderRoute, "alias">): void {
    this.#disabled.delete(route.provider);
    this.#routes.set(route.provider, { ...route, alias: ALIAS_PREFIX + route.provider });
  }

  disable(provider: string): void {
    this.#routes.delete(provider);
    this.#disabled.add(provider);
  }

  isDisabled(provider: string): boolean {
    return this.#disabled.has(this.publicId(provider));
  }

  /** The id that users know a provider by, rerouted or not. */
  publicId(provider: string): string {
    return provider.startsWith(ALIAS_PREFIX) ? provider.slice(ALIAS_PREFIX.length) : provider;
  }

  /** Of a provider and its alias, only the one in force. */
  usable(models: ModelInfo[]): ModelInfo[] {
    return models.filter(({ provider }) => {
      const id = this.publicId(provider);
      return !this.#disabled.has(id) && provider === (this.#routes.get(id)?.alias ?? id);
    });
  }
}
