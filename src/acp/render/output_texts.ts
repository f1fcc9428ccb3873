/** Commands' output as a card's text, for an editor that draws no terminals. @module */
import { Throttle } from "../../base/async.ts";
import { fence, stripAnsi, tail } from "../../base/text.ts";
import { type Card, isOver } from "../../session/events.ts";
import { textBlock } from "../wire/to_acp.ts";

/** A card's text can only be replaced whole, so a running command shows just its latest lines, and not too often. */
const LIVE_TEXT = { length: 4096, everyMs: 150 };
const FINAL_TEXT_LENGTH = 1024 * 1024;

export class OutputTexts {
  readonly #outputs = new Map<string, { text: string; cut: boolean; showing: Throttle }>();

  /** @param show Sends the card's content again. */
  constructor(private readonly show: (card: Card) => void) {}

  add(card: Card, text: string): void {
    const create = () => ({ text: "", cut: false, showing: new Throttle(() => this.show(card), LIVE_TEXT.everyMs) });
    const output = this.#outputs.getOrInsertComputed(card.id, create);
    output.text += text;
    if (output.text.length > 2 * FINAL_TEXT_LENGTH) {
      Object.assign(output, { text: tail(output.text, FINAL_TEXT_LENGTH), cut: true });
    }
    output.showing.soon();
  }

  contentOf(card: Card): ReturnType<typeof textBlock>[] {
    const { text = "", cut = false } = this.#outputs.get(card.id) ?? {};
    const shown = tail(text, isOver(card) ? FINAL_TEXT_LENGTH : LIVE_TEXT.length);
    const pieces = [
      (cut || shown.length < text.length) && "Earlier output is not shown.",
      shown && fence(stripAnsi(shown)),
      card.exitCode && `Exit code ${card.exitCode}`,
    ].filter(Boolean);
    return pieces.length > 0 ? [textBlock(pieces.join("\n\n"))] : [];
  }

  drop(cardId: string): void {
    this.#outputs.get(cardId)?.showing.cancel();
    this.#outputs.delete(cardId);
  }

  dropAll(): void {
    for (const id of this.#outputs.keys()) this.drop(id);
  }
}
