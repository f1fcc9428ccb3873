/**
 * The old and new bytes of the files that a command, or an undo, changed. They lie beside the session, and are pruned.
 * Stored for good: change the shape only with a new version. @module
 */
import { join } from "node:path";
import { ifExists, listDir, makePrivateDir, readJson, remove, stat, statePath, writeAtomically } from "../base/disk.ts";
import { checksum } from "../base/text.ts";
import { logFailure } from "../base/log.ts";
import { type FileState, isOfFile } from "../workspace/file_state.ts";
import { ContentFile, type Place } from "../workspace/snapshot/content_file.ts";
import type { Observed, Uncovered } from "../workspace/snapshot/differences.ts";
import { GAPS } from "../workspace/snapshot/walk.ts";
import { prepared } from "./change_store.ts";
import { checkedId } from "./folders.ts";

type Stored = Omit<NonNullable<FileState>, "bytes"> & Place;

interface Index {
  v: 1;
  files: { path: string; before?: Stored; after?: Stored; movedIn?: boolean; relinked?: boolean }[];
  uncovered: Uncovered[];
}

export const KEPT = { days: 30, bytes: 2 * 1024 ** 3 };

export const NO_LONGER_STORED = "its old content is no longer stored";

export class CheckpointWriter implements Disposable {
  readonly id: string = crypto.randomUUID();
  readonly index: Index = { v: 1, files: [], uncovered: [] };
  #contents?: ContentFile;
  #saved = false;

  constructor(readonly sideFolder: string, private readonly maxBytes = KEPT.bytes / 2) {}

  get isEmpty(): boolean {
    return this.index.files.length + this.index.uncovered.length === 0;
  }

  get changedFiles(): string[] {
    const { files, uncovered } = this.index;
    return [...files.filter(isOfFile), ...uncovered.filter(({ lost }) => lost)].map(({ path }) => path);
  }

  add(change: Observed | Uncovered): void {
    if ("why" in change) return void this.index.uncovered.push(change);
    const { path, before, after } = change;
    if ((this.#contents?.size ?? 0) > this.maxBytes) return this.add({ path, why: GAPS.crowded, lost: true });
    this.index.files.push({ ...change, before: this.#keep(before), after: this.#keep(after) });
  }

  save(): void {
    writeAtomically(join(checkpointFolder(this.sideFolder), `${this.id}.json`), JSON.stringify(this.index));
    this.#saved = true;
    pruneAfter(this.#contents?.size ?? 0);
  }

  [Symbol.dispose](): void {
    this.#contents?.[Symbol.dispose]();
    if (this.#contents && !this.#saved) remove(pathOf(this.sideFolder, `${this.id}.bin`));
  }

  #keep(state: FileState): Stored | undefined {
    this.#contents ??= new ContentFile(join(checkpointFolder(this.sideFolder), `${this.id}.bin`), "append");
    return state && { type: state.type, mode: state.mode, ...this.#contents.append(state.bytes) };
  }
}

export class Checkpoint {
  private constructor(private readonly contents: string, readonly index: Index) {}

  /** Gives `undefined` for one that has been pruned. */
  static open(sideFolder: string, id: string): Checkpoint | undefined {
    const index = readJson<Index>(pathOf(sideFolder, `${checkedId(id)}.json`));
    return index?.v === 1 ? new Checkpoint(pathOf(sideFolder, `${id}.bin`), index) : undefined;
  }

  /** These files' changes, or why one cannot be had. */
  read(files: Index["files"]): (Observed | Uncovered)[] {
    using contents = files.length > 0 ? ifExists(() => new ContentFile(this.contents, "read")) : undefined;
    return files.map((stored) => {
      const [before, after] = [stored.before, stored.after].map((side) => {
        const bytes = side && contents?.read(side);
        return side && (bytes ? { type: side.type, mode: side.mode, bytes } : null);
      });
      if (before === null || after === null) return { path: stored.path, why: NO_LONGER_STORED, lost: true };
      return { ...stored, before, after };
    });
  }
}

/** For a fork, or for the session above a subagent, either of which may outlive the source. */
export function copyCheckpoints(from: string, to: string, id = ""): void {
  const names = id
    ? [`${id}.bin`, `${id}.json`]
    : listDir(pathOf(from)).filter(({ isFile }) => isFile).map(({ name }) => name);
  for (const name of names) ifExists(() => Deno.copyFileSync(pathOf(from, name), join(checkpointFolder(to), name)));
}

/** Makes the folder, and notes it where pruning will find it, as sessions may lie anywhere. */
export function checkpointFolder(sideFolder: string): string {
  const folder = pathOf(sideFolder);
  const note = statePath("checkpoints", checksum(folder));
  if (!stat(folder)) makePrivateDir(prepared(folder));
  if (!stat(note)) writeAtomically(note, JSON.stringify(folder));
  return folder;
}

/** Removes the checkpoints that are too old, and then the oldest until the rest fit. */
export function prune(): void {
  const all = listDir(statePath("checkpoints")).flatMap(({ name }) => {
    const folder = readJson<string>(statePath("checkpoints", name)) ?? "";
    const items = folder.endsWith("checkpoints") ? listDir(folder) : [];
    if (items.length === 0) remove(statePath("checkpoints", name));
    return items.map(({ name }) => ({ path: join(folder, name), info: stat(join(folder, name)) }));
  });
  const timeOf = ({ info }: typeof all[number]): number => info?.mtime?.getTime() ?? 0;
  let bytes = 0;
  for (const item of all.sort((a, b) => timeOf(b) - timeOf(a))) {
    bytes += item.info?.size ?? 0;
    const isOld = Date.now() - timeOf(item) > KEPT.days * 86_400_000;
    // A folder is the snapshot of a session that may be open.
    if (isOld || (bytes > KEPT.bytes && item.info?.isFile)) remove(item.path);
  }
}

let bytesSincePruning = Infinity;

function pruneAfter(bytes: number): void {
  bytesSincePruning += bytes;
  if (bytesSincePruning < KEPT.bytes / 10) return;
  bytesSincePruning = 0;
  setTimeout(() => Promise.try(prune).catch(logFailure("prune the checkpoints")));
}

function pathOf(sideFolder: string, name = ""): string {
  return join(sideFolder, "checkpoints", name);
}
