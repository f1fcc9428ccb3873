/** Where Pier keeps its own state, and the few file operations that need care. @module */
import { basename, dirname, join } from "node:path";
import { homeDir } from "./environment.ts";
import { unlessThrown } from "./failure.ts";

/** A path in `~/.pi-acp`. */
export function statePath(...parts: string[]): string {
  return join(homeDir(), ".pi-acp", ...parts);
}

export function expandHome(path: string): string {
  const tilde = Deno.build.os === "windows" ? /^~([\\/]|$)/ : /^~(\/|$)/;
  return tilde.test(path) ? join(homeDir(), path.slice(1)) : path;
}

export function sha256(data: string | Uint8Array): string {
  return process.getBuiltinModule("node:crypto").hash("sha256", data, "hex");
}

/** Runs a file operation, giving `undefined` if its path does not exist. */
export function ifExists<T>(operation: () => T): T | undefined {
  try {
    return operation();
  } catch (error) {
    if (error instanceof Deno.errors.NotFound || error instanceof Deno.errors.NotADirectory) return undefined;
    throw error;
  }
}

export function stat(path: string): Deno.FileInfo | undefined {
  return ifExists(() => Deno.statSync(path));
}

export function listDir(path: string): Deno.DirEntry[] {
  return ifExists(() => [...Deno.readDirSync(path)]) ?? [];
}

/** For a path that may be anyone's: what cannot be read counts as not there. */
export function tryStat(path: string): Deno.FileInfo | undefined {
  return unlessThrown(() => Deno.statSync(path));
}

/** A text that differs once the file, or the one that it links to, has changed. */
export function stampAt(path: string): string {
  const info = tryStat(path);
  return info ? `${info.size} ${info.mtime?.getTime()} ${info.ino}` : "";
}

export function tryListDir(path: string): Deno.DirEntry[] {
  return unlessThrown(() => listDir(path)) ?? [];
}

export function makePrivateDir(path: string): string {
  Deno.mkdirSync(path, { recursive: true, mode: 0o700 });
  return path;
}

/** A private folder whose path leaves room for a socket's name: a Mac takes 103 bytes in all. */
export function shortTemporaryFolder(prefix: string): string {
  const folder = Deno.realPathSync(Deno.makeTempDirSync({ prefix }));
  if (Deno.build.os === "windows" || new TextEncoder().encode(folder).length <= 80) return folder;
  remove(folder);
  return Deno.realPathSync(Deno.makeTempDirSync({ prefix, dir: "/tmp" }));
}

export function remove(path: string): void {
  ifExists(() => Deno.removeSync(path, { recursive: true }));
}

/** Reads a JSON file that is allowed to be missing or broken, such as a cache. */
export function readJson<T>(path: string): T | undefined {
  return unlessThrown(() => JSON.parse(new TextDecoder().decode(Deno.readFileSync(path)))) ?? undefined;
}

/** Replaces a file so that a reader, or a crash, sees all of the old content or all of the new. */
export function writeAtomically(path: string, content: string | Uint8Array, mode = 0o600): void {
  const draft = join(makePrivateDir(dirname(path)), `.${basename(path)}.${Deno.pid}.tmp`);
  try {
    Deno.writeFileSync(draft, typeof content === "string" ? new TextEncoder().encode(content) : content, { mode });
    Deno.renameSync(draft, path);
  } catch (error) {
    remove(draft);
    throw error;
  }
}

/** Adds whole lines to a private file. If it fails, nothing is added. */
export function appendText(path: string, lines: string): void {
  using file = Deno.openSync(path, { read: true, write: true, create: true, mode: 0o600 });
  const { size } = file.statSync();
  const last = new Uint8Array([0x0a]);
  file.seekSync(Math.max(0, size - 1), Deno.SeekMode.Start);
  file.readSync(last);
  try {
    // A crash may have cut the last line short.
    Deno.writeTextFileSync(path, last[0] === 0x0a ? lines : `\n${lines}`, { append: true });
  } catch (error) {
    file.truncateSync(size);
    throw error;
  }
}
