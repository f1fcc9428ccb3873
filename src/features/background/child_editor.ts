/** The editor as a subagent sees it: a session of its own where the editor can show one, else its parent's card. @module */
import { Throttle } from "../../base/async.ts";
import { code, escapeMarkdown, oneLine, tail } from "../../base/text.ts";
import type { Needs } from "../../session/context.ts";
import type { Editor } from "../../session/editor.ts";
import { type Card, isOver, type SessionEvent } from "../../session/events.ts";

const FOLDED_LENGTH = 16_000;
const FOLD_EVERY_MS = 200;

/** Sums up a subagent's events as Markdown and diffs for one card. */
class Folded {
  #markdown = "";
  #lastId = "";
  readonly #changes: Card["changes"] = [];

  get fields(): Partial<Card> {
    return { markdown: this.#markdown.trim(), changes: [...this.#changes] };
  }

  /** Says whether the event changed anything. */
  add(event: SessionEvent): boolean {
    if (event.type === "text" && event.role === "agent") return this.#append(event.id, event.text);
    if (event.type === "notice") return this.#append(crypto.randomUUID(), `> ${escapeMarkdown(event.notice.title)}`);
    if (event.type !== "tool" || !event.changed.status || !isOver(event.card)) return false;
    this.#changes.push(...event.card.changes);
    return this.#append(event.card.id, `- ${code(oneLine(event.card.title, 100))}: ${event.card.status}`);
  }

  #append(id: string, text: string): boolean {
    this.#markdown = tail(this.#markdown + (id === this.#lastId ? "" : "\n\n") + text, FOLDED_LENGTH);
    this.#lastId = id;
    return true;
  }
}

/** @param fold Updates the parent's card. The returned `finish` sends what is still waiting. */
export function childEditor(
  parent: Needs<"asker" | "editor" | "self">,
  { id: childId, name, asSession }: { id: string; name: string; asSession: boolean },
  fold: (fields: Partial<Card>) => void,
): { editor: Editor; finish(wasStopped: boolean): void } {
  const outer = parent.editor;
  const folded = new Folded();
  const folding = new Throttle(() => fold(folded.fields), FOLD_EVERY_MS);
  let hasEnded = false;

  const elicitOnParent: Editor["elicit"] = (_id, request, signal) =>
    parent.asker.elicit({ ...request, toolCallId: undefined }, signal, "background");
  const askOnParent: Editor["ask"] = (id, request, signal) => {
    // The editor has not seen the child's card, and the child's ids may be the parent's too.
    const { title, terminal } = request.card;
    const cardId = `${id}:${request.card.id}`;
    const card: Card = { ...request.card, id: cardId, terminal: undefined, title: `${name}: ${title}` };
    if (terminal) card.content = [{ type: "text", text: title }];
    return parent.asker.choose({ ...request, title: card.title, card }, signal, "background");
  };
  /** Some editors answer with an error for a session that they did not open themselves. */
  const orElse = <T>(signal: AbortSignal, retry: () => Promise<T>) => (error: unknown): Promise<T> =>
    signal.aborted ? Promise.reject(error) : retry();

  const editor: Editor = {
    can: { ...outer.can, childSessions: asSession },
    isChild: (id) => outer.isChild(id),
    backlog: () => outer.backlog(),
    completeElicitation: (id) => outer.completeElicitation(id),
    mcp: (request, signal) => outer.mcp(request, signal),
    // Editors look files and terminals up by a session that they opened themselves.
    read: (_id, path) => outer.read(parent.self.id, path),
    write: (_id, path, text) => outer.write(parent.self.id, path, text),
    run: (_id, run) => outer.run(parent.self.id, run),
    show(id, event) {
      hasEnded ||= id === childId && event.type === "state" && "outcome" in event.state;
      if (asSession) outer.show(id, event);
      else if (folded.add(event)) folding.soon();
    },
    ask: asSession ? (...args) => outer.ask(...args).catch(orElse(args[2], () => askOnParent(...args))) : askOnParent,
    elicit: asSession
      ? (...args) => outer.elicit(...args).catch(orElse(args[2], () => elicitOnParent(...args)))
      : elicitOnParent,
  };
  const finish = (wasStopped: boolean): void => {
    if (!asSession) return folding.now();
    if (hasEnded || !wasStopped) return;
    // It was stopped before it had a turn to end.
    const outcome = { reason: "cancelled" as const, tokens: new Map(), facts: {} };
    outer.show(childId, { type: "state", state: { phase: "idle", outcome }, background: [] });
  };
  return { editor, finish };
}
