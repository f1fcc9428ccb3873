/** A standing goal. It lives in the system prompt, so compaction cannot lose it, and it starts no turn. @module */
import { Failure } from "../base/failure.ts";
import { escapeMarkdown } from "../base/text.ts";
import { type Goal as StoredGoal, lastRecord } from "../history/records.ts";
import type { Needs } from "../session/context.ts";
import type { Command, Feature } from "../session/feature.ts";
import { defineTool, type FeatureTool, NO_ARGUMENTS, textResult } from "../session/tool.ts";

export type GoalAction = "set" | "pause" | "resume" | "clear";

export class Goal implements Feature {
  #goal: StoredGoal | null = null;

  readonly commands: Command[] = [{
    name: "goal",
    description: "Keep a goal before the model until it is met",
    hint: "text | pause | resume | clear",
    run: async (args) => {
      if (args) await this.change(["pause", "resume", "clear"].includes(args) ? args as GoalAction : "set", args);
      return this.#goal ? `Goal (${this.#goal.status}): ${escapeMarkdown(this.#goal.objective)}` : "There is no goal.";
    },
  }];

  readonly #tool = defineTool({
    name: "complete_goal",
    description: "Close the session's goal. Call it only once the goal is fully met.",
    schema: NO_ARGUMENTS,
    action: "none",
    run: async () => {
      if (this.#goal) await this.#save({ ...this.#goal, status: "complete", updatedAt: Date.now() });
      return textResult("The goal is closed.");
    },
  });

  constructor(private readonly needs: Needs<"journal" | "out">) {}

  async change(action: GoalAction, objective?: string): Promise<void> {
    const updatedAt = Date.now();
    if (action === "clear") return await this.#save(null);
    if (action === "set") {
      if (!objective?.trim()) throw new Failure("invalid", "Cannot set a blank goal");
      return await this.#save({ objective: objective.trim(), status: "active", createdAt: updatedAt, updatedAt });
    }
    if (!this.#goal) throw new Failure("invalid", `Cannot ${action} the goal as none is set`);
    await this.#save({ ...this.#goal, status: action === "pause" ? "paused" : "active", updatedAt });
  }

  restore: Feature["restore"] = ({ entries }) => void (this.#goal = lastRecord("goal", entries)?.goal ?? null);

  opened(): void {
    if (this.#goal) this.needs.out.show({ type: "goal", goal: this.#goal });
  }

  tools(): FeatureTool[] {
    return this.#goal?.status === "active" ? [this.#tool] : [];
  }

  describe: Feature["describe"] = (name) =>
    name === this.#tool.name ? { kind: "think", title: "Close the goal" } : undefined;

  loadout: Feature["loadout"] = () => {
    const goal = this.#goal?.status === "active" ? this.#goal.objective : "";
    const lead = "Work towards this goal in every turn. Call complete_goal once it is met.";
    return { sections: { goal: goal && `${lead}\n\n${goal}` } };
  };

  async #save(goal: StoredGoal | null): Promise<void> {
    await this.needs.journal.append("goal", { goal });
    this.#goal = goal;
    this.needs.out.show({ type: "goal", goal });
  }
}
