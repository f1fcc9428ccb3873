/** Sign-in as the editor sees it. pi owns the credentials; this only asks it about them. @module */
import type * as acp from "@agentclientprotocol/sdk/unstable";
import { Failure, oneOf } from "../../base/failure.ts";
import { logFailure } from "../../base/log.ts";
import type { Description } from "../../channel/protocol.ts";
import type { Features } from "../../features/list.ts";
import type { Host } from "../../session/host/host.ts";
import type { AcpEditor } from "../editor.ts";
import { loginMethods } from "./login_methods.ts";

export class Auth {
  /** What the editor was last told, once it has asked. */
  #told?: string;
  /** The provider of the latest turn. */
  #provider?: string;

  constructor(private readonly host: Host<Features>, private readonly editor: AcpEditor) {
    host.watchers.add((session, ending) => {
      if (!ending) return;
      this.#provider = session.pi.info.model?.provider;
      const refused = ending.reason === "error" && ending.failure.kind === "auth";
      if (refused || this.#told?.includes("unauthenticated")) this.recheck();
    });
  }

  async status(): Promise<acp.AuthStatusResponse> {
    const status = await this.#read();
    this.#told = JSON.stringify(status);
    return status;
  }

  /** The login itself happens in a terminal, so this succeeds once a model is usable. */
  async logIn(methodId: string): Promise<Record<string, never>> {
    oneOf("the login method", methodId, loginMethods(this.editor.can).map(({ id }) => id));
    const status = await this.#read();
    this.#publish(status);
    if (status.state !== "authenticated") throw new Failure("auth", "Cannot log in as no model has a credential yet");
    this.#reloadCredentials();
    return {};
  }

  async logOut(): Promise<Record<string, never>> {
    const after = await this.host.probe(async ({ extension }) => {
      const before = await extension.call("describe");
      this.#told ??= JSON.stringify(this.#statusOf(before));
      const provider = this.#inUse() ?? before.model?.provider;
      if (provider) await extension.call("logout", { provider });
      return await extension.call("describe");
    });
    this.#reloadCredentials();
    this.#publish(this.#statusOf(after));
    return {};
  }

  /** Tells an editor that follows the status whether it has changed. */
  recheck(): void {
    if (this.#told) this.#read().then((status) => this.#publish(status), logFailure("check the sign-in status"));
  }

  #inUse(): string | undefined {
    const open = this.host.open.map(({ pi }) => pi.info.model?.provider);
    return open.length === 0 || open.includes(this.#provider) ? this.#provider : open.at(-1);
  }

  async #read(): Promise<acp.AuthStatusResponse> {
    return this.#statusOf(await this.host.probe(({ extension }) => extension.call("describe")));
  }

  #statusOf({ models }: Description): acp.AuthStatusResponse {
    const names = new Set(this.host.providers.usable(models).map(({ providerName }) => providerName));
    return names.size > 0
      ? { state: "authenticated", accounts: [...names].map((label) => ({ label })) }
      : { state: "unauthenticated" };
  }

  #publish(status: acp.AuthStatusResponse): void {
    const changed = this.#told !== undefined && this.#told !== JSON.stringify(status);
    if (!changed) return;
    this.#told = JSON.stringify(status);
    const label = status.accounts?.map(({ label }) => label).join(", ");
    this.editor.notify("auth/status_update", status);
    this.editor.notify("_auth/status_update", {
      authStatus: label ? { kind: "external", label } : { kind: "none", label: "Not signed in" },
    });
  }

  /** A pi reads the credentials as it starts. */
  #reloadCredentials(): void {
    for (const session of this.host.open) {
      session.turns.inOrder(() => session.pi.sleep()).catch(logFailure("restart pi"));
    }
  }
}
