/** As much of a checkpoint as a card has room for. @module */
import { Checkpoint } from "../../history/checkpoint_store.ts";
import type { FileChange } from "../../workspace/changes.ts";
import { isOfFile, shownChange } from "../../workspace/file_state.ts";

export interface ShownFiles {
  id: string;
  changes: FileChange[];
  /** How many more files changed. */
  omitted: number;
}

const MAX = { files: 50, bytes: 2 * 1024 * 1024 };

export function shownFiles(sideFolder: string, id: string): ShownFiles {
  const checkpoint = Checkpoint.open(sideFolder, id);
  const files = checkpoint?.index.files.filter(isOfFile) ?? [];
  const fitting = fittingCard(files, ({ before, after }) => (before?.size ?? 0) + (after?.size ?? 0));
  const read = checkpoint?.read(fitting) ?? [];
  const changes = read.flatMap((change) => "why" in change ? [] : shownChange(change));
  return { id, changes, omitted: files.length - changes.length };
}

/** @param sizeOf The bytes of a file's two sides. */
export function fittingCard<T>(files: T[], sizeOf: (file: T) => number): T[] {
  let room = MAX.bytes;
  const fits = (file: T): boolean => {
    if (sizeOf(file) > room) return false;
    room -= sizeOf(file);
    return true;
  };
  return [...files.values().filter(fits).take(MAX.files)];
}
