/** The permission modes. What each allows is in `judge.ts`. @module */

/** From the loosest to the strictest. */
export const MODES = [
  { value: "full-access", name: "Full access", description: "Run everything without asking" },
  { value: "accept-edits", name: "Accept edits", description: "Do what can be undone; ask before the rest" },
  { value: "standard", name: "Standard", description: "Ask before edits and commands" },
  { value: "strict", name: "Strict", description: "Ask before everything, reads included" },
  { value: "read-only", name: "Read only", description: "Change nothing" },
  { value: "plan", name: "Plan", description: "Read only, and propose a plan" },
] as const;
export type Mode = typeof MODES[number]["value"];
export const MODE_IDS: Mode[] = MODES.map(({ value }) => value);

export function isMode(value: unknown): value is Mode {
  return MODE_IDS.includes(value as Mode);
}

export function stricter(a: Mode, b: Mode): Mode {
  return MODE_IDS.indexOf(a) > MODE_IDS.indexOf(b) ? a : b;
}
