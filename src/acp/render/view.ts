/** What rendering a session takes in either version. Each version adds the parts that it spells in its own way. @module */
import type * as v1 from "@agentclientprotocol/sdk/unstable";
import type { TaskRecord } from "../../history/records.ts";
import type { PermissionRequest } from "../../session/editor.ts";
import type { Notice, SessionEvent } from "../../session/events.ts";
import type { Session } from "../../session/session.ts";
import { AirView } from "../air/view.ts";
import type { Json } from "../wire/meta.ts";
import type { Outbox } from "../transport/outbox.ts";
import type { Profile } from "../profile.ts";
import * as toAcp from "../wire/to_acp.ts";

export type EventOf<T extends SessionEvent["type"]> = Extract<SessionEvent, { type: T }>;

export interface ViewContext {
  profile: Profile;
  outbox: Outbox;
  /** Gives the view of another session, such as a subagent's. */
  viewOf(sessionId: string): View;
}

export abstract class View {
  readonly air?: AirView;
  /** Set on a subagent's view. */
  parent?: View;
  protected readonly profile: Profile;
  readonly #context: ViewContext;
  #taskGiven = false;

  constructor(readonly sessionId: string, context: ViewContext) {
    this.#context = context;
    this.profile = context.profile;
    if (context.profile.air) this.air = new AirView(context.profile, (update) => this.send(update));
  }

  /** The body of the answer to a request that opens the session. */
  abstract opened(session: Session): Json;
  abstract configOptions(options: EventOf<"options">["options"]): object[];
  abstract permission(request: PermissionRequest): Json;

  show(event: SessionEvent): void {
    if (this.air?.takes(event)) return;
    switch (event.type) {
      case "text":
        return this.text(event);
      case "user":
        return this.#user(event);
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
        return this.notice(toAcp.retryNotice(event));
      case "state":
        return this.state(event);
      case "usage":
        return this.send(toAcp.usageUpdate(event));
      case "title":
        return this.send({ sessionUpdate: "session_info_update", title: event.title });
      case "options":
        return this.options(event);
      case "commands":
        return this.send({
          sessionUpdate: "available_commands_update",
          availableCommands: this.commands(event.commands),
        });
      case "plan":
        return this.send(this.planUpdate(event));
      case "proposal":
        if (!this.profile.planUpdates) return;
        return this.send({
          sessionUpdate: "plan_update",
          plan: { type: "markdown", planId: event.id, content: event.text },
        });
      case "suggestion":
        if (!this.profile.suggestions) {
          return this.notice({ severity: "info", title: "An extension suggests this prompt", description: event.text });
        }
        return this.send({
          sessionUpdate: "prompt_suggestions_update",
          suggestions: [{ prompt: [{ type: "text", text: event.text }] }],
        });
      case "task":
        return this.task(event);
      case "rewound":
        return event.messageIds.forEach((id) => this.#cursor(id, false));
      case "failure":
      case "goal":
        return; // Only Air has a place for these.
    }
  }

  send(update: toAcp.Update | v1.SessionUpdate): void {
    this.#context.outbox.send(this.#notification(update));
  }

  /** Forgets what has been sent, before a replay sends it again. */
  restart(): void {
    this.#taskGiven = false;
  }

  protected abstract user(event: EventOf<"user">): void;
  protected abstract aside(id: string, blocks: v1.ContentBlock[]): void;
  protected abstract tool(event: EventOf<"tool">): void;
  protected abstract terminal(event: EventOf<"output" | "input">): void;
  protected abstract state(event: EventOf<"state">): void;
  protected abstract commands(commands: EventOf<"commands">["commands"]): object[];

  protected text({ role, id: messageId, text }: EventOf<"text">): void {
    const sessionUpdate = role === "agent" ? "agent_message_chunk" : "agent_thought_chunk";
    this.stream("", role + messageId, text, (text) => ({ sessionUpdate, messageId, content: { type: "text", text } }));
  }

  protected notice(notice: Notice): void {
    this.send({ sessionUpdate: "notice", ...notice });
  }

  protected options({ options }: EventOf<"options">): void {
    this.send({ sessionUpdate: "config_option_update", configOptions: this.configOptions(options) });
  }

  protected compaction({ compaction }: EventOf<"compaction">): void {
    const update = toAcp.compactionUpdate(compaction);
    this.send(this.air?.compaction(update, compaction) ?? update);
  }

  protected planUpdate({ steps }: EventOf<"plan">): toAcp.Update {
    if (!this.profile.planUpdates) return { sessionUpdate: "plan", entries: steps };
    return { sessionUpdate: "plan_update", plan: { type: "items", planId: "steps", entries: steps } };
  }

  protected task({ task }: EventOf<"task">): void {
    if (this.adopt(task)) this.send(toAcp.subagentUpdate(task));
  }

  /** Says whether the task is a subagent that the editor shows as a session. */
  protected adopt({ sessionId }: TaskRecord): boolean {
    if (!sessionId || !this.profile.childSessions) return false;
    this.#context.viewOf(sessionId).parent = this;
    return true;
  }

  protected stream(lane: string, key: string, text: string, render: (text: string) => toAcp.Update): void {
    this.#context.outbox.stream(this.sessionId + lane, key, text, (text) => this.#notification(render(text)));
  }

  /** A subagent's first message is its task, which comes from its parent and not from the user. */
  protected giveTask({ id: messageId, content }: EventOf<"user">): void {
    this.send({
      sessionUpdate: "session_message",
      messageId,
      senderSessionId: this.parent!.sessionId,
      recipientSessionId: this.sessionId,
      content,
    });
  }

  #user(event: EventOf<"user">): void {
    if (this.parent && !this.#taskGiven) {
      this.#taskGiven = true;
      return this.giveTask(event);
    }
    this.user(event);
    if (!event.id.startsWith("local-")) this.#cursor(event.id, true);
  }

  #cursor(messageId: string, usable: boolean): void {
    if (!this.profile.cursors || this.parent) return;
    const update = toAcp.cursorUpdate(messageId, usable);
    this.send(
      usable && this.air?.has("sessionRewind")
        ? { ...update, capabilities: { fork: {}, rewind: {} } } as toAcp.Update
        : update,
    );
  }

  #notification(update: object): object {
    return { jsonrpc: "2.0", method: "session/update", params: { sessionId: this.sessionId, update } };
  }
}
