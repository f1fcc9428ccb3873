/** The cards of the calls under way. Every card that opens here ends exactly once. @module */
import { plural } from "../../base/text.ts";
import { type Input, SHELL_TOOLS, type ToolCall } from "../../channel/protocol.ts";
import { textOf } from "../../history/summary.ts";
import { type FileChange, firstChangedLine } from "../../workspace/changes.ts";
import { type Block, type Card, isOver, type SessionEvent } from "../events.ts";
import { commandResult, reportedChanges, type ToolOutcome } from "./cards.ts";
import type { ShownFiles } from "./changed_files.ts";

export type Describer = (name: string, input: Input | undefined) => Partial<Card>;

interface Open {
  card: Card;
  /** Whether its output comes to us piece by piece. */
  streamed: boolean;
  /** The last of the snapshots that an extension's own shell tool reports instead. */
  snapshot: string;
  cancelled: boolean;
  /** How many more files it changed than its card shows. */
  omitted: number;
}

export function newCard(id: string, name: string, fields: Partial<Card>): Card {
  const empty = { locations: [], content: [], changes: [] };
  return { id, name, title: name, kind: "other", status: "pending", ...empty, ...fields };
}

/** A card that only shows changes. */
export function changesCard(id: string, title: string, changes: FileChange[]): Card {
  return newCard(`changes-${id}`, "diff", {
    title,
    kind: "edit",
    status: "completed",
    changes,
    locations: locationsOf(changes),
  });
}

export class OpenCards {
  /** By pi's id. */
  readonly #open = new Map<string, Open>();
  /** Some providers use the same ids in every message, but a card's id must be its own. */
  readonly #uses = new Map<string, number>();

  /** Takes secrets out of what a live call prints. */
  hide: (text: string, callId: string) => string = (text) => text;

  constructor(private readonly show: (event: SessionEvent) => void, private readonly describer: Describer) {}

  get all(): Card[] {
    return [...this.#open.values()].map(({ card }) => card);
  }

  get(callId: string): Card | undefined {
    return this.#open.get(callId)?.card;
  }

  /** pi's id for an open card. */
  callIdOf(cardId: string): string | undefined {
    return this.#open.entries().find(([, { card }]) => card.id === cardId)?.[0];
  }

  forgetIds(): void {
    this.#uses.clear();
  }

  /** Takes the next card id for one of pi's ids. */
  claimId(callId: string): string {
    const uses = (this.#uses.get(callId) ?? 0) + 1;
    this.#uses.set(callId, uses);
    return uses === 1 && callId ? callId : `${callId}#${uses}`;
  }

  /** Opens the call's card, or fills in its arguments once they are whole. */
  describe({ id, name, input }: Omit<ToolCall, "input"> & { input?: Input }): Card {
    const known = this.get(id);
    const fields = (): Partial<Card> => ({ ...this.describer(name, input), ...input && { input } });
    if (known) {
      if (input && JSON.stringify(input) !== JSON.stringify(known.input)) this.update(known, fields());
      return known;
    }
    const card = newCard(this.claimId(id), name, fields());
    this.#open.set(id, { card, streamed: false, snapshot: "", cancelled: false, omitted: 0 });
    this.show({ type: "tool", card, changed: card, first: true });
    return card;
  }

  /** Shows a card that belongs to no call of pi's. Its maker ends it. */
  openLoose(id: string, name: string, input: Input): Card {
    const card = newCard(id, name, { ...this.describer(name, input), input });
    this.show({ type: "tool", card, changed: card, first: true });
    return card;
  }

  update(card: Card, changed: Partial<Card>): void {
    if (isOver(card)) return;
    Object.assign(card, changed);
    this.show({ type: "tool", card, changed, first: false });
  }

  /** Shown when the call ends. */
  addChange(callId: string, change: FileChange): void {
    this.get(callId)?.changes.push(change);
  }

  /** The same for what a checkpoint holds. With no card that is about to end, it gets one of its own. */
  addFiles(callId: string, { id, changes, omitted }: ShownFiles): void {
    const open = this.#open.get(callId);
    if (open && !open.card.task) {
      open.card.changes.push(...changes);
      open.omitted += omitted;
    } else if (changes.length + omitted > 0) {
      const card = { ...changesCard(id, "Changed files", changes), content: omittedFiles(omitted) };
      this.show({ type: "tool", card, changed: card, first: true });
    }
  }

  output(callId: string, text: string): void {
    const open = this.#open.get(callId);
    if (!open) return;
    open.streamed = true;
    if (text) this.show({ type: "output", card: open.card, text: this.hide(text, callId) });
  }

  progress(callId: string, outcome: Partial<ToolOutcome>): void {
    const open = this.#open.get(callId);
    if (!open || !outcome.content?.length) return;
    const content = this.#shown(outcome.content, callId);
    if (open.card.terminal) this.#catchUp(open, textOf(content), false);
    else this.update(open.card, { content });
  }

  markCancelled(callId?: string): void {
    for (const [id, open] of this.#open) open.cancelled ||= callId === undefined || id === callId;
  }

  finish(callId: string, { content: given, details, isError }: ToolOutcome): Card | undefined {
    const open = this.#open.get(callId);
    if (!open) return undefined;
    this.#open.delete(callId);
    const { card } = open;
    // A call that started a task has handed its card over.
    if (card.task) return card;
    const content = this.#shown(given, callId);
    const status = !isError ? "completed" : open.cancelled ? "cancelled" : "failed";
    if (card.terminal) {
      const text = textOf(content);
      const { output, exitCode, note } = SHELL_TOOLS.includes(card.name)
        ? commandResult(text, isError)
        : { output: "", note: text };
      if (!open.streamed) this.#catchUp(open, output, true);
      this.update(card, { status, exitCode, content: [...blocksOf(note), ...omittedFiles(open.omitted)] });
      return card;
    }
    const changes = card.changes.length > 0 || isError ? card.changes : reportedChanges(card, details);
    // Beside a diff, "the edit succeeded" says nothing.
    const said = changes.length > 0 && card.kind === "edit" && !isError ? [] : content;
    const places = changes.length > 0 && { locations: locationsOf(changes) };
    this.update(card, { status, content: [...said, ...omittedFiles(open.omitted)], changes, ...places });
    return card;
  }

  /** Ends the calls that will never get a result. */
  abandon(reason: string): Card[] {
    return [...this.#open.keys()].flatMap((id) =>
      this.finish(id, { content: [{ type: "text", text: reason }], isError: true }) ?? []
    );
  }

  #shown(content: unknown, callId: string): Block[] {
    return blocksOf(content).map((block) =>
      block.type === "text" ? { ...block, text: this.hide(block.text, callId) } : block
    );
  }

  /** Sends what a snapshot adds to the last one. A long output's snapshots are its tail, so they overlap. */
  #catchUp(open: Open, snapshot: string, last: boolean): void {
    const seen = open.snapshot;
    const anchor = seen.slice(-256);
    const overlap = snapshot.includes(anchor) ? snapshot.lastIndexOf(anchor) + anchor.length : 0;
    const at = snapshot.startsWith(seen) ? seen.length : overlap;
    if (last && at === 0 && seen.startsWith(snapshot)) return;
    open.snapshot = snapshot;
    if (at < snapshot.length) this.show({ type: "output", card: open.card, text: snapshot.slice(at) });
  }
}

function locationsOf(changes: FileChange[]): Card["locations"] {
  return changes.map((change) => ({ path: change.path, line: firstChangedLine(change) }));
}

function omittedFiles(count: number): Block[] {
  return count > 0 ? blocksOf(`Not shown: ${plural(count, "changed file")}`) : [];
}

/** Stored content may come from any extension, so it is checked on the way in. */
export function blocksOf(content: unknown): Block[] {
  if (typeof content === "string") return content ? [{ type: "text", text: content }] : [];
  return (Array.isArray(content) ? content : []).flatMap((block): Block[] => {
    if (block?.type === "text" && typeof block.text === "string" && block.text) {
      return [{ type: "text", text: block.text }];
    }
    const isImage = block?.type === "image" && typeof block.data === "string" && typeof block.mimeType === "string";
    return isImage ? [{ type: "image", data: block.data, mimeType: block.mimeType }] : [];
  });
}
