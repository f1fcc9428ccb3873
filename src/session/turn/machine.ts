/**
 * All that a turn decides, as one step function: queued → preparing → running → wrapping_up → over.
 * Invariant: no I/O and no clock. A turn ends once, and each input is used once or reported as lost. @module
 */
import type { Failure } from "../../base/failure.ts";
import type { Ending } from "../events.ts";
import { CANCELLED, IDLE, type Run, type RunEvent, stepRun } from "./pi_run.ts";
import type { Submission } from "./turn.ts";

export interface TurnState {
  phase: "queued" | "preparing" | "running" | "wrapping_up" | "over";
  cancelling: boolean;
  /** How it ends if it is cancelling. */
  cutShort: Ending;

  /** A question waits for the user. */
  blocked: boolean;
  /** Input that has not had its turn yet, in order. */
  waiting: Submission[];
  preparing?: Submission;
  /** Input that has had its turn, but is not in the conversation. */
  pending: { input: Submission; status: "sent" | "started" | "queued" | "failed" }[];
  run: Run;
  ending: Ending;
}

export type TurnEvent =
  /** The turn has reached the head of the queue. With nothing waiting, an extension has started a run. */
  | { type: "start" }
  | { type: "input"; input: Submission }
  /** pi is ready for the input that was being prepared. */
  | { type: "prepared"; input: Submission }
  /** That input needed no run: a command has answered it, or its preparation failed. */
  | { type: "finished"; input: Submission; ending: Ending }
  | { type: "accepted"; input: Submission; disposition: "started" | "queued" | "handled" }
  | { type: "rejected"; input: Submission; failure: Failure }
  /** pi has put a message of the user's into the conversation. */
  | { type: "message"; id: string; text: string; content: unknown }
  | Extract<RunEvent, { type: "run_started" | "answered" | "settled" | "pi_exited" }>
  | { type: "blocked"; blocked: boolean }
  | { type: "wrapped" }
  | { type: "cancel"; atLimit?: boolean }
  /** A cancel has taken too long. */
  | { type: "overdue" };

export type TurnEffect =
  | { type: "show"; phase: "running" | "requires_action" }
  | { type: "adopt" }
  | { type: "prepare"; input: Submission }
  | { type: "submit"; input: Submission; behavior: "followUp" | "steer" }
  /** Without `input`, the message is an extension's own. */
  | { type: "insert"; input?: Submission; message: Extract<TurnEvent, { type: "message" }> }
  | { type: "interrupt"; started: boolean }
  | { type: "abort_pi" }
  | { type: "kill_pi" }
  | { type: "pi_idle"; wasCancelled: boolean; wroteAll: boolean }
  | { type: "wrap_up"; ending: Ending }
  | { type: "end"; ending: Ending; lost: Submission[]; started: boolean };

type Step = [TurnState, TurnEffect[]];

export function queued(first?: Submission): TurnState {
  const waiting = first ? [first] : [];
  const endings = { ending: CANCELLED, cutShort: CANCELLED };
  return { phase: "queued", cancelling: false, blocked: false, waiting, pending: [], run: IDLE, ...endings };
}

export function step(turn: TurnState, event: TurnEvent): Step {
  const { phase, cancelling, waiting } = turn;
  if (phase === "over") return [turn, []];
  switch (event.type) {
    case "start":
      if (cancelling) return end(turn);
      return then([turn, [{ type: "show", phase: "running" }]], waiting.length > 0 ? prepareNext : adopt);
    case "input":
      if (phase === "running" && !cancelling && event.input.forPi) return submit(turn, event.input, "steer");
      return [{ ...turn, waiting: [...waiting, event.input] }, []];
    case "prepared":
      if (turn.preparing !== event.input) return [turn, []];
      return cancelling ? giveUp(turn, CANCELLED) : submitAll(turn, event.input);
    case "finished":
      if (turn.preparing !== event.input) return [turn, []];
      return event.ending.reason === "error" ? giveUp(turn, event.ending) : wrapUp(turn, event.ending);
    case "accepted":
      return follow(marked(turn, event.input, event.disposition), event);
    case "rejected":
      return follow(marked(turn, event.input, "failed"), event);
    case "message":
      return insert(turn, event);
    case "run_started":
    case "answered":
    case "settled":
    case "pi_exited":
      return follow(turn, event);
    case "blocked": {
      if (cancelling || turn.blocked === event.blocked) return [turn, []];
      const { blocked } = event;
      return [{ ...turn, blocked }, [{ type: "show", phase: blocked ? "requires_action" : "running" }]];
    }
    case "wrapped":
      if (waiting.length > 0 && !cancelling && turn.ending.reason !== "error") return prepareNext(turn);
      // A command, or an extension, may have started a run meanwhile.
      return turn.run.phase === "idle" ? end(turn) : [{ ...turn, phase: "running" }, []];
    case "cancel": {
      // The user's own cancel must be answered as one, whichever came first.
      if (cancelling) return [event.atLimit ? turn : { ...turn, cutShort: CANCELLED }, []];
      const cutShort: Ending = event.atLimit ? { reason: "max_turn_requests" } : CANCELLED;
      const interrupted: Step = [{ ...turn, cancelling: true, cutShort }, [{
        type: "interrupt",
        started: phase !== "queued",
      }]];
      return then(interrupted, (turn) => follow(turn, event));
    }
    case "overdue":
      return then([turn, [{ type: "kill_pi" }]], (turn) => turn.preparing ? giveUp(turn, CANCELLED) : [turn, []]);
  }
}

function then([turn, effects]: Step, next: (turn: TurnState) => Step): Step {
  const [after, more] = next(turn);
  return [after, [...effects, ...more]];
}

function adopt(turn: TurnState): Step {
  return then([{ ...turn, phase: "running" }, [{ type: "adopt" }]], (turn) => follow(turn, { type: "run_started" }));
}

function prepareNext(turn: TurnState): Step {
  const [input, ...waiting] = turn.waiting;
  return [{ ...turn, phase: "preparing", preparing: input, waiting }, [{ type: "prepare", input }]];
}

/** What came while the first was being prepared steers its run, as far as the first command of ours. */
function submitAll(turn: TurnState, first: Submission): Step {
  const command = turn.waiting.findIndex(({ forPi }) => !forPi);
  const steers = turn.waiting.slice(0, command === -1 ? undefined : command);
  const waiting = turn.waiting.slice(steers.length);
  return steers.reduce(
    (sofar, input) => then(sofar, (turn) => submit(turn, input, "steer")),
    // If an extension has just started a run, pi queues a follow-up instead of refusing it.
    submit({ ...turn, phase: "running", preparing: undefined, waiting }, first, "followUp"),
  );
}

function submit(turn: TurnState, input: Submission, behavior: "followUp" | "steer"): Step {
  const sent: TurnState = { ...turn, pending: [...turn.pending, { input, status: "sent" }] };
  return then([sent, [{ type: "submit", input, behavior }]], (turn) => follow(turn, { type: "submitted" }));
}

/** Input that an extension has handled leaves no message, so it is done with. */
function marked(turn: TurnState, input: Submission, status: "started" | "queued" | "handled" | "failed"): TurnState {
  const pending = turn.pending.flatMap((entry) => {
    if (entry.input !== input) return entry;
    return status === "handled" ? [] : { input, status };
  });
  return { ...turn, pending };
}

function insert(turn: TurnState, message: Extract<TurnEvent, { type: "message" }>): Step {
  const accepted = turn.pending.filter(({ status }) => status === "started" || status === "queued");
  // pi expands templates and skills, and extensions may rewrite input, so the text need not be ours.
  const match = accepted.find(({ input }) => input.prompt.text === message.text) ??
    accepted.find(({ input, status }) => status === "started" || input.prompt.command);
  const pending = turn.pending.filter((entry) => entry !== match);
  return [{ ...turn, pending }, [{ type: "insert", input: match?.input, message }]];
}

/** Takes a step of pi's run. The end of one that this turn is not waiting for is not the turn's outcome. */
function follow(turn: TurnState, event: RunEvent): Step {
  const [run, effects] = stepRun(turn.run, event);
  const next = { ...turn, run };
  if (turn.cancelling && run.phase === "busy") return follow(next, { type: "cancel" });
  const ending = effects.find((effect) => effect.type === "end")?.ending;
  if (!ending) return [next, effects.filter((effect) => effect.type === "abort_pi")];
  const wroteAll = event.type === "settled" && ending.reason !== "error";
  const idle: Step = [next, [{ type: "pi_idle", wasCancelled: turn.run.phase === "cancelling", wroteAll }]];
  return turn.phase === "running" ? then(idle, (turn) => wrapUp(turn, ending)) : idle;
}

/** The input that was being prepared will not be sent. */
function giveUp(turn: TurnState, ending: Ending): Step {
  const failed = turn.preparing ? [{ input: turn.preparing, status: "failed" as const }] : [];
  return wrapUp({ ...turn, pending: [...turn.pending, ...failed] }, ending);
}

function wrapUp(turn: TurnState, outcome: Ending): Step {
  const ending = turn.cancelling ? turn.cutShort : outcome;
  return [{ ...turn, phase: "wrapping_up", preparing: undefined, ending }, [{ type: "wrap_up", ending }]];
}

function end(turn: TurnState): Step {
  const ending = turn.cancelling ? turn.cutShort : turn.ending;
  const lost = [...turn.pending.map(({ input }) => input), ...turn.waiting];
  const over: TurnState = { ...turn, phase: "over", waiting: [], pending: [], ending };
  return [over, [{ type: "end", ending, lost, started: turn.phase !== "queued" }]];
}
