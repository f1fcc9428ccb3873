/** `/diff` and `/undo`, from the changes recorded in the session's file. Invariant: later work is never overwritten. @module */
import { join } from "node:path";
import { parsePatch } from "diff";
import { stat } from "../../base/disk.ts";
import { messageOf, oneOf } from "../../base/failure.ts";
import { bullets, code, escapeMarkdown, plural } from "../../base/text.ts";
import { type Records, recordsOf } from "../../history/records.ts";
import { changeBetween, type FileChange, firstChangedLine, isUntouched, revert } from "../../workspace/changes.ts";
import { readFromDisk } from "../../workspace/files.ts";
import { gitDiff, untrackedFiles } from "../../workspace/git.ts";
import type { Feature } from "../feature.ts";
import { newCard } from "../open_cards.ts";
import type { Session } from "../session.ts";

const MAX_FILES_SHOWN = 200;
const MAX_NEW_FILE_BYTES = 256 * 1024;

export function ledger(session: Session): Feature {
  return {
    commands: [
      {
        name: "diff",
        description: "Show this session's changes, or the working tree's",
        hint: "git",
        async run(args, { signal }) {
          const changes =
            await (args && oneOf("the source", args, ["git"]) ? workingTree(session, signal) : sessionChanges(session));
          if (!changes) return "This folder is not in a Git repository.";
          if (changes.length === 0) return "There are no changes.";
          showChanges(
            session,
            args ? "Changes in the working tree" : "Changes in this session",
            changes.slice(0, MAX_FILES_SHOWN),
          );
          const count = plural(new Set(changes.map(({ path }) => path)).size, "file");
          return `${count} changed${
            changes.length > MAX_FILES_SHOWN ? `; the first ${MAX_FILES_SHOWN} are shown` : ""
          }.`;
        },
      },
      { name: "undo", description: "Revert the file edits of the last turn that made any", run: () => undo(session) },
    ],
  };
}

async function standingChanges(session: Session): Promise<Records["change"][]> {
  await session.pi.get();
  const branch = session.read()?.branch ?? [];
  const undone = new Set(recordsOf("undo", branch).map(({ turn }) => turn));
  return recordsOf("change", branch).filter(({ turn }) => !undone.has(turn));
}

function byFile(records: Records["change"][]): Map<string, FileChange[]> {
  return Map.groupBy(records.map(({ change }) => change), ({ path }) => path);
}

/** A file before and after a series of changes, if nothing else has touched it since the first. */
async function unwind(session: Session, changes: FileChange[]): Promise<{ before?: string; after?: string }> {
  const after = await session.files.read(changes[0].path);
  let text = after;
  for (const change of changes.toReversed()) {
    if (change.binary) throw new Error("its old content was not text");
    if (!isUntouched(change, text)) throw new Error("it has changed since");
    text = revert(change, text);
  }
  return { before: text ?? undefined, after: after ?? undefined };
}

async function sessionChanges(session: Session): Promise<FileChange[]> {
  const merged: FileChange[] = [];
  for (const [path, changes] of byFile(await standingChanges(session))) {
    const whole = await unwind(session, changes).catch(() => undefined);
    if (!whole) merged.push(...changes);
    else if (whole.before !== whole.after) merged.push(changeBetween(path, whole.before, whole.after));
  }
  return merged;
}

async function workingTree({ roots: { cwd } }: Session, signal: AbortSignal): Promise<FileChange[] | undefined> {
  const patch = await gitDiff(cwd, "all", signal);
  if (patch === undefined) return undefined;
  const changes = parsePatch(patch).flatMap(({ oldFileName = "", newFileName = "", hunks }): FileChange[] => {
    const kind = oldFileName === "/dev/null" ? "add" : newFileName === "/dev/null" ? "delete" : "modify";
    const name = (kind === "delete" ? oldFileName : newFileName).slice("a/".length);
    return name ? [{ path: join(cwd, name), kind, hunks }] : [];
  });
  for (const name of await untrackedFiles(cwd, signal)) {
    const path = join(cwd, name);
    const worthReading = changes.length < MAX_FILES_SHOWN && (stat(path)?.size ?? Infinity) <= MAX_NEW_FILE_BYTES;
    changes.push(changeBetween(path, undefined, (worthReading && await readFromDisk(path)) || ""));
  }
  return changes;
}

async function undo(session: Session): Promise<string> {
  const records = await standingChanges(session);
  const turn = records.at(-1)?.turn;
  if (turn === undefined) return "There are no file edits to undo. Shell commands cannot be undone.";
  const reverted: FileChange[] = [];
  const left: string[] = [];
  for (const [path, changes] of byFile(records.filter((record) => record.turn === turn))) {
    try {
      if (!session.roots.allowsEdit(path)) throw new Error("it is outside the project's own files");
      reverted.push(await session.files.write(path, (await unwind(session, changes)).before));
    } catch (error) {
      left.push(`${code(session.roots.display(path))}: ${escapeMarkdown(messageOf(error))}`);
    }
  }
  await session.pi.record("undo", { turn });
  const names = reverted.map(({ path, kind }) =>
    code(session.roots.display(path)) + (kind === "delete" ? " (removed)" : "")
  );
  if (reverted.length > 0) {
    showChanges(session, "Undo", reverted);
    await session.pi.call("tell", { text: `The user undid your last edits to these files:\n${bullets(names)}` });
  }
  return [
    names.length > 0 && `Reverted:\n\n${bullets(names)}`,
    left.length > 0 && `Left as they are:\n\n${bullets(left)}`,
    "Shell commands are not undone.",
  ].filter(Boolean).join("\n\n");
}

function showChanges(session: Session, title: string, changes: FileChange[]): void {
  const locations = changes.map((change) => ({ path: change.path, line: firstChangedLine(change) }));
  const card = newCard(`changes-${crypto.randomUUID()}`, "diff", {
    title,
    kind: "edit",
    status: "completed",
    changes,
    locations,
  });
  session.show({ type: "tool", card, changed: card, first: true });
}
