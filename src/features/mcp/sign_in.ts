/** Signs in to an MCP server with OAuth. The SDK speaks the protocol; this asks the user and keeps the tokens. @module */
import {
  auth,
  type AuthOptions,
  type AuthProvider,
  extractWWWAuthenticateParams,
  type OAuthClientProvider,
  type OAuthDiscoveryState,
  type StoredOAuthClientInformation,
  type StoredOAuthTokens,
} from "@modelcontextprotocol/client";
import { abortable, ignore } from "../../base/async.ts";
import { readJson, remove, sha256, statePath, writeAtomically } from "../../base/disk.ts";
import { messageOf } from "../../base/failure.ts";
import { fetchAsUser } from "../../base/http.ts";
import type { McpServer } from "../../session/setup.ts";
import type { McpParts } from "./caller.ts";

interface Saved {
  v: 1;
  url: string;
  redirectUrl?: string;
  client?: StoredOAuthClientInformation;
  tokens?: StoredOAuthTokens;
}

const BROWSER_MS = 10 * 60_000;

export class SignIn implements AuthProvider {
  /** Why the server is still out of reach. Once this is set, the user is not asked again. */
  #status?: string;
  #refreshing?: Promise<boolean>;

  /** @param owner `done` is called when a sign-in has ended, either way. */
  constructor(
    private readonly server: Extract<McpServer, { url: string }>,
    private readonly parts: McpParts,
    private readonly owner: { signal: AbortSignal; done(): void },
  ) {}

  get secrets(): string[] {
    const { tokens } = this.#saved;
    return [tokens?.access_token, tokens?.refresh_token].filter((token) => token !== undefined);
  }

  token(): Promise<string | undefined> {
    return Promise.resolve(this.#hasOwnCredentials ? undefined : this.#saved.tokens?.access_token);
  }

  /** A sign-in takes longer than any request may, so the request fails and the server is tried again afterwards. */
  async onUnauthorized({ response }: { response: Response }): Promise<void> {
    if (this.#hasOwnCredentials) throw new Error("it answered 401: check the Authorization header in its settings");
    const { resourceMetadataUrl, scope } = extractWWWAuthenticateParams(response);
    const options = { serverUrl: this.server.url, resourceMetadataUrl, scope, fetchFn: fetchAsUser };
    // A refresh token may be good for one use only.
    if (await (this.#refreshing ??= this.#refresh(options).finally(() => this.#refreshing = undefined))) return;
    if (!this.parts.editor.can.urls) {
      throw new Error("it answered 401, and this editor cannot open a sign-in page: put a token in its headers");
    }
    if (!this.#status) {
      this.#status = "it is waiting for you to sign in";
      const failed = (error: unknown): string => `the sign-in failed (${messageOf(error)}): /reload starts it again`;
      this.#signIn(options).then(() => "it no longer accepts the sign-in: /reload starts another", failed).then((
        status,
      ) => this.#status = status).then(this.owner.done);
    }
    throw new Error(`it answered 401, and ${this.#status}`);
  }

  async #refresh(options: AuthOptions): Promise<boolean> {
    const saved = this.#saved;
    return saved.tokens?.refresh_token !== undefined && await auth(this.#provider(saved), options) === "AUTHORIZED";
  }

  async #signIn(options: AuthOptions): Promise<void> {
    const state = crypto.randomUUID();
    const answer = Promise.withResolvers<URLSearchParams>();
    const listener = Deno.serve({ hostname: "127.0.0.1", port: 0, onListen: ignore }, ({ url }) => {
      const { searchParams } = new URL(url);
      if (searchParams.get("state") !== state) {
        return new Response("This is not the sign-in under way.", { status: 400 });
      }
      answer.resolve(searchParams);
      return new Response("You can go back to your editor.");
    });
    using closing = new DisposableStack();
    closing.defer(() => void listener.shutdown());

    // A client is registered with its address, whose port is new each time.
    const redirectUrl = `http://127.0.0.1:${listener.addr.port}/callback`;
    let page: URL | undefined;
    const provider = { ...this.#provider({ v: 1, url: this.server.url, redirectUrl }), state: () => state };
    await auth({ ...provider, redirectToAuthorization: (url) => void (page = url) }, options);
    const signal = AbortSignal.any([this.owner.signal, AbortSignal.timeout(BROWSER_MS)]);
    const message = `Sign in to the MCP server "${this.server.name}"`;
    const { action, elicitationId } = await this.parts.links.offer({ url: page?.href, message }, signal);
    if (action !== "accept") throw new Error("its page was not opened");
    closing.defer(() => this.parts.links.complete(elicitationId));

    const params = await abortable(answer.promise, signal);
    const authorizationCode = params.get("code");
    if (!authorizationCode) throw new Error(params.get("error") ?? "no code came back");
    await auth(provider, { ...options, authorizationCode, iss: params.get("iss") ?? undefined });
  }

  #provider(saved: Saved): OAuthClientProvider {
    const flow: { verifier: string; discovery?: OAuthDiscoveryState } = { verifier: "" };
    return {
      redirectUrl: saved.redirectUrl,
      clientMetadata: {
        client_name: "Pier",
        redirect_uris: [saved.redirectUrl ?? ""],
        grant_types: ["authorization_code", "refresh_token"],
        response_types: ["code"],
        token_endpoint_auth_method: "none",
      },
      sdkLogger: {},
      clientInformation: () => saved.client,
      saveClientInformation: (client) => void (saved.client = client),
      tokens: () => saved.tokens,
      saveTokens: (tokens) => writeAtomically(this.#path, JSON.stringify(Object.assign(saved, { tokens }))),
      invalidateCredentials: () => {
        saved.tokens = undefined;
        remove(this.#path);
      },
      codeVerifier: () => flow.verifier,
      saveCodeVerifier: (verifier) => void (flow.verifier = verifier),
      discoveryState: () => flow.discovery,
      saveDiscoveryState: (discovery) => void (flow.discovery = discovery),
      redirectToAuthorization: ignore,
    };
  }

  get #hasOwnCredentials(): boolean {
    return Object.keys(this.server.headers).some((name) => name.toLowerCase() === "authorization");
  }

  /** Read afresh each time, as another Pier may have signed in. */
  get #saved(): Saved {
    return readJson(this.#path) ?? { v: 1, url: this.server.url };
  }

  get #path(): string {
    return statePath("mcp", `${sha256(this.server.url).slice(0, 32)}.json`);
  }
}
