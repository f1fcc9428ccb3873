/** A command for an editor's settings that needs nothing on PATH, and outlives a cleaning of npx's cache. @module */
import { chmodSync, constants, cpSync } from "node:fs";
import { tmpdir } from "node:os";
import { basename, join, sep } from "node:path";
import { ifExists, remove, stat, statePath, writeAtomically } from "../../base/disk.ts";
import { NAME, payloadPath } from "../../base/self.ts";
import { starterName, starterScript } from "../../base/starter.ts";

/** Where npx, pnpm dlx, yarn dlx and bunx unpack what they run. */
const RUNNER_CACHE = /[\\/](_npx|dlx|dlx-\d+|xfs-\w+|bunx-[^\\/]+)[\\/]/;

/** Holds what `install` had to copy or write. */
export function installFolder(): string {
  return statePath("app");
}

export function lastingCommand(): string {
  const own = ownCommand();
  const payload = Deno.build.standalone ? undefined : payloadPath();
  if (own && lasts(own) && lasts(Deno.execPath())) return own;
  const runtime = keep(Deno.execPath());
  if (!payload) return runtime;
  const starter = join(installFolder(), starterName());
  writeAtomically(starter, starterScript(runtime, keep(payload)));
  chmodSync(starter, 0o755);
  return starter;
}

/** The best that can be named without writing anything. */
export function commandToPrint(): string[] {
  const installed = join(installFolder(), starterName());
  const command = [ownCommand(), stat(installed) && installed, Deno.env.get("PI_ACP_LAUNCHER")].find((path) => path);
  return command && !RUNNER_CACHE.test(command) ? [command] : ["npx", "-y", NAME];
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

/** The copy keeps its name, on which the payload's speed depends. */
function keep(path: string): string {
  if (lasts(path)) return path;
  const copy = join(installFolder(), basename(path));
  const draft = `${copy}.new`;
  remove(draft);
  cpSync(path, draft, { recursive: true, mode: constants.COPYFILE_FICLONE });
  remove(copy);
  Deno.renameSync(draft, copy);
  return copy;
}
