/** One turn: feeds its machine with events, and performs the effects. It decides nothing itself. @module */
import type { AssistantMessage } from "@earendil-works/pi-ai";
import { abortable, ignore, within } from "../../base/async.ts";
import { Failure } from "../../base/failure.ts";
import { logFailure, toFailure } from "../../base/log.ts";
import { oneLine } from "../../base/text.ts";
import type { StoredBlock } from "../../history/records.ts";
import { textOf } from "../../history/summary.ts";
import { answerFailure, isRefusal, providerFailure } from "../../pi/failures.ts";
import type { PiProcess } from "../../pi/process.ts";
import type { PiEvent } from "../../pi/records.ts";
import { attachedPath } from "../../workspace/roots.ts";
import type { Ending, Outcome, Tokens } from "../events.ts";
import type { Asker } from "../output/asker.ts";
import type { Output } from "../output/output.ts";
import type { Conversation } from "../pi/conversation.ts";
import type { Journal } from "../pi/journal.ts";
import type { PiLink } from "../pi/link.ts";
import { blocksOf } from "../transcript/open_cards.ts";
import type { Transcript } from "../transcript/transcript.ts";
import type { Workplace } from "../workplace.ts";
import type { Commands } from "./commands.ts";
import { queued, step, type TurnEffect, type TurnEvent, type TurnState } from "./machine.ts";
import { textPrompt } from "./prompt.ts";
import {
  addTokens,
  noTokens,
  type Submission,
  submissionOf,
  type Turn,
  type TurnHooks,
  type TurnKind,
} from "./turn.ts";

export interface TurnParts {
  /** Until then, the commands may be those of an earlier pi. */
  started: Promise<void>;
  asker: Asker;

  commands: Commands;
  conversation: Conversation;
  journal: Journal;
  out: Output;
  pi: PiLink;
  transcript: Transcript;
  workplace: Workplace;
}

interface Options {
  hooks: TurnHooks[];
  onPhase(phase: "running" | "requires_action"): void;
  /** Only for a turn that began. */
  onEnd(outcome: Outcome): void;
}

/** How long pi has to honour a cancel before it is killed. */
const CANCEL_GRACE_MS = 2000;
/** After a cancel, the hooks get this long to say what they must. */
const WRAP_UP_MS = 500;

export class TurnDriver implements Turn {
  readonly id: string = crypto.randomUUID();
  readonly facts: Record<string, unknown> = {};
  readonly edited: Turn["edited"] = new Map();
  begun: Promise<void> = Promise.resolve();
  messages = 0;
  answer = "";
  state: TurnState;
  readonly #tokens = new Map<string, Tokens>();
  readonly #cancel = new AbortController();
  readonly signal: AbortSignal = this.#cancel.signal;
  readonly #ended = Promise.withResolvers<Outcome>();
  readonly ended: Promise<Outcome> = this.#ended.promise;
  /** An effect may cause an event, which waits here for the step's other effects. */
  readonly #inbox: TurnEvent[] = [];
  #deadline?: ReturnType<typeof setTimeout>;

  constructor(private readonly parts: TurnParts, private readonly options: Options, readonly submission?: Submission) {
    this.state = queued(submission);
  }

  get goesOn(): boolean {
    return this.state.waiting.length > 0;
  }

  followUp(text: string): void {
    this.dispatch({ type: "input", input: submissionOf(textPrompt(text), { typed: false }) });
  }

  cancel(): void {
    this.dispatch({ type: "cancel" });
  }

  stop(): void {
    this.dispatch({ type: "cancel", atLimit: true });
  }

  dispatch(event: TurnEvent): void {
    if (this.#inbox.push(event) > 1) return;
    for (const next of this.#inbox) {
      const [state, effects] = step(this.state, next);
      this.state = state;
      for (const effect of effects) Promise.try(() => this.#perform(effect)).catch(logFailure("drive a turn"));
    }
    this.#inbox.length = 0;
  }

  observe(event: PiEvent): void {
    if (event.type === "agent_start") this.dispatch({ type: "run_started" });
    if (event.type === "agent_settled") this.dispatch({ type: "settled", aborted: event.aborted });
    if (event.type !== "message_end") return;
    const { message } = event;
    if (message.role === "user") {
      const id = this.parts.transcript.ids.next("user", message.timestamp);
      this.dispatch({ type: "message", id, text: textOf(message.content), content: message.content });
    } else if (message.role === "assistant") {
      const model = `${message.provider}/${message.model}`;
      this.#tokens.set(model, addTokens(this.#tokens.get(model) ?? noTokens(), message.usage));
      this.answer = textOf(message.content);
      this.messages++;
      this.dispatch({ type: "answered", ending: endingOf(message) });
    }
  }

  #perform(effect: TurnEffect): Promise<void> | void {
    const { pi } = this.parts;
    switch (effect.type) {
      case "show":
        return this.options.onPhase(effect.phase);
      case "adopt":
        // The run is under way already, so a hook cannot fail it.
        return this.begun = this.#runHooks("extension").catch(logFailure("begin a turn"));
      case "prepare":
        return this.#prepare(effect.input);
      case "submit":
        return this.#submit(pi.running, effect);
      case "insert":
        return this.#insert(effect);
      case "interrupt":
        return this.#interrupt(effect.started);
      case "abort_pi":
        return pi.running?.abort();
      case "kill_pi":
        return pi.running?.kill(new Failure("cancelled", "pi did not stop when cancelled, so it was restarted"));
      case "pi_idle":
        if (effect.wasCancelled) pi.running?.takeInputAgain();
        return effect.wroteAll ? pi.noteWritten() : undefined;
      case "wrap_up":
        return this.#wrapUp(effect.ending);
      case "end":
        return this.#end(effect);
    }
  }

  /** Has a command of ours answer the input, or gets pi ready for it. */
  async #prepare(input: Submission): Promise<void> {
    const { commands, conversation, out, pi } = this.parts;
    const { prompt } = input;
    try {
      await abortable(this.parts.started, this.signal);
      const command = commands.find(prompt);
      if (command) insertUnstored(out, input);
      else await abortable(pi.get(), this.signal);
      if (input === this.submission || this.messages === 0) await this.#runHooks(command?.kind ?? "prompt");
      if (command) {
        const text = await command.run(prompt.command?.args ?? "", this);
        if (text) out.answer(text);
        return this.dispatch({ type: "finished", input, ending: { reason: "end_turn" } });
      }
      await abortable(conversation.ready(), this.signal);
      // An extension's command may ask the user something before pi answers.
      if (commands.isExtensions(prompt)) insertUnstored(out, input);
      else await conversation.requireModel(this.signal);
      this.dispatch({ type: "prepared", input });
    } catch (error) {
      this.dispatch({ type: "finished", input, ending: { reason: "error", failure: toFailure(error) } });
    }
  }

  async #runHooks(kind: TurnKind): Promise<void> {
    for (const hooks of this.options.hooks) if (!this.signal.aborted) await hooks.beforeTurn?.(this, kind);
  }

  #submit(pi: PiProcess | undefined, { input, behavior }: Extract<TurnEffect, { type: "submit" }>): void {
    if (!pi) return this.dispatch({ type: "rejected", input, failure: new Failure("pi_died", "pi has stopped") });
    const { attachments } = input.prompt;
    if (attachments?.length) pi.extension.notify("attach", { attachments });
    pi.rpc.prompt(input.prompt, behavior, (disposition) => {
      if (disposition instanceof Error) {
        // They must not go with the next prompt.
        if (attachments?.length) pi.extension.call("idle").catch(ignore);
        return this.dispatch({ type: "rejected", input, failure: providerFailure(disposition) });
      }
      const accept = (): void => this.dispatch({ type: "accepted", input, disposition });
      if (disposition !== "handled") return accept();
      insertUnstored(this.parts.out, input);
      // A run that the command asked for belongs to this turn.
      pi.extension.call("idle").then((unsent) => {
        if (unsent.some((attachment) => !input.prompt.text.includes(attachment))) {
          this.parts.out.notify("warning", "The command sent nothing to the model, so it has not seen the attachments");
        }
        if (pi.alive) accept();
      }, ignore);
    });
  }

  #insert({ input, message: { id, text, content } }: Extract<TurnEffect, { type: "insert" }>): void {
    const { journal, out, workplace } = this.parts;
    if (!input) return out.show({ type: "user", id, content: blocksOf(content), typed: false });
    const { blocks, key } = input.prompt;
    const typed = blocks.filter((block): block is StoredBlock => block.type !== "image");
    for (const block of typed) {
      const path = block.type === "resource_link" ? attachedPath(block.uri) : undefined;
      if (path) workplace.files.sightings.glimpse(path);
    }
    const asTyped = typed.length === 1 && textOf(typed) === text ? undefined : typed;
    if (asTyped || key) journal.appendOrWarn("prompt", { messageId: id, content: asTyped, key });
    showInserted(out, input, id);
  }

  #interrupt(started: boolean): void {
    this.#cancel.abort(new Failure("cancelled", "The turn was cancelled"));
    if (!started) return this.submission?.messageId.reject(this.signal.reason);
    this.#deadline = setTimeout(() => this.dispatch({ type: "overdue" }), CANCEL_GRACE_MS);
    this.parts.transcript.cards.markCancelled();
    this.parts.asker.withdrawAll();
  }

  async #wrapUp(ending: Ending): Promise<void> {
    const runHooks = async (): Promise<void> => {
      for (const hooks of this.options.hooks) {
        await Promise.try(() => hooks.afterTurn?.(this, ending)).catch(logFailure("finish a turn"));
      }
    };
    // The features hear of the event that ended the run before their hooks are called.
    const finished = Promise.resolve().then(runHooks);
    await abortable(finished, this.signal).catch(() => within(WRAP_UP_MS, finished));
    this.dispatch({ type: "wrapped" });
  }

  #end({ ending, lost, started }: Extract<TurnEffect, { type: "end" }>): void {
    const outcome = { ...ending, tokens: this.#tokens, facts: this.facts };
    using _whateverFails = { [Symbol.dispose]: () => this.#ended.resolve(outcome) };
    clearTimeout(this.#deadline);
    const failure = ending.reason === "error" ? ending.failure : undefined;
    this.submission?.messageId.reject(failure ?? new Failure("cancelled", "The prompt was cancelled"));
    if (started) {
      this.#reportLost(lost.filter((input) => input !== this.submission && !input.inserted));
      this.parts.transcript.cutOff(failure?.message ?? "The turn ended before this finished");
    }
    for (const hooks of this.options.hooks) {
      Promise.try(() => hooks.turnOver?.(this, ending)).catch(logFailure("end a turn"));
    }
    if (started) this.options.onEnd(outcome);
  }

  #reportLost(lost: Submission[]): void {
    if (lost.length > 0) this.parts.pi.running?.rpc.clearQueue();
    const isCalledOff = this.signal.aborted && this.state.ending.reason === "cancelled";
    for (const { prompt: { typed, text } } of isCalledOff ? [] : lost) {
      this.parts.out.notify("warning", `The turn ended before the model saw "${oneLine(typed, 60)}"`, text);
    }
  }
}

/** For input that leaves no message in pi's file, such as a command. */
export function insertUnstored(out: Output, input: Submission): void {
  showInserted(out, input, `local-${crypto.randomUUID()}`);
}

function showInserted(out: Output, input: Submission, id: string): void {
  if (input.inserted) return;
  input.inserted = true;
  out.show({ type: "user", id, content: input.prompt.blocks, typed: input.typed });
  input.messageId.resolve(id);
}

function endingOf(message: AssistantMessage): Ending {
  if (isRefusal(message)) return { reason: "refusal" };
  if (message.stopReason === "length") return { reason: "max_tokens" };
  if (message.stopReason === "aborted") return { reason: "cancelled" };
  if (message.stopReason !== "error") return { reason: "end_turn" };
  return { reason: "error", failure: answerFailure(message) };
}
