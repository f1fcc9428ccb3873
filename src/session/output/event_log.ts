/** Events kept for later. Those that continue an earlier one are merged into it, so streaming does not fill the memory. @module */
import { tail } from "../../base/text.ts";
import type { SessionEvent } from "../events.ts";

const MAX_OUTPUT = 256 * 1024;
const SKIPPED = "\n[Output skipped]\n";

export class EventLog {
  readonly events: SessionEvent[] = [];
  readonly #lastOfCard = new Map<string, SessionEvent>();

  hasCard(id: string): boolean {
    return this.#lastOfCard.has(id);
  }

  add(event: SessionEvent): void {
    if (this.#merge(event)) return;
    // A card goes on changing, and must be shown as it was.
    const copy = event.type === "tool"
      ? { ...event, card: { ...event.card }, changed: { ...event.changed } }
      : { ...event };
    this.events.push(copy);
    if ("card" in copy) this.#lastOfCard.set(copy.card.id, copy);
  }

  #merge(event: SessionEvent): boolean {
    const last = "card" in event ? this.#lastOfCard.get(event.card.id) : this.events.at(-1);
    if (event.type === "text" && last?.type === "text" && last.id === event.id && last.role === event.role) {
      last.text += event.text;
    } else if (event.type === "output" && last?.type === "output") {
      const text = last.text + event.text;
      last.text = text.length > 2 * MAX_OUTPUT ? SKIPPED + tail(text, MAX_OUTPUT) : text;
    } else if (event.type === "tool" && last?.type === "tool" && !last.first && !event.changed.status) {
      Object.assign(last.card, event.changed);
      Object.assign(last.changed, event.changed);
    } else return false;
    return true;
  }
}
