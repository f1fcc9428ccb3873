/** Decides whether an action runs, and whether in the sandbox. Invariant: pure, and the only place that knows what a mode allows. @module */
import { oneLine } from "../base/text.ts";
import type { Action } from "./action.ts";
import { isFasterOutside } from "./commands/needs.ts";
import type { CommandLine, Part, Written } from "./commands/parts.ts";
import type { Mode } from "./modes.ts";
import { allows, allowsPath, restrictingRule, type Rule } from "./rules.ts";
import type { Target } from "./territory.ts";

export interface Situation {
  mode: Mode;
  /** For a subagent, its role's mode and its parents'. What one of them asks about stays a question. */
  modes?: Mode[];
  rules: Rule[];
  /** The keys of the project's "always" answers. */
  remembered: string[];
  /** Whether there is a sandbox. */
  sandbox: boolean;
}

export interface Judgement {
  decision: "run" | "ask" | "refuse";
  /** A refusal's goes to the model. */
  reason: string;
  risk: Risk;
  /** If it runs, that is in the sandbox, with the roots writable or not. */
  confinement?: "read" | "write";
  /** What the user has to know before they answer. */
  caution?: string;
  /** What "always" would remember. Absent if it would ask again anyway. */
  approval?: Approval;
}

export interface Approval {
  /** Completes "Always allow …". */
  label: string;
  keys: string[];
}

/** From the least to the most. `unknown` is a tool that has told us nothing of itself. */
const RISKS = ["none", "read", "read_outside", "edit", "unknown", "other"] as const;
type Risk = typeof RISKS[number];
type Decision = Judgement["decision"];

const DECISIONS: Record<Mode, Record<Risk, Decision>> = {
  "full-access": { none: "run", read: "run", read_outside: "run", edit: "run", unknown: "run", other: "run" },
  "accept-edits": { none: "run", read: "run", read_outside: "ask", edit: "run", unknown: "ask", other: "ask" },
  "standard": { none: "run", read: "run", read_outside: "ask", edit: "ask", unknown: "ask", other: "ask" },
  "strict": { none: "run", read: "ask", read_outside: "ask", edit: "ask", unknown: "ask", other: "ask" },
  "read-only": { none: "run", read: "run", read_outside: "ask", edit: "refuse", unknown: "refuse", other: "refuse" },
  "plan": { none: "run", read: "run", read_outside: "ask", edit: "refuse", unknown: "ask", other: "refuse" },
};
const CONFINING_MODES: Mode[] = ["accept-edits", "read-only", "plan"];

const EXPLANATIONS = {
  run: "allows this",
  ask: "asks before this",
  refuse: "allows only reading, and in a shell only plain reads inside the project",
};
/** Any build reads these, and they hold nothing of the user's. */
const SYSTEM_FOLDERS = /^\/(usr|s?bin|lib\d*|opt|nix|System|Library|Applications)(\/|$)/;

export function judge(action: Action, situation: Situation): Judgement {
  const { mode, rules } = situation;
  const byMode = judgeInModes(action, situation);
  const rule = restrictingRule(action, rules, { confined: byMode.confinement !== undefined });
  if (rule?.verdict === "deny") {
    const hint = action.commands || action.paths.some(({ holds }) => holds?.length)
      ? ", or a search that takes in what it names"
      : "";
    return {
      ...byMode,
      decision: "refuse",
      reason: `The user's rule ${rule} forbids this${hint}. Do not look for another way to do it`,
    };
  }
  if (!rule || mode === "full-access" || byMode.decision === "refuse") return byMode;
  return { ...byMode, decision: "ask", approval: undefined, caution: `Your rule: ${rule}` };
}

export function refusesEdits(mode: Mode): boolean {
  return DECISIONS[mode].edit === "refuse";
}

export function confinesCommands(mode: Mode): boolean {
  return CONFINING_MODES.includes(mode);
}

/** Whether an answer or a rule lets this command run unasked, if its scripts are as they were. */
export function isGranted({ shape, text, reads, writes, effect }: Part, { remembered, rules }: Situation): boolean {
  const byPaths = effect === "edit" && writes.every((target) => allowsPath(rules, "edit", target)) &&
    reads.every((target) => mayRead(target, rules));
  const byRule = text !== undefined && allows(rules, "command", text) &&
    reads.every((target) => !target.secret || mayRead(target, rules));
  return byPaths || byRule || remembered.includes(`command ${shape}`);
}

/** `read-only` counts as the stricter mode, yet it runs some things that `standard` and `strict` ask about. */
function judgeInModes(action: Action, situation: Situation): Judgement {
  const judgeIn = (mode: Mode): Judgement =>
    action.commands ? judgeLine(action.commands, { ...situation, mode }) : judgeTool(action, { ...situation, mode });
  const own = judgeIn(situation.mode);
  const asking = (["strict", "standard"] as const).find((mode) => situation.modes?.includes(mode));
  if (own.decision !== "run" || !asking || asking === situation.mode) return own;
  const { decision, approval } = judgeIn(asking);
  return { ...own, decision, approval };
}

function byMode(mode: Mode, risk: Risk): Judgement {
  const decision = DECISIONS[mode][risk];
  return { decision, risk, reason: `The session is in ${mode} mode, which ${EXPLANATIONS[decision]}` };
}

function judgeTool(action: Action, { mode, rules, remembered }: Situation): Judgement {
  const { risk, approval, caution, allowed } = weigh(action, mode, rules);
  const judgement = { ...byMode(mode, risk), approval, caution };
  const isRemembered = approval?.keys.every((key) => remembered.includes(key));
  return judgement.decision === "ask" && (allowed || isRemembered) ? { ...judgement, decision: "run" } : judgement;
}

function weigh(
  action: Action,
  mode: Mode,
  rules: Rule[],
): Pick<Judgement, "risk" | "approval" | "caution"> & { allowed: boolean } {
  const { tool, effect, paths, unbounded, scope, host } = action;
  const byName = allows(rules, "tool", tool);
  const approval = { label: tool, keys: [`tool ${tool}`] };
  if (host) {
    return {
      risk: "read_outside",
      approval: { label: host, keys: [`host ${host}`] },
      allowed: allows(rules, "host", host),
    };
  }
  if (effect === "edit") {
    const allowed = paths.length > 0 && paths.every((target) => allowsPath(rules, "edit", target));
    if (!paths.every(({ editable }) => editable)) return { risk: "other", allowed };
    return { risk: "edit", approval: { ...approval, label: `${tool} inside the project` }, allowed: allowed || byName };
  }
  const allowed = !unbounded && paths.length > 0 && paths.every((target) => allowsPath(rules, "read", target));
  const secret = paths.find((target) => target.secret)?.real;
  if (effect === "read" && secret) {
    const approval = { label: `reading ${secret}`, keys: [`secret ${secret}`] };
    return { risk: "read_outside", approval, allowed, caution: "It holds secrets, which would go to the model." };
  }
  if (effect === "read" && scope && (unbounded || paths.some(({ readable }) => !readable))) {
    const approval = unbounded ? undefined : { label: scope.label, keys: [`${scope.verb} ${scope.path}`] };
    return { risk: "read_outside", approval, allowed };
  }
  // What may run while work is done need not be fit to run while it is planned.
  const forPlans = { label: `${tool} while planning`, keys: [`planning ${tool}`] };
  return {
    risk: effect,
    approval: mode === "plan" ? forPlans : approval,
    allowed: byName || (effect === "read" && allowed),
  };
}

function judgeLine(commands: CommandLine, situation: Situation): Judgement {
  const { mode, rules, remembered, sandbox } = situation;
  const outside = judgeUnconfined(commands, situation);
  if (!sandbox || !commands.confinable || !confinesCommands(mode)) return outside;

  const { line, parts, whole } = commands;
  const onlyReads = whole && parts.every(({ effect }) => effect === "read");
  // Inside, Git would take the files that a rule hides for deleted, and show what they held.
  const hidesFiles = rules.some(({ kind, verdict }) => kind === "read" && verdict !== "allow");
  const asksGit = parts.some(({ words }) => words[0] === "git");
  if (hidesFiles && asksGit && onlyReads && outside.decision === "run") return outside;
  const confinement = onlyReads || refusesEdits(mode) ? "read" : "write";
  const inside: Judgement = {
    decision: "run",
    risk: confinement === "read" ? "read" : "other",
    confinement,
    reason: "It is confined",
  };
  // To list names outside shows the model nothing that the sandbox is there to hide.
  const shown = parts.flatMap(({ effect, reads }) =>
    reads.filter(({ shows }) => effect !== "read" || shows !== "names")
  );
  const foreign = shown.find((target) => isForeign(target, rules));
  const reading = foreign && (foreign.secret ? `it reads the secret ${foreign.real}` : `it names ${foreign.real}`);
  if (refusesEdits(mode)) {
    if (reading && onlyReads) return outside;
    if (!reading || remembered.includes(`line ${line}`)) return inside;
    return { ...inside, decision: "ask", approval: exactly(line), caution: `It stays in the sandbox, but ${reading}.` };
  }

  const need = reading ?? commands.need ?? parts.flatMap(({ writes }) => writes).map(writeNeed).find(Boolean);
  const isFaster = outside.decision === "run" && parts.some(({ words }) => isFasterOutside(words[0] ?? ""));
  if (!need && !commands.request) return isFaster ? outside : inside;
  // A rule says that a command may run, not that the model may take it out of the sandbox.
  const unruled = {
    ...situation,
    rules: rules.filter(({ kind, verdict }) => kind !== "command" || verdict !== "allow"),
  };
  const leaving = need || isFaster ? outside : judgeUnconfined(commands, unruled);
  const why = commands.request
    ? `The model asks to run this outside the sandbox: ${oneLine(commands.request, 500)}`
    : `This has to run outside the sandbox, as ${need}.`;
  return { ...leaving, caution: [why, leaving.caution].filter(Boolean).join("\n") };
}

/** In doubt, a line is not a read, and only the exact line is remembered. */
function judgeUnconfined({ line, parts, whole }: CommandLine, situation: Situation): Judgement {
  const { mode, rules, remembered } = situation;
  const risks = parts.map((part) => riskOf(part, rules));
  const worst = whole ? RISKS.findLast((risk) => risks.includes(risk)) ?? "read" : "other";
  // An edit that may run must not carry along a read that may not.
  const judgement = byMode(mode, worst === "edit" && risks.includes("read_outside") ? "other" : worst);
  if (judgement.decision !== "ask") return judgement;

  const doubtful = parts.filter((_, index) => DECISIONS[mode][risks[index]] === "ask");
  const rewritten = [...new Set(parts.flatMap((part) => part.rewritten ?? []))];
  const granted = remembered.includes(`line ${line}`) ||
    (whole && doubtful.every((part) => isGranted(part, situation)));
  if (granted && rewritten.length === 0) {
    return { ...judgement, decision: "run", reason: "The user always allows this" };
  }

  const shapes = [...new Set(doubtful.map(({ shape }) => shape))];
  const isKnown = whole && !shapes.includes(undefined);
  const approval = isKnown
    ? { label: oneLine(shapes.join(", "), 60), keys: shapes.map((shape) => `command ${shape}`) }
    : exactly(line);
  const setting = parts.find(({ gitRuns }) => gitRuns)?.gitRuns;
  const caution = rewritten.length > 0
    ? `What it runs has changed since you allowed it: ${oneLine(rewritten.join(", "), 300)}`
    : setting && `Git may run a program: ${setting}`;
  return { ...judgement, approval, caution };
}

function exactly(line: string): Approval {
  return { label: "this exact command", keys: [`line ${line}`] };
}

function riskOf({ effect, reads, writes, gitRuns }: Part, rules: Rule[]): Risk {
  const readsPlainly = reads.every((target) => mayRead(target, rules));
  if (effect === "read") return readsPlainly && !gitRuns ? "read" : "read_outside";
  return effect === "edit" && readsPlainly &&
      writes.every(({ editable, gap, how }) => (editable || how === "copies") && !gap)
    ? "edit"
    : "other";
}

function mayRead(target: Target, rules: Rule[]): boolean {
  return (target.readable && !target.secret) || allowsPath(rules, "read", target);
}

function isForeign(target: Target, rules: Rule[]): boolean {
  return !mayRead(target, rules) && !target.temporary && (target.secret || !SYSTEM_FOLDERS.test(target.real));
}

function writeNeed({ real, editable, temporary, how, gap, loses }: Written): string | undefined {
  if (temporary || how === "copies") return undefined;
  if (!editable) return `it writes to ${real}`;
  return loses ? `it would lose what ${real} holds, and ${gap}` : undefined;
}
