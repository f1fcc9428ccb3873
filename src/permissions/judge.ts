/** Decides whether an action runs. Invariant: pure, and the only place that knows what a mode allows. @module */
import { oneLine } from "../base/text.ts";
import type { Action, CommandLine, Invocation } from "./action.ts";
import type { Mode } from "./modes.ts";
import { approvalName, onlyReads } from "./programs.ts";

export interface Judgement {
  decision: "run" | "ask" | "refuse";
  /** A refusal's goes to the model. */
  reason: string;
  risk: Risk;
  /** What "always" would remember. */
  approval?: Approval;
}

export interface Approval {
  /** Completes "Always allow …". */
  label: string;
  keys: string[];
  /** This action must be asked about even if the keys are remembered. */
  askAnyway?: boolean;
}

type Risk = "none" | "read" | "read_outside" | "edit" | "other";

const READ_ONLY = { none: "run", read: "run", read_outside: "ask", edit: "refuse", other: "refuse" } as const;

const DECISIONS: Record<Mode, Record<Risk, Judgement["decision"]>> = {
  "full-access": { none: "run", read: "run", read_outside: "run", edit: "run", other: "run" },
  "accept-edits": { none: "run", read: "run", read_outside: "ask", edit: "run", other: "ask" },
  "standard": { none: "run", read: "run", read_outside: "ask", edit: "ask", other: "ask" },
  "strict": { none: "run", read: "ask", read_outside: "ask", edit: "ask", other: "ask" },
  "read-only": READ_ONLY,
  "plan": READ_ONLY,
};

const RULES = {
  run: "allows this",
  ask: "asks before this",
  refuse: "allows only reading, and in a shell only plain reads inside the project",
};

/** @param remembered The keys of the project's "always" answers. */
export function judge(action: Action, mode: Mode, remembered: string[] = []): Judgement {
  const { risk, approval } = action.commands ? weighCommands(action.commands, action.unbounded) : weigh(action);
  const decision = DECISIONS[mode][risk];
  if (decision === "ask" && !approval.askAnyway && approval.keys.every((key) => remembered.includes(key))) {
    return { decision: "run", risk, reason: `The user always allows ${approval.label}` };
  }
  return { decision, risk, approval, reason: `The session is in ${mode} mode, which ${RULES[decision]}` };
}

export function refusesEdits(mode: Mode): boolean {
  return DECISIONS[mode].edit === "refuse";
}

function weigh({ tool, effect, paths, unbounded, scope }: Action): { risk: Risk; approval: Approval } {
  const keys = [`tool ${tool}`];
  if (effect === "edit") {
    const inside = paths.every(({ editable }) => editable);
    const approval = { label: `${tool} inside the project`, keys, askAnyway: !inside };
    return { risk: inside ? "edit" : "other", approval };
  }
  if (effect === "read" && scope && (unbounded || paths.some(({ readable }) => !readable))) {
    const { verb, path } = scope;
    return { risk: "read_outside", approval: { label: scope.label, keys: [`${verb} ${path}`], askAnyway: unbounded } };
  }
  return { risk: effect, approval: { label: tool, keys } };
}

/** In doubt, a line is not a read, and only the exact line is remembered. */
function weighCommands({ line, pipelines }: CommandLine, unbounded = false): { risk: Risk; approval: Approval } {
  const exact = { label: "this exact command", keys: [`line ${line}`] };
  if (!pipelines) return { risk: "other", approval: exact };

  const reads = ({ words, paths }: Invocation): boolean => onlyReads(words) && paths.every(({ readable }) => readable);
  const all = pipelines.flat();
  const others = all.filter((command) => !reads(command));
  const risk = others.length === 0 && pipelines.length === 1 && !unbounded ? "read" : "other";
  if (others.some(({ paths }) => paths.some(({ editable }) => !editable))) return { risk, approval: exact };
  const names = [...new Set((others.length > 0 ? others : all).map(({ words }) => approvalName(words)))];
  return { risk, approval: { label: oneLine(names.join(", "), 60), keys: names.map((name) => `command ${name}`) } };
}
