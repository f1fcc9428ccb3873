/** Finds the paths below some folders that a snapshot does not know yet. Invariant: bounded, and follows no link. @module */
import { sep } from "node:path";
import { unlessThrown } from "../../base/failure.ts";
import type { Ignores } from "./ignores.ts";
import type { Repository } from "./repository.ts";

export const LIMITS = { files: 20_000, bytes: 256 * 1024 * 1024, fileBytes: 16 * 1024 * 1024, ms: 10_000 };

/** Why a path is not covered. */
export const GAPS = {
  outside: "it is outside the folders that are covered",
  ignored: "it is ignored",
  large: `it is larger than ${LIMITS.fileBytes / 2 ** 20} MiB`,
  crowded: "there is too much to keep",
  unreadable: "it cannot be read",
  dropped: "Git no longer holds its old content",
};

export interface Found {
  path: string;
  info: Deno.FileInfo | undefined;
  gap?: string;
}

interface Guide {
  ignores: Ignores;
  /** Folders that no repository tracks are left out. */
  trackedOnly?: boolean;
  isKnown(path: string): boolean;
  repositoryOf(folder: string): Repository | undefined;
  /** Called before the names in a folder with a `.git` are looked at. */
  enterRepository(folder: string): Promise<void> | void;
}

/** How many folders are read before other sessions get a turn. */
const BATCH = 500;

/** Level by level, so that Git is asked once for each. Past the limits, the rest is marked as a gap. */
export async function walk(folders: string[], guide: Guide): Promise<Found[]> {
  const found: Found[] = [];
  const deadline = performance.now() + LIMITS.ms;
  const spent = { files: 0, bytes: 0, folders: 0 };
  const isOver = (): boolean =>
    spent.files > LIMITS.files || spent.bytes > LIMITS.bytes || performance.now() > deadline;

  for (let level = folders; level.length > 0;) {
    const tracked: string[] = [];
    const untracked: string[] = [];
    for (const folder of level) {
      if (++spent.folders % BATCH === 0) await new Promise(setImmediate);
      const crowded = isOver() || untracked.length > LIMITS.files;
      const listing = crowded ? undefined : unlessThrown(() => [...Deno.readDirSync(folder)]);
      if (!listing) {
        found.push({ ...look(folder), gap: crowded ? GAPS.crowded : GAPS.unreadable });
        continue;
      }
      if (listing.some(({ name }) => name === ".git")) await guide.enterRepository(folder);
      const watched = guide.repositoryOf(folder)?.names;
      const names = watched?.get(folder);
      for (const { name, isDirectory } of listing) {
        if (!isDirectory && names?.has(name)) continue;
        const path = folder + sep + name;
        if (!guide.isKnown(path)) (isDirectory && watched?.has(path) ? tracked : untracked).push(path);
      }
    }

    const ignored = await guide.ignores.among(untracked);
    const weigh = (path: string): Found => {
      const { info } = look(path);
      if (ignored.has(path)) return { path, info, gap: GAPS.ignored };
      if (guide.trackedOnly && info?.isDirectory) return { path, info, gap: GAPS.crowded };
      spent.files++;
      if (info?.isFile && info.size <= LIMITS.fileBytes) spent.bytes += info.size;
      return { path, info, gap: isOver() ? GAPS.crowded : undefined };
    };
    const seen = [...tracked.map(look), ...untracked.map(weigh)];
    for (const one of seen) found.push(one);
    level = seen.filter(({ info, gap }) => info?.isDirectory && !gap).map(({ path }) => path);
  }
  return found;
}

export function look(path: string): Found {
  return { path, info: unlessThrown(() => Deno.lstatSync(path)) };
}
