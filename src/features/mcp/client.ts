/** One live link to an MCP server, on the official SDK. It is loaded only when the editor passes a server. @module */
import { basename } from "node:path";
import { pathToFileURL } from "node:url";
import {
  type AuthProvider,
  type CallToolResult,
  Client,
  type ElicitRequestURLParams,
  type ElicitResult,
  ProtocolError,
  type Tool,
} from "@modelcontextprotocol/client";
import { ignore, MAX_TIMER_MS, onAbort, within } from "../../base/async.ts";
import { messageOf } from "../../base/failure.ts";
import { NAME, VERSION } from "../../base/self.ts";
import type { Input } from "../../channel/protocol.ts";
import type { McpServer } from "../../session/setup.ts";
import type { Caller, CallOptions, McpParts } from "./caller.ts";
import { mendTools } from "./schemas.ts";
import { type Route, routeTo } from "./transports.ts";

/** The only revision that MCP-over-ACP carries. */
const STATELESS_REVISION = "2026-07-28";
const URL_ELICITATION_REQUIRED = -32042;
const CONNECT_MS = 60_000;
const CLOSE_MS = 300;

export { SignIn } from "./sign_in.ts";

export interface LinkEvents {
  toolsChanged(tools: Tool[]): void;
  lost(reason: string): void;
}

export class McpLink {
  tools: Tool[] = [];
  readonly client: Client;
  readonly #name: string;
  readonly #owner: Caller;
  readonly #route: Route;
  readonly #calls: CallOptions[] = [];
  /** By the server's id for a link, the function that tells the editor that it is done. */
  readonly #links = new Map<string, () => void>();
  #open = false;
  #checking = false;

  constructor(server: McpServer, parts: McpParts, private readonly events: LinkEvents, signIn?: AuthProvider) {
    const { forms, urls } = parts.editor.can;
    this.#name = server.name;
    this.#owner = parts;
    this.#route = routeTo(server, parts, () => this.#caller(), signIn);
    this.client = new Client({ name: NAME, version: VERSION }, {
      capabilities: {
        roots: {},
        ...(forms || urls) && { elicitation: { ...forms && { form: {} }, ...urls && { url: {} } } },
      },
      versionNegotiation: { mode: server.type === "acp" ? { pin: STATELESS_REVISION } : "legacy" },
      listChanged: {
        tools: { debounceMs: 0, onChanged: (_error, tools) => tools && events.toolsChanged(this.tools = tools) },
      },
      logger: {},
    });
    const rootOf = (path: string) => ({ uri: pathToFileURL(path).href, name: basename(path) });
    this.client.setRequestHandler("roots/list", () => ({ roots: parts.workplace.roots.folders.map(rootOf) }));
    if (forms || urls) {
      this.client.setRequestHandler("elicitation/create", async ({ params }, { mcpReq: { signal } }) => {
        if (params.mode === "url") return await this.#offerLink(params, signal);
        const { message, requestedSchema } = params;
        const form = { mode: "form", message: `${this.#name}: ${message}`, requestedSchema } as const;
        return await this.#caller().asker.elicit(form, signal) as ElicitResult;
      });
    }
    this.client.setNotificationHandler(
      "notifications/elicitation/complete",
      ({ params }) => this.#links.get(params.elicitationId)?.(),
    );
  }

  async connect(signal: AbortSignal): Promise<void> {
    const stopListening = onAbort(signal, () => void this.close());
    try {
      await this.client.connect(this.#route.transport, { timeout: CONNECT_MS, signal });
      const { transport } = this.#route;
      const { onmessage } = transport;
      transport.onmessage = (message, ...rest) => {
        if ("result" in message) mendTools(message.result);
        onmessage?.(message, ...rest);
      };
      if (this.client.getServerCapabilities()?.tools) {
        this.tools = (await this.client.listTools({}, { timeout: CONNECT_MS, signal })).tools;
      }
    } catch (error) {
      await this.close();
      const status = Object(error).status ?? Object(error).data?.status;
      throw new Error(this.#explained(messageOf(error).replace(/:?\s*$/, status ? ` (status ${status})` : "")));
    } finally {
      stopListening();
    }
    this.#open = true;
    this.client.onclose = () => this.#lose("the connection closed");
    // Over HTTP, a server that has gone shows only as an error on its stream.
    this.client.onerror = () => this.#check();
  }

  async call(name: string, input: Input, options: CallOptions): Promise<CallToolResult> {
    const attempt = (): Promise<CallToolResult> =>
      this.client.callTool({ name, arguments: input }, {
        signal: options.signal,
        timeout: MAX_TIMER_MS, // The user can cancel it.
        onprogress: ({ progress, total, message }) =>
          options.onProgress?.([total ? `${progress} of ${total}` : progress, message].filter(Boolean).join(": ")),
      });
    this.#calls.push(options);
    try {
      return await attempt();
    } catch (error) {
      if (!(error instanceof ProtocolError) && !options.signal.aborted) this.#check();
      if (!(error instanceof ProtocolError) || error.code !== URL_ELICITATION_REQUIRED) throw error;
      for (const link of (error.data as { elicitations: ElicitRequestURLParams[] }).elicitations) {
        if ((await this.#offerLink(link, options.signal)).action !== "accept") {
          throw new Error("The user did not open the link that this call needs");
        }
      }
      return await attempt();
    } finally {
      this.#calls.splice(this.#calls.indexOf(options), 1);
    }
  }

  async close(): Promise<void> {
    this.#open = false;
    await within(CLOSE_MS, this.client.close().catch(ignore));
    this.#route.release();
  }

  /** MCP does not say which call a question belongs to, so it goes to whoever called last. */
  #caller(): Caller {
    return this.#calls.at(-1)?.caller ?? this.#owner;
  }

  async #offerLink(link: ElicitRequestURLParams, signal: AbortSignal): Promise<ElicitResult> {
    const { url, message, elicitationId: theirs } = link;
    const { links } = this.#caller();
    const { action, elicitationId } = await links.offer({ url, message: `${this.#name}: ${message}` }, signal);
    if (action === "accept" && theirs) {
      this.#links.set(theirs, () => this.#links.delete(theirs) && links.complete(elicitationId));
    }
    return { action };
  }

  #check(): void {
    if (this.#checking || !this.#open || this.client.getProtocolEra() !== "legacy") return;
    this.#checking = true;
    this.client.ping({ timeout: CONNECT_MS })
      .catch((error) => error instanceof ProtocolError || this.#lose(messageOf(error)))
      .finally(() => this.#checking = false);
  }

  #lose(reason: string): void {
    if (!this.#open) return;
    void this.close();
    this.events.lost(this.#explained(reason));
  }

  #explained(reason: string): string {
    return [reason, this.#route.lastWords().trim()].filter(Boolean).join("\n");
  }
}
