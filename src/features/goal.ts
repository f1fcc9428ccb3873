/** A standing goal. The model is sent back to it whenever it stops, but setting one starts no turn. @module */
import * as z from "zod";
import { Failure } from "../base/failure.ts";
import { escapeMarkdown } from "../base/text.ts";
import { type Goal as StoredGoal, lastRecord } from "../history/records.ts";
import type { Needs } from "../session/context.ts";
import type { Ending } from "../session/events.ts";
import type { Command, Feature } from "../session/feature.ts";
import { defineTool, type FeatureTool, textResult } from "../session/tool.ts";
import type { Turn, TurnKind } from "../session/turn/turn.ts";
import type { Wakeups } from "./background/wakeups.ts";
import type { Repeats } from "./brakes/repeats.ts";

export type GoalAction = "set" | "pause" | "resume" | "clear";

interface Others {
  repeats: Pick<Repeats, "novelCalls">;
  wakeups: Pick<Wakeups, "areDue">;
}

/** How far a turn had come when the model was last sent back, and how many rounds in a row have done nothing. */
interface Round {
  turn: Turn;
  messages: number;
  novelCalls: number;
  idle: number;
}

const CLOSING = z.object({ blocked: z.string().describe("Only if it is not met: what stops you").optional() });
const LEAD = "Work towards this goal. Call complete_goal once it is met, or if you cannot go on without the user.";
const GO_ON = "The goal is still open. Go on with it, or call complete_goal if it is met or you are blocked.";
const MAX_IDLE_ROUNDS = 2;

export class Goal implements Feature {
  #goal: StoredGoal | null = null;
  #round?: Round;
  /** The model would have been sent back, but the user's input went first. */
  #madeWay = false;

  readonly commands: Command[] = [{
    name: "goal",
    description: "Keep the model at a goal until it is met",
    hint: "text | pause | resume | clear",
    run: async (args) => {
      if (args) await this.change(["pause", "resume", "clear"].includes(args) ? args as GoalAction : "set", args);
      return this.#goal ? `Goal (${this.#goal.status}): ${escapeMarkdown(this.#goal.objective)}` : "There is no goal.";
    },
  }];

  readonly #tool = defineTool({
    name: "complete_goal",
    description: "Close the user's <goal>, if there is one.",
    schema: CLOSING,
    action: "none",
    run: async ({ input }) => {
      if (this.#goal?.status !== "active") return textResult("There is no goal to close.");
      const lastReason = blockerIn(input.blocked);
      await this.#setStatus(lastReason ? "blocked" : "complete", lastReason);
      return textResult(lastReason ? "The goal waits for the user. Tell them what you need." : "The goal is closed.");
    },
  });

  constructor(
    private readonly needs: Needs<"choices" | "conversation" | "journal" | "out" | "self" | "turns">,
    private readonly others: Others,
  ) {}

  async change(action: GoalAction, objective?: string): Promise<void> {
    if (action === "clear") return await this.#save(null);
    if (action === "set") {
      if (!objective?.trim()) throw new Failure("invalid", "Cannot set a blank goal");
      const now = Date.now();
      return await this.#save({ objective: objective.trim(), status: "active", createdAt: now, updatedAt: now });
    }
    if (!this.#goal) throw new Failure("invalid", `Cannot ${action} the goal as none is set`);
    await this.#setStatus(action === "pause" ? "paused" : "active");
  }

  restore: Feature["restore"] = ({ entries }) => void (this.#goal = lastRecord("goal", entries)?.goal ?? null);

  opened(): void {
    if (this.#goal) this.needs.out.show({ type: "goal", goal: this.#goal });
  }

  /** Also while there is no goal, as a change to the tools would cost the provider's cache. */
  tools(): FeatureTool[] {
    return this.needs.self.depth === 0 ? [this.#tool] : [];
  }

  describe: Feature["describe"] = (name, input) =>
    name === this.#tool.name
      ? { kind: "think", title: blockerIn(input?.blocked) ? "The goal is blocked" : "Close the goal" }
      : undefined;

  loadout: Feature["loadout"] = () => {
    const objective = this.#goal?.status === "active" ? this.#goal.objective : undefined;
    const text = objective ? `${LEAD}\n\n${objective}` : "No goal is active now.";
    return { notes: [{ name: "goal", text, implied: !objective }] };
  };

  /** The user's next word is taken as their answer to what blocked it. */
  beforeTurn(turn: Turn, kind: TurnKind): Promise<void> | void {
    if (this.#goal?.status === "blocked" && kind === "prompt" && turn.submission?.typed) {
      return this.#setStatus("active");
    }
  }

  afterTurn(turn: Turn, { reason }: Ending): void {
    const { choices, out, turns } = this.needs;
    const last = this.#round?.turn === turn ? this.#round : undefined;
    const isWork = turn.messages > (last?.messages ?? 0) || this.#madeWay;
    const hasStopped = isWork && (reason === "end_turn" || reason === "max_tokens") && !turn.signal.aborted;
    const isDue = hasStopped && this.#goal?.status === "active" && !this.others.wakeups.areDue &&
      choices.mode !== "plan";
    this.#madeWay = isDue && turns.waiting.length > 0;
    if (!isDue || this.#madeWay) return;

    const { novelCalls } = this.others.repeats;
    const idle = last?.novelCalls === novelCalls ? last.idle + 1 : 0;
    this.#round = { turn, messages: turn.messages, novelCalls, idle };
    if (idle < MAX_IDLE_ROUNDS) return turn.followUp(GO_ON);
    out.notify("warning", "The goal is still open, but the model has done nothing new in two rounds");
  }

  cancelled(): void {
    this.#madeWay = false;
  }

  async #setStatus(status: StoredGoal["status"], lastReason?: string): Promise<void> {
    if (this.#goal) await this.#save({ ...this.#goal, status, lastReason, updatedAt: Date.now() });
  }

  async #save(goal: StoredGoal | null): Promise<void> {
    await this.needs.journal.append("goal", { goal });
    this.#goal = goal;
    this.needs.out.show({ type: "goal", goal });
    await this.needs.conversation.sync();
  }
}

/** A model may fill the argument in only to say no. */
function blockerIn(blocked: unknown): string | undefined {
  const text = String(blocked ?? "").trim();
  return /^(|false|no|none|null|n\/a)$/i.test(text) ? undefined : text;
}
