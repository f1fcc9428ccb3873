/** Turns a snapshot's differences into old and new bytes, a batch at a time. @module */
import { type FileState, sameState, type StateChange } from "../file_state.ts";
import { type Indexed, Repository } from "./repository.ts";
import type { Difference, Entry, Snapshot } from "./snapshot.ts";
import { GAPS, LIMITS } from "./walk.ts";

/** A change that cannot be undone. With `lost`, a file's old content has gone with it. */
export interface Uncovered {
  path: string;
  why: string;
  lost?: boolean;
}

/** `movedIn` marks a new file that is older than the turn, and came from no place that is covered. */
export type Observed = StateChange & { movedIn?: boolean };

const BATCH = { files: 2000, bytes: 64 * 1024 * 1024 };
/** A file's time comes from a coarser clock than ours. */
const CLOCK_SLACK_MS = 50;

/** @param since When the turn first looked. */
export async function* contentOf(
  snapshot: Snapshot,
  differences: Difference[],
  since: number,
): AsyncGenerator<Observed | Uncovered> {
  const indexed = await describe(differences);
  const origins = differences.flatMap(({ path, before, after }) => {
    const old = before instanceof Repository ? indexed.get(path) : before.place && { ...before, ...before.place };
    // A file that is still there has not moved, though it may seem to after a rename that changed only its case.
    return old && old.inode !== after.inode ? [`inode ${old.inode}`, `size ${old.size}`] : [];
  });
  const isAccountedFor = new Set(origins);
  const wasMovedIn = ({ born, inode, place }: Entry): boolean =>
    Boolean(place && born && born < since - CLOCK_SLACK_MS) &&
    !isAccountedFor.has(`inode ${inode}`) && !isAccountedFor.has(`size ${place?.size}`);

  for (const batch of batches(differences, indexed)) {
    const borrowed = await readBorrowed(batch, indexed);
    for (const { path, before: old, after: entry } of batch) {
      const before = old instanceof Repository ? borrowed.get(path) : snapshot.stateOf(old);
      const isLarge = (indexed.get(path)?.size ?? 0) > LIMITS.fileBytes;
      const missing = old instanceof Repository ? !before && (isLarge ? GAPS.large : GAPS.dropped) : old.gap;
      // What has grown too large can be neither compared nor kept for a redo.
      const why = missing || entry.gap;
      if (why) {
        const hadContent = old instanceof Repository || old.type === "file" || (old.type !== undefined && !entry.type);
        yield { path, why, lost: hadContent || undefined };
        continue;
      }
      const after = snapshot.stateOf(entry);
      if (!sameState(before, after)) {
        const inode = old instanceof Repository ? indexed.get(path)?.inode : old.inode;
        const relinked = (entry.hasTwins && entry.inode !== inode) || undefined;
        yield { path, before, after, relinked, movedIn: (!before && wasMovedIn(entry)) || undefined };
      }
    }
  }
}

function byRepository(differences: Difference[]): [Repository, string[]][] {
  return [...Map.groupBy(differences, ({ before }) => before instanceof Repository ? before : undefined)]
    .flatMap(([repository, group]) => repository ? [[repository, group.map(({ path }) => path)]] : []);
}

async function describe(differences: Difference[]): Promise<Map<string, Indexed>> {
  const indexed = new Map<string, Indexed>();
  for (const [repository, paths] of byRepository(differences)) {
    const all = await repository.describe(paths);
    for (const path of paths) {
      const file = all.get(path);
      if (file) indexed.set(path, file);
    }
  }
  return indexed;
}

function batches(differences: Difference[], indexed: Map<string, Indexed>): Difference[][] {
  const all: Difference[][] = [];
  let bytes = Infinity;
  for (const difference of differences) {
    if (bytes > BATCH.bytes || all[all.length - 1].length >= BATCH.files) {
      all.push([]);
      bytes = 0;
    }
    all[all.length - 1].push(difference);
    bytes += indexed.get(difference.path)?.size ?? 0;
  }
  return all;
}

async function readBorrowed(batch: Difference[], indexed: Map<string, Indexed>): Promise<Map<string, FileState>> {
  const states = new Map<string, FileState>();
  for (const [repository, paths] of byRepository(batch)) {
    const files = paths.flatMap((path) => {
      const file = indexed.get(path);
      return file && file.size <= LIMITS.fileBytes ? [{ ...file, path }] : [];
    });
    (await repository.read(files)).forEach((state, index) => states.set(files[index].path, state));
  }
  return states;
}
