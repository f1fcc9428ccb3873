/** One turn, as features and commands see it. @module */
import { deferred } from "../../base/async.ts";
import type { Ending, Outcome, Tokens } from "../events.ts";
import type { Prompt } from "./prompt.ts";

export interface Turn {
  /** Absent when an extension started the run. */
  readonly submission?: Submission;
  readonly signal: AbortSignal;
  /** Settles once the hooks before a run that an extension started are done. Its tool calls wait for that. */
  readonly begun: Promise<void>;
  readonly ended: Promise<Outcome>;
  readonly facts: Record<string, unknown>;
  /** The files that the turn has changed, and whether an editing tool was the last to change each. */
  readonly edited: Map<string, "edit" | "other">;
  /** How many messages the model has finished. */
  readonly messages: number;
  /** The model's last words. */
  readonly answer: string;
  /** Whether more input is waiting, so that the turn will not end yet. */
  readonly goesOn: boolean;
  /** Gives the model this message before the turn ends. */
  followUp(text: string): void;
  cancel(): void;
  /** The same, but it ends as one that has reached a limit. */
  stop(): void;
}

/** What a turn is about to do: ask the model, answer a slash command of ours, run a `!command`, or follow an extension's run. */
export type TurnKind = "prompt" | "command" | "shell" | "extension";

export interface TurnHooks {
  /** Before each piece of input, until the model has run. An error fails the turn. */
  beforeTurn?(turn: Turn, kind: TurnKind): void | Promise<void>;
  /** When the input has been dealt with, however it went. A follow-up makes the turn go on. */
  afterTurn?(turn: Turn, ending: Ending): void | Promise<void>;
  /** Exactly once, just before the editor hears of the end, also for a turn that never began. */
  turnOver?(turn: Turn, ending: Ending): void;
}

/** A piece of input on its way into the conversation. */
export interface Submission {
  prompt: Prompt;
  /** Whether the editor sent it. Pier's own input, such as "carry out the plan", is new to the editor. */
  typed: boolean;
  /** False for a command that Pier answers. */
  forPi: boolean;
  inserted: boolean;
  /** Settles with the message's id, or with why it never got one. */
  messageId: PromiseWithResolvers<string>;
}

export function submissionOf(prompt: Prompt, { typed = true, forPi = true } = {}): Submission {
  return { prompt, typed, forPi, inserted: false, messageId: deferred() };
}

export function noTokens(): Tokens {
  return { input: 0, output: 0, cacheRead: 0, cacheWrite: 0, reasoning: 0 };
}

export function addTokens(total: Tokens, more: Partial<Tokens> = {}): Tokens {
  const sum = { ...total };
  for (const key of Object.keys(sum) as (keyof Tokens)[]) sum[key] += more[key] ?? 0;
  return sum;
}
