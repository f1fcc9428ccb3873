/** Compiles the payload into one binary for each target named, or for this machine, and archives it. @module */
import { cpSync } from "node:fs";
import { join } from "node:path";
import { listDir, remove, sha256 } from "../src/base/disk.ts";
import { Failure, messageOf, oneOf } from "../src/base/failure.ts";
import { DENO_FLAGS } from "../src/base/self.ts";
import { LICENCES_FILE } from "./licences.ts";
import {
  archiveName,
  executableName,
  PAYLOAD,
  RELEASE,
  ROOT,
  run,
  runTask,
  type Target,
  TARGET_IDS,
  TARGETS,
} from "./release.ts";

await runTask(async () => {
  const names = Deno.args.length > 0 ? Deno.args : [`${Deno.build.os}-${Deno.build.arch}`];
  const asked = names.map((name) => oneOf("the target", name, [...TARGET_IDS, "all"]));
  for (const target of TARGET_IDS.filter((id) => asked.includes(id) || asked.includes("all"))) {
    const folder = join(RELEASE, target);
    remove(folder);
    await compile(target, folder);
    cpSync(join(ROOT, "LICENSE"), join(folder, "LICENSE"));
    cpSync(join(PAYLOAD, LICENCES_FILE), join(folder, LICENCES_FILE));
    console.log(`Wrote ${await archive(target, folder)}`);
  }
});

async function compile(target: Target, folder: string): Promise<void> {
  // Under its own name, Deno would take the payload for installed packages and not for the program.
  const source = Deno.makeTempDirSync({ prefix: "pier-compile-" });
  using _cleanUp = { [Symbol.dispose]: () => remove(source) };
  cpSync(PAYLOAD, source, { recursive: true });
  for (const { name, isDirectory } of listDir(join(source, "sandbox"))) {
    if (isDirectory && target !== `linux-${name}`) remove(join(source, "sandbox", name));
  }
  const flags = [
    ...DENO_FLAGS,
    "--no-check",
    "--self-extracting",
    ...["app", "pi", "sandbox"].flatMap((name) => ["--include", name]),
  ];
  const output = ["--target", TARGETS[target].deno, "--output", join(folder, executableName(target))];
  await run(Deno.execPath(), ["compile", ...flags, ...output, join("app", "main.js")], source).catch((error) => {
    remove(folder);
    const advice = /denort/.test(messageOf(error))
      ? `Cannot download the runtime that "deno compile" needs for ${target}. Run this where Deno's downloads can be ` +
        `reached, or set DENORT_BIN to a copy of denort ${Deno.version.deno}. dist/pier-acp runs without it.`
      : `Cannot compile for ${target}.`;
    throw new Failure("internal", `${advice}\n\n${messageOf(error)}`);
  });
}

async function archive(target: Target, folder: string): Promise<string> {
  const name = archiveName(target);
  const path = join(RELEASE, name);
  const files = listDir(folder).map((entry) => entry.name).sort();
  remove(path);
  // Windows' own tar writes zip files; the one that Git puts on PATH does not.
  const tar = Deno.build.os === "windows" ? join(Deno.env.get("SystemRoot")!, "System32", "tar.exe") : "tar";
  if (name.endsWith(".zip") && Deno.build.os === "linux") await run("zip", ["-q", path, ...files], folder);
  else await run(tar, ["-caf", path, ...files], folder);
  Deno.writeTextFileSync(`${path}.sha256`, `${sha256(Deno.readFileSync(path))}  ${name}\n`);
  return path;
}
