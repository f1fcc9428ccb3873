/** A session's turns, one at a time and in arrival order. Only a run that an extension starts does not wait. @module */
import { Lane } from "../../base/async.ts";
import { Failure } from "../../base/failure.ts";
import type { PiEvent } from "../../pi/records.ts";
import type { Ending, WorkState } from "../events.ts";
import type { Feature } from "../feature.ts";
import { insertUnstored, TurnDriver, type TurnParts } from "./driver.ts";
import type { Prompt } from "./prompt.ts";
import { type Submission, submissionOf, type Turn, type TurnHooks } from "./turn.ts";

interface Listener {
  stateChanged(): void;
  turnEnded(ending: Ending): void;
}

interface TurnOptions {
  /** Whether a request of the editor's waits for the end. */
  prompted: boolean;
  /** False for a prompt of Pier's own. */
  typed?: boolean;
  hooks?: TurnHooks;
}

const MAX_WAITING = 100;

export class TurnQueue {
  state: WorkState = { phase: "idle" };
  /** The turn under way, or the last one. A subagent's edits between turns count towards it. */
  latestId: string = crypto.randomUUID();
  readonly #lane = new Lane();
  readonly #queued = new Set<TurnDriver>();
  /** The id that each idempotency key has given, or is about to. */
  readonly #keys = new Map<string, Promise<string>>();
  #current?: TurnDriver;
  #nextInput = Promise.withResolvers<void>();

  constructor(private readonly parts: TurnParts & { hooks: Feature[] }, private readonly listener: Listener) {}

  get current(): Turn | undefined {
    return this.#current;
  }

  get idle(): boolean {
    return !this.#current && this.#lane.idle;
  }

  /** Whether pi has input or a run to finish. */
  get piBusy(): boolean {
    return (this.#current?.state.run.phase ?? "idle") !== "idle";
  }

  /** The input that the model has yet to see. */
  get waiting(): Prompt[] {
    const { pending = [], waiting = [] } = this.#current?.state ?? {};
    const inPi = pending.filter(({ status }) => status === "queued").map(({ input }) => input);
    return [...inPi, ...waiting, ...this.#live().flatMap(({ state }) => state.waiting)].map(({ prompt }) => prompt);
  }

  /** Resolves when more is waiting. */
  get nextInput(): Promise<void> {
    return this.#nextInput.promise;
  }

  /** The editor has forgotten the input that is waiting, and has to be shown it when its turn comes. */
  echoWaiting(): void {
    for (const { state } of [...this.#current ? [this.#current] : [], ...this.#queued]) {
      const inputs = [state.preparing, ...state.waiting, ...state.pending.map(({ input }) => input)];
      for (const input of inputs) if (input) input.typed = false;
    }
  }

  knownKey(key: string): Promise<string> | undefined {
    return this.#keys.get(key);
  }

  rememberKey(key: string | undefined, messageId: Promise<string>): void {
    if (!key) return;
    this.#keys.set(key, messageId);
    messageId.catch(() => this.#keys.delete(key));
  }

  /** `messageId` settles as soon as the prompt has a place in the conversation. */
  prompt(prompt: Prompt, options: TurnOptions): { turn: Turn; messageId: Promise<string> } {
    if (this.#live().length >= MAX_WAITING) {
      throw new Failure("refused", `Cannot queue the prompt as ${MAX_WAITING} are already waiting`);
    }
    const submission = submissionOf(prompt, { typed: options.typed });
    const turn = this.#create(options, submission);
    this.rememberKey(prompt.key, submission.messageId.promise);
    this.#queued.add(turn);
    this.#inputCame();

    // Even a cancelled one waits, as the running turn's last updates must come before its answer.
    void this.inOrder(() => {
      this.#queued.delete(turn);
      return this.#start(turn);
    });
    return { turn, messageId: submission.messageId.promise };
  }

  /** Runs a job once the turns and jobs before it have ended. */
  inOrder<T>(job: () => T | Promise<T>): Promise<T> {
    return this.#lane.run(async () => {
      while (this.#current) await this.#current.ended;
      return await job();
    });
  }

  /** Lets a feature take input that is meant for it in the middle of a turn, and says whether one did. */
  intercept(prompt: Prompt): boolean {
    return this.#current !== undefined && this.parts.hooks.some((feature) => feature.intercept?.(prompt));
  }

  /** Gives intercepted input a place in the transcript, for an editor that needs its id. */
  acknowledge(prompt: Prompt): Promise<string> {
    const submission = submissionOf(prompt);
    insertUnstored(this.parts.out, submission);
    this.rememberKey(prompt.key, submission.messageId.promise);
    return submission.messageId.promise;
  }

  /** Adds input to the turn under way, and says whether there was one to take it. */
  steer(prompt: Prompt): boolean {
    const turn = this.#current ?? this.#live()[0];
    if (!turn || turn.state.cancelling) return false;
    turn.dispatch({ type: "input", input: submissionOf(prompt, { forPi: !this.parts.commands.find(prompt) }) });
    this.#inputCame();
    return true;
  }

  cancel(): void {
    for (const feature of this.parts.hooks) feature.cancelled?.();

    for (const turn of [this.#current, ...this.#queued]) turn?.cancel();
  }

  observe(event: PiEvent): void {
    if (this.#current) this.#current.observe(event);
    else if (event.type === "agent_start") void this.#start(this.#create({ prompted: false }));
  }

  piExited(failure: Failure): void {
    this.#current?.dispatch({ type: "pi_exited", failure });
  }

  /** Tells the editor whether the turn is waiting for the user. */
  setBlocked(blocked: boolean): void {
    this.#current?.dispatch({ type: "blocked", blocked });
  }

  #inputCame(): void {
    this.#nextInput.resolve();
    this.#nextInput = Promise.withResolvers();
  }

  #live(): TurnDriver[] {
    return [...this.#queued].filter(({ state }) => !state.cancelling);
  }

  #create({ prompted, hooks = {} }: TurnOptions, submission?: Submission): TurnDriver {
    return new TurnDriver(this.parts, {
      hooks: [...this.parts.hooks, hooks],
      onPhase: (phase) => this.#show({ phase, prompted }),
      onEnd: (outcome) => {
        this.#current = undefined;
        this.#show({ phase: "idle", outcome, prompted });
        this.state = { phase: "idle" }; // An outcome is told once.
        this.listener.turnEnded(outcome);
      },
    }, submission);
  }

  async #start(turn: TurnDriver): Promise<void> {
    if (!turn.state.cancelling) {
      this.#current = turn;
      this.latestId = turn.id;
    }
    turn.dispatch({ type: "start" });
    await turn.ended;
    if (this.#current === turn) this.#current = undefined;
  }

  #show(state: WorkState): void {
    this.state = state;
    this.listener.stateChanged();
  }
}
