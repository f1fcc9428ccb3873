/** Finds the files that changed between two moments, whoever changed them. Invariant: bounded, and follows no link. @module */
import { join, sep } from "node:path";
import { unlessThrown } from "../base/failure.ts";
import { logFailure } from "../base/log.ts";
import { git, placeInRepository } from "./git.ts";

export const MAX_ENTRIES = 20_000;
const MAX_MS = 2000;
/** How many entries are read before other sessions get a turn. */
const BATCH = 1000;

const DEPENDENCY_FOLDERS = new Set(
  (".git .hg .svn .idea node_modules bower_components .pnpm-store .yarn .venv venv __pycache__ .tox .mypy_cache " +
    ".pytest_cache .ruff_cache .gradle .m2 .dart_tool .terraform .next .nuxt .cache Pods vendor target").split(" "),
);

/** By path, a stamp that differs once the file has changed. */
type Stamps = Map<string, string>;

/** Notes the present state. The function that it gives lists what has changed since, if that can be known. */
export async function watchChanges(
  folders: string[],
): Promise<() => Promise<{ path: string; isNew: boolean }[] | undefined>> {
  const walked = await walk(folders, MAX_ENTRIES);
  const before = walked ?? await dirtyFiles(folders);
  return async () => {
    // A tree that was just within the limit may have grown a little.
    const after = before && await (walked ? walk(folders, MAX_ENTRIES * 2) : dirtyFiles(folders));
    if (!before || !after) return undefined;
    const differs = (path: string): boolean =>
      before.get(path) !== (after.get(path) ?? (walked ? undefined : stampOf(path)));
    return [...new Set([...before.keys(), ...after.keys()])].filter(differs).sort().map((path) => ({
      path,
      isNew: walked !== undefined && !before.has(path),
    }));
  };
}

async function walk(folders: string[], limit: number): Promise<Stamps | undefined> {
  const stamps: Stamps = new Map();
  const deadline = performance.now() + MAX_MS;
  const waiting = [...folders];
  let count = 0;
  for (let folder = waiting.pop(); folder; folder = waiting.pop()) {
    for (const { name, isDirectory } of entriesOf(folder)) {
      if (isDirectory && DEPENDENCY_FOLDERS.has(name)) continue;
      if (++count > limit) return undefined;
      if (isDirectory) waiting.push(folder + sep + name);
      else stamps.set(folder + sep + name, stampOf(folder + sep + name));
      if (count % BATCH !== 0) continue;
      if (performance.now() > deadline) return undefined;
      await new Promise(setImmediate);
    }
  }
  return stamps;
}

async function dirtyFiles(folders: string[]): Promise<Stamps | undefined> {
  const stamps: Stamps = new Map();
  for (const folder of folders) {
    const signal = AbortSignal.timeout(MAX_MS);
    const [prefix, status] = await Promise.all([
      placeInRepository(folder, signal),
      git(folder, ["status", "--porcelain", "-z", "--no-renames", "--untracked-files=all", "."], signal),
    ]).catch(logFailure("ask Git what has changed")) ?? [];
    if (prefix === undefined || status === undefined) return undefined;
    for (const line of status.split("\0").slice(0, -1)) {
      const path = join(folder, line.slice("XY ".length + prefix.length));
      stamps.set(path, stampOf(path));
    }
  }
  return stamps;
}

function* entriesOf(folder: string): Generator<Deno.DirEntry> {
  try {
    yield* Deno.readDirSync(folder);
  } catch {
    // A folder that has gone, or is closed to us, has no changes to report.
  }
}

/** A text that differs once the file has changed. */
export function stampOf(path: string): string {
  const info = unlessThrown(() => Deno.lstatSync(path));
  return info ? `${info.size} ${info.mtime?.getTime()} ${info.ctime?.getTime()} ${info.ino}` : "gone";
}
