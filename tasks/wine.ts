/**
 * Runs the tests on Deno for Windows, under Wine. `WINE` names that program, and `WINEPATH` the folders with Git and bash
 * for Windows. Arguments go to `deno test`. @module
 */
import { join } from "node:path";
import { makePrivateDir, stat } from "../src/base/disk.ts";
import { starterName, starterScript } from "../src/base/starter.ts";
import { DIST, PAYLOAD, ROOT, run, runTask } from "./release.ts";

const FOLDER = join(ROOT, "node_modules", ".cache", `deno-${Deno.version.deno}-windows`);
const DENO = join(FOLDER, "package", "deno.exe");

await runTask(async () => {
  if (!stat(DENO)) {
    const tarball = await run(
      "npm",
      ["pack", "--silent", `@deno/win32-x64@${Deno.version.deno}`],
      makePrivateDir(FOLDER),
    );
    await run("tar", ["-xf", tarball], FOLDER);
  }
  const starter = starterScript(inWine(DENO), inWine(PAYLOAD), "windows");
  Deno.writeTextFileSync(join(DIST, starterName("windows")), starter);
  const tests = Deno.args.length > 0 ? Deno.args : ["src/", "tests/"];
  // It must not replace this system's packages with its own.
  const args = [DENO, "test", "-A", "--no-check", "--node-modules-dir=manual", "--parallel", ...tests];
  const wine = new Deno.Command(Deno.env.get("WINE") ?? "wine", { args, cwd: ROOT, env: { WINEDEBUG: "-all" } });
  Deno.exit((await wine.spawn().status).code);
});

function inWine(path: string): string {
  return `Z:${path.replaceAll("/", "\\")}`;
}
