/**
 * The roots as they were when last looked at, with the old bytes of every file. A repository holds and watches its clean
 * files; all else has an entry here, and a copy. Paths are real. Invariant: `save` leaves enough on disk for `reopen`. @module
 */
import { basename, dirname, join } from "node:path";
import { appendText, makePrivateDir } from "../../base/disk.ts";
import { homeDir } from "../../base/environment.ts";
import { unlessThrown } from "../../base/failure.ts";
import { type FileState, readState, sameState, stampOf } from "../file_state.ts";
import { isWithin, realPath } from "../roots.ts";
import { ContentFile, type Place } from "./content_file.ts";
import { Ignores } from "./ignores.ts";
import { type Borrowing, Repository } from "./repository.ts";
import { type Found, GAPS, LIMITS, look, walk } from "./walk.ts";

export interface Entry {
  stamp: string;
  /** It changed so lately that a further change could leave the same stamp. */
  recent?: boolean;
  /** Absent for a path that holds nothing. */
  type?: NonNullable<FileState>["type"];
  mode?: number;
  place?: Place;
  inode?: number;
  born?: number;
  hasTwins?: boolean;
  /** Why its content is not kept. */
  gap?: string;
}

export interface Difference {
  path: string;
  /** A repository stands for the file as its index has it. */
  before: Entry | Repository;
  after: Entry;
}

interface Saved {
  entries: [string, Entry][];
  borrowings: Borrowing[];
  owners: [string, boolean][];
}

const NOTHING: Entry = { stamp: "gone" };
/** Deno gives the time of a change in whole seconds, and some file systems in pairs of them. */
const CLOCK_STEP_MS = 2000;
const MAX_GROWTH = { bytes: 1024 * 1024 * 1024, entries: 5000 };
/** A root that was too large may have shrunk. */
const RETRY_MS = 60_000;
/** What comes back by itself is no reason to ask about its folder. */
const LITTER = /^(__pycache__|\.DS_Store)$/;
const TOO_LARGE = "it is too large";

export class Snapshot implements Disposable {
  /** By root that is not covered at all, why. */
  readonly gaps = new Map<string, string>();
  /** Each folder is ahead of what is in it, so none is ever taken out. */
  readonly entries = new Map<string, Entry>();
  readonly ignores: Ignores;
  readonly #unsaved = new Map<string, Entry>();
  readonly #repositories = new Map<string, Repository>();
  readonly #copies: ContentFile;
  readonly #notable = new Set<string>();
  readonly #takenAt = performance.now();
  #rulesChanged = false;
  #entriesAtFirst = 0;

  /**
   * @param own Folders of Pier's and pi's, which are left out.
   * @param isNotable Picks by name the paths that `notable` lists.
   */
  constructor(private readonly folder: string, own: string[], private readonly isNotable: (name: string) => boolean) {
    this.#copies = new ContentFile(join(makePrivateDir(folder), "copies"), "append");
    this.ignores = new Ignores(join(folder, "git"), own);
  }

  /** Whether a new one would be truer or smaller. */
  get isWorn(): boolean {
    if (this.gaps.size > 0 && performance.now() - this.#takenAt > RETRY_MS) return true;
    return this.#rulesChanged || this.#copies.size > MAX_GROWTH.bytes ||
      this.entries.size > this.#entriesAtFirst + MAX_GROWTH.entries;
  }

  async take(roots: string[]): Promise<void> {
    for (const root of roots.toSorted((a, b) => a.length - b.length)) {
      const known = this.entries.get(root);
      if (known && !known.gap) continue;
      const found = isWithin(root, realPath(homeDir())) ? undefined : await this.#explore(root);
      if (!found) this.gaps.set(root, TOO_LARGE);
      for (const one of found ?? []) this.#note(one, { force: one.path === root });
    }
    this.#rulesChanged = false;
    this.#entriesAtFirst = this.entries.size;
  }

  /** Takes up what a process that was killed had saved. */
  async reopen(): Promise<void> {
    const lines = Deno.readTextFileSync(join(this.folder, "entries.ndjson")).split("\n");
    const saves = lines.flatMap((line): Saved[] => unlessThrown(() => [JSON.parse(line)]) ?? []);
    for (const [path, entry] of saves.flatMap(({ entries }) => entries)) this.entries.set(path, entry);
    for (const [folder, inRepository] of saves.at(-1)?.owners ?? []) this.ignores.owners.set(folder, inRepository);
    for (const borrowing of saves.at(-1)?.borrowings ?? []) {
      this.#repositories.set(borrowing.folder, await Repository.reopen(borrowing));
    }
  }

  save(): void {
    if (this.#unsaved.size === 0 && this.entries.size > 0) return;
    const borrowings = [...this.#repositories.values()].map(({ borrowing }) => borrowing);
    const saved: Saved = { entries: [...this.#unsaved], borrowings, owners: [...this.ignores.owners] };
    appendText(join(this.folder, "entries.ndjson"), `${JSON.stringify(saved)}\n`);
    this.#unsaved.clear();
  }

  /** Catches up with the disk, and gives what differs from before. */
  async update(): Promise<Difference[]> {
    const asking = Promise.all(this.#repositories.values().map((repository) => repository.changed()));
    const suspects = new Map<string, Found>();
    /** What lies below these is gone, even if a link now leads to something of that name. */
    const formerFolders = new Set<string>();
    const lookAt = (path: string): Found => formerFolders.has(dirname(path)) ? { path, info: undefined } : look(path);
    for (const [path, { stamp, recent, type }] of this.entries) {
      const found = formerFolders.size > 0 ? lookAt(path) : look(path);
      if (!found.info || found.info.isSymlink) formerFolders.add(path);
      // What comes back is new, unless Git knows it.
      const isKnown = type !== undefined || this.#holderOf(path) !== undefined;
      if ((recent || stampOf(path, found.info ?? null) !== stamp) && isKnown) suspects.set(path, found);
    }
    for (const path of (await asking).flat()) {
      if (!this.entries.has(path) && this.#holderOf(path)) suspects.set(path, lookAt(path));
    }

    const folders = [...suspects.values()].filter(({ path, info }) => info?.isDirectory && !this.#gapOf(path));
    const added = await walk(folders.map(({ path }) => path), {
      ignores: this.ignores,
      isKnown: (path) => suspects.has(path) || this.entries.get(path)?.type !== undefined,
      repositoryOf: (folder) => this.#repositoryOf(folder),
      enterRepository: (folder) => {
        // It may be one that we borrow from, under a new name.
        for (const repository of this.ignores.owners.has(folder) ? [] : this.#repositories.values()) {
          repository.alsoTry(folder);
        }
        this.ignores.owners.set(folder, true);
      },
    });
    for (const found of added) suspects.set(found.path, found);
    return [...suspects.values()].flatMap((found) => this.#note(found) ?? []);
  }

  /** From now on these files are covered, even if they are ignored. */
  cover(paths: string[]): void {
    const isCovered = (path: string): boolean =>
      this.entries.has(path) ? !this.entries.get(path)?.gap : this.#holderOf(path) !== undefined;
    this.updateFiles(paths.filter((path) => !isCovered(path)));
  }

  /** Catches up with these files alone, and covers them from now on even if they are ignored. */
  updateFiles(paths: string[]): Difference[] {
    const files = paths.filter((path) => this.#isInCoveredRoot(path)).map(look).filter(({ info }) =>
      !info?.isDirectory
    );
    return files.flatMap((found) => this.#note(found, { force: true }) ?? []);
  }

  notable(): string[] {
    return [...this.#notable].filter((path) => this.entries.get(path)?.type ?? !this.entries.has(path));
  }

  stateOf({ type, mode, place }: Entry): FileState {
    return type && { type, mode, bytes: (place && this.#copies.read(place)) ?? new Uint8Array() };
  }

  /** Why a change to this path, or to anything below it, could not be undone. `undefined` if it could. */
  async gapAt(path: string): Promise<string | undefined> {
    if (!this.#isInCoveredRoot(path)) return GAPS.outside;
    const { info } = look(path);
    if (info?.isFile && info.size > LIMITS.fileBytes) return GAPS.large;
    if (info?.isDirectory && this.entries.has(path)) {
      return this.entries.entries().find(([inner, { gap }]) =>
        gap && isWithin(path, inner) && !LITTER.test(basename(inner))
      )?.[1].gap;
    }
    if (this.entries.get(path)?.type || this.#holderOf(path)) return this.entries.get(path)?.gap;
    // It is new, so it is covered unless it, or a folder on the way to it, is left out.
    const unknown = [path];
    while (!this.entries.get(dirname(unknown[0]))?.type) unknown.unshift(dirname(unknown[0]));
    const isIgnored = async (): Promise<boolean> => (await this.ignores.among(unknown)).size > 0;
    return this.entries.get(dirname(unknown[0]))?.gap ?? (await isIgnored() ? GAPS.ignored : undefined);
  }

  [Symbol.dispose](): void {
    this.#copies[Symbol.dispose]();
  }

  /** All that is in a root and that no repository holds, or `undefined` if that is too much. */
  async #explore(root: string): Promise<Found[] | undefined> {
    const dirty: Promise<string[]>[] = [];
    const borrow = async (folder: string): Promise<void> => {
      if (this.ignores.owners.has(folder)) return;
      const borrowed = await Repository.borrow(folder, join(this.folder, `git-${crypto.randomUUID()}`));
      this.ignores.owners.set(folder, borrowed !== undefined);
      if (!borrowed) return;
      this.#repositories.set(folder, borrowed.repository);
      dirty.push(borrowed.dirty);
      for (const [parent, names] of borrowed.repository.names) {
        for (const name of names) if (this.isNotable(name)) this.#notable.add(join(parent, name));
      }
    };
    const top = look(root);
    await borrow(root);
    const guide = {
      ignores: this.ignores,
      isKnown: () => false,
      repositoryOf: (folder: string) => this.#repositoryOf(folder),
      enterRepository: borrow,
    };
    const isCrowded = (found: Found[]): boolean => found.some(({ gap }) => gap === GAPS.crowded);
    const all = await walk([root], guide);
    // What a repository holds costs nothing, however much lies beside it.
    const hasRepository = this.#repositories.has(root);
    const found = isCrowded(all) && hasRepository ? await walk([root], { ...guide, trackedOnly: true }) : all;
    const changed = (await Promise.all(dirty)).flat().filter((path) => this.#holderOf(path));
    if (hasRepository || !isCrowded(found)) return [top, ...found, ...changed.map(look)];
    for (const folder of this.ignores.owners.keys().filter((folder) => isWithin(root, folder))) {
      this.ignores.owners.delete(folder);
      this.#repositories.delete(folder);
    }
  }

  #note({ path, info, gap }: Found, { force = false } = {}): Difference | undefined {
    const known = this.entries.get(path);
    const holder = this.#holderOf(path);
    const after = info ? this.#entryFor(path, info, gap ?? (force ? undefined : this.#gapOf(path))) : NOTHING;
    this.entries.set(path, after);
    this.#unsaved.set(path, after);
    if (this.isNotable(basename(path))) this.#notable.add(path);

    const before = known ?? holder ?? NOTHING;
    if (!(before instanceof Repository) && isAlike(path, before, after)) return undefined;
    this.#rulesChanged ||= basename(path) === ".gitignore";
    return { path, before, after };
  }

  #entryFor(path: string, info: Deno.FileInfo, gap: string | undefined): Entry {
    const type = info.isDirectory ? "folder" : info.isSymlink ? "link" : "file";
    const facts = { type, stamp: stampOf(path, info), inode: info.ino ?? 0, born: info.birthtime?.getTime() } as const;
    if (gap || (info.isFile && info.size > LIMITS.fileBytes)) return { ...facts, gap: gap ?? GAPS.large };
    const recent = Date.now() - ((info.ctime ?? info.mtime)?.getTime() ?? 0) < CLOCK_STEP_MS || undefined;
    if (type === "folder") return { ...facts, recent, mode: readState(path, info)?.mode };
    const state = unlessThrown(() => readState(path, info));
    if (!state) return { ...facts, gap: GAPS.unreadable };
    const known = this.entries.get(path);
    const isSame = known?.place && sameState(this.stateOf(known), state);
    return {
      ...facts,
      recent,
      hasTwins: (info.nlink ?? 1) > 1 || undefined,
      mode: state.mode,
      place: isSame ? known.place : this.#copies.append(state.bytes),
    };
  }

  /** A file that was too large or unreadable is looked at again. */
  #gapOf(path: string): string | undefined {
    const { gap, type } = this.entries.get(path) ?? NOTHING;
    return type === "folder" || gap === GAPS.ignored ? gap : undefined;
  }

  #isInCoveredRoot(path: string): boolean {
    return this.ignores.owners.keys().some((root) => isWithin(root, path) && this.entries.get(root)?.type === "folder");
  }

  #repositoryOf(folder: string): Repository | undefined {
    if (this.#repositories.size === 0 || dirname(folder) === folder) return undefined;
    return this.#repositories.get(folder) ?? this.#repositoryOf(dirname(folder));
  }

  #holderOf(path: string): Repository | undefined {
    const repository = this.#repositoryOf(dirname(path));
    return repository?.has(path) ? repository : undefined;
  }
}

function isAlike(path: string, before: Entry, after: Entry): boolean {
  if (before.type !== after.type) return false;
  // Any Git command stirs its own folder.
  if (before.gap || after.gap) return before.stamp === after.stamp || basename(path) === ".git";
  return before.place === after.place;
}
