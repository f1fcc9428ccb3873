/** Stops a model that keeps making a call that fails in the same way, with nothing new in between. @module */
import { sha256 } from "../../base/disk.ts";
import { oneLine } from "../../base/text.ts";
import type { Needs } from "../../session/context.ts";
import type { EndedCall, Feature } from "../../session/feature.ts";
import type { Turn } from "../../session/turn/turn.ts";
import type { Task } from "../background/task.ts";
import { askToGoOn } from "./question.ts";

interface Attempt {
  call: unknown;
  title: string;
  failed: boolean;
  output: string;
}

const FAILURES_TO_NOTE = 3;
const FAILURES_TO_ASK = 5;
const NOTE = `That call has failed in the same way ${FAILURES_TO_NOTE} times, and will again. ` +
  "Try something else, or tell the user what stops you.";
/** To say what it will do is not to do it. */
const BOOK_KEEPING = ["update_plan"];

export class Repeats implements Feature {
  /** Counts the calls, each with its result, that had not been seen since the user last spoke. */
  novelCalls = 0;
  readonly #seen = new Set<string>();
  /** By call and result, since the last novel one. */
  readonly #failures = new Map<string, number>();
  #worst?: { title: string; count: number; output: string };
  /** Whether the model has had a step in which to heed the note. */
  #wasWarned = false;

  constructor(private readonly needs: Needs<"asker" | "conversation" | "hider">) {}

  /** A turn that Pier starts goes on where the last one stopped. */
  beforeTurn(turn: Turn): void {
    if (turn.submission?.typed === false) return;
    this.#seen.clear();
    this.#startOver();
  }

  async afterCall({ card: { name, input, title }, failed, output }: EndedCall): Promise<void> {
    if (BOOK_KEEPING.includes(name) && !failed) return;
    await this.#count({ call: [name, input], title, failed, output });
  }

  /** The call that starts a task succeeds, whatever becomes of that. */
  async afterTask(task: Task): Promise<void> {
    const { state, output, error = "" } = task.report();
    const { text, name } = task.record;
    await this.#count({ call: text, title: name, failed: state === "failed", output: error + output });
  }

  async beforeStep(turn: Turn): Promise<void> {
    const [worst, wasWarned] = [this.#worst, this.#wasWarned];
    this.#wasWarned = worst !== undefined;
    if (!worst || !wasWarned || worst.count < FAILURES_TO_ASK) return;
    this.#startOver();
    const title = `The same call has failed ${worst.count} times. Go on?`;
    const output = oneLine(this.needs.hider.hide(worst.output), 300);
    await askToGoOn(this.needs.asker, turn, title, `${worst.title}\n\n${output}`);
  }

  async #count({ call, title, failed, output }: Attempt): Promise<void> {
    // Times, ids and counts differ on every run, and so do not make a result new.
    const result = output.replace(/[\da-f-]+/g, (run) => /\d/.test(run) ? "#" : run);
    const signature = sha256(JSON.stringify(call).replace(/task-[\da-f-]+/g, "") + result);
    if (!this.#seen.has(signature)) {
      this.#seen.add(signature);
      this.novelCalls++;
      this.#startOver();
    }
    if (!failed) return;
    const count = (this.#failures.get(signature) ?? 0) + 1;
    this.#failures.set(signature, count);
    if (count >= (this.#worst?.count ?? FAILURES_TO_NOTE)) this.#worst = { title, count, output };
    if (count === FAILURES_TO_NOTE) await this.needs.conversation.tell(NOTE);
  }

  #startOver(): void {
    this.#failures.clear();
    this.#worst = undefined;
    this.#wasWarned = false;
  }
}
