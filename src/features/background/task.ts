/** One piece of background work, from its start to its recorded outcome. @module */
import { toFailure } from "../../base/log.ts";
import type { TaskRecord } from "../../history/records.ts";
import type { Subagent } from "../../session/context.ts";
import type { Card } from "../../session/events.ts";
import { OutputTail } from "./output_tail.ts";
import type { TaskOutcome } from "./runner_protocol.ts";

/** What the code that does a task's work is given. */
export interface TaskRun {
  /** Aborts when the task is to stop. */
  signal: AbortSignal;
  /** Aborts when another Pier is to follow it instead. It then gets no outcome here. */
  handedOver?: AbortSignal;
  output(text: string): void;
  backlog(): Promise<void> | undefined;
}

export class Task {
  readonly output: OutputTail = new OutputTail();
  /** Absent while the editor has not been shown the call that started it. */
  card?: Card;
  /** While it runs as a session that the editor shows. */
  child?: Subagent;
  note?: string;
  /** How many calls are waiting for the outcome. If there are none, the model has to be told of it. */
  waiters = 0;
  done: Promise<void> = Promise.resolve();
  readonly handOver: AbortController = new AbortController();
  readonly #stop = new AbortController();
  readonly signal: AbortSignal = this.#stop.signal;

  constructor(public record: TaskRecord) {}

  get running(): boolean {
    return this.record.state === "running";
  }

  follow(work: Promise<TaskOutcome>, onEnd: () => void): void {
    this.done = work.catch((error) => this.outcomeOf(error)).then(({ note, ...outcome }) => {
      this.record = { ...this.record, ...outcome };
      this.note = note;
      onEnd();
    });
  }

  outcomeOf(error: unknown): TaskOutcome {
    return { state: this.signal.aborted ? "stopped" : "failed", note: toFailure(error).message };
  }

  /** Settles once it has ended. */
  stop(): Promise<void> {
    this.#stop.abort();
    return this.done;
  }

  report(): Pick<TaskRecord, "taskId" | "state" | "sessionId" | "exitCode"> & { error?: string; output: string } {
    const { taskId, state, sessionId, exitCode } = this.record;
    return { taskId, state, sessionId, exitCode, error: this.note, ...this.output.read() };
  }
}

/** How a task's card ends. */
export function endOfCard({ state, exitCode }: TaskRecord, note?: string): Partial<Card> {
  const status = state === "completed" ? "completed" : state === "stopped" ? "cancelled" : "failed";
  const text = note ?? (state === "interrupted" ? "Interrupted" : state === "stopped" ? "Stopped" : undefined);
  return { status, exitCode, content: text ? [{ type: "text", text }] : [] };
}
