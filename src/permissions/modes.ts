/** Decides whether a tool call runs. Invariant: pure, and the only place that knows what a mode allows. @module */

/** From the loosest to the strictest. */
export const MODES = [
  { value: "full-access", name: "Full access", description: "Run everything without asking" },
  { value: "accept-edits", name: "Accept edits", description: "Edit the project freely; ask before commands" },
  { value: "standard", name: "Standard", description: "Ask before edits and commands" },
  { value: "strict", name: "Strict", description: "Ask before everything, reads included" },
  { value: "read-only", name: "Read only", description: "Refuse edits and commands" },
  { value: "plan", name: "Plan", description: "Read only, and propose a plan" },
] as const;
export type Mode = typeof MODES[number]["value"];
export const MODE_IDS: Mode[] = MODES.map(({ value }) => value);

/** What a call does. `free` is for Pier's own book-keeping, such as the plan. */
export type Effect = "free" | "read" | "read_outside" | "edit" | "other";
export type Decision = "run" | "ask" | "refuse";

export interface Access {
  effect: Effect;
  /** The files that a command may show the model. */
  reads?: string[];
  /** What "always" would remember. */
  approval?: Approval;
}

export interface Approval {
  /** Completes "Always allow …". */
  label: string;
  keys: string[];
  /** This call must be asked about even if the keys are remembered. */
  askAnyway?: boolean;
}

const READ_ONLY = { read: "run", read_outside: "ask", edit: "refuse", other: "refuse" } as const;

const DECISIONS: Record<Mode, Record<Exclude<Effect, "free">, Decision>> = {
  "full-access": { read: "run", read_outside: "run", edit: "run", other: "run" },
  "accept-edits": { read: "run", read_outside: "ask", edit: "run", other: "ask" },
  "standard": { read: "run", read_outside: "ask", edit: "ask", other: "ask" },
  "strict": { read: "ask", read_outside: "ask", edit: "ask", other: "ask" },
  "read-only": READ_ONLY,
  "plan": READ_ONLY,
};

export function decide(mode: Mode, effect: Effect): Decision {
  return effect === "free" ? "run" : DECISIONS[mode][effect];
}

export function isMode(value: unknown): value is Mode {
  return MODE_IDS.includes(value as Mode);
}

export function stricter(a: Mode, b: Mode): Mode {
  return MODE_IDS.indexOf(a) > MODE_IDS.indexOf(b) ? a : b;
}

export function toolAccess(name: string, effect: Effect): Access {
  return { effect, approval: { label: name, keys: [`tool ${name}`] } };
}

/** An edit outside the roots is asked about every time, whatever has been remembered. */
export function editAccess(name: string, inRoots: boolean): Access {
  const approval = { label: `${name} inside the project`, keys: [`tool ${name}`], askAnyway: !inRoots };
  return { effect: inRoots ? "edit" : "other", approval };
}
