/** Finds and lists stored sessions. Each listing checks every file's size and time, so the cache is never stale. @module */
import { join, sep } from "node:path";
import { ifExists, listDir, readJson, stat, statePath, tryStat, writeAtomically } from "../base/disk.ts";
import { checksum } from "../base/text.ts";
import { log, logFailure } from "../base/log.ts";
import { folderKey, realPath } from "../workspace/roots.ts";
import { isSessionId, type SessionFolders, sideFolder } from "./folders.ts";
import { summarize, type Summary } from "./summary.ts";

export type Stored = Summary & { path: string };

/** By file name: the file's size, time and mode, and its summary unless it is corrupt. */
type FolderCache = Record<string, [stamp: string, summary?: Stored | null]>;

const CACHE_VERSION = 3;

export class Catalog {
  readonly #caches = new Map<string, FolderCache>();
  /** By default folder, one of its sessions. */
  readonly #samples = new Map<string, Stored>();
  /** Projects that the editor has named, whose settings may point to a session folder of their own. */
  readonly #projects = new Set<string>();

  constructor(readonly folders: SessionFolders) {}

  /** The sessions of these projects, or of all. */
  list(projects?: string[]): Stored[] {
    if (!projects) return this.#allFolders().flatMap((folder) => this.#scan(folder));
    const keys = new Set(projects.map(folderKey));
    const verdicts = new Map<string, boolean>();
    const belongs = ({ cwd }: Summary): boolean => verdicts.getOrInsertComputed(cwd, () => keys.has(folderKey(cwd)));
    // A default folder is named after its project, so one of its sessions speaks for all of them.
    const usual = new Set(this.foldersOf(projects));
    const others = this.folders.defaults().filter((folder) => {
      const sample = !usual.has(folder) && this.#anyIn(folder);
      return sample && belongs(sample);
    });
    return [...usual, ...others].flatMap((folder) => this.#scan(folder)).filter(belongs);
  }

  /** Where these projects' sessions are usually found. */
  foldersOf(projects: string[]): string[] {
    for (const cwd of projects) this.#projects.add(cwd);
    return projects.flatMap((cwd) => [this.folders.forProject(cwd), this.folders.defaultFor(realPath(cwd))]);
  }

  find(id: string, cwd?: string): Stored | undefined {
    if (!isSessionId(id)) return undefined;
    const folders = new Set([...this.foldersOf(cwd ? [cwd] : []), ...this.#allFolders()]);
    for (const folder of folders) {
      const name = sessionNames(folder).find((name) => name.endsWith(`_${id}.jsonl`));
      const stored = name && this.#read(folder, name);
      if (stored && stored.id === id) return stored;
    }
    // A session that pi was told to keep under another name.
    return this.list().find((stored) => stored.id === id);
  }

  #allFolders(): string[] {
    return [...new Set([...this.folders.defaults(), ...this.folders.configured(this.#projects)])];
  }

  #scan(folder: string): Stored[] {
    const before = this.#caches.get(folder) ?? readJson<FolderCache>(cachePath(folder)) ?? {};
    const after: FolderCache = {};
    const names = sessionNames(folder);
    let changed = names.length !== Object.keys(before).length;
    for (const name of names) {
      const stamp = stampOf(folder + sep + name);
      const fresh = before[name]?.[0] === stamp;
      after[name] = fresh ? before[name] : [stamp, this.#read(folder, name)];
      changed ||= !fresh;
    }
    this.#caches.set(folder, after);
    const save = (): void => writeAtomically(cachePath(folder), JSON.stringify(after));
    if (changed) setTimeout(() => Promise.try(save).catch(logFailure("save the session cache")));
    return Object.values(after).flatMap(([, stored]) => stored ?? []);
  }

  #anyIn(folder: string): Stored | undefined {
    const known = this.#samples.get(folder);
    if (known) return known;
    for (const name of sessionNames(folder)) {
      const stored = this.#read(folder, name);
      if (stored) return this.#samples.set(folder, stored).get(folder);
    }
  }

  #read(folder: string, name: string): Stored | undefined {
    const path = join(folder, name);
    try {
      const summary = summarize(Deno.readFileSync(path));
      if (summary && isSessionId(summary.id)) {
        tighten({ ...summary, path });
        return { ...summary, path };
      }
      log("warn", `Skipped "${path}" as it is not a pi session`);
    } catch (error) {
      logFailure(`read "${path}"`)(error);
    }
  }
}

/** 0.1.0 left its sessions open to all. One that only pi in a terminal has written keeps the mode that it has. */
function tighten({ id, path, ours }: Stored): void {
  const [othersRead, othersWrite] = [0o004, 0o002];
  try {
    const mode = Deno.build.os === "windows" ? 0 : stat(path)?.mode ?? 0;
    if (!(mode & othersWrite || (ours && mode & othersRead))) return;
    makePrivate(sideFolder(path, id));
    makePrivate(path);
  } catch (error) {
    logFailure(`make "${path}" private`)(error);
  }
}

function makePrivate(path: string): void {
  const info = ifExists(() => Deno.lstatSync(path));
  if (info?.isFile) Deno.chmodSync(path, 0o600);
  if (!info?.isDirectory) return;
  Deno.chmodSync(path, 0o700);
  for (const { name } of listDir(path)) makePrivate(join(path, name));
}

function sessionNames(folder: string): string[] {
  try {
    return listDir(folder).map(({ name }) => name).filter((name) => name.endsWith(".jsonl"));
  } catch (error) {
    return logFailure(`list "${folder}"`)(error) ?? [];
  }
}

function stampOf(path: string): string {
  const info = tryStat(path);
  return `${info?.size} ${info?.mtime?.getTime()} ${info?.mode}`;
}

function cachePath(folder: string): string {
  return statePath("cache", `sessions-${CACHE_VERSION}-${checksum(folder)}.json`);
}
