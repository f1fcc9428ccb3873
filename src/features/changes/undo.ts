/** `/undo`. Invariant: later work is never overwritten, and the last copy of a file is never removed. @module */
import { ignore } from "../../base/async.ts";
import { Failure, messageOf } from "../../base/failure.ts";
import { bullets, code, escapeMarkdown, plural } from "../../base/text.ts";
import type { Needs } from "../../session/context.ts";
import type { Feature } from "../../session/feature.ts";
import type { FileChange } from "../../workspace/changes.ts";
import { versionOf } from "../../workspace/files.ts";
import { byFile, showChanges, type StandingChange, standingChanges, unwind } from "./ledger.ts";

type Parts = Needs<"conversation" | "journal" | "out" | "workplace">;

export function undoCommand(parts: Parts): Feature {
  const description = "Revert the file edits of the last turn that made any";
  return { commands: [{ name: "undo", description, run: (_args, { signal }) => undo(parts, signal) }] };
}

async function undo(parts: Parts, signal: AbortSignal): Promise<string> {
  const records = await turnToUndo(parts);
  if (!records) return "There are no file edits to undo. Shell commands cannot be undone.";
  const reverted: FileChange[] = [];
  const left = await eachRevertible(parts, records, async (path, { before, after }) => {
    const written = await parts.workplace.files.write(path, before, { basis: versionOf(after), signal });
    if (written === "stale") throw new Error("it has changed since");
    reverted.push(written.change);
  });
  await parts.journal.append("undo", { turn: records[0].turn, left: [...left.keys()] }).catch((error) => {
    throw new Failure("internal", `${plural(reverted.length, "file")} reverted, but: ${messageOf(error)}`);
  });
  const nameOf = (path: string): string => code(parts.workplace.roots.display(path));
  const names = reverted.map(({ path, kind }) => nameOf(path) + (kind === "delete" ? " (removed)" : ""));
  if (reverted.length > 0) {
    showChanges(parts, "Undo", reverted);
    await parts.conversation.tell(`The user undid your last edits to these files:\n${bullets(names)}`);
  }
  const reasons = [...left].map(([path, reason]) => `${nameOf(path)}: ${escapeMarkdown(reason)}`);
  return [
    names.length > 0 && `Reverted:\n\n${bullets(names)}`,
    reasons.length > 0 && `Left as they are:\n\n${bullets(reasons)}`,
    "Shell commands are not undone.",
  ].filter(Boolean).join("\n\n");
}

/** A turn that has been tried is passed over, unless what it left can be reverted now. */
async function turnToUndo(parts: Parts): Promise<StandingChange[] | undefined> {
  const turns = Map.groupBy(await standingChanges(parts), ({ turn }) => turn);
  for (const records of [...turns.values()].reverse()) {
    if (!records[0].wasLeft || (await eachRevertible(parts, records, ignore)).size < byFile(records).size) {
      return records;
    }
  }
}

/** Hands over each file's old text. Returns, by path, why the other files were left. */
async function eachRevertible(
  parts: Parts,
  records: StandingChange[],
  restore: (path: string, texts: { before?: string; after?: string }) => Promise<void> | void,
): Promise<Map<string, string>> {
  const left = new Map<string, string>();
  // A rename deletes one file and adds another, which may go only once the first is back.
  const isUnrestored = ({ change }: StandingChange): boolean => change.kind === "delete" && left.has(change.path);
  const mayBeLastCopy = (path: string): boolean =>
    records.filter(isUnrestored).some((lost) =>
      records.some(({ toolCallId, change }) => toolCallId === lost.toolCallId && change.path === path)
    );
  const isNew = ([first]: FileChange[]): boolean => first.kind === "add";
  for (const [path, changes] of [...byFile(records)].sort(([, a], [, b]) => Number(isNew(a)) - Number(isNew(b)))) {
    try {
      if (!parts.workplace.roots.allowsEdit(path)) throw new Error("it is outside the project's own files");
      if (isNew(changes) && mayBeLastCopy(path)) throw new Error("it may be a renamed file that cannot be put back");
      await restore(path, await unwind(parts.workplace.files, changes));
    } catch (error) {
      left.set(path, messageOf(error));
    }
  }
  return left;
}
