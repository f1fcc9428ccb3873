/** Every open question to the user, so that a cancel, a close or a crash can withdraw them all. @module */
import { abortable, ignore } from "../../base/async.ts";
import { Failure, messageOf } from "../../base/failure.ts";
import type { Editor, Elicitation, ElicitationAnswer, PermissionOption, PermissionRequest } from "../editor.ts";
import type { Card } from "../events.ts";
import { newCard, type OpenCards } from "../transcript/open_cards.ts";
import type { Output } from "./output.ts";

interface Parts {
  id: string;
  cards: OpenCards;
  editor: Editor;
  out: Output;
  turns: { current?: { signal: AbortSignal }; setBlocked(blocked: boolean): void };
}

export const MAX_OPEN_QUESTIONS = 100;

/** A subagent's question neither holds up this session's turn nor ends with it, so it needs a signal of its own. */
type Asking = [signal?: AbortSignal] | [signal: AbortSignal, origin: "background"];

class TooManyQuestions extends Failure {}

export class Asker {
  readonly #open = new Set<AbortController>();

  /** Aborts when the editor has lost the questions that it was showing. */
  #shown = new AbortController();

  constructor(private readonly parts: Parts) {}

  get pending(): boolean {
    return this.#open.size > 0;
  }

  /** Gives the id of an offered option, or `undefined` for any other answer or none. Throws if it cannot be asked. */
  async permit(request: PermissionRequest, ...asking: Asking): Promise<string | undefined> {
    const { editor } = this.parts;
    const answer = await this.#ask((signal) => editor.ask(this.parts.id, request, signal), asking);
    return request.options.find(({ id }) => id === answer)?.id;
  }

  /** Asks something that is about no tool call, on a card of its own. */
  async choose(
    question: { title: string; description?: string; options: PermissionOption[]; card?: Partial<Card> },
    ...asking: Asking
  ): Promise<string | undefined> {
    const { title, description, options } = question;
    const content = description ? [{ type: "text" as const, text: description }] : [];
    const card = newCard(`question-${crypto.randomUUID()}`, "question", { title, content, ...question.card });
    this.parts.out.show({ type: "tool", card, changed: card, first: true });
    const answer = await this.permit({ title, description, card, options }, ...asking).catch((error) => {
      this.parts.cards.update(card, { status: "failed" });
      // A subagent has to know, so that it does not take this for a no.
      if (asking[1] === "background") throw error;
      if (!(error instanceof TooManyQuestions)) {
        this.parts.out.notify("warning", `The editor could not ask "${title}"`, messageOf(error));
      }
      return undefined;
    });
    const allowed = options.find(({ id }) => id === answer)?.kind.startsWith("allow");
    this.parts.cards.update(card, { status: allowed ? "completed" : answer ? "failed" : "cancelled" });
    return answer;
  }

  /** A withdrawn or failed question counts as dismissed. */
  async elicit(request: Elicitation, ...asking: Asking): Promise<ElicitationAnswer> {
    const asked = this.#ask((signal) => this.parts.editor.elicit(this.parts.id, request, signal), asking);
    return await asked.catch(ignore) ?? { action: "cancel" };
  }

  askAgain(): void {
    this.#shown.abort();
    this.#shown = new AbortController();
  }

  withdrawAll(): void {
    for (const question of this.#open) question.abort();
  }

  async #ask<T>(ask: (signal: AbortSignal) => Promise<T>, [outer, origin]: Asking): Promise<T | undefined> {
    const { out, turns } = this.parts;
    // The subagent that asks has it among its own open questions.
    if (outer && origin === "background") return await this.#untilAnswered(ask, outer);
    if (this.#open.size >= MAX_OPEN_QUESTIONS) {
      out.notify("warning", `A question was declined as ${MAX_OPEN_QUESTIONS} are already open`);
      throw new TooManyQuestions("refused", "too many questions are open");
    }
    if (turns.current?.signal.aborted) return undefined;
    const question = new AbortController();
    const signal = outer ? AbortSignal.any([outer, question.signal]) : question.signal;
    this.#open.add(question);
    try {
      return await this.#untilAnswered((signal) => {
        turns.setBlocked(true);
        return ask(signal);
      }, signal);
    } finally {
      this.#open.delete(question);
      if (!this.pending) turns.setBlocked(false);
    }
  }

  /** Gives `undefined` if it is withdrawn. */
  async #untilAnswered<T>(ask: (signal: AbortSignal) => Promise<T>, signal: AbortSignal): Promise<T | undefined> {
    while (!signal.aborted) {
      const attempt = AbortSignal.any([signal, this.#shown.signal]);
      try {
        await abortable(this.parts.out.audible, attempt);
        return await abortable(ask(attempt), attempt);
      } catch (error) {
        if (!attempt.aborted) throw error;
      }
    }
  }
}
