/** Reports the context in use and the cost, after each step and when a session opens. @module */
import { ignore } from "../base/async.ts";
import type { SessionStats, UsageRecord } from "../channel/pi_types.ts";
import type { PiEvent } from "../pi/records.ts";
import type { Needs } from "../session/context.ts";
import type { Feature } from "../session/feature.ts";
import type { Turn } from "../session/turn/turn.ts";

export class Usage implements Feature {
  #stats?: SessionStats;
  /** By id, the subagents whose cost is not in this session's file yet. */
  readonly #children = new Map<string, Usage>();

  constructor(private readonly needs: Needs<"out" | "pi" | "self">, private readonly parent?: Usage) {}

  /** With all its subagents'. */
  get cost(): number {
    return this.#children.values().reduce((sum, child) => sum + child.cost, this.#stats?.cost ?? 0);
  }

  async report(): Promise<void> {
    const stats = await this.needs.pi.running?.extension.call("stats").catch(ignore);
    if (stats) this.#update(stats);
  }

  /** A run reports by itself, but a command may have cost something too. */
  afterTurn(turn: Turn): Promise<void> | void {
    if (turn.messages === 0) return this.report();
  }

  opened(): void {
    if (this.parent) this.parent.#children.set(this.needs.self.id, this);
    if (this.needs.pi.file) void this.needs.self.started.then(() => this.report());
  }

  piEvent(event: PiEvent): void {
    if (event.type === "stats") this.#update(event.stats);
  }

  /** Moves the cost of a subagent that has ended into the file. A budget must see it at every moment. */
  async takeOver(childId: string, record: UsageRecord | undefined): Promise<void> {
    const stats = record && await this.needs.pi.call("appendUsage", record);
    this.#children.delete(childId);
    if (stats) this.#update(stats);
  }

  #update(stats: SessionStats): void {
    this.#stats = stats;
    this.#show();
  }

  #show(): void {
    const { tokens, contextWindow: size } = this.#stats?.contextUsage ?? {};
    if (size !== undefined) {
      this.needs.out.show({ type: "usage", used: Math.round(tokens ?? 0), size, cost: this.cost });
    }
    if (this.parent) this.parent.#show();
  }
}
