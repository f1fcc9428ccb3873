/** What rendering a session takes in either version. Each version adds the parts that it spells in its own way. @module */
import type { PermissionRequest } from "../../session/editor.ts";
import type { Block, Card, CommandInfo, EventOf, Notice, Options, SessionEvent } from "../../session/events.ts";
import type { Dialect, OpenSession, SessionDialect } from "../dialect.ts";
import type { Profile } from "../profile.ts";
import type { Outbox } from "../transport/outbox.ts";
import { withLoginRemedy } from "../wire/errors.ts";
import type { Json } from "../wire/meta.ts";
import * as toAcp from "../wire/to_acp.ts";
import { OutputTexts } from "./output_texts.ts";

export interface ViewContext {
  profile: Profile;
  dialect: Dialect;
  outbox: Outbox;
  /** Gives the view of another session, such as a subagent's. */
  viewOf(sessionId: string): View;
}

/** @typeParam Own The updates of this version, beside those that both share. */
export abstract class View<Own extends object = never> {
  readonly own: SessionDialect;
  /** Set on a subagent's view. */
  parent?: View;
  protected readonly profile: Profile;
  protected readonly dialect: Dialect;
  protected readonly outputs = new OutputTexts((card) =>
    this.send({ sessionUpdate: "tool_call_update", toolCallId: card.id, content: this.content(card) } as Own)
  );
  #taskGiven = false;
  #suggesting = false;

  constructor(readonly sessionId: string, private readonly context: ViewContext) {
    this.profile = context.profile;
    this.dialect = context.dialect;
    this.own = context.dialect.forSession((update) => context.outbox.send(this.#notification(update)));
  }

  /** The body of the answer to a request that opens the session. */
  abstract opened(session: OpenSession): Json;
  abstract configOptions(options: Options): object[];
  abstract permission(request: PermissionRequest): Json;

  show(event: SessionEvent): void {
    const child = event.type === "task" && this.profile.childSessions ? event.task.sessionId : undefined;
    if (child) this.context.viewOf(child).parent = this;
    if (this.own.takes(event)) return;
    switch (event.type) {
      case "text":
        return this.text(event);
      case "user":
        return this.#user({ ...event, content: event.content.map(toAcp.withProperLink) });
      case "aside":
        return this.aside(event.id, toAcp.asideBlocks(event));
      case "tool":
        return this.tool(event);
      case "output":
      case "input":
        return this.terminal(event);
      case "compaction":
        return this.compaction(event);
      case "notice":
        return this.notice(event.notice);
      case "retry":
        return this.show({ type: "notice", notice: toAcp.retryNotice(event) });
      case "state":
        return this.state(event);
      case "usage":
        return this.send(toAcp.usageUpdate(event));
      case "title":
        return this.send({ sessionUpdate: "session_info_update", title: event.title });
      case "options":
        return this.options(event.options);
      case "commands":
        return this.commands(event.commands);
      case "plan":
        return this.send(toAcp.planUpdate(event.steps, this.profile));
      case "proposal":
        if (!this.profile.planUpdates) return;
        return this.send({
          sessionUpdate: "plan_update",
          plan: { type: "markdown", planId: event.id, content: event.text },
        });
      case "suggestion":
        return this.#suggest(event.text);
      case "task":
        return child ? this.send(toAcp.subagentUpdate(child, event.task)) : undefined;
      case "rewound":
        return event.messageIds.forEach((id) => this.#cursor(id, false));
      case "failure":
        return this.failure(event);
      case "goal":
        return; // The protocol has no place for it.
    }
  }

  send(update: Own | toAcp.SharedUpdate): void {
    this.context.outbox.send(this.#notification(update));
  }

  /** Forgets what has been sent, before a replay sends it again, and stops what was still to be sent. */
  restart(): void {
    this.#taskGiven = false;
    this.own.restart();
    this.outputs.dropAll();
  }

  protected abstract user(event: EventOf<"user">): void;
  protected abstract aside(id: string, blocks: Block[]): void;
  protected abstract tool(event: EventOf<"tool">): void;
  protected abstract content(card: Card): object[];
  protected abstract terminal(event: EventOf<"output" | "input">): void;
  protected abstract state(event: EventOf<"state">): void;
  protected abstract commands(commands: CommandInfo[]): void;
  protected abstract options(options: Options): void;

  protected text({ role, id: messageId, text }: EventOf<"text">): void {
    const sessionUpdate = role === "agent" ? "agent_message_chunk" : "agent_thought_chunk";
    this.stream("", role + messageId, text, (text) => ({ sessionUpdate, messageId, content: { type: "text", text } }));
  }

  /** An editor's banner goes away, may lack the message, and is not stored. So the thread gets the cause too. */
  protected failure({ id, failure }: EventOf<"failure">): void {
    this.quote({ severity: "error", title: withLoginRemedy(failure, this.profile) }, `${id}:error`);
  }

  /** A notice as part of the conversation. */
  protected quote(notice: Notice, id = `notice-${crypto.randomUUID()}`): void {
    this.aside(id, [{ type: "text", text: toAcp.noticeText(notice) }]);
  }

  protected notice(notice: Notice): void {
    if (this.profile.notices) this.send({ sessionUpdate: "notice", ...notice });
    else this.quote(notice);
  }

  protected compaction({ compaction }: EventOf<"compaction">): void {
    this.send(this.dialect.compaction(toAcp.compactionUpdate(compaction), compaction));
  }

  /** Tells the parent's side what a subagent is doing. */
  protected tellParent(state: "running" | "requires_action"): void {
    if (!this.dialect.standardSubagents) return;
    this.parent?.send({ sessionUpdate: "subagent_update", sessionId: this.sessionId, state: { state } });
  }

  protected stream(lane: string, key: string, text: string, render: (text: string) => Own | toAcp.SharedUpdate): void {
    this.context.outbox.stream(this.sessionId + lane, key, text, (text) => this.#notification(render(text)));
  }

  #suggest(text: string): void {
    this.#suggesting = this.profile.suggestions;
    const prompt = [{ type: "text" as const, text }];
    if (this.profile.suggestions) {
      return this.send({ sessionUpdate: "prompt_suggestions_update", suggestions: [{ prompt }] });
    }
    const title = "An extension suggests this prompt";
    this.show({ type: "notice", notice: { severity: "info", title, description: text } });
  }

  #user(event: EventOf<"user">): void {
    const { id: messageId, content } = event;
    if (this.#suggesting) this.send({ sessionUpdate: "prompt_suggestions_update", suggestions: [] });
    this.#suggesting = false;
    if (!this.parent || this.#taskGiven) {
      this.user(event);
      return messageId.startsWith("local-") ? undefined : this.#cursor(messageId, true);
    }
    // A subagent's first message is its task, which comes from its parent and not from the user.
    this.#taskGiven = true;
    if (!this.dialect.standardSubagents) return;
    const [senderSessionId, recipientSessionId] = [this.parent.sessionId, this.sessionId];
    this.send({ sessionUpdate: "session_message", messageId, senderSessionId, recipientSessionId, content });
  }

  #cursor(messageId: string, usable: boolean): void {
    if (!this.profile.cursors || this.parent) return;
    this.send({ sessionUpdate: "cursor_update", ...this.dialect.cursor(toAcp.cursor(messageId, usable)) });
  }

  #notification(update: object): object {
    return { jsonrpc: "2.0", method: "session/update", params: { sessionId: this.sessionId, update } };
  }
}
