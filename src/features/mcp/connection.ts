/** One of the editor's servers over time: connects, and keeps trying. Invariant: its errors hold none of its secrets. @module */
import type { CallToolResult, Tool } from "@modelcontextprotocol/client";
import { ignore } from "../../base/async.ts";
import { Failure, messageOf } from "../../base/failure.ts";
import { tail } from "../../base/text.ts";
import type { Input } from "../../channel/protocol.ts";
import type { McpServer } from "../../session/setup.ts";
import type { CallOptions, McpParts } from "./caller.ts";
import { McpLink } from "./client.ts";
import { SignIn } from "./sign_in.ts";

const RETRY_MS = { first: 500, most: 30_000 };
/** A link that lasted this long was a success, so the back-off starts again. */
const STABLE_MS = 10_000;
/** An error loses little by a word too many. A result may rightly hold a path or a name from the settings. */
const HIDDEN_IN = {
  error: { names: /./, length: 4 },
  result: { names: /(key|token|secret|password|authorization|cookie)$/i, length: 12 },
};

export class Connection {
  link?: McpLink;
  /** Why the last attempt failed. */
  problem?: string;
  /** The attempt under way. */
  connecting?: Promise<void>;
  /** What the server called itself, when it last answered. */
  product = "";
  #life = new AbortController();
  #failures = 0;
  #signIn?: SignIn;
  #retry?: ReturnType<typeof setTimeout>;

  /** @param routes The ways to reach it, in the order to try them. */
  constructor(
    readonly server: McpServer,
    private readonly routes: McpServer[],
    private readonly parts: McpParts,
    private readonly changed: (connection: Connection) => void,
  ) {}

  get tools(): Tool[] {
    return this.link?.tools ?? [];
  }

  /** How the server wants to be used, in its own words. */
  get instructions(): string | undefined {
    return this.#withoutCredentials(this.link?.client.getInstructions()?.trim());
  }

  /** Tries now, unless it is connected or trying. */
  connect(): void {
    if (this.link || this.connecting) return;
    clearTimeout(this.#retry);
    const attempt = this.#attempt(this.#life.signal).finally(() =>
      this.connecting === attempt && (this.connecting = undefined)
    );
    this.connecting = attempt;
  }

  /** Uses the live link. */
  async use<T>(work: (link: McpLink) => Promise<T>): Promise<T> {
    try {
      if (!this.link) throw new Failure("refused", this.problem ?? "it is not connected");
      return this.#withoutCredentials(await work(this.link));
    } catch (error) {
      throw new Failure("refused", `The MCP server "${this.server.name}" failed: ${this.#redacted(messageOf(error))}`);
    }
  }

  call(name: string, input: Input, options: CallOptions): Promise<CallToolResult> {
    return this.use((link) => link.call(name, input, options));
  }

  /** Lets go of the server until `connect` is called again. */
  async disconnect(): Promise<void> {
    const { link, connecting } = this;
    clearTimeout(this.#retry);
    this.#life.abort();
    this.#life = new AbortController();
    this.link = this.connecting = undefined;
    this.problem = this.#signIn = undefined;
    this.#failures = 0;
    await Promise.all([link?.close(), connecting]);
  }

  async #attempt(signal: AbortSignal): Promise<void> {
    const { McpLink, SignIn } = await import("./client.ts");
    const done = (): unknown => Promise.resolve(this.connecting).then(() => signal.aborted || this.connect());
    if ("url" in this.server && !signal.aborted) this.#signIn ??= new SignIn(this.server, this.parts, { signal, done });
    const problems: string[] = [];
    // A command that is only a fallback may be a heavy one, so it is not run at every retry.
    const routes = this.routes.filter((route, index) => index === 0 || route.type !== "stdio" || this.#failures <= 1);
    for (const route of routes) {
      try {
        signal.throwIfAborted();
        const since = Date.now();
        const link = new McpLink(route, this.parts, {
          toolsChanged: () => this.changed(this),
          lost: (reason) => {
            if (Date.now() - since > STABLE_MS) this.#failures = 0;
            this.#failed(reason);
          },
        }, this.#signIn);
        await link.connect(signal);
        if (signal.aborted) return await link.close().catch(ignore);
        Object.assign(this, { link, problem: undefined, product: link.client.getServerVersion()?.name ?? "" });
        return this.changed(this);
      } catch (error) {
        problems.push(messageOf(error));
      }
    }
    if (!signal.aborted) this.#failed([...new Set(problems)].join("\n"));
  }

  #failed(reason: string): void {
    this.link = undefined;
    this.problem = tail(this.#redacted(reason), 600);
    this.#retry = setTimeout(() => this.connect(), Math.min(RETRY_MS.first * 2 ** this.#failures++, RETRY_MS.most));
    this.changed(this);
  }

  /** A server, or an HTTP library, may quote what it was given. */
  #redacted(text: string): string {
    const secrets = [...this.#signIn?.secrets ?? [], ...secretsOf(this.server, "error")];
    return hide(secrets, text).replace(/(https?:\/\/)(?:[^\s/]*@)?([^\s?)]*)(?:\?[^\s)]*)?/g, "$1$2");
  }

  #withoutCredentials<T>(result: T): T {
    const secrets = [...this.#signIn?.secrets ?? [], ...secretsOf(this.server, "result")];
    if (secrets.length === 0 || result === undefined) return result;
    return JSON.parse(JSON.stringify(result, (_key, part) => typeof part === "string" ? hide(secrets, part) : part));
  }
}

/** Each value of a server's `env` or `headers` and each of its words, as in `Bearer TOKEN`, the longest first. */
function secretsOf(server: McpServer, place: keyof typeof HIDDEN_IN): string[] {
  const { names, length } = HIDDEN_IN[place];
  return Object.entries<string>("env" in server ? server.env : "headers" in server ? server.headers : {})
    .flatMap(([name, value]) => names.test(name) ? [value, ...value.split(/\s+/)] : [])
    .filter((value) => value.length >= length).sort((a, b) => b.length - a.length);
}

function hide(secrets: string[], text: string): string {
  return secrets.reduce((rest, secret) => rest.replaceAll(secret, "[hidden]"), text);
}
