/** Deleted sessions, kept for a while because editors delete without asking. @module */
import { basename, dirname, join } from "node:path";
import { listDir, makePrivateDir, readJson, remove, stat, statePath, writeAtomically } from "../base/disk.ts";
import { Failure, messageOf } from "../base/failure.ts";
import { exists } from "../workspace/roots.ts";
import type { Stored } from "./catalog.ts";
import { checkedId, sideFolder } from "./folders.ts";

export const TRASH_DAYS = 30;

export interface Trashed {
  v: 1;
  id: string;
  /** Where the session file was. */
  path: string;
  cwd: string;
  title?: string;
  deletedAt: string;
}

export function moveToTrash({ id, path, cwd, title }: Stored): void {
  // First, as it may make the room that is needed.
  emptyExpired();
  const folder = statePath("trash", `${Date.now()}-${checkedId(id)}`);
  const note: Trashed = { v: 1, id, path, cwd, title, deletedAt: new Date().toISOString() };
  try {
    writeAtomically(join(folder, "trashed.json"), JSON.stringify(note));
    moveAll([[sideFolder(path, id), join(folder, "tasks")], [path, join(folder, basename(path))]]);
  } catch (error) {
    if (stat(path) && !stat(join(folder, "tasks"))) remove(folder);
    throw new Failure("refused", `Cannot move the session to the trash: ${messageOf(error)}`);
  }
}

export function emptyExpired(): void {
  emptyTrash(Date.now() - TRASH_DAYS * 86_400_000);
}

/** Newest first. */
export function listTrash(): (Trashed & { folder: string })[] {
  return listDir(statePath("trash")).flatMap(({ name }) => {
    const folder = statePath("trash", name);
    const note = readJson<Trashed>(join(folder, "trashed.json"));
    return note ? [{ ...note, folder }] : [];
  }).sort((a, b) => b.deletedAt.localeCompare(a.deletedAt));
}

export function restoreFromTrash(id: string): Trashed {
  const item = listTrash().find((item) => item.id === id);
  if (!item) throw new Failure("not_found", `Cannot find "${id}" in the trash: "pier-acp trash" lists what is there`);
  if (stat(item.path)) throw new Failure("refused", `Cannot restore the session as "${item.path}" exists`);
  const { folder, path } = item;
  moveAll([[join(folder, "tasks"), sideFolder(path, id)], [join(folder, basename(path)), path]]);
  remove(folder);
  return item;
}

/** Erases what was deleted before the given time, and returns how many sessions that was. */
export function emptyTrash(before = Infinity): number {
  const old = listTrash().filter(({ deletedAt }) => Date.parse(deletedAt) < before);
  for (const { folder } of old) remove(folder);
  return old.length;
}

/** Moves all or none. */
export function moveAll(moves: [from: string, to: string][]): void {
  using rollBack = new DisposableStack();
  const copied: string[] = [];
  for (const [from, to] of moves.filter(([from]) => exists(from))) {
    makePrivateDir(dirname(to));
    try {
      Deno.renameSync(from, to);
      rollBack.defer(() => Deno.renameSync(to, from));
    } catch {
      // The trash may be on another device.
      rollBack.defer(() => remove(to));
      process.getBuiltinModule("node:fs").cpSync(from, to, {
        recursive: true,
        preserveTimestamps: true,
        verbatimSymlinks: true,
      });
      copied.push(from);
    }
  }
  rollBack.move();
  copied.forEach(remove);
}
