/** Compiles the payload into one binary for each target named, or for this machine, and archives it. @module */
import { cpSync, readdirSync } from "node:fs";
import { join } from "node:path";
import * as esbuild from "esbuild";
import { listDir, remove, sha256 } from "../src/base/disk.ts";
import { Failure, messageOf, oneOf } from "../src/base/failure.ts";
import { DENO_FLAGS } from "../src/base/self.ts";
import { pack, type PackedFile } from "../src/binary/archive.ts";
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
  const source = Deno.makeTempDirSync({ prefix: "pier-compile-" });
  using _cleanUp = { [Symbol.dispose]: () => remove(source) };
  const payload = pack(payloadFor(target));
  Deno.writeFileSync(join(source, "payload"), payload);
  // The folder that it names also holds a copy of the binary.
  const id = sha256(`${target} ${Deno.version.deno} ${sha256(payload)}`).slice(0, 16);
  await esbuild.build({
    entryPoints: [join(ROOT, "src", "binary", "boot.ts")],
    outfile: join(source, "boot.js"),
    define: { PAYLOAD_ID: JSON.stringify(id) },
    bundle: true,
    format: "esm",
    target: "node22",
  });
  await esbuild.stop();
  const flags = [...DENO_FLAGS, "--no-check", "--include", "payload"];
  const output = ["--target", TARGETS[target].deno, "--output", join(folder, executableName(target))];
  await run(Deno.execPath(), ["compile", ...flags, ...output, "boot.js"], source).catch((error) => {
    remove(folder);
    const advice = /denort/.test(messageOf(error))
      ? `Cannot download the runtime that "deno compile" needs for ${target}. Run this where Deno's downloads can be ` +
        `reached, or set DENORT_BIN to a copy of denort ${Deno.version.deno}. dist/pier-acp runs without it.`
      : `Cannot compile for ${target}.`;
    throw new Failure("internal", `${advice}\n\n${messageOf(error)}`);
  });
}

function payloadFor(target: Target): PackedFile[] {
  const paths = readdirSync(PAYLOAD, { recursive: true, encoding: "utf8" }).map((path) => path.replaceAll("\\", "/"));
  const isForOther = (path: string): boolean =>
    /^sandbox\/\w+\//.test(path) && target !== `linux-${path.split("/")[1]}`;
  return paths.sort().filter((path) => !isForOther(path)).flatMap((path) => {
    const { isFile, mode } = Deno.statSync(join(PAYLOAD, path));
    return isFile
      ? [{ path, bytes: Deno.readFileSync(join(PAYLOAD, path)), mode: Number(mode) & 0o100 ? 0o755 : 0o644 }]
      : [];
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
