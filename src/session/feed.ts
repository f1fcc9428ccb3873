/** Holds a session's events back while the editor would drop them, and lets them go in order. @module */
import { tail } from "../base/text.ts";
import type { SessionEvent } from "./events.ts";

/** Even an editor that drops output between turns takes these at any time. */
const STATUS_EVENTS = new Set<SessionEvent["type"]>(["options", "commands", "title", "usage"]);
const MAX_HELD = 5000;
const MAX_HELD_TEXT = 256 * 1024;

/** Why events are held: the editor has not been given the session yet, or it listens only during a prompt. */
export type Hold = "unannounced" | "between_turns";

export class Feed {
  readonly #deliver: (event: SessionEvent) => void;
  readonly #holds = new Set<Hold>(["unannounced"]);
  #held: SessionEvent[] = [];
  #audible = Promise.withResolvers<void>();

  constructor(deliver: (event: SessionEvent) => void) {
    this.#deliver = deliver;
  }

  /** Resolves when the editor would see a question. */
  get audible(): Promise<void> {
    return this.#audible.promise;
  }

  show(event: SessionEvent): void {
    if (this.#holds.size === 0 || (!this.#holds.has("unannounced") && STATUS_EVENTS.has(event.type))) {
      this.#deliver(event);
    } else this.#keep(event);
  }

  holds(reason: Hold): boolean {
    return this.#holds.has(reason);
  }

  /** Forgets the held events that a replay is about to show anyway. */
  dropHistory(): void {
    this.#held = this.#held.filter(({ type }) => type === "notice" || STATUS_EVENTS.has(type));
  }

  hold(reason: Hold): void {
    if (this.#holds.size === 0) this.#audible = Promise.withResolvers();
    this.#holds.add(reason);
  }

  release(reason: Hold): void {
    if (!this.#holds.delete(reason)) return;
    for (const event of this.#held.splice(0)) this.show(event);
    if (this.#holds.size === 0) this.#audible.resolve();
  }

  #keep(event: SessionEvent): void {
    const last = this.#held.at(-1);
    if (event.type === "text" && last?.type === "text" && last.id === event.id && last.role === event.role) {
      last.text += event.text;
      return;
    }
    const output = event.type === "output" &&
      this.#held.findLast((other) => other.type === "output" && other.card.id === event.card.id);
    if (output && "text" in output) output.text = tail(output.text + event.text, MAX_HELD_TEXT);
    // A card goes on changing, and must be shown as it was.
    else if (event.type === "tool") {
      this.#held.push({ ...event, card: { ...event.card }, changed: { ...event.changed } });
    } else this.#held.push({ ...event });
    if (this.#held.length > MAX_HELD) this.#held = this.#held.slice(MAX_HELD / 2);
  }
}
