/** What a path holds, byte for byte. Invariant: the last link of a path is never followed. @module */
import { Buffer } from "node:buffer";
import { dirname } from "node:path";
import { ifExists } from "../base/disk.ts";
import { Failure, unlessThrown } from "../base/failure.ts";
import { changeBetween, type FileChange, type Snapshot } from "./changes.ts";
import { decoded, looksBinary, writeToDisk } from "./disk_files.ts";

/** `undefined` is nothing at all. A link's bytes are its target, and a folder has none. */
export type FileState = { type: "file" | "link" | "folder"; bytes: Uint8Array; mode?: number } | undefined;

export interface StateChange {
  path: string;
  before: FileState;
  after: FileState;
  /** It has become a hard link to some other file, which a write in place would change too. */
  relinked?: boolean;
}

export const FOLDER: FileState = { type: "folder", bytes: new Uint8Array() };
const WRITABLE = 0o200;
const EXECUTABLE = 0o100;

export function lstat(path: string): Deno.FileInfo | undefined {
  return ifExists(() => Deno.lstatSync(path));
}

/** A text that differs once the file has changed. */
export function stampOf(
  path: string,
  info: Deno.FileInfo | null | undefined = unlessThrown(() => Deno.lstatSync(path)),
): string {
  return info ? `${info.size} ${info.mtime?.getTime()} ${info.ctime?.getTime()} ${info.ino} ${info.mode}` : "gone";
}

export function readState(path: string, info = lstat(path)): FileState {
  if (!info) return undefined;
  const mode = Deno.build.os === "windows" ? undefined : (info.mode ?? 0) & 0o777;
  if (info.isDirectory) return { type: "folder", bytes: new Uint8Array(), mode };
  if (info.isSymlink) return { type: "link", bytes: Buffer.from(Deno.readLinkSync(path)) };
  if (!info.isFile) throw new Failure("refused", "it is not a plain file");
  return { type: "file", bytes: Deno.readFileSync(path), mode };
}

/** Turns `before`, which the path must hold, into `after`. A folder is removed only if it is empty. */
export function writeState({ path, before, after, relinked }: StateChange): void {
  // As for `sed -i`, a file that is read-only can still be replaced.
  const isWritable = ((before?.mode ?? WRITABLE) & WRITABLE) !== 0;
  const inPlace = before?.type === "file" && after?.type === "file" && !relinked && isWritable;
  if (before && !inPlace) Deno.removeSync(path);
  if (after?.type === "folder") Deno.mkdirSync(path, { recursive: true, mode: after.mode && after.mode | 0o700 });
  if (after?.type === "link") {
    Deno.mkdirSync(dirname(path), { recursive: true });
    Deno.symlinkSync(Buffer.from(after.bytes).toString(), path);
  }
  if (after?.type !== "file") return;
  if (!inPlace || !sameBytes(before, after)) writeToDisk(path, after.bytes, after.mode);
  if (inPlace && after.mode !== undefined && after.mode !== before.mode) Deno.chmodSync(path, after.mode);
}

export function fileOf(text: string | undefined, mode?: number): FileState {
  return text === undefined ? undefined : { type: "file", bytes: Buffer.from(text), mode };
}

/** Gives `null` for all that is not a file of text. */
export function textIn(state: FileState): Snapshot {
  return state && (state.type === "file" ? decoded(state.bytes) : null);
}

/** False for the making or removing of a folder. */
export function isOfFile({ before, after }: Partial<Record<"before" | "after", { type: string }>>): boolean {
  return [before, after].some((side) => side !== undefined && side.type !== "folder");
}

export function isExecutable(state: FileState): boolean {
  return state?.type === "file" && ((state.mode ?? 0) & EXECUTABLE) !== 0;
}

/** The mode, with the right to run given to all who may read, or taken from all. */
export function withExecutable(mode: number, executable: boolean): number {
  return executable ? mode | (mode & 0o444) >> 2 : mode & ~0o111;
}

export function sameBytes(a: FileState, b: FileState): boolean {
  return a?.type === b?.type && (!a || !b || Buffer.compare(a.bytes, b.bytes) === 0);
}

export function sameState(a: FileState, b: FileState): boolean {
  return sameBytes(a, b) && isExecutable(a) === isExecutable(b);
}

/** The change as a card shows it. A link is shown as Git would, by its target. */
export function shownChange({ path, before, after }: StateChange): FileChange {
  const [from, to] = [before, after].map((state) => {
    if (!state || state.type === "folder") return undefined;
    return looksBinary(state.bytes) ? null : decoded(state.bytes);
  });
  if (from !== null && to !== null) return changeBetween(path, from, to);
  return { path, kind: from === undefined ? "add" : to === undefined ? "delete" : "modify", hunks: [], binary: true };
}
