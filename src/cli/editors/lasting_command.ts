/** A command for an editor's settings that needs nothing on PATH, and outlives a cleaning of npx's cache. @module */
import { chmodSync, constants, cpSync } from "node:fs";
import { tmpdir } from "node:os";
import { basename, dirname, join, sep } from "node:path";
import { ifExists, listDir, remove, stat, statePath, writeAtomically } from "../../base/disk.ts";
import { checksum } from "../../base/text.ts";
import { IN_USE_FILE, NAME, npxArguments, payloadPath, STARTER_VARIABLE } from "../../base/self.ts";
import { scriptFor, starterName, starterScript } from "../../base/starter.ts";

/** Where npx, pnpm dlx, yarn dlx and bunx unpack what they run. */
const RUNNER_CACHE = /[\\/](_npx|dlx|dlx-\d+|xfs-\w+|bunx-[^\\/]+)[\\/]/;

/** Holds what `install` had to copy or write. */
export function installFolder(): string {
  return statePath("app");
}

export function lastingCommand(): string {
  const own = ownCommand();
  // A copy's own path goes when the copy is pruned.
  if (own && lasts(own) && lasts(Deno.execPath()) && !own.startsWith(installFolder())) return own;
  const runtime = keep(Deno.execPath(), Deno.execPath());
  const payload = Deno.build.standalone ? undefined : keep(payloadPath(), payloadPath("app", "main.js"));
  const starter = join(installFolder(), starterName());
  writeAtomically(starter, payload ? starterScript(runtime, payload) : scriptFor([runtime]));
  chmodSync(starter, 0o755);
  pruneCopies([runtime, payload]);
  return starter;
}

/** It writes nothing, unless this copy would go with a cache and cannot be had again from npm. */
export function commandToPrint(): string[] {
  const installed = join(installFolder(), starterName());
  const launcher = Deno.env.get(STARTER_VARIABLE)?.match(/.*\.cjs$/)?.[0];
  const command = [ownCommand(), stat(installed) && installed, launcher].find((path) => path);
  if (command && !RUNNER_CACHE.test(command)) return [command];
  const fromNpm = npxArguments();
  return fromNpm ? ["npx", ...fromNpm] : [lastingCommand()];
}

export function isOurCommand(command: string): boolean {
  return new RegExp(`(^|[\\\\/])${NAME}(\\.exe|\\.cmd)?$`).test(command);
}

/** The npm package has no starter, as one names the Deno of the machine that built it. */
function ownCommand(): string | undefined {
  if (Deno.build.standalone) return Deno.execPath();
  const starter = join(payloadPath(), "..", starterName());
  return stat(starter) && starter;
}

function lasts(path: string): boolean {
  const isIn = (folder: string): boolean => path.startsWith(`${ifExists(() => Deno.realPathSync(folder))}${sep}`);
  return isIn(installFolder()) || !(RUNNER_CACHE.test(path) || isIn(tmpdir()));
}

/**
 * Each version is copied to a folder of its own, so that a Pier that runs from an older one is left alone.
 * @param witness A file that is new in each version.
 */
function keep(path: string, witness: string): string {
  if (lasts(path)) return path;
  const { size, ctime } = Deno.statSync(witness);
  const folder = join(installFolder(), checksum(`${witness} ${size} ${ctime?.getTime()}`));
  // The copy keeps its name, on which the payload's speed depends.
  const copy = join(folder, basename(path));
  if (stat(copy)) return copy;
  const draft = `${copy}.${Deno.pid}.new`;
  try {
    writeAtomically(join(folder, IN_USE_FILE), "");
    cpSync(path, draft, { recursive: true, mode: constants.COPYFILE_FICLONE });
    Deno.renameSync(draft, copy);
  } finally {
    remove(draft);
  }
  return copy;
}

/** Removes the copies that nothing runs from. */
function pruneCopies(current: (string | undefined)[]): void {
  for (const { name } of listDir(installFolder())) {
    const folder = join(installFolder(), name);
    if (!current.some((path) => path && dirname(path) === folder) && isUnused(folder)) remove(folder);
  }
}

function isUnused(folder: string): boolean {
  using marker = ifExists(() => Deno.openSync(join(folder, IN_USE_FILE), { write: true }));
  return marker?.tryLockSync(true) ?? false;
}
