/** Extensions and skills run `pi` by name, as it is on PATH wherever pi was installed in the usual way. @module */
import { delimiter, dirname, join } from "node:path";
import { existsSync } from "node:fs";
import { statePath, writeAtomically } from "../base/disk.ts";
import { checksum } from "../base/text.ts";
import { logFailure } from "../base/log.ts";
import { payloadPath } from "../base/self.ts";
import { scriptFor, starterName, starterScript } from "../base/starter.ts";

/** Adds a folder with our pi to the end of PATH, unless there is one already. */
export function putPiOnPath(): void {
  const folders = process.env.PATH?.split(delimiter).filter(Boolean) ?? [];
  const names = Deno.build.os === "windows" ? ["pi.cmd", "pi.exe"] : ["pi"];
  if (folders.some((folder) => names.some((name) => existsSync(join(folder, name))))) return;

  const script = Deno.build.standalone
    ? scriptFor([Deno.execPath(), "pi"])
    : starterScript(Deno.execPath(), payloadPath(), Deno.build.os, "pi.js");
  const path = statePath("cache", "bin", checksum(Deno.execPath() + payloadPath()), starterName(Deno.build.os, "pi"));
  try {
    if (!existsSync(path) || Deno.readTextFileSync(path) !== script) writeAtomically(path, script, 0o700);
    process.env.PATH = [...folders, dirname(path)].join(delimiter);
  } catch (error) {
    logFailure("put pi on PATH")(error);
  }
}
