/** Reports the context in use and the cost, after each turn and when a session opens. @module */
import type { SessionStats } from "../channel/pi_types.ts";
import { ignore } from "../base/async.ts";
import type { PiEvent } from "../pi/process.ts";
import type { Feature } from "../session/feature.ts";
import type { Session } from "../session/session.ts";
import type { Turn } from "../session/turn/turn.ts";

export class Usage implements Feature {
  readonly #session: Session;
  /** Right after a compaction pi has only this estimate. */
  #afterCompaction = 0;

  constructor(session: Session) {
    this.#session = session;
  }

  async report(): Promise<void> {
    this.show(await this.#session.pi.running?.extension.call("stats").catch(ignore));
  }

  show(stats: SessionStats | undefined): void {
    if (!stats?.contextUsage) return;
    const { tokens, contextWindow: size } = stats.contextUsage;
    this.#session.show({ type: "usage", used: Math.round(tokens ?? this.#afterCompaction), size, cost: stats.cost });
  }

  /** A run reports by itself, but a command may have cost something too. */
  afterTurn(turn: Turn): Promise<void> | void {
    if (!turn.ranModel) return this.report();
  }

  opened(): void {
    if (this.#session.pi.file) void this.report();
  }

  piEvent(event: PiEvent): void {
    if (event.type === "compaction_end") {
      this.#afterCompaction = event.result?.estimatedTokensAfter ?? this.#afterCompaction;
    }
  }
}
