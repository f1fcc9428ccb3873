/** Every open question to the user, so that a cancel, a close or a crash can withdraw them all. @module */
import { abortable, ignore } from "../../base/async.ts";
import { Failure } from "../../base/failure.ts";
import type { Elicitation, ElicitationAnswer, PermissionOption, PermissionRequest } from "../editor.ts";
import type { Card } from "../events.ts";
import { newCard } from "../transcript/open_cards.ts";
import type { Session } from "../session.ts";

export const MAX_OPEN_QUESTIONS = 100;

/** A question from background work neither holds up the session's own turn nor ends with it. */
type Origin = "foreground" | "background";

export class Questions {
  readonly #session: Session;
  readonly #open = new Set<AbortController>();

  constructor(session: Session) {
    this.#session = session;
  }

  get pending(): boolean {
    return this.#open.size > 0;
  }

  /** Gives the id of an offered option, or `undefined` for any other outcome. */
  async permit(request: PermissionRequest, signal?: AbortSignal, origin?: Origin): Promise<string | undefined> {
    const { editor } = this.#session;
    const answer = await this.#ask((signal) => editor.ask(this.#session.id, request, signal), signal, origin).catch(
      ignore,
    );
    return request.options.find(({ id }) => id === answer)?.id;
  }

  /** Asks something that is about no tool call, on a card of its own. */
  async choose(
    question: { title: string; description?: string; options: PermissionOption[]; card?: Partial<Card> },
    signal?: AbortSignal,
    origin?: Origin,
  ): Promise<string | undefined> {
    const { title, description, options } = question;
    const content = description ? [{ type: "text" as const, text: description }] : [];
    const card = newCard(`question-${crypto.randomUUID()}`, "question", { title, content, ...question.card });
    this.#session.show({ type: "tool", card, changed: card, first: true });
    const answer = await this.permit({ title, description, card, options }, signal, origin);
    const allowed = options.find(({ id }) => id === answer)?.kind.startsWith("allow");
    this.#session.transcript.cards.update(card, { status: allowed ? "completed" : answer ? "failed" : "cancelled" });
    return answer;
  }

  /** A withdrawn or failed question counts as dismissed. */
  async elicit(request: Elicitation, signal?: AbortSignal, origin?: Origin): Promise<ElicitationAnswer> {
    const { editor } = this.#session;
    const asked = this.#ask((signal) => editor.elicit(this.#session.id, request, signal), signal, origin);
    return await asked.catch(ignore) ?? { action: "cancel" };
  }

  withdrawAll(): void {
    for (const question of this.#open) question.abort();
  }

  async #ask<T>(ask: (signal: AbortSignal) => Promise<T>, outer?: AbortSignal, origin?: Origin): Promise<T> {
    const session = this.#session;
    // The subagent that asks has it among its own open questions.
    if (origin === "background") return await abortable(session.feed.audible, outer!).then(() => ask(outer!));
    if (this.#open.size >= MAX_OPEN_QUESTIONS) {
      session.notify("warning", `A question was declined as ${MAX_OPEN_QUESTIONS} are already open`);
      throw new Failure("refused", "Too many open questions");
    }
    session.turns.current?.signal.throwIfAborted();
    const question = new AbortController();
    const signal = outer ? AbortSignal.any([outer, question.signal]) : question.signal;
    this.#open.add(question);
    try {
      await abortable(session.feed.audible, signal);
      session.turns.setBlocked(true);
      return await abortable(ask(signal), signal);
    } finally {
      this.#open.delete(question);
      if (!this.pending && !session.turns.current?.signal.aborted) session.turns.setBlocked(false);
    }
  }
}
