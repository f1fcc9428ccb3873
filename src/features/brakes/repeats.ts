/** Stops a model that keeps making a call that fails in the same way, with nothing new in between. @module */
import { sha256 } from "../../base/disk.ts";
import { oneLine } from "../../base/text.ts";
import type { Needs } from "../../session/context.ts";
import type { EndedCall, Feature } from "../../session/feature.ts";
import type { Turn } from "../../session/turn/turn.ts";
import { askToGoOn } from "./question.ts";

const FAILURES_TO_NOTE = 3;
const FAILURES_TO_ASK = 5;
/** To say what it will do is not to do it. */
const BOOK_KEEPING = ["update_plan"];

export class Repeats implements Feature {
  /** Counts the calls, each with its result, that the turn had not seen before. */
  novelCalls = 0;
  readonly #seen = new Set<string>();
  /** By call and result, since the last novel one. */
  readonly #failures = new Map<string, number>();
  #worst?: { title: string; count: number; output: string };
  /** Whether the model has had a step in which to heed the note. */
  #wasWarned = false;

  constructor(private readonly needs: Needs<"asker" | "conversation" | "hider">) {}

  async afterCall({ card: { name, input, title }, failed, output }: EndedCall): Promise<void> {
    if (BOOK_KEEPING.includes(name) && !failed) return;
    const signature = sha256(JSON.stringify([name, input, output]));
    if (!this.#seen.has(signature)) {
      this.#seen.add(signature);
      this.novelCalls++;
      this.#startOver();
    }
    if (!failed) return;
    const count = (this.#failures.get(signature) ?? 0) + 1;
    this.#failures.set(signature, count);
    if (count >= (this.#worst?.count ?? FAILURES_TO_NOTE)) this.#worst = { title, count, output };
    if (count !== FAILURES_TO_NOTE) return;
    await this.needs.conversation.tell(
      `This ${name} call has failed in the same way ${count} times, and will again. Try something else, or tell the user what stops you.`,
    );
  }

  async beforeStep(turn: Turn): Promise<void> {
    const [worst, wasWarned] = [this.#worst, this.#wasWarned];
    this.#wasWarned = worst !== undefined;
    if (!worst || !wasWarned || worst.count < FAILURES_TO_ASK) return;
    this.#startOver();
    const title = `The same call has failed ${worst.count} times. Go on?`;
    await askToGoOn(
      this.needs.asker,
      turn,
      title,
      `${worst.title}\n\n${oneLine(this.needs.hider.hide(worst.output), 300)}`,
    );
  }

  turnOver(): void {
    this.#seen.clear();
    this.#startOver();
  }

  #startOver(): void {
    this.#failures.clear();
    this.#worst = undefined;
    this.#wasWarned = false;
  }
}
