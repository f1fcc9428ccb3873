/** Renders a session for ACP v2, whose entities and states are close to our own events. @module */
import type * as acp from "@agentclientprotocol/sdk/experimental/v2/unstable";
import { fitsInMessage } from "../../base/text.ts";
import type { TaskRecord } from "../../history/records.ts";
import { advertisedCommands } from "../../session/turn/commands.ts";
import type { PermissionRequest } from "../../session/editor.ts";
import { type Card, type CommandInfo, isOver, type Options, type Outcome } from "../../session/events.ts";
import type { Session } from "../../session/session.ts";
import type { FileChange } from "../../workspace/changes.ts";
import { gitPatch } from "../../workspace/git_patch.ts";
import * as hints from "../air/hints.ts";
import { toRequestError } from "../wire/errors.ts";
import { type Json, withMeta } from "../wire/meta.ts";
import * as toAcp from "../wire/to_acp.ts";
import { type EventOf, View } from "./view.ts";

const MAX_UPSERT_LENGTH = 1024 * 1024;

export class V2View extends View {
  /** The message and the thought that were last begun. */
  #begun: Partial<Record<"agent" | "thought", string>> = {};

  opened(session: Session): Json {
    return {
      configOptions: this.configOptions(session.choices.options),
      availableCommands: this.commands(advertisedCommands(session)),
    };
  }

  configOptions(options: Options): object[] {
    return toAcp.configOptions(options).map((plain) => {
      const { id, options: entries, ...rest } = this.air ? hints.configOption(plain, options, this.profile) : plain;
      const renamed = entries.map((entry) =>
        "group" in entry ? { groupId: entry.group, name: entry.name, options: entry.options } : entry
      );
      return { configId: id, ...rest, options: renamed };
    });
  }

  permission(request: PermissionRequest): Json {
    const { title, description, card, options } = request;
    const subject = card.terminal
      ? { type: "command", command: card.title, cwd: card.terminal.cwd, toolCallId: card.id, terminalId: card.id }
      : { type: "tool_call", toolCall: { toolCallId: card.id, ...toAcp.cardFields(card), content: contentOf(card) } };
    const params = {
      title,
      description,
      subject,
      options: options.map(({ id, name, kind }) => ({ optionId: id, name, kind })),
    };
    return this.air ? hints.permission(params, request) : params;
  }

  override restart(): void {
    super.restart();
    this.#begun = {};
  }

  /** A replayed message has to replace what the editor may hold of it, where a chunk would add to it. */
  protected override text(event: EventOf<"text">): void {
    const { role, id: messageId, text, whole } = event;
    const replaces = whole && this.#begun[role] !== messageId;
    const fits = text.length <= MAX_UPSERT_LENGTH;
    this.#begun[role] = messageId;
    if (replaces) {
      this.send({
        sessionUpdate: role === "agent" ? "agent_message" : "agent_thought",
        messageId,
        content: fits ? [{ type: "text", text }] : [],
      });
    }
    if (!replaces || !fits) super.text(event);
  }

  protected user({ id: messageId, content }: EventOf<"user">): void {
    this.send({ sessionUpdate: "user_message", messageId, content });
  }

  protected aside(messageId: string, content: object[]): void {
    this.send({ sessionUpdate: "agent_message", messageId, content });
  }

  protected tool({ card, changed, first }: EventOf<"tool">): void {
    const ends = Boolean(changed.status) && isOver(card);
    const capabilities = ends && card.cancellable ? null : changed.cancellable ? { cancel: {} } : undefined;
    const terminal = card.terminal && {
      command: card.input && changed.title,
      ...first && { cwd: card.terminal.cwd, output: { data: "" } },
      capabilities,
      exitStatus: ends ? { exitCode: card.exitCode } : undefined,
      _meta: changed.takesInput && this.profile.terminalInput ? { inputEnabled: true } : undefined,
    };
    if (terminal && Object.values(terminal).some((value) => value !== undefined)) {
      this.send({ sessionUpdate: "terminal_update", terminalId: card.id, ...terminal, ...terminal._meta });
    }
    const content = toAcp.changesContent(changed) ? contentOf(card) : undefined;
    const update = {
      sessionUpdate: "tool_call_update",
      toolCallId: card.id,
      ...toAcp.cardFields(changed),
      status: changed.status,
      capabilities,
      content,
    };
    this.send(this.air ? hints.card(update, card, this.profile) : update);
  }

  protected terminal({ card, text }: EventOf<"output" | "input">): void {
    this.stream(card.id, "", text, (text) => {
      // Air draws the bytes as a real terminal would, where a line feed alone does not return to the margin.
      const data = new TextEncoder().encode(this.air ? text.replace(/\r?\n/g, "\r\n") : text).toBase64();
      return { sessionUpdate: "terminal_output_chunk", terminalId: card.id, data };
    });
  }

  protected commands(commands: CommandInfo[]): object[] {
    return commands.map((command) => {
      const { name, description, hint, skillPath } = command;
      if (skillPath && this.profile.skills) return { type: "skill", name, description, path: skillPath };
      const plain = { type: "command", name, description, input: hint ? { type: "text", hint } : undefined };
      return this.air ? hints.command(plain, command) : plain;
    });
  }

  protected state({ state, background }: EventOf<"state">): void {
    const update = { sessionUpdate: "state_update", state: state.phase, background: background.map(backgroundWork) };
    this.send(state.phase === "idle" && state.outcome ? this.#ended(update, state.outcome) : update);
    if (this.parent && state.phase !== "idle") {
      this.parent.send({ sessionUpdate: "subagent_update", sessionId: this.sessionId, state: { state: state.phase } });
    }
  }

  #ended(idle: toAcp.Update, outcome: Outcome): toAcp.Update {
    const update = withMeta(
      { ...idle, stopReason: outcome.reason, usage: toAcp.turnUsage(outcome) },
      toAcp.outcomeMeta(outcome),
    );
    if (outcome.reason !== "error") return update;
    const failed = { ...update, error: toRequestError(outcome.failure, this.profile).toErrorResponse() };
    return this.air?.withFailure(failed, outcome.failure) ?? failed;
  }
}

function backgroundWork({ sessionId, toolCallId }: TaskRecord): acp.BackgroundWork {
  return sessionId ? { type: "subagent", sessionId } : { type: "terminal", terminalId: toolCallId };
}

function contentOf(card: Card): object[] {
  return [
    ...card.changes.map(diffOf),
    ...card.terminal ? [{ type: "terminal", terminalId: card.id }] : [],
    ...card.task?.sessionId ? [{ type: "session", sessionId: card.task.sessionId }] : [],
    ...toAcp.cardContent(card),
  ];
}

function diffOf(change: FileChange): acp.ToolCallContent {
  const { path, kind: operation, binary, hunks } = change;
  const text = gitPatch(change, [path, path]);
  const hasPatch = !binary && (hunks.length > 0 || operation !== "modify") && fitsInMessage(text);
  return {
    type: "diff",
    changes: [{ operation, path, fileType: binary ? "binary" : "text" } as acp.DiffChange],
    patch: hasPatch ? { format: "git_patch", text } : undefined,
  };
}
