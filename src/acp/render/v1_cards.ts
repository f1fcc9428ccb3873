/** Tool cards in ACP v1. A command's output goes to a drawn terminal if the editor has one, and else into the card. @module */
import type * as acp from "@agentclientprotocol/sdk/unstable";
import { code, escapeMarkdown, fence, fitsInMessage } from "../../base/text.ts";
import { textOf } from "../../history/summary.ts";
import { type Card, type EventOf, isOver } from "../../session/events.ts";
import { changesCard } from "../../session/transcript/open_cards.ts";
import { type FileChange, textPairs } from "../../workspace/changes.ts";
import type { Dialect } from "../dialect.ts";
import type { Profile } from "../profile.ts";
import { withMeta } from "../wire/meta.ts";
import * as toAcp from "../wire/to_acp.ts";
import { textBlock } from "../wire/to_acp.ts";
import { OutputTexts } from "./output_texts.ts";

interface Wire {
  send(update: acp.SessionUpdate): void;
  stream(lane: string, text: string, render: (text: string) => acp.SessionUpdate): void;
}

export class V1Cards {
  readonly #outputs = new OutputTexts((card) =>
    this.wire.send({ sessionUpdate: "tool_call_update", toolCallId: card.id, content: this.#content(card) })
  );

  constructor(private readonly profile: Profile, private readonly dialect: Dialect, private readonly wire: Wire) {}

  show({ card, changed, first }: EventOf<"tool">): void {
    const ends = Boolean(changed.status) && isOver(card);
    if (!first) this.#explainInTerminal(card, changed);
    let call: acp.ToolCallUpdate = {
      toolCallId: card.id,
      ...this.#fields(card, changed),
      status: changed.status === "cancelled" ? "failed" : changed.status,
      content: ends || toAcp.changesContent(changed) ? this.#content(card) : undefined,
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
    if (ends) this.#outputs.drop(card.id);
    call = this.dialect.card(call, card);
    // A card's first report has all of its fields.
    this.wire.send(
      first ? { sessionUpdate: "tool_call", ...call as acp.ToolCall } : { sessionUpdate: "tool_call_update", ...call },
    );
    if (ends && card.terminal && this.profile.onlyTerminalText && card.changes.length > 0) {
      const beside = changesCard(card.id, "Changed files", card.changes);
      this.show({ type: "tool", card: beside, changed: beside, first: true });
    }
  }

  terminal({ type, card, text }: EventOf<"output" | "input">): void {
    const update = (key: string, data: string): acp.SessionUpdate => (
      { sessionUpdate: "tool_call_update", toolCallId: card.id, _meta: { [key]: { terminal_id: card.id, data } } }
    );
    const { terminalInput, terminalOutputKey: key } = this.profile;
    if (type === "input" && (terminalInput || this.dialect.echoesInput)) {
      return this.wire.send(update("terminal_input", text));
    }
    if (key && this.#drawn(card)) return this.wire.stream(card.id, text, (data) => update(key, data));

    this.#outputs.add(card, text);
  }

  /** The card as a permission request shows it. Some editors preview only its first block, so the diff leads. */
  forPermission(card: Card): acp.ToolCallUpdate {
    const command = card.terminal && !this.#drawn(card) ? [textBlock(fence(card.title, "sh"))] : [];
    const content = [...command, ...this.#content(card)];
    return this.dialect.card({ toolCallId: card.id, ...this.#fields(card, card), status: "pending", content }, card);
  }

  forget(): void {
    this.#outputs.dropAll();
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

  #content(card: Card): acp.ToolCallContent[] {
    const terminalId = card.editorTerminal ?? (this.#drawn(card) ? card.id : undefined);
    const child = this.profile.childSessions && this.dialect.standardSubagents ? card.task?.sessionId : undefined;
    const named = this.profile.namelessDiffs && (card.changes.length > 1 || card.name === "diff");
    // Beside a terminal, such an editor shows nothing, so the changes get a card of their own.
    const changes = card.terminal && this.profile.onlyTerminalText ? [] : card.changes;
    return [
      ...changes.flatMap((change) => [...named ? [textBlock(code(change.path))] : [], ...this.#diffs(change)]),
      ...terminalId ? [{ type: "terminal" as const, terminalId }] : this.#outputs.contentOf(card),
      ...child ? [{ type: "session" as const, sessionId: child }] : [],
      ...toAcp.cardContent(card),
    ];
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
