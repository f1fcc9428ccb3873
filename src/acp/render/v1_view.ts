/** Renders a session for ACP v1, with a fallback for each thing that the editor cannot show. @module */
import type * as acp from "@agentclientprotocol/sdk/unstable";
import { code, escapeMarkdown, fence, fitsInMessage } from "../../base/text.ts";
import { textOf } from "../../history/summary.ts";
import type { PermissionRequest } from "../../session/editor.ts";
import { type Card, type CommandInfo, type EventOf, isOver, type Notice, type Options } from "../../session/events.ts";
import { MAX_HELD_NOTICES, omittedNotices } from "../../session/output/output.ts";
import { changesCard } from "../../session/transcript/open_cards.ts";
import { type FileChange, textPairs } from "../../workspace/changes.ts";
import type { OpenSession } from "../dialect.ts";
import { type Json, withMeta } from "../wire/meta.ts";
import * as toAcp from "../wire/to_acp.ts";
import { textBlock } from "../wire/to_acp.ts";
import { View } from "./view.ts";

export class V1View extends View<acp.SessionUpdate> {
  /** As message text, a notice needs a turn to appear in. */
  #heldNotices: Notice[] = [];
  #omittedNotices = 0;
  #inTurn = false;
  #mode?: string;

  opened({ choices: { options } }: OpenSession): Json {
    const { mode, model } = options;
    this.#mode = mode.current;
    const availableModes = mode.choices.map(({ value: id, name, description }) => ({ id, name, description }));
    const availableModels = model.choices.map(({ value, name, groupName }) => ({
      modelId: value,
      name,
      description: groupName,
    }));
    return {
      configOptions: this.profile.throwsOnConfigOptions ? undefined : this.configOptions(options),
      modes: { currentModeId: mode.current, availableModes: availableModes.map(this.dialect.mode) },
      // Older JetBrains releases know only this picker.
      models: { currentModelId: model.current, availableModels },
    };
  }

  configOptions(options: Options): acp.SessionConfigOption[] {
    return toAcp.configOptions(options).map((option) => this.dialect.configOption(option, options));
  }

  /** Some editors preview only the first block of the card, so the diff leads. */
  permission(request: PermissionRequest): Json {
    const { card } = request;
    const command = card.terminal && !this.#drawn(card) ? [textBlock(fence(card.title, "sh"))] : [];
    const content = [...command, ...this.content(card)];
    const call = { toolCallId: card.id, ...this.#fields(card, card), status: "pending", content };
    const toolCall = this.dialect.card(call, card);
    return this.dialect.permission({ toolCall, options: toAcp.permissionOptions(request) }, request);
  }

  protected user({ id: messageId, content, typed }: EventOf<"user">): void {
    const isKnown = typed && !this.profile.needsPromptIds;
    for (const block of isKnown ? [] : content) {
      this.send({ sessionUpdate: "user_message_chunk", messageId, content: block });
    }
  }

  protected aside(messageId: string, blocks: acp.ContentBlock[]): void {
    for (const content of blocks) this.send({ sessionUpdate: "agent_message_chunk", messageId, content });
  }

  protected tool({ card, changed, first }: EventOf<"tool">): void {
    const ends = Boolean(changed.status) && isOver(card);
    if (!first) this.#explainInTerminal(card, changed);
    let call: acp.ToolCallUpdate = {
      toolCallId: card.id,
      ...this.#fields(card, changed),
      status: changed.status === "cancelled" ? "failed" : changed.status,
      content: ends || toAcp.changesContent(changed) ? this.content(card) : undefined,
      rawOutput: ends && card.exitCode !== undefined ? { exitCode: card.exitCode } : undefined,
    };
    if (this.#drawn(card)) {
      const exit = { terminal_id: card.id, exit_code: card.exitCode ?? this.dialect.unknownExitCode, signal: null };
      if (first) call = withMeta(call, { terminal_info: { terminal_id: card.id, cwd: card.terminal?.cwd } });
      if (ends) call = withMeta(call, { terminal_exit: exit });
    }
    if (changed.takesInput && this.profile.terminalInput) {
      call = withMeta(call, { terminal_info: { terminal_id: card.id, input_enabled: true } });
    }
    if (ends) this.outputs.drop(card.id);
    call = this.dialect.card(call, card);
    // A card's first report has all of its fields.
    this.send(
      first ? { sessionUpdate: "tool_call", ...call as acp.ToolCall } : { sessionUpdate: "tool_call_update", ...call },
    );
    if (ends && card.terminal && this.profile.onlyTerminalText && card.changes.length > 0) {
      const beside = changesCard(card.id, "Changed files", card.changes);
      this.tool({ type: "tool", card: beside, changed: beside, first: true });
    }
  }

  /** A command's output goes to a drawn terminal if the editor has one, and else into the card. */
  protected terminal({ type, card, text }: EventOf<"output" | "input">): void {
    const update = (key: string, data: string): acp.SessionUpdate => (
      { sessionUpdate: "tool_call_update", toolCallId: card.id, _meta: { [key]: { terminal_id: card.id, data } } }
    );
    const { terminalInput, terminalOutputKey: key } = this.profile;
    if (type === "input" && (terminalInput || this.dialect.echoesInput)) {
      return this.send(update("terminal_input", text));
    }
    if (key && this.#drawn(card)) return this.stream(card.id, "", text, (data) => update(key, data));

    this.outputs.add(card, text);
  }

  protected content(card: Card): acp.ToolCallContent[] {
    const terminalId = card.editorTerminal ?? (this.#drawn(card) ? card.id : undefined);
    const child = this.profile.childSessions && this.dialect.standardSubagents ? card.task?.sessionId : undefined;
    const named = this.profile.namelessDiffs && (card.changes.length > 1 || card.name === "diff");
    // Beside a terminal, such an editor shows nothing, so the changes get a card of their own.
    const changes = card.terminal && this.profile.onlyTerminalText ? [] : card.changes;
    return [
      ...changes.flatMap((change) => [...named ? [textBlock(code(change.path))] : [], ...this.#diffs(change)]),
      ...terminalId ? [{ type: "terminal" as const, terminalId }] : this.outputs.contentOf(card),
      ...child ? [{ type: "session" as const, sessionId: child }] : [],
      ...toAcp.cardContent(card),
    ];
  }

  protected commands(commands: CommandInfo[]): void {
    const availableCommands = commands.map((command): acp.AvailableCommand => {
      const { name, description, hint } = command;
      return this.dialect.command({ name, description, input: hint ? { hint } : undefined }, command);
    });
    this.send({ sessionUpdate: "available_commands_update", availableCommands });
  }

  protected state({ state }: EventOf<"state">): void {
    if (state.phase !== "idle") {
      this.#inTurn = true;
      for (const notice of this.#heldNotices.splice(0)) this.notice(notice);
      if (this.#omittedNotices > 0) this.notice(omittedNotices(this.#omittedNotices));
      this.#omittedNotices = 0;
      return this.tellParent(state.phase);
    }
    const failure = state.outcome?.reason === "error" ? state.outcome.failure : undefined;
    const event = failure && { type: "failure" as const, id: crypto.randomUUID(), failure };
    // With no prompt to fail, this is all that the user gets.
    if (event && !state.prompted) this.show(event);
    else if (event && failure.endsTurn && !this.own.records(failure)) this.failure(event);
    this.#inTurn = false;
  }

  protected override notice(notice: Notice): void {
    if (this.profile.notices || this.#inTurn) super.notice(notice);
    else if (this.#heldNotices.length < MAX_HELD_NOTICES) this.#heldNotices.push(notice);
    else this.#omittedNotices++;
  }

  protected options(options: Options): void {
    const currentModeId = options.mode.current;
    if (currentModeId !== this.#mode && !this.parent) {
      this.send({ sessionUpdate: "current_mode_update", currentModeId });
    }
    this.#mode = currentModeId;
    if (this.profile.throwsOnConfigOptions) return;
    this.send({ sessionUpdate: "config_option_update", configOptions: this.configOptions(options) });
  }

  protected override compaction(event: EventOf<"compaction">): void {
    if (this.profile.compaction) return super.compaction(event);
    const { id, status, first, summary, error } = event.compaction;
    const call: acp.ToolCall = {
      toolCallId: id,
      title: "Compact the conversation",
      kind: "think",
      status: status === "cancelled" ? "failed" : status,
      content: toAcp.cardContent({ markdown: summary, content: error ? [{ type: "text", text: error }] : [] }),
    };
    const update: acp.SessionUpdate = first
      ? { sessionUpdate: "tool_call", ...call }
      : { sessionUpdate: "tool_call_update", ...call };
    this.send(this.dialect.compaction(update, event.compaction));
  }

  #fields({ kind }: Card, changed: Partial<Card>): toAcp.CardFields {
    const { title } = changed;
    const escapes = title && this.profile.markdownTitles && kind !== "execute";
    return toAcp.cardFields(escapes ? { ...changed, title: escapeMarkdown(title) } : changed);
  }

  #explainInTerminal(card: Card, { content, task }: Partial<Card>): void {
    if (!this.profile.onlyTerminalText || !this.#drawn(card)) return;
    const note = task?.state === "running"
      ? `Running in the background. To end it: /tasks stop ${task.taskId}`
      : textOf(content);
    if (note) this.terminal({ type: "output", card, text: `${task ? "" : "\n"}[${note}]\n` });
  }

  #drawn(card: Card): boolean {
    return this.profile.drawsTerminals && card.terminal !== undefined && !card.editorTerminal;
  }

  #diffs(change: FileChange): acp.ToolCallContent[] {
    const patch = this.dialect.diff(change);
    if (patch) return [patch];
    if (change.binary && change.hunks.length === 0) {
      return [textBlock(`${code(change.path)} has changed, and is not text.`)];
    }
    const pairs = textPairs(change);
    if (!fitsInMessage(pairs.map(({ oldText, newText }) => oldText + newText).join(""))) {
      return [textBlock("The change is too large to show.")];
    }
    const { path } = change;
    const isNew = change.kind === "add";
    return pairs.map(({ oldText, newText }) => ({ type: "diff", path, oldText: isNew ? null : oldText, newText }));
  }
}
