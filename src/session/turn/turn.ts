/** One turn, as features and commands see it. @module */
import type { AssistantMessage } from "@earendil-works/pi-ai";
import { deferred } from "../../base/async.ts";
import { Failure } from "../../base/failure.ts";
import { textOf } from "../../history/summary.ts";
import type { FileChange } from "../../workspace/changes.ts";
import type { Outcome, Tokens } from "../events.ts";
import type { TurnHooks } from "../feature.ts";
import type { Prompt } from "./prompt.ts";

/** A piece of input on its way into the conversation. */
export interface Submission {
  prompt: Prompt;
  /** Whether the editor sent it. Pier's own input, such as "carry out the plan", is new to the editor. */
  typed: boolean;
  inserted: boolean;
  /** Settles with the message's id, or with why it never got one. */
  messageId: PromiseWithResolvers<string>;
}

export function submissionOf(prompt: Prompt, typed = true): Submission {
  return { prompt, typed, inserted: false, messageId: deferred() };
}

export class Turn {
  readonly id: string = crypto.randomUUID();
  readonly tokens = new Map<string, Tokens>();
  readonly facts: Record<string, unknown> = {};
  /** By path, the last change that the turn's tools made. */
  readonly edited = new Map<string, FileChange>();
  /** Input to give pi before the turn ends. */
  readonly followUps: Submission[] = [];
  readonly ended: PromiseWithResolvers<Outcome> = Promise.withResolvers();
  /** How many messages the model has finished. */
  messages = 0;
  /** The model's last words. */
  answer = "";
  readonly #cancel = new AbortController();

  /**
   * @param submission Absent when an extension started the run.
   * @param options.prompted Whether a request of the editor's waits for the end.
   */
  constructor(readonly submission?: Submission, readonly options: { prompted?: boolean; hooks?: TurnHooks } = {}) {}

  get signal(): AbortSignal {
    return this.#cancel.signal;
  }

  get ranModel(): boolean {
    return this.tokens.size > 0;
  }

  cancel(): void {
    this.#cancel.abort(new Failure("cancelled", "The turn was cancelled"));
  }

  count({ provider, model, usage, content }: AssistantMessage): void {
    const key = `${provider}/${model}`;
    const total = this.tokens.get(key) ?? noTokens();
    this.tokens.set(key, addTokens(total, usage));
    this.answer = textOf(content);
    this.messages++;
  }
}

export function noTokens(): Tokens {
  return { input: 0, output: 0, cacheRead: 0, cacheWrite: 0, reasoning: 0 };
}

export function addTokens(total: Tokens, more: Partial<Tokens> = {}): Tokens {
  const sum = { ...total };
  for (const key of Object.keys(sum) as (keyof Tokens)[]) sum[key] += more[key] ?? 0;
  return sum;
}
