/**
 * Decides when pi has finished with what it was given. Invariant: no I/O, no clock, and each busy spell ends once.
 * It waits for `agent_settled`, since pi may still retry or compact after `agent_end`. @module
 */
import type { Failure } from "../../base/failure.ts";
import type { Ending } from "../events.ts";

export type Run =
  | { phase: "idle" }
  /** `inputs` counts those that pi has neither accepted nor rejected. */
  | { phase: "busy" | "cancelling"; inputs: number; running: boolean; ending: Ending };

export type RunEvent =
  | { type: "submitted" }
  | { type: "accepted"; disposition: "started" | "queued" | "handled" }
  | { type: "rejected"; failure: Failure }
  | { type: "run_started" }
  | { type: "answered"; ending: Ending }
  | { type: "settled"; aborted: boolean }
  | { type: "cancel" }
  | { type: "pi_exited"; failure: Failure };

export type RunEffect = { type: "abort_pi" } | { type: "end"; ending: Ending };

export const IDLE: Run = { phase: "idle" };
const DONE: Ending = { reason: "end_turn" };
export const CANCELLED: Ending = { reason: "cancelled" };

export function stepRun(previous: Run, event: RunEvent): [Run, RunEffect[]] {
  const begins = event.type === "submitted" || event.type === "run_started";
  if (previous.phase === "idle" && !begins) return [previous, []];
  const run = previous.phase === "idle"
    ? { phase: "busy" as const, inputs: 0, running: false, ending: DONE }
    : previous;
  const cancelling = run.phase === "cancelling";
  // pi forgets an abort that comes before its run begins, so each beginning gets another.
  const abortAgain: RunEffect[] = cancelling ? [{ type: "abort_pi" }] : [];
  const next = (changes: Partial<typeof run>, effects: RunEffect[] = []): [Run, RunEffect[]] => {
    const after = { ...run, ...changes };
    if (after.inputs > 0 || after.running) return [after, effects];
    return [IDLE, [{ type: "end", ending: cancelling ? CANCELLED : after.ending }]];
  };
  const inputs = Math.max(0, run.inputs - 1);

  switch (event.type) {
    case "submitted":
      return next({ inputs: run.inputs + 1 });
    case "accepted":
      if (event.disposition === "handled") return next({ inputs });
      // Whatever ended before this input began was someone else's run.
      return next({ inputs, running: true, ending: event.disposition === "started" ? DONE : run.ending }, abortAgain);
    case "rejected":
      return next({ inputs, ending: { reason: "error", failure: event.failure } });
    case "run_started":
      return next({ running: true }, abortAgain);
    case "answered":
      return next({ ending: event.ending });
    case "settled":
      return next({ running: false, ending: event.aborted ? CANCELLED : run.ending });
    case "cancel":
      return next({ phase: "cancelling" }, cancelling ? [] : [{ type: "abort_pi" }]);
    case "pi_exited":
      return next({ inputs: 0, running: false, ending: { reason: "error", failure: event.failure } });
  }
}
