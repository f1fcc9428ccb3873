/** The model's plan: the editor's plan panel, and the review that ends plan mode. @module */
import type { Input } from "../channel/protocol.ts";
import type { PlanStep } from "../session/events.ts";
import { type Feature, type HostedTool, parameters, textResult } from "../session/feature.ts";
import { decide, type Mode } from "../permissions/modes.ts";
import { textPrompt } from "../session/turn/prompt.ts";
import type { Session } from "../session/session.ts";
import { submissionOf, type Turn } from "../session/turn/turn.ts";

const STATUSES = ["pending", "in_progress", "completed"] as const;
const PRIORITIES = ["high", "medium", "low"] as const;

const PLAN_MODE = "You are in plan mode: edits and commands that change anything are refused. Investigate, and ask " +
  "if something is unclear. Then call update_plan with the steps, and give the finished plan as your final message. " +
  "The user will review it before it is carried out.";

export function plan(session: Session): Feature {
  const { choices } = session;
  const planned = new WeakSet<Turn>();
  /** Where approval leads: the last mode that allowed edits. */
  let working: Mode = "accept-edits";
  const noteMode = (): void => void (working = decide(choices.mode, "edit") === "refuse" ? working : choices.mode);
  noteMode();

  const tool: HostedTool = {
    name: "update_plan",
    description:
      "Show the user your plan for a task of several steps. Send every step each time, and update it as you go.",
    parameters: parameters({
      entries: {
        type: "array",
        items: parameters({
          content: { type: "string" },
          status: { type: "string", enum: STATUSES },
          priority: { type: "string", enum: PRIORITIES },
        }, ["content", "status"]),
      },
    }, ["entries"]),
    access: () => ({ effect: "free" }),
    run({ input }) {
      if (session.turns.current) planned.add(session.turns.current);
      session.show({ type: "plan", steps: stepsOf(input) });
      return textResult("The plan is updated.");
    },
  };

  return {
    tools: () => [tool],
    describe: (name) => name === tool.name ? { kind: "think", title: "Update the plan" } : undefined,
    loadout: () => ({ sections: { plan_mode: choices.mode === "plan" && !session.parent ? PLAN_MODE : "" } }),
    modeChanged: noteMode,
    setUp: noteMode,

    replay({ name, status, input }, _file, show) {
      if (name === tool.name && status === "completed") show({ type: "plan", steps: stepsOf(input ?? {}) });
    },

    async afterTurn(turn, { reason }) {
      // An answer with neither steps nor headings is a question or a remark, not a plan.
      const finished = planned.has(turn) || /^\s*(\d+[.)]|#{1,6}|[-*]) /m.test(turn.answer);
      if (choices.mode !== "plan" || session.parent || reason !== "end_turn" || turn.followUps.length > 0) return;
      if (!turn.answer || !finished) return;
      const [id, text] = [crypto.randomUUID(), turn.answer];
      turn.answer = "";
      session.show({ type: "proposal", id, text });
      const answer = await session.questions.choose({
        title: "Carry out this plan?",
        card: {
          id: `plan-review:${id}`,
          name: "plan_review",
          kind: "switch_mode",
          input: { plan: text },
          markdown: text,
        },
        options: [
          { id: "approve", name: "Carry it out", kind: "allow_once" },
          { id: "keep_planning", name: "Keep planning", kind: "reject_once" },
        ],
      }, turn.signal);
      if (answer !== "approve") return;
      if (choices.mode === "plan") choices.setMode(working);
      turn.followUps.push(submissionOf(textPrompt("The plan is approved. Carry it out."), false));
    },
  };
}

function stepsOf({ entries }: Input): PlanStep[] {
  return (Array.isArray(entries) ? entries : []).map((entry) => ({
    content: String(entry?.content),
    status: STATUSES.includes(entry?.status) ? entry.status : "pending",
    priority: PRIORITIES.includes(entry?.priority) ? entry.priority : "medium",
  }));
}
