/**
 * A session's events on their way to the editor. It holds them back while the editor would drop them, and lets them go in order.
 * Invariant: all that is left out is either superseded, or marked as missing. @module
 */
import { plural, tail } from "../../base/text.ts";
import type { TaskRecord } from "../../history/records.ts";
import type { Notice, SessionEvent, WorkState } from "../events.ts";

/** Even an editor that drops output between turns takes these at any time. */
const STATUS_EVENTS = new Set<SessionEvent["type"]>(["options", "commands", "title", "usage"]);
/** Only these can come without end. The rest grows no faster than the session itself. */
export const MAX_HELD_NOTICES = 100;
const MAX_HELD_OUTPUT = 256 * 1024;
const SKIPPED = "\n[Output skipped]\n";

/** Why events are held: the editor has not been given the session yet, or it listens only during a prompt. */
export type Hold = "unannounced" | "between_turns";

export class Output {
  readonly #holds = new Set<Hold>(["unannounced"]);
  #held: SessionEvent[] = [];
  /** By card, its last held event, into which a later one of that kind is merged. */
  readonly #lastOfCard = new Map<string, SessionEvent>();
  #notices = 0;
  #audible = Promise.withResolvers<void>();

  /** @param deaf Whether the editor drops what comes between turns. */
  constructor(private readonly deliver: (event: SessionEvent) => void, private readonly deaf = false) {
    if (deaf) this.hold("between_turns");
  }

  /** Resolves when the editor would see a question. */
  get audible(): Promise<void> {
    return this.#audible.promise;
  }

  show(event: SessionEvent): void {
    if (this.#holds.size === 0 || (!this.#holds.has("unannounced") && STATUS_EVENTS.has(event.type))) {
      this.deliver(event);
    } else if (!this.#merge(event)) this.#keep(event);
  }

  /** Answers a slash command. */
  answer(text: string): void {
    this.show({ type: "text", role: "agent", id: `answer-${crypto.randomUUID()}`, text });
  }

  notify(severity: Notice["severity"], title: string, description?: string): void {
    this.show({ type: "notice", notice: { severity, title, description: description || undefined } });
  }

  showState(state: WorkState, background: TaskRecord[]): void {
    const listening = state.phase !== "idle" && state.prompted;
    // The state goes first, so that the editor has a turn to put the held output into.
    if (listening && this.#holds.has("between_turns")) this.deliver({ type: "state", state, background: [] });
    else this.show({ type: "state", state, background });
    if (listening) this.release("between_turns");
    else if (this.deaf) this.hold("between_turns");
  }

  /** Forgets the held events that a replay is about to show anyway. */
  dropHistory(): void {
    this.#held = this.#held.filter(({ type }) => type === "notice" || STATUS_EVENTS.has(type));
    this.#lastOfCard.clear();
  }

  hold(reason: Hold): void {
    if (this.#holds.size === 0) this.#audible = Promise.withResolvers();
    this.#holds.add(reason);
  }

  release(reason: Hold): void {
    if (!this.#holds.delete(reason)) return;
    const events = this.#held.splice(0);
    // They stay counted while they stay held.
    const omitted = Math.max(0, this.#notices - MAX_HELD_NOTICES);
    this.#notices = 0;
    this.#lastOfCard.clear();
    for (const event of events) this.show(event);
    this.#notices += omitted;
    if (this.#holds.size > 0) return;
    this.#notices = 0;
    if (omitted > 0) this.deliver({ type: "notice", notice: omittedNotices(omitted) });
    this.#audible.resolve();
  }

  #merge(event: SessionEvent): boolean {
    const last = "card" in event ? this.#lastOfCard.get(event.card.id) : this.#held.at(-1);
    if (event.type === "text" && last?.type === "text" && last.id === event.id && last.role === event.role) {
      last.text += event.text;
    } else if (event.type === "output" && last?.type === "output") {
      const text = last.text + event.text;
      last.text = text.length > 2 * MAX_HELD_OUTPUT ? SKIPPED + tail(text, MAX_HELD_OUTPUT) : text;
    } else if (event.type === "tool" && last?.type === "tool" && !last.first && !event.changed.status) {
      Object.assign(last.card, event.changed);
      Object.assign(last.changed, event.changed);
    } else return false;
    return true;
  }

  #keep(event: SessionEvent): void {
    if (event.type === "notice" && ++this.#notices > MAX_HELD_NOTICES) return;
    // A card goes on changing, and must be shown as it was.
    const copy = event.type === "tool"
      ? { ...event, card: { ...event.card }, changed: { ...event.changed } }
      : { ...event };
    this.#held.push(copy);
    if ("card" in copy) this.#lastOfCard.set(copy.card.id, copy);
  }
}

export function omittedNotices(count: number): Notice {
  return { severity: "warning", title: `Pier left out ${plural(count, "further notice")} that came between turns` };
}
