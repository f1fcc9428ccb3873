/**
 * Takes steps back: first works out what each path is to hold, then writes that.
 * Invariant: later work is never overwritten, and the last copy of a file is never removed. @module
 */
import { dirname, relative, sep } from "node:path";
import { listDir } from "../../base/disk.ts";
import { messageOf } from "../../base/failure.ts";
import type { Needs } from "../../session/context.ts";
import { type FileState, sameState, type StateChange } from "../../workspace/file_state.ts";
import type { Files } from "../../workspace/files.ts";
import { realPath, type Roots } from "../../workspace/roots.ts";
import type { Ledger } from "./ledger.ts";
import type { Step } from "./steps.ts";

export interface Reversal {
  changes: StateChange[];
  /** By path, why it stays as it is. */
  left: Map<string, string>;
}

interface Place {
  files: Files;
  roots: Roots;
  /** The records lie where the project can write, so they may be forged. */
  distrusted: boolean;
}

/** An editor's buffer may take a while to catch up with the disk, so several are waited for at once. */
const AT_ONCE = 32;

/** @param calls The steps of each call, oldest first. */
export async function planReversal(place: Place, calls: Step[][], signal: AbortSignal): Promise<Reversal> {
  const byPath = Map.groupBy(calls.flat(), ({ path }) => path);
  const { states, left } = await readStates(place, [...byPath.keys()], signal);
  const changes = new Map<string, StateChange>();
  for (const [path, before] of states) {
    try {
      const steps = byPath.get(path) ?? [];
      const after = steps.reduceRight((state, step) => step.takeBack(state), before);
      if (!sameState(before, after)) {
        changes.set(path, {
          path,
          before,
          after,
          relinked: steps.some(({ relinked }) => relinked) || undefined,
        });
      }
    } catch (error) {
      left.set(path, messageOf(error));
    }
  }
  const leave = (path: string, why: string): void => {
    changes.delete(path);
    left.set(path, why);
  };

  // A rename removes one file and adds another, which may go only if the first can come back.
  for (const steps of calls) {
    if (
      !steps.some(({ path, mayBeRenamed }) => mayBeRenamed && states.has(path) && !states.get(path) && left.has(path))
    ) continue;
    const added = steps.filter(({ path }) => changes.get(path)?.before?.type === "file" && !changes.get(path)?.after);
    for (const { path } of added) leave(path, "it may be a renamed file that cannot be put back");
  }
  for (const { path, before } of [...changes.values()].reverse()) {
    const stays = ({ name }: Deno.DirEntry): boolean =>
      !changes.has(path + sep + name) || !!changes.get(path + sep + name)?.after;
    if (before?.type === "folder" && listDir(path).some(stays)) leave(path, "it is not empty");
  }
  return { changes: [...changes.values()], left };
}

/** Makes the changes, and gives those that it made. The others are added to `left`. */
export async function carryOut(place: Place, { changes, left }: Reversal, signal: AbortSignal): Promise<StateChange[]> {
  const write = async (change: StateChange): Promise<void> => {
    try {
      signal.throwIfAborted();
      if (!left.has(change.path)) await place.files.restore(change, signal);
    } catch (error) {
      left.set(change.path, messageOf(error));
    }
  };
  const inPlace = ({ before, after }: StateChange): boolean => before?.type === "file" && after?.type === "file";
  const replaced = changes.filter((change) => !inPlace(change));
  const making = replaced.filter(({ after }) => after).map((change) => ({ ...change, before: undefined }));
  // What is in a folder goes before it does, and comes after it does.
  for (const change of replaced.filter(({ before }) => before).reverse()) await write({ ...change, after: undefined });
  for (const change of making.filter(({ after }) => after?.type !== "file")) await write(change);
  await inBatches([...making.filter(({ after }) => after?.type === "file"), ...changes.filter(inPlace)], write);
  return changes.filter(({ path }) => !left.has(path));
}

/** What each path holds now, a folder ahead of what is in it, or else why it may not be touched. */
export async function readStates(
  { files, roots, distrusted }: Place,
  paths: string[],
  signal: AbortSignal,
): Promise<{ states: Map<string, FileState>; left: Map<string, string> }> {
  const sorted = paths.toSorted();
  const states = new Map<string, FileState>(sorted.map((path) => [path, undefined]));
  const left = new Map<string, string>();
  const isOwn = new Map<string, boolean>();
  // Below a link that has taken a folder's place lies some other file.
  const isCutOff = (path: string): boolean => {
    const folder = dirname(path);
    return states.has(folder) && (files.isLink(folder) || isCutOff(folder));
  };
  await inBatches(sorted, async (path) => {
    try {
      if (isCutOff(path)) return;
      const inRoots = isOwn.getOrInsertComputed(
        dirname(path),
        (folder) => roots.contains(folder) && !isInGit(roots, folder),
      );
      if (!(inRoots || roots.folders.includes(path)) || (distrusted && !roots.allowsEdit(path))) {
        throw new Error("it is outside the project's own files");
      }
      states.set(path, await files.state(path, signal));
    } catch (error) {
      states.delete(path);
      left.set(path, messageOf(error));
    }
  });
  signal.throwIfAborted();
  return { states, left };
}

function isInGit(roots: Roots, folder: string): boolean {
  return relative(roots.real[0], realPath(folder)).split(sep).includes(".git");
}

async function inBatches<T>(items: T[], work: (item: T) => Promise<void>): Promise<void> {
  const waiting = items.values();
  const worker = async (): Promise<void> => {
    for (const item of waiting) await work(item);
  };
  await Promise.all(Array.from({ length: AT_ONCE }, worker));
}

export function placeOf({ workplace: { files, roots } }: Needs<"workplace">, { file }: Ledger): Place {
  return { files, roots, distrusted: roots.contains(file.path) };
}
