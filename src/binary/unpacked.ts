/**
 * The folders that binaries run from: for each version, its payload and a copy of the binary. Pier starts that copy, so an
 * update may replace the original. Invariant: a folder under its final name is whole, and stays while anyone holds its lock. @module
 */
import { homeDir } from "../base/environment.ts";
import { Failure, messageOf, unlessThrown } from "../base/failure.ts";
import { NAME, RUNTIME_FILE } from "../base/self.ts";
import { unpack } from "./archive.ts";

/** Never closed, so the lock lasts as long as this process. */
const held: Deno.FsFile[] = [];

/** Gives the folder of the version `id`. */
export function unpacked(id: string, readArchive: () => Uint8Array, binary: string = Deno.execPath()): string {
  const beside = parentOf(binary);
  if (beside.endsWith(id)) return hold(parentOf(beside), id);
  const problems: string[] = [];
  for (const versions of [`${homeDir()}/.pi-acp/runtime`, `${beside}/.${NAME}`]) {
    try {
      Deno.mkdirSync(versions, { recursive: true, mode: 0o700 });
      const folder = hold(versions, id);
      if (!exists(folder)) fill(folder, readArchive(), binary);
      prune(versions, id);
      return folder;
    } catch (error) {
      problems.push(messageOf(error));
    }
  }
  throw new Failure("refused", `Cannot unpack Pier's files: make room for them in your home folder (${problems[0]})`);
}

function hold(versions: string, id: string): string {
  const lock = openLock(versions, id);
  lock.lockSync(false);
  held.push(lock);
  return `${versions}/${id}`;
}

/** It lies beside the folder and is never removed, so all who want one version meet at the same file. */
function openLock(versions: string, id: string): Deno.FsFile {
  const path = `${versions}/${id}.lock`;
  // A command in the sandbox can only read here.
  return unlessThrown(() => Deno.openSync(path)) ?? Deno.openSync(path, { read: true, write: true, create: true });
}

function fill(folder: string, archive: Uint8Array, binary: string): void {
  const draft = `${folder}.${crypto.randomUUID()}`;
  try {
    for (const { path, bytes, mode } of unpack(archive)) {
      const file = `${draft}/node_modules/${path}`;
      Deno.mkdirSync(parentOf(file), { recursive: true });
      Deno.writeFileSync(file, bytes, { mode });
    }
    Deno.copyFileSync(binary, `${draft}/${RUNTIME_FILE}`);
    Deno.renameSync(draft, folder);
  } catch (error) {
    if (exists(draft)) Deno.removeSync(draft, { recursive: true });
    // Another start may have been quicker.
    if (!exists(folder)) throw error;
  }
}

function prune(versions: string, current: string): void {
  for (const { name, isDirectory } of [...Deno.readDirSync(versions)]) {
    const id = name.split(".")[0];
    if (!isDirectory || id === current) continue;
    // What cannot be removed now is tried again at the next start.
    unlessThrown(() => {
      using lock = openLock(versions, id);
      if (!lock.tryLockSync(true)) return;
      const remains = `${versions}/${id}.${crypto.randomUUID()}`;
      Deno.renameSync(`${versions}/${name}`, remains);
      Deno.removeSync(remains, { recursive: true });
    });
  }
}

function exists(path: string): boolean {
  return unlessThrown(() => Deno.statSync(path)) !== undefined;
}

/** Loading `node:path` would hold up every start. */
function parentOf(path: string): string {
  return path.replace(/[\\/][^\\/]+$/, "");
}
