/** The session's `Editor`, spoken in ACP. Answers are checked here, since the SDK passes v1's on unchecked. @module */
import type * as acp from "@agentclientprotocol/sdk/unstable";
import type { Input } from "../channel/protocol.ts";
import type { Editor, Elicitation, ElicitationAnswer, McpRequest, PermissionRequest } from "../session/editor.ts";
import type { SessionEvent } from "../session/events.ts";
import { type Dialect, STANDARD } from "./dialect.ts";
import { type Client, type Profile, v1Profile } from "./profile.ts";
import type { View, ViewContext } from "./render/view.ts";
import { runInTerminal } from "./terminal.ts";
import type { Outbox } from "./transport/outbox.ts";
import { objectAt } from "./wire/meta.ts";

export type ViewType = new (sessionId: string, context: ViewContext) => View;

const NOT_FOUND = -32002;

export class AcpEditor implements Editor {
  can: Profile = v1Profile({ protocolVersion: 1 });
  dialect: Dialect = STANDARD;
  readonly #views = new Map<string, View>();
  readonly #mcpRequests = new Map<string, McpRequest>();
  #client!: Client;
  #viewType!: ViewType;

  constructor(private readonly outbox: Outbox) {}

  meet(profile: Profile, dialect: Dialect, client: Client, viewType: ViewType): void {
    this.can = profile;
    this.dialect = dialect;
    this.#client = client;
    this.#viewType = viewType;
  }

  viewOf(sessionId: string): View {
    const { can: profile, dialect, outbox } = this;
    const create = (): View =>
      new this.#viewType(sessionId, { profile, dialect, outbox, viewOf: (id) => this.viewOf(id) });
    return this.#views.getOrInsertComputed(sessionId, create);
  }

  /** Drops the views of a session and of its subagents. */
  forget(sessionId: string): void {
    for (const view of this.familyOf(sessionId)) {
      view.restart();
      this.#views.delete(view.sessionId);
    }
  }

  /** The views of a session's subagents, at any depth, and last its own. */
  familyOf(sessionId: string): View[] {
    const view = this.#views.get(sessionId);
    const children = [...this.#views.values()].filter(({ parent }) => view && parent === view);
    return view ? [...children.flatMap((child) => this.familyOf(child.sessionId)), view] : [];
  }

  isChild(sessionId: string): boolean {
    return this.#views.get(sessionId)?.parent !== undefined;
  }

  notify(method: string, params: object): void {
    this.outbox.send({ jsonrpc: "2.0", method, params });
  }

  show(sessionId: string, event: SessionEvent): void {
    this.viewOf(sessionId).show(event);
  }

  backlog(): Promise<void> | undefined {
    return this.outbox.backlog();
  }

  async ask(sessionId: string, request: PermissionRequest, signal: AbortSignal): Promise<string | undefined> {
    const params = { sessionId, ...this.viewOf(sessionId).permission(request) };
    const answer = await this.#request("session/request_permission", params, signal);
    const { outcome, optionId } = objectAt(answer, "outcome") ?? {};
    return outcome === "selected" && typeof optionId === "string" ? optionId : undefined;
  }

  async elicit(sessionId: string, request: Elicitation, signal: AbortSignal): Promise<ElicitationAnswer> {
    const params = { sessionId, ...this.dialect.elicitation(request) };
    const answer = await this.#request("elicitation/create", params, signal);
    const action = objectAt(answer)?.action;
    if (action === "accept") return { action, content: objectAt(answer, "content") };
    return { action: action === "decline" ? action : "cancel" };
  }

  completeElicitation(elicitationId: string): void {
    this.notify("elicitation/complete", { elicitationId });
  }

  async read(sessionId: string, path: string): Promise<string | undefined> {
    try {
      const content = objectAt(await this.#client.request("fs/read_text_file", { sessionId, path }))?.content;
      if (typeof content !== "string") throw new Error("its answer had no text");
      return content;
    } catch (error) {
      if ((error as acp.RequestError).code !== NOT_FOUND) throw error;
    }
  }

  async write(sessionId: string, path: string, content: string): Promise<void> {
    await this.#client.request("fs/write_text_file", { sessionId, path, content });
  }

  readonly run: Editor["run"] = (sessionId, run) => runInTerminal(this.#client, sessionId, run);

  async mcp(request: McpRequest, signal: AbortSignal): Promise<{ result: Input } | { error: Input }> {
    const { serverId, sessionId, method, params } = request;
    const requestId = crypto.randomUUID();
    this.#mcpRequests.set(requestId, request);
    const answer = this.#request("mcp/message", { serverId, requestId, sessionId, method, params }, signal);
    return await answer.finally(() => this.#mcpRequests.delete(requestId)) as { result: Input };
  }

  mcpNotification({ serverId, requestId, method, params }: acp.MessageMcpNotification): void {
    const request = this.#mcpRequests.get(requestId);
    if (request?.serverId === serverId) request.onNotification(method, params ?? undefined);
  }

  /** The signal withdraws the request, and a late answer is dropped. */
  #request(method: string, params: object, signal: AbortSignal): Promise<unknown> {
    return this.#client.request(method, params, { cancellationSignal: signal, stopWaitingOnCancel: true });
  }
}
