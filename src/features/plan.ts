/** The model's plan: the editor's plan panel, and the review that ends plan mode. @module */
import * as z from "zod";
import type { Needs } from "../session/context.ts";
import type { PlanStep } from "../session/events.ts";
import type { Feature } from "../session/feature.ts";
import { defineTool, textResult } from "../session/tool.ts";
import type { Turn } from "../session/turn/turn.ts";
import type { Wakeups } from "./background/wakeups.ts";

const PLAN = z.object({
  entries: z.array(z.object({
    content: z.string(),
    status: z.enum(["pending", "in_progress", "completed"]),
    priority: z.enum(["high", "medium", "low"]).optional(),
  })),
});

const PLAN_MODE = "You are in plan mode: edits and commands that change anything are refused. Investigate, and ask " +
  "if something is unclear. Then call update_plan with the steps, and give the finished plan as your final message. " +
  "The user will review it before it is carried out.";
/** An answer with neither steps nor headings is a question or a remark, not a plan. */
const STEP_OR_HEADING = /^\s*(\d+[.)]|#{1,6}|[-*]) /m;

export function plan(
  { asker, choices, out, self, turns }: Needs<"asker" | "choices" | "out" | "self" | "turns">,
  wakeups: Pick<Wakeups, "areDue">,
): Feature {
  const planned = new WeakSet<Turn>();
  /** By turn, how many messages it had at its last review. */
  const reviewed = new WeakMap<Turn, number>();
  const planning = (): boolean => choices.mode === "plan" && self.depth === 0;

  const tool = defineTool({
    name: "update_plan",
    description:
      "Show the user your plan for a task of several steps. Send every step each time, and update it as you go.",
    schema: PLAN,
    action: "none",
    run({ input }) {
      if (turns.current) planned.add(turns.current);
      out.show({ type: "plan", steps: stepsOf(input) });
      return textResult("The plan is updated.");
    },
  });

  return {
    tools: () => [tool],
    describe: (name) => name === tool.name ? { kind: "think", title: "Update the plan" } : undefined,
    loadout: () => ({
      notes: [{ name: "plan_mode", text: planning() ? PLAN_MODE : "Plan mode is over.", implied: !planning() }],
    }),

    replay({ name, status, input }, _file, show) {
      const stored = name === tool.name && status === "completed" ? PLAN.safeParse(input).data : undefined;
      if (stored) show({ type: "plan", steps: stepsOf(stored) });
    },

    async afterTurn(turn, { reason }) {
      const { answer: text, messages } = turn;
      if (!planning() || reason !== "end_turn" || turn.goesOn || reviewed.get(turn) === messages) return;
      if (!text || wakeups.areDue || !(planned.has(turn) || STEP_OR_HEADING.test(text))) return;
      reviewed.set(turn, messages);
      const id = crypto.randomUUID();
      out.show({ type: "proposal", id, text });
      const answer = await asker.choose({
        title: "Carry out this plan?",
        card: {
          id: `plan-review:${id}`,
          name: "plan_review",
          kind: "switch_mode",
          input: { plan: text },
        },
        options: [
          { id: "approve", name: "Carry it out", kind: "allow_once" },
          { id: "keep_planning", name: "Keep planning", kind: "reject_once" },
        ],
      }, turn.signal);
      if (answer !== "approve") return;
      if (planning()) choices.setMode(choices.lastEditingMode);
      turn.followUp("The plan is approved. Carry it out.");
    },
  };
}

function stepsOf({ entries }: z.infer<typeof PLAN>): PlanStep[] {
  return entries.map(({ content, status, priority = "medium" }) => ({ content, status, priority }));
}
