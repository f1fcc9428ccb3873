/** Lists pi's providers, and serves their models from addresses that the editor chose. @module */
import type { Handlers } from "../../channel/peer.ts";
import { literal, type PiCalls } from "../../channel/protocol.ts";
import type { State } from "../state.ts";

export function providerCalls(state: State): Partial<Handlers<PiCalls>> {
  return {
    logout: ({ provider }) => state.session.modelRuntime.logout(provider),

    providers() {
      const runtime = state.session.modelRuntime;
      return runtime.getProviders().flatMap(({ id, name }) => {
        const [model] = runtime.getModels(id);
        const { configured, source } = runtime.getProviderAuthStatus(id);
        const credential = configured ? source : undefined;
        return model ? [{ id, name, api: model.api, baseUrl: model.baseUrl, credential }] : [];
      });
    },

    // Registering over the real id would send the user's stored key, and its headers, to the new address.
    async routeProviders(routes) {
      const runtime = state.session.modelRuntime;
      for (const { provider, alias, api, baseUrl, headers } of routes) {
        runtime.unregisterProvider(alias);
        const bearer = Object.entries(headers).find(([name]) => /^authorization$/i.test(name))?.[1];
        runtime.registerProvider(alias, {
          name: runtime.getProvider(provider)?.name,
          api,
          baseUrl,
          // pi wants a key, and without one of ours would look for the user's.
          apiKey: literal(bearer?.replace(/^Bearer /i, "") || "unused"),
          headers: Object.fromEntries(Object.entries(headers).map(([name, value]) => [name, literal(value)])),
          models: runtime.getModels(provider).map((model) => {
            const { id, name, reasoning, thinkingLevelMap, input, cost, contextWindow, maxTokens } = model;
            const compat = model.api === api ? model.compat : undefined;
            return { id, name, reasoning, thinkingLevelMap, input, cost, contextWindow, maxTokens, compat };
          }),
        });
      }
      await runtime.refresh({ allowNetwork: false });
    },
  };
}
