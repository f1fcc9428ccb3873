/** Gives pi input and follows its runs: the run machine, with its effects carried out. @module */
import type { AssistantMessage, UserMessage } from "@earendil-works/pi-ai";
import { ignore } from "../../base/async.ts";
import { Failure } from "../../base/failure.ts";
import type { StoredBlock } from "../../history/records.ts";
import { textOf } from "../../history/summary.ts";
import { isRefusal, providerFailure } from "../../pi/failures.ts";
import type { PiEvent, PiProcess } from "../../pi/process.ts";
import { filePath } from "../../workspace/roots.ts";
import type { Ending } from "../events.ts";
import { blocksOf } from "../transcript/open_cards.ts";
import { IDLE, type Run, type RunEvent, step } from "./pi_run.ts";
import type { Session } from "../session.ts";
import type { Submission } from "./turn.ts";

export class Runner {
  readonly #session: Session;
  #run: Run = IDLE;
  #end = Promise.withResolvers<Ending>();
  /** Input that pi has accepted but has not put into the conversation yet. */
  #accepted: { submission: Submission; started: boolean }[] = [];

  constructor(session: Session) {
    this.#session = session;
  }

  get busy(): boolean {
    return this.#run.phase !== "idle";
  }

  /** How the present busy spell ends. */
  get ending(): Promise<Ending> {
    return this.#end.promise;
  }

  get undelivered(): Submission[] {
    return this.#accepted.map(({ submission }) => submission);
  }

  /** Gives up the input that never reached the conversation. */
  takeUndelivered(): Submission[] {
    return this.#accepted.splice(0).map(({ submission }) => submission);
  }

  submit(pi: PiProcess, submission: Submission, streamingBehavior: "steer" | "followUp"): void {
    const { text: message, images } = submission.prompt;
    const { busy } = this;
    this.dispatch({ type: "submitted" });
    // If an extension has just started a run, pi queues our input instead of refusing it.
    pi.send({ type: "prompt", message, images: images.length ? images : undefined, streamingBehavior }, (reply) => {
      if (reply instanceof Error) {
        if (busy) this.#accepted.push({ submission, started: false });
        return this.dispatch({ type: "rejected", failure: providerFailure(reply) });
      }
      const { disposition } = reply;
      if (disposition !== "handled") {
        this.#accepted.push({ submission, started: disposition === "started" });
        return this.dispatch({ type: "accepted", disposition });
      }
      this.#session.turns.insertUnstored(submission);
      // A run that the command asked for belongs to this turn.
      pi.extension.call("idle").then(() => pi.alive && this.dispatch({ type: "accepted", disposition }), ignore);
    });
  }

  observe(event: PiEvent): void {
    if (event.type === "agent_start") this.dispatch({ type: "run_started" });
    else if (event.type === "agent_settled") this.dispatch({ type: "settled", aborted: event.aborted });
    else if (event.type === "message_end" && event.message.role === "user") this.#inserted(event.message);
    else if (event.type === "message_end" && event.message.role === "assistant") {
      this.#session.turns.current?.count(event.message);
      this.dispatch({ type: "answered", ending: endingOf(event.message) });
    }
  }

  dispatch(event: RunEvent): void {
    const wasCancelling = this.#run.phase === "cancelling";
    const [run, effects] = step(this.#run, event);
    this.#run = run;
    for (const effect of effects) {
      if (effect.type === "abort_pi") {
        this.#session.pi.running?.extension.notify("cancelling", { active: true });
        this.#session.pi.running?.send({ type: "clear_queue" }, ignore);
        this.#session.pi.running?.send({ type: "abort" }, ignore);
      } else {
        if (wasCancelling) this.#session.pi.running?.extension.notify("cancelling", { active: false });
        if (event.type === "settled" && effect.ending.reason !== "error") this.#session.pi.noteWritten();
        this.#end.resolve(effect.ending);
        this.#end = Promise.withResolvers();
      }
    }
  }

  #inserted(message: UserMessage): void {
    const session = this.#session;
    const id = session.transcript.ids.next("user", message.timestamp);
    const text = textOf(message.content);
    // pi expands templates and skills, and extensions may rewrite input, so the text need not be ours.
    const same = this.#accepted.findIndex(({ submission }) => submission.prompt.text === text);
    const index = same !== -1
      ? same
      : this.#accepted.findIndex(({ submission, started }) => started || submission.prompt.command);
    if (index === -1) return session.show({ type: "user", id, content: blocksOf(message.content), typed: false });

    const [{ submission }] = this.#accepted.splice(index, 1);
    const { blocks, key } = submission.prompt;
    const typed = blocks.filter((block): block is StoredBlock => block.type !== "image");
    for (const block of typed) {
      const path = block.type === "resource_link" ? filePath(block.uri) : undefined;
      if (path) session.files.glimpse(path);
    }
    const content = typed.length === 1 && textOf(typed) === text ? undefined : typed;
    if (content || key) session.recordOrWarn("prompt", { messageId: id, content, key });
    if (!submission.inserted) session.turns.insert(submission, id);
  }
}

function endingOf(message: AssistantMessage): Ending {
  if (isRefusal(message)) return { reason: "refusal" };
  if (message.stopReason === "length") return { reason: "max_tokens" };
  if (message.stopReason === "aborted") return { reason: "cancelled" };
  if (message.stopReason !== "error") return { reason: "end_turn" };
  const failure = message.errorMessage
    ? providerFailure(message.errorMessage)
    : new Failure("service", "The provider failed and gave no reason");
  return { reason: "error", failure };
}
