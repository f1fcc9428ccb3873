/** Reports the context in use and the cost, after each turn and when a session opens. @module */
import { ignore } from "../base/async.ts";
import type { SessionStats } from "../channel/pi_types.ts";
import type { PiEvent } from "../pi/records.ts";
import type { Needs } from "../session/context.ts";
import type { Feature } from "../session/feature.ts";
import type { Turn } from "../session/turn/turn.ts";

export class Usage implements Feature {
  constructor(private readonly needs: Needs<"out" | "pi">) {}

  async report(): Promise<void> {
    this.#show(await this.needs.pi.running?.extension.call("stats").catch(ignore));
  }

  #show(stats: SessionStats | undefined): void {
    if (!stats?.contextUsage) return;
    const { tokens, contextWindow: size } = stats.contextUsage;
    this.needs.out.show({ type: "usage", used: Math.round(tokens ?? 0), size, cost: stats.cost });
  }

  /** A run reports by itself, but a command may have cost something too. */
  afterTurn(turn: Turn): Promise<void> | void {
    if (turn.messages === 0) return this.report();
  }

  opened(): void {
    if (this.needs.pi.file) void this.report();
  }

  piEvent(event: PiEvent): void {
    if (event.type === "stats") this.#show(event.stats);
  }
}
