/** Renders a session for ACP v2, whose entities and states are close to our own events. @module */
import type * as acp from "@agentclientprotocol/sdk/experimental/v2/unstable";
import { fitsInMessage } from "../../base/text.ts";
import type { TaskRecord } from "../../history/records.ts";
import type { PermissionRequest } from "../../session/editor.ts";
import {
  type Block,
  type Card,
  type CommandInfo,
  type EventOf,
  isOver,
  type Options,
  type Outcome,
} from "../../session/events.ts";
import type { FileChange } from "../../workspace/changes.ts";
import { gitPatch } from "../../workspace/git_patch.ts";
import type { OpenSession } from "../dialect.ts";
import { toRequestError } from "../wire/errors.ts";
import type { Json } from "../wire/meta.ts";
import * as toAcp from "../wire/to_acp.ts";
import { View } from "./view.ts";

const MAX_UPSERT_LENGTH = 1024 * 1024;

/** Without the SDK's catch-all for extensions, under which any misspelt field would compile. */
type Known<T, Tag extends string> = T extends Record<Tag, infer Kind>
  ? (string extends Kind ? never : Kind extends `_${string}` ? never : T)
  : never;
/** The SDK's union of states as one shape, since ours are chosen at run time. */
interface StateUpdate
  extends Pick<acp.IdleStateUpdate, "usage" | "background" | "_meta">, Partial<acp.ErrorStopReason> {
  sessionUpdate: "state_update";
  state: Known<acp.StateUpdate, "state">["state"];
  stopReason?: Outcome["reason"];
}
export type V2Update =
  | Exclude<Known<acp.SessionUpdate, "sessionUpdate">, { sessionUpdate: "state_update" }>
  | StateUpdate;

export class V2View extends View<V2Update> {
  /** The message and the thought that were last begun. */
  #begun: Partial<Record<"agent" | "thought", string>> = {};

  opened(session: OpenSession): Json {
    return {
      configOptions: this.configOptions(session.choices.options),
      availableCommands: this.#available(session.commands.advertised),
    };
  }

  configOptions(options: Options): acp.SessionConfigOption[] {
    return toAcp.configOptions(options).map((plain) => {
      const { id, options: entries, ...rest } = this.dialect.configOption(plain, options);
      const renamed = entries.map((entry) =>
        "group" in entry ? { groupId: entry.group, name: entry.name, options: entry.options } : entry
      );
      return { configId: id, ...rest, options: renamed as acp.SessionConfigSelectOptions };
    });
  }

  permission(request: PermissionRequest): Json {
    const { title, description, card } = request;
    const subject = card.terminal && !this.profile.knowsOnlyText
      ? { type: "command", command: card.title, cwd: card.terminal.cwd, toolCallId: card.id, terminalId: card.id }
      : {
        type: "tool_call",
        toolCall: { toolCallId: card.id, ...toAcp.cardFields(card), content: this.content(card) },
      };
    return this.dialect.permission({ title, description, subject, options: toAcp.permissionOptions(request) }, request);
  }

  override restart(): void {
    super.restart();
    this.#begun = {};
  }

  /** Otherwise a turn's last state holds its error. */
  protected override failure(event: EventOf<"failure">): void {
    if (this.profile.knowsOnlyText) super.failure(event);
  }

  /** A replayed message has to replace what the editor may hold of it, where a chunk would add to it. */
  protected override text(event: EventOf<"text">): void {
    const { role, id: messageId, text, whole } = event;
    const replaces = whole && this.#begun[role] !== messageId;
    const fits = text.length <= MAX_UPSERT_LENGTH;
    this.#begun[role] = messageId;
    if (replaces) {
      const sessionUpdate = role === "agent" ? "agent_message" : "agent_thought";
      this.send({ sessionUpdate, messageId, content: fits ? [{ type: "text", text }] : [] });
    }
    if (!replaces || !fits) super.text(event);
  }

  protected user({ id: messageId, content }: EventOf<"user">): void {
    this.send({ sessionUpdate: "user_message", messageId, content });
  }

  protected aside(messageId: string, content: Block[]): void {
    this.send({ sessionUpdate: "agent_message", messageId, content });
  }

  protected tool({ card, changed, first }: EventOf<"tool">): void {
    const ends = Boolean(changed.status) && isOver(card);
    const capabilities = ends && card.cancellable ? null : changed.cancellable ? { cancel: {} } : undefined;
    const terminal: Omit<acp.TerminalUpdate, "terminalId"> | undefined = card.terminal && {
      command: card.input && changed.title,
      ...first && { cwd: card.terminal.cwd, output: { data: "" } },
      capabilities,
      exitStatus: ends ? { exitCode: card.exitCode } : undefined,
      _meta: changed.takesInput && this.profile.terminalInput ? { inputEnabled: true } : undefined,
    };
    if (terminal && Object.values(terminal).some((value) => value !== undefined)) {
      this.send({ sessionUpdate: "terminal_update", terminalId: card.id, ...terminal, ...terminal._meta });
    }
    const content = toAcp.changesContent(changed) ? this.content(card) : undefined;
    if (ends) this.outputs.drop(card.id);
    const call: acp.ToolCallUpdate = {
      toolCallId: card.id,
      ...toAcp.cardFields(changed),
      status: changed.status,
      capabilities,
      content,
    };
    this.send({ sessionUpdate: "tool_call_update", ...this.dialect.card(call, card) });
  }

  protected terminal({ card, text }: EventOf<"output" | "input">): void {
    if (this.profile.knowsOnlyText) this.outputs.add(card, text);
    this.stream(card.id, "", text, (text) => {
      const data = new TextEncoder().encode(this.dialect.terminalText(text)).toBase64();
      return { sessionUpdate: "terminal_output_chunk", terminalId: card.id, data };
    });
  }

  protected commands(commands: CommandInfo[]): void {
    this.send({ sessionUpdate: "available_commands_update", availableCommands: this.#available(commands) });
  }

  protected options(options: Options): void {
    this.send({ sessionUpdate: "config_option_update", configOptions: this.configOptions(options) });
  }

  protected state({ state, background: tasks }: EventOf<"state">): void {
    const background = tasks.map((task) => backgroundWork(task, this.profile.childSessions));
    if (state.phase === "idle" && state.outcome?.reason === "error") {
      this.failure({ type: "failure", id: crypto.randomUUID(), failure: state.outcome.failure });
    }
    if (state.phase === "idle" && state.outcome) return this.send(this.#ended(state.outcome, background));
    this.send({ sessionUpdate: "state_update", state: state.phase, background });
    if (state.phase !== "idle") this.tellParent(state.phase);
  }

  protected content(card: Card): acp.ToolCallContent[] {
    const { knowsOnlyText, wantsPatchAsDiff, childSessions } = this.profile;
    const child = childSessions ? card.task?.sessionId : undefined;
    const terminal = knowsOnlyText
      ? this.outputs.contentOf(card)
      : [{ type: "terminal" as const, terminalId: card.id }];
    return [
      ...card.changes.map((change) => diffOf(change, wantsPatchAsDiff)),
      ...card.terminal ? terminal : [],
      ...child ? [{ type: "session" as const, sessionId: child }] : [],
      ...toAcp.cardContent(card),
    ];
  }

  #available(commands: CommandInfo[]): acp.AvailableCommand[] {
    return commands.map((command): acp.AvailableCommand => {
      const { name, description, hint, skillPath } = command;
      if (skillPath && this.profile.skills) return { type: "skill", name, description, path: skillPath };
      const input = hint ? { type: "text" as const, hint } : undefined;
      return this.dialect.command({ type: "command", name, description, input }, command);
    });
  }

  #ended(outcome: Outcome, background: acp.BackgroundWork[]): StateUpdate {
    const [usage, _meta] = [toAcp.turnUsage(outcome), toAcp.outcomeMeta(outcome)];
    const idle: StateUpdate = { sessionUpdate: "state_update", state: "idle", background, usage, _meta };
    if (outcome.reason !== "error") return { ...idle, stopReason: outcome.reason };
    const error = toRequestError(outcome.failure, this.profile).toErrorResponse();
    const failed: StateUpdate = { ...idle, stopReason: "error", error };
    return this.own.withFailure(failed, outcome.failure) ?? failed;
  }
}

function backgroundWork({ sessionId, toolCallId }: TaskRecord, childSessions: boolean): acp.BackgroundWork {
  if (!sessionId) return { type: "terminal", terminalId: toolCallId };
  return childSessions ? { type: "subagent", sessionId } : { type: "tool_call", toolCallId };
}

function diffOf(change: FileChange, alsoAsDiff: boolean): acp.ToolCallContent {
  const { path, kind: operation, binary, hunks } = change;
  const text = gitPatch(change, [path, path]);
  const hasPatch = !binary && (hunks.length > 0 || operation !== "modify") &&
    fitsInMessage(alsoAsDiff ? text + text : text);
  return {
    type: "diff",
    changes: [{ operation, path, fileType: binary ? "binary" : "text" } as acp.DiffChange],
    patch: hasPatch ? { format: "git_patch", text, ...alsoAsDiff && { diff: text } } : undefined,
  };
}
