/** The editor's MCP servers, as a feature. Subagents share the connections of the session above them. @module */
import { abortable, within } from "../../base/async.ts";
import { code, escapeMarkdown, fence, oneLine, plural } from "../../base/text.ts";
import type { Needs } from "../../session/context.ts";
import type { Feature } from "../../session/feature.ts";
import type { McpServer } from "../../session/setup.ts";
import type { FeatureTool } from "../../session/tool.ts";
import type { Turn, TurnKind } from "../../session/turn/turn.ts";
import type { McpParts } from "./caller.ts";
import { Connection } from "./connection.ts";
import { describeMcpCall, serverTools } from "./server_tools.ts";

export const FIRST_PROMPT_WAIT_MS = 5000;
/** Past this many tools, the model finds those of the largest servers by search. */
export const MAX_LISTED_TOOLS = 40;

const MAX_INSTRUCTIONS = 8000;

/** Servers that another feature presents in its own way. */
export interface SpecialServers {
  routes(server: McpServer): McpServer[];
  claims(connection: Connection): boolean;
}

export class McpHub implements Feature {
  /** The hub of the session that the editor opened. */
  readonly #root: McpHub;
  /** This hub and its subagents', all of which offer the same tools. */
  readonly #sharers = new Set<McpHub>();
  #own: Connection[] = [];
  /** Those whose present outage the user has been told of. */
  readonly #reported = new WeakSet<Connection>();
  /** Whether a prompt has given the servers their time since they were last started. */
  #awaited = false;
  #tools?: { from: unknown[]; tools: FeatureTool[] };

  constructor(
    private readonly parts: McpParts & Needs<"cards" | "conversation" | "out" | "pi">,
    private readonly special: SpecialServers,
    parent?: McpHub,
  ) {
    this.#root = parent ? parent.#root : this;
  }

  get connections(): Connection[] {
    return this.#root.#own;
  }

  /** Keeps the servers that are unchanged. It does not wait for the new ones. */
  setUp(): void {
    this.#root.#sharers.add(this);
    if (this.#root !== this) return;
    const before = new Map(this.#own.map((connection) => [JSON.stringify(connection.server), connection]));
    this.#own = this.parts.workplace.setup.mcpServers.map((server) => {
      const kept = before.get(JSON.stringify(server));
      if (kept && before.delete(JSON.stringify(server))) return kept;
      this.#awaited = false;
      return new Connection(server, this.special.routes(server), this.parts, (connection) => this.#changed(connection));
    });
    for (const gone of before.values()) void gone.disconnect();
    // At first, pi's start goes before them.
    if (this.parts.pi.running) this.#connectAll();
  }

  piStarted(): void {
    setImmediate(() => this.parts.self.closed || this.#connectAll());
  }

  async beforeTurn({ signal }: Turn, kind: TurnKind): Promise<void> {
    if (kind !== "prompt") return;
    this.#connectAll();
    if (this.#awaited) return;
    await abortable(within(FIRST_PROMPT_WAIT_MS, Promise.all(this.#own.map(({ connecting }) => connecting))), signal);
    this.#awaited = true;
    for (const connection of this.#own) if (!connection.link) this.#report(connection, "has not answered yet");
  }

  tools(): FeatureTool[] {
    const ordinary = this.connections.filter((connection) => connection.link && !this.special.claims(connection));
    // This is asked at each call, and a server replaces its list whenever it changes.
    const from = ordinary.map(({ tools }) => tools);
    const cached = this.#tools;
    if (cached?.from.length === from.length && cached.from.every((tools, index) => tools === from[index])) {
      return cached.tools;
    }
    const taken = new Set<string>();
    const byServer = ordinary.map((connection) => serverTools(connection, this.parts, taken));
    let listed = 0;
    const tools = byServer.sort((a, b) => a.length - b.length).flatMap((tools) => {
      const deferred = (listed += tools.length) > MAX_LISTED_TOOLS;
      return tools.map((tool) => ({ ...tool, deferred }));
    });
    this.#tools = { from, tools };
    return tools;
  }

  readonly describe = describeMcpCall;

  loadout: Feature["loadout"] = () => {
    const texts = this.connections.flatMap(({ server, instructions }) =>
      instructions
        ? `The MCP server ${JSON.stringify(server.name)} says:\n${fence(instructions.slice(0, MAX_INSTRUCTIONS))}`
        : []
    );
    return { sections: { editor_mcp_servers: texts.join("\n\n") } };
  };

  /** Lines of Markdown for `/mcp`. */
  servers(): string[] {
    return this.connections.map(({ server, link, tools, problem }) => {
      const trouble = problem ? `failed: ${escapeMarkdown(oneLine(problem, 200))}` : "connecting";
      return `${code(server.name)} (${server.type}): ${link ? plural(tools.length, "tool") : trouble}`;
    });
  }

  sleep(): void {
    void this.close();
  }

  async close(): Promise<void> {
    this.#awaited = false;
    if (this.#root !== this) this.#root.#sharers.delete(this);
    await Promise.all(this.#own.map((connection) => connection.disconnect()));
  }

  #connectAll(): void {
    for (const connection of this.#own) connection.connect();
  }

  #changed(connection: Connection): void {
    if (connection.link) this.#reported.delete(connection);
    else this.#report(connection, "is not available", connection.problem);
    for (const hub of this.#sharers) hub.parts.conversation.syncSoon();
  }

  #report(connection: Connection, what: string, why?: string): void {
    if (this.#reported.has(connection)) return;
    this.#reported.add(connection);
    this.parts.out.notify("warning", `The MCP server "${connection.server.name}" ${what}; Pier keeps trying`, why);
  }
}
