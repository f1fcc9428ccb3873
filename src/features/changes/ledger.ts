/** The file edits that a session has made and not undone, from the records in its file. @module */
import { changeReader } from "../../history/change_store.ts";
import { type Records, recordsOf } from "../../history/records.ts";
import type { Needs } from "../../session/context.ts";
import { newCard } from "../../session/transcript/open_cards.ts";
import { type FileChange, firstChangedLine, isUntouched, revert } from "../../workspace/changes.ts";
import type { Files } from "../../workspace/files.ts";

/** `wasLeft` marks a change that an undo has tried and had to leave. */
export type StandingChange = Records["change"] & { wasLeft: boolean };

/** Oldest first, and from every branch, since a rewind leaves the files as they are. */
export async function standingChanges({ journal }: Needs<"journal">): Promise<StandingChange[]> {
  const file = await journal.readFresh();
  if (!file) return [];
  const { entries } = file;
  const changeOf = changeReader(file);
  const leftOf = new Map(recordsOf("undo", entries).map(({ turn, left }) => [turn, new Set(left)]));
  return entries.flatMap((entry) => changeOf(entry) ?? []).filter(({ turn, change }) =>
    leftOf.get(turn)?.has(change.path) ?? true
  )
    .map((record) => ({ ...record, wasLeft: leftOf.has(record.turn) }));
}

export function byFile(records: Records["change"][]): Map<string, FileChange[]> {
  return Map.groupBy(records.map(({ change }) => change), ({ path }) => path);
}

/** A file before and after a series of changes, if nothing else has touched it since the first. */
export async function unwind(files: Files, changes: FileChange[]): Promise<{ before?: string; after?: string }> {
  const after = await files.read(changes[0].path);
  let text = after;
  for (const change of changes.toReversed()) {
    if (change.lost) throw new Error("its old content is no longer stored");
    if (change.binary) throw new Error("its old content was not text");
    if (!isUntouched(change, text)) throw new Error("it has changed since");
    text = revert(change, text);
  }
  return { before: text ?? undefined, after: after ?? undefined };
}

export function showChanges({ out }: Needs<"out">, title: string, changes: FileChange[]): void {
  const locations = changes.map((change) => ({ path: change.path, line: firstChangedLine(change) }));
  const card = newCard(`changes-${crypto.randomUUID()}`, "diff", {
    title,
    kind: "edit",
    status: "completed",
    changes,
    locations,
  });
  out.show({ type: "tool", card, changed: card, first: true });
}
