/** The user's files on disk. Invariant: a write that fails leaves what was there. @module */
import { dirname } from "node:path";
import { ifExists, stat } from "../base/disk.ts";
import { Failure, messageOf, unlessThrown } from "../base/failure.ts";
import type { Snapshot } from "./changes.ts";

/** Git looks this far for a NUL before it calls a file text. */
const SAMPLE_BYTES = 8000;

/** Gives `undefined` for a missing file, and `null` for a folder, or for a pipe or device, which could block for ever. */
export function readBytes(path: string): Uint8Array | undefined | null {
  const info = stat(path);
  return info && (info.isFile ? Deno.readFileSync(path) : null);
}

export function readFromDisk(path: string): Snapshot {
  const bytes = readBytes(path);
  return bytes && (looksBinary(bytes) ? null : decoded(bytes));
}

export function looksBinary(bytes: Uint8Array): boolean {
  return bytes.subarray(0, SAMPLE_BYTES).includes(0);
}

/** Gives `null` for bytes that are not UTF-8. */
export function decoded(bytes: Uint8Array): string | null {
  return unlessThrown(() => new TextDecoder("utf-8", { fatal: true, ignoreBOM: true }).decode(bytes)) ?? null;
}

/** Writes in place, since a rename would lose the file's owner, hard links and access lists. `undefined` removes it. */
export function writeToDisk(path: string, content: string | Uint8Array | undefined, newFileMode?: number): void {
  const bytes = typeof content === "string" ? new TextEncoder().encode(content) : content;
  const old = readBytes(path);
  if (old === null) throw new Failure("refused", `Cannot write "${path}" as it is not a plain file`);
  if (!bytes) return ifExists(() => Deno.removeSync(path));
  try {
    if (old) overwrite(path, old, bytes);
    else create(path, bytes, newFileMode);
  } catch (error) {
    if (error instanceof Failure) throw error;
    throw new Failure("refused", `Cannot write "${path}", which is left as it was: ${messageOf(error)}`);
  }
}

function create(path: string, bytes: Uint8Array, mode?: number): void {
  Deno.mkdirSync(dirname(path), { recursive: true });
  const file = Deno.openSync(path, { write: true, create: true, mode });
  try {
    using _closing = file;
    writeAt(file, 0, bytes);
  } catch (error) {
    // The path may be a link to the file that has just been made.
    Deno.removeSync(Deno.realPathSync(path));
    throw error;
  }
}

function overwrite(path: string, old: Uint8Array, bytes: Uint8Array): void {
  using file = Deno.openSync(path, { write: true });
  let overwritten = 0;
  try {
    // What needs more room goes first, so that a full disk shows before any old byte has changed.
    writeAt(file, old.length, bytes.subarray(old.length));
    writeAt(file, 0, bytes.subarray(0, old.length), (count) => overwritten += count);
    file.truncateSync(bytes.length);
  } catch (error) {
    try {
      file.truncateSync(old.length);
      writeAt(file, 0, old.subarray(0, overwritten));
    } catch {
      throw new Failure("internal", `Cannot write "${path}", nor put its old content back: ${messageOf(error)}`);
    }
    throw error;
  }
}

function writeAt(file: Deno.FsFile, offset: number, bytes: Uint8Array, onWritten?: (count: number) => void): void {
  file.seekSync(offset, Deno.SeekMode.Start);
  for (let rest = bytes; rest.length > 0;) {
    const count = file.writeSync(rest);
    onWritten?.(count);
    rest = rest.subarray(count);
  }
}
