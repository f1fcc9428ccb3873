/** Keeps each change that a tool makes: on its card, and for the `/undo` of this session and of those above it. @module */
import { ChangeWriter } from "../history/change_store.ts";
import type { FileChange } from "../workspace/changes.ts";
import type { Journal } from "./pi/journal.ts";
import type { OpenCards } from "./transcript/open_cards.ts";
import type { TurnQueue } from "./turn/queue.ts";

interface Parts {
  journal: Journal;
  cards: OpenCards;
  turns: Pick<TurnQueue, "current" | "latestId">;
}

export class Edits {
  readonly #store = new ChangeWriter();

  constructor(private readonly parts: Parts, private readonly parent?: Edits) {}

  async record(change: FileChange, callId?: string): Promise<void> {
    const { journal, cards, turns } = this.parts;
    await this.parent?.record(change);
    const { path, kind } = change;
    const turn = turns.current;
    const id = this.#store.keep(journal.sideFolder, change);
    await journal.append("edit", { turn: turns.latestId, toolCallId: callId, path, kind, id });
    if (callId) cards.addChange(callId, change);
    turn?.edited.set(path, change);
  }
}
