/** Deleted sessions, kept for a while because editors delete without asking. @module */
import { basename, dirname, join } from "node:path";
import { listDir, makePrivateDir, readJson, remove, stat, statePath, writeAtomically } from "../base/disk.ts";
import { Failure } from "../base/failure.ts";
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
  const folder = makePrivateDir(statePath("trash", `${Date.now()}-${checkedId(id)}`));
  const note: Trashed = { v: 1, id, path, cwd, title, deletedAt: new Date().toISOString() };
  writeAtomically(join(folder, "trashed.json"), JSON.stringify(note));
  move(path, join(folder, basename(path)));
  move(sideFolder(path, id), join(folder, "tasks"));
  emptyExpired();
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
  move(join(item.folder, "tasks"), sideFolder(item.path, id));
  move(join(item.folder, basename(item.path)), item.path);
  remove(item.folder);
  return item;
}

/** Erases what was deleted before the given time, and returns how many sessions that was. */
export function emptyTrash(before = Infinity): number {
  const old = listTrash().filter(({ deletedAt }) => Date.parse(deletedAt) < before);
  for (const { folder } of old) remove(folder);
  return old.length;
}

function move(from: string, to: string): void {
  if (!stat(from)) return;
  makePrivateDir(dirname(to));
  try {
    Deno.renameSync(from, to);
  } catch {
    // The trash may be on another device.
    process.getBuiltinModule("node:fs").cpSync(from, to, { recursive: true, preserveTimestamps: true });
    remove(from);
  }
}
