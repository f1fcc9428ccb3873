/** A session's turns, in arrival order. Invariant: every turn ends exactly once, and soon after a cancel. @module */
import { abortable, ignore, Lane, onAbort, within } from "../../base/async.ts";
import { Failure } from "../../base/failure.ts";
import { logFailure, toFailure } from "../../base/log.ts";
import { oneLine } from "../../base/text.ts";
import { findCommand } from "./commands.ts";
import type { Ending, Outcome, WorkState } from "../events.ts";
import type { TurnHooks } from "../feature.ts";
import type { Prompt } from "./prompt.ts";
import { Runner } from "./runner.ts";
import type { Session } from "../session.ts";
import { type Submission, submissionOf, Turn } from "./turn.ts";

/** How long pi has to honour a cancel before it is killed. */
const CANCEL_GRACE_MS = 2000;
const WRAP_UP_MS = 500;
const MAX_WAITING = 100;

export class Turns {
  readonly runner: Runner;
  readonly #session: Session;
  readonly #lane = new Lane();
  readonly #waiting = new Set<Turn>();
  /** The id that each idempotency key has given, or is about to. */
  readonly #keys = new Map<string, Promise<string>>();
  #current?: Turn;
  #steerable = false;
  /** The turn under way, or the last one. A subagent's edits between turns count towards it. */
  latestId: string = crypto.randomUUID();
  #state: WorkState = { phase: "idle" };

  constructor(session: Session) {
    this.#session = session;
    this.runner = new Runner(session);
  }

  get current(): Turn | undefined {
    return this.#current;
  }

  get state(): WorkState {
    return this.#state;
  }

  get idle(): boolean {
    return !this.#current && this.#lane.idle;
  }

  get waiting(): Prompt[] {
    const queued = [...this.#waiting].map((turn) => turn.submission!);
    return [...this.runner.undelivered, ...this.#current?.followUps ?? [], ...queued].map(({ prompt }) => prompt);
  }

  knownKey(key: string): Promise<string> | undefined {
    return this.#keys.get(key);
  }

  rememberKey(key: string, messageId: Promise<string>): void {
    this.#keys.set(key, messageId);
    messageId.catch(() => this.#keys.delete(key));
  }

  prompt(prompt: Prompt, options: { prompted: boolean; hooks?: TurnHooks }): Turn {
    if (this.#waiting.size >= MAX_WAITING) {
      throw new Failure("refused", `Cannot queue the prompt as ${MAX_WAITING} are already waiting`);
    }
    const submission = submissionOf(prompt);
    const turn = new Turn(submission, options);
    if (prompt.key) this.rememberKey(prompt.key, submission.messageId.promise);
    this.#waiting.add(turn);
    const stopListening = onAbort(turn.signal, () => {
      this.#waiting.delete(turn);
      submission.messageId.reject(turn.signal.reason);
      // The running turn's last updates must come before this answer.
      void this.#lane.run(() => turn.ended.resolve(this.#conclude(turn, { reason: "cancelled" })));
    });
    void this.inOrder(() => {
      stopListening();
      if (this.#waiting.delete(turn)) return this.#play(turn, () => this.#answer(turn, submission));
    });
    return turn;
  }

  /** Runs a job once the turns and jobs before it have ended. */
  inOrder<T>(job: () => T | Promise<T>): Promise<T> {
    return this.#lane.run(async () => {
      while (this.#current) await this.#current.ended.promise;
      return await job();
    });
  }

  /** Lets a feature take input that is meant for it in the middle of a turn, and says whether one did. */
  intercept(prompt: Prompt): boolean {
    return this.#current !== undefined && this.#session.features.some((feature) => feature.intercept?.(prompt));
  }

  /** Adds input to the turn under way, and says whether there was one to take it. */
  steer(prompt: Prompt): boolean {
    const turn = this.#current ?? [...this.#waiting][0];
    if (!turn || turn.signal.aborted) return false;
    const submission = submissionOf(prompt);
    const pi = this.#session.pi.running;
    const live = turn === this.#current && this.#steerable && this.runner.busy && !findCommand(this.#session, prompt);
    if (live && pi) this.runner.submit(pi, submission, "steer");
    else turn.followUps.push(submission);
    return true;
  }

  cancel(): void {
    for (const turn of [this.#current, ...this.#waiting]) turn?.cancel();
  }

  /** Gives a run that an extension has started a turn, unless one is under way. */
  adoptRun(): void {
    const turn = this.#current;
    if (turn?.signal.aborted) this.runner.dispatch({ type: "cancel" });
    if (!turn) void this.#play(new Turn(), () => (this.#steerable = true, this.runner.ending));
  }

  /** Tells the editor whether the turn is waiting for the user. */
  setBlocked(blocked: boolean): void {
    const phase = blocked ? "requires_action" : "running";
    if (this.#state.phase !== "idle" && this.#state.phase !== phase) this.#setState({ ...this.#state, phase });
  }

  insert(submission: Submission, id: string): void {
    submission.inserted = true;
    this.#session.show({ type: "user", id, content: submission.prompt.blocks, typed: submission.typed });
    submission.messageId.resolve(id);
  }

  /** For input that leaves no message in pi's file, such as a command. */
  insertUnstored(submission: Submission): void {
    if (!submission.inserted) this.insert(submission, `local-${crypto.randomUUID()}`);
  }

  async #play(turn: Turn, begin: () => Promise<Ending>): Promise<void> {
    const session = this.#session;
    const prompted = turn.options.prompted ?? false;
    this.#current = turn;
    this.latestId = turn.id;
    this.#setState({ phase: "running", prompted });
    const deadline = this.#enforceCancel(turn);
    const attempt = (work: Promise<Ending>): Promise<Ending> =>
      abortable(work, deadline.signal).catch((error): Ending => ({ reason: "error", failure: toFailure(error) }));

    let ending = await attempt(begin());
    for (let more = true; more;) {
      this.#steerable = false;
      if (turn.signal.aborted) ending = { reason: "cancelled" };
      await this.#wrapUp(turn, ending);
      const next = turn.signal.aborted || ending.reason === "error" ? undefined : turn.followUps.shift();
      if (next) ending = await attempt(this.#answer(turn, next));
      else if (this.runner.busy && !deadline.signal.aborted) ending = await attempt(this.runner.ending);
      else more = false;
    }
    deadline.abort();
    if (turn.signal.aborted) ending = { reason: "cancelled" };

    this.#reportUndelivered(turn, ending);
    session.transcript.cutOff(
      ending.reason === "error" ? ending.failure.message : "The turn ended before this finished",
    );
    const outcome = this.#conclude(turn, ending);
    this.#current = undefined;
    this.#setState({ phase: "idle", outcome, prompted });
    this.#state = { phase: "idle" }; // An outcome is told once.
    turn.ended.resolve(outcome);
    session.turnEnded(ending);
  }

  /** Carries out one piece of input: a command of ours, or a prompt for pi. */
  async #answer(turn: Turn, submission: Submission): Promise<Ending> {
    const session = this.#session;
    const { prompt } = submission;
    const command = findCommand(session, prompt);
    if (command) {
      this.insertUnstored(submission);
      const text = await command.run(prompt.command?.args ?? "", turn);
      if (text) session.answer(text);
      return { reason: "end_turn" };
    }
    await abortable(session.pi.get(), turn.signal);
    if (submission === turn.submission || !turn.ranModel) {
      for (const hooks of this.#hooksOf(turn)) if (!turn.signal.aborted) await hooks.beforeTurn?.(turn);
    }
    const pi = await abortable(session.prepare(), turn.signal);
    // An extension's command may ask the user something before pi answers.
    const source = session.pi.info.commands.find(({ name }) => name === prompt.command?.name)?.source;
    if (source === "extension") this.insertUnstored(submission);
    else await session.choices.requireModel(turn.signal);
    turn.signal.throwIfAborted();
    const { ending } = this.runner;
    this.runner.submit(pi, submission, "followUp");
    this.#steerable = true;
    while (turn.followUps[0] && !findCommand(session, turn.followUps[0].prompt)) {
      this.runner.submit(pi, turn.followUps.shift()!, "steer");
    }
    return await ending;
  }

  async #wrapUp(turn: Turn, ending: Ending): Promise<void> {
    const work = async (): Promise<void> => {
      for (const hooks of this.#hooksOf(turn)) {
        await Promise.try(() => hooks.afterTurn?.(turn, ending)).catch(logFailure("finish a turn"));
      }
    };
    // After a cancel the hooks get a moment to say what they must, and no longer.
    const finished = work();
    await abortable(finished, turn.signal).catch(() => within(WRAP_UP_MS, finished));
  }

  #conclude(turn: Turn, ending: Ending): Outcome {
    for (const hooks of this.#hooksOf(turn)) {
      Promise.try(() => hooks.turnOver?.(turn, ending)).catch(logFailure("end a turn"));
    }
    return { ...ending, tokens: turn.tokens, facts: turn.facts };
  }

  #hooksOf(turn: Turn): TurnHooks[] {
    return [...this.#session.features, turn.options.hooks ?? {}];
  }

  /** The returned controller aborts when a cancel has taken too long. Aborting it calls the watch off. */
  #enforceCancel(turn: Turn): AbortController {
    const session = this.#session;
    const deadline = new AbortController();
    turn.signal.addEventListener("abort", () => {
      session.transcript.cards.markCancelled();
      session.questions.withdrawAll();
      this.runner.dispatch({ type: "cancel" });
      const timer = setTimeout(() => {
        session.pi.running?.kill(new Failure("cancelled", "pi did not stop when cancelled, so it was restarted")).catch(
          ignore,
        );
        deadline.abort();
      }, CANCEL_GRACE_MS);
      onAbort(deadline.signal, () => clearTimeout(timer));
    }, { signal: deadline.signal });
    return deadline;
  }

  #reportUndelivered(turn: Turn, ending: Ending): void {
    const reason = ending.reason === "error" ? ending.failure : new Failure("cancelled", "The prompt was cancelled");
    turn.submission?.messageId.reject(reason);
    const lost = [...this.runner.takeUndelivered(), ...turn.followUps.splice(0)].filter((other) =>
      other !== turn.submission
    );
    if (lost.length > 0) this.#session.pi.running?.send({ type: "clear_queue" }, ignore);
    if (turn.signal.aborted) return;
    for (const { prompt } of lost) {
      this.#session.notify(
        "warning",
        `The turn ended before the model saw "${oneLine(prompt.typed, 60)}"`,
        prompt.text,
      );
    }
  }

  #setState(state: WorkState): void {
    this.#state = state;
    this.#session.showState();
  }
}
