/**
 * A session's events on their way to the editor. It holds them back while the editor would drop them, and lets them go in order.
 * Invariant: all that is left out is either superseded, or marked as missing. @module
 */
import { plural } from "../../base/text.ts";
import type { TaskRecord } from "../../history/records.ts";
import type { Notice, SessionEvent, WorkState } from "../events.ts";
import { EventLog } from "./event_log.ts";

/** Even an editor that drops output between turns takes these at any time. */
const STATUS_EVENTS = new Set<SessionEvent["type"]>(["options", "commands", "title", "usage"]);
/** Only these can come without end. The rest grows no faster than the session itself. */
export const MAX_HELD_NOTICES = 100;
/** What a replay would show of a turn. The rest is state, which is sent apart. */
const HISTORY_EVENTS = new Set<SessionEvent["type"]>(["text", "user", "aside", "compaction", "plan", "proposal"]);

/** Why events are held: the editor has not been given the session yet, or it listens only during a prompt. */
export type Hold = "unannounced" | "between_turns";

export class Output {
  readonly #holds = new Set<Hold>(["unannounced"]);
  #held = new EventLog();
  /** The turn under way, of which pi's file has only a part. */
  #turn?: EventLog;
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

  /** The events of the turn under way, to show again. */
  get turnSoFar(): SessionEvent[] {
    return (this.#turn?.events ?? []).map((event) => {
      if (event.type === "user") return { ...event, typed: false };
      return event.type === "text" ? { ...event, whole: true } : { ...event };
    });
  }

  show(event: SessionEvent): void {
    const turn = this.#turn;
    const ofItsCard = "card" in event && (("first" in event && event.first) || turn?.hasCard(event.card.id));
    if (ofItsCard || HISTORY_EVENTS.has(event.type)) turn?.add(event);
    this.#pass(event);
  }

  /** Answers a slash command. */
  answer(text: string): void {
    this.show({ type: "text", role: "agent", id: `answer-${crypto.randomUUID()}`, text });
  }

  notify(severity: Notice["severity"], title: string, description?: string): void {
    this.show({ type: "notice", notice: { severity, title, description: description || undefined } });
  }

  showState(state: WorkState, background: TaskRecord[]): void {
    this.#turn = state.phase === "idle" ? undefined : this.#turn ?? new EventLog();
    const listening = state.phase !== "idle" && state.prompted;
    // The state goes first, so that the editor has a turn to put the held output into.
    if (listening && this.#holds.has("between_turns")) this.deliver({ type: "state", state, background: [] });
    else this.show({ type: "state", state, background });
    if (listening) this.release("between_turns");
    else if (this.deaf) this.hold("between_turns");
  }

  /** Forgets the held events that a replay is about to show anyway. */
  dropHistory(): void {
    const { events } = this.#held;
    this.#held = new EventLog();
    for (const event of events) if (event.type === "notice" || STATUS_EVENTS.has(event.type)) this.#held.add(event);
  }

  hold(reason: Hold): void {
    if (this.#holds.size === 0) this.#audible = Promise.withResolvers();
    this.#holds.add(reason);
  }

  release(reason: Hold): void {
    if (!this.#holds.delete(reason)) return;
    const { events } = this.#held;
    this.#held = new EventLog();
    // They stay counted while they stay held.
    const omitted = Math.max(0, this.#notices - MAX_HELD_NOTICES);
    this.#notices = 0;
    for (const event of events) this.#pass(event);
    this.#notices += omitted;
    if (this.#holds.size > 0) return;
    this.#notices = 0;
    if (omitted > 0) this.deliver({ type: "notice", notice: omittedNotices(omitted) });
    this.#audible.resolve();
  }

  #pass(event: SessionEvent): void {
    const isFree = this.#holds.size === 0 || (!this.#holds.has("unannounced") && STATUS_EVENTS.has(event.type));
    if (isFree) this.deliver(event);
    else if (event.type !== "notice" || ++this.#notices <= MAX_HELD_NOTICES) this.#held.add(event);
  }
}

export function omittedNotices(count: number): Notice {
  return { severity: "warning", title: `Pier left out ${plural(count, "further notice")} that came between turns` };
}
