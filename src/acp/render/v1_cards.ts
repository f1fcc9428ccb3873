/** Tool cards in ACP v1. A command's output goes to a drawn terminal if the editor has one, and else into the card. @module */
import type * as acp from "@agentclientprotocol/sdk/unstable";
import { fence, fitsInMessage, stripAnsi, tail } from "../../base/text.ts";
import { type Card, isOver } from "../../session/events.ts";
import { type FileChange, textPairs } from "../../workspace/changes.ts";
import * as hints from "../air/hints.ts";
import { type Json, withMeta } from "../wire/meta.ts";
import type { Profile } from "../profile.ts";
import * as toAcp from "../wire/to_acp.ts";
import type { EventOf } from "./view.ts";

/** A card's text can only be replaced whole, so a running command shows just its latest lines, and not too often. */
const LIVE_TEXT = { length: 4096, everyMs: 150 };
const FINAL_TEXT_LENGTH = 1024 * 1024;

interface Wire {
  send(update: toAcp.Update): void;
  stream(lane: string, text: string, render: (text: string) => toAcp.Update): void;
}

export class V1Cards {
  readonly #profile: Profile;
  readonly #wire: Wire;
  readonly #outputs = new Map<string, { text: string; cut: boolean; timer?: ReturnType<typeof setTimeout> }>();

  constructor(profile: Profile, wire: Wire) {
    this.#profile = profile;
    this.#wire = wire;
  }

  show({ card, changed, first }: EventOf<"tool">): void {
    const ends = Boolean(changed.status) && isOver(card);
    let update: toAcp.Update = {
      sessionUpdate: first ? "tool_call" : "tool_call_update",
      toolCallId: card.id,
      ...toAcp.cardFields(changed),
      status: changed.status === "cancelled" ? "failed" : changed.status,
      content: ends || toAcp.changesContent(changed) ? this.#content(card) : undefined,
      rawOutput: ends && card.exitCode !== undefined ? { exitCode: card.exitCode } : undefined,
    };
    if (this.#drawn(card)) {
      const info = { terminal_id: card.id, cwd: card.terminal!.cwd };
      if (first) update = withMeta(update, { terminal_info: info });
      // Air cannot show a command that ended without a code.
      const code = card.exitCode ?? (this.#profile.air ? 1 : null);
      if (ends) update = withMeta(update, { terminal_exit: { terminal_id: card.id, exit_code: code, signal: null } });
    }
    if (changed.takesInput && this.#profile.terminalInput) {
      update = withMeta(update, { terminal_info: { terminal_id: card.id, input_enabled: true } });
    }
    if (ends) this.#drop(card.id);
    this.#wire.send(this.#profile.air ? hints.card(update, card, this.#profile) : update);
  }

  terminal({ type, card, text }: EventOf<"output" | "input">): void {
    const update = (key: string, data: string): toAcp.Update => (
      { sessionUpdate: "tool_call_update", toolCallId: card.id, _meta: { [key]: { terminal_id: card.id, data } } }
    );
    const { air, terminalInput, terminalOutputKey } = this.#profile;
    if (type === "input" && (air || terminalInput)) return this.#wire.send(update("terminal_input", text));
    if (this.#drawn(card)) return this.#wire.stream(card.id, text, (data) => update(terminalOutputKey!, data));

    const output = this.#outputs.get(card.id) ?? { text: "", cut: false };
    this.#outputs.set(card.id, output);
    output.text += text;
    if (output.text.length > 2 * FINAL_TEXT_LENGTH) {
      Object.assign(output, { text: tail(output.text, FINAL_TEXT_LENGTH), cut: true });
    }
    output.timer ??= setTimeout(() => {
      output.timer = undefined;
      this.#wire.send({ sessionUpdate: "tool_call_update", toolCallId: card.id, content: this.#content(card) });
    }, LIVE_TEXT.everyMs);
  }

  /** The card as a permission request shows it. Some editors preview only its first block, so the diff leads. */
  forPermission(card: Card): Json {
    const command = card.terminal && !this.#drawn(card) ? [textBlock(fence(card.title, "sh"))] : [];
    const content = [...command, ...this.#content(card)];
    const call = { toolCallId: card.id, ...toAcp.cardFields(card), status: "pending", content };
    return this.#profile.air ? hints.card(call, card, this.#profile) : call;
  }

  forget(): void {
    for (const id of [...this.#outputs.keys()]) this.#drop(id);
  }

  #drop(id: string): void {
    clearTimeout(this.#outputs.get(id)?.timer);
    this.#outputs.delete(id);
  }

  #drawn(card: Card): boolean {
    return this.#profile.drawsTerminals && card.terminal !== undefined && !card.editorTerminal;
  }

  #content(card: Card): acp.ToolCallContent[] {
    const terminalId = card.editorTerminal ?? (this.#drawn(card) ? card.id : undefined);
    const child = this.#profile.childSessions && !this.#profile.air ? card.task?.sessionId : undefined;
    return [
      ...card.changes.flatMap((change) => this.#diffs(change)),
      ...terminalId ? [{ type: "terminal" as const, terminalId }] : this.#outputText(card),
      ...child ? [{ type: "session" as const, sessionId: child }] : [],
      ...toAcp.cardContent(card),
    ];
  }

  #outputText(card: Card): acp.ToolCallContent[] {
    const { text = "", cut = false } = this.#outputs.get(card.id) ?? {};
    const shown = tail(text, isOver(card) ? FINAL_TEXT_LENGTH : LIVE_TEXT.length);
    const pieces = [
      (cut || shown.length < text.length) && "Earlier output is not shown.",
      shown && fence(stripAnsi(shown)),
      card.exitCode && `Exit code ${card.exitCode}`,
    ].filter(Boolean);
    return pieces.length > 0 ? [textBlock(pieces.join("\n\n"))] : [];
  }

  #diffs(change: FileChange): acp.ToolCallContent[] {
    const patch = this.#profile.air?.has("diffPatch") ? hints.diffPatch(change) : undefined;
    if (patch) return [patch];
    const pairs = textPairs(change);
    if (!fitsInMessage(pairs.map(({ oldText, newText }) => oldText + newText).join(""))) {
      return [textBlock("The change is too large to show.")];
    }
    return pairs.map(({ oldText, newText }) => ({
      type: "diff",
      path: change.path,
      oldText: change.kind === "add" ? null : oldText,
      newText,
    }));
  }
}

function textBlock(text: string): acp.ToolCallContent {
  return { type: "content", content: { type: "text", text } };
}
