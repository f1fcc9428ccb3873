/** Takes pi away from sessions that nobody is using. One timer, set only while a session may fall due. @module */
import { MAX_TIMER_MS } from "../../base/async.ts";
import { logFailure } from "../../base/log.ts";
import { isRunning } from "../../base/processes.ts";
import type { Needs } from "../context.ts";

type Sleeper = Needs<"pi"> & { idle: boolean; sleep(): Promise<void> };

const KEPT_AWAKE = 3;

export class Sleep {
  /** When each session was last used, the least recent first. */
  readonly #used = new Map<Sleeper, number>();
  #timer?: ReturnType<typeof setTimeout>;

  constructor(private readonly idleMs: number) {}

  touch(session: Sleeper): void {
    this.#used.delete(session);
    this.#used.set(session, Date.now());
    if (this.#used.size > KEPT_AWAKE && this.idleMs < MAX_TIMER_MS) this.#schedule(0);
  }

  forget(session: Sleeper): void {
    this.#used.delete(session);
  }

  #schedule(atLeastMs: number): void {
    clearTimeout(this.#timer);
    const waits = this.#candidates().map(([, used]) => used + this.idleMs - Date.now());
    if (waits.length === 0) return;
    this.#timer = setTimeout(() => this.#sweep(), Math.min(...waits.map((ms) => ms > 0 ? ms : atLeastMs)));
  }

  #sweep(): void {
    for (const [session, used] of this.#candidates()) {
      if (Date.now() - used < this.idleMs || !session.idle) continue;
      const hasProcesses = [...session.pi.running?.children ?? []].some(isRunning);
      if (!hasProcesses) session.sleep().catch(logFailure("put a session to sleep"));
    }
    // One that is overdue but working is looked at again after as long once more.
    this.#schedule(Math.max(this.idleMs, 1000));
  }

  #candidates(): [Sleeper, number][] {
    return [...this.#used].slice(0, -KEPT_AWAKE).filter(([session]) => !session.pi.asleep);
  }
}
