/** Lays out the npm packages and the registry's entry, from the archives that `compile` wrote. @module */
import { cpSync } from "node:fs";
import { join } from "node:path";
import manifest from "../package.json" with { type: "json" };
import { remove, stat } from "../src/base/disk.ts";
import { Failure } from "../src/base/failure.ts";

import {
  archiveName,
  executableName,
  packageName,
  RELEASE,
  ROOT,
  run,
  runTask,
  type Target,
  TARGET_IDS,
  TARGETS,
} from "./release.ts";

const { name, version, description, keywords, license, bin, engines } = manifest;

await runTask(async () => {
  const repository = Deno.env.get("PIER_REPOSITORY_URL")?.replace(/(\.git)?\/*$/, "");
  if (!repository || !URL.canParse(repository)) {
    throw new Failure("invalid", "Cannot pack without the repository's address: set PIER_REPOSITORY_URL to it");
  }
  const targets = TARGET_IDS.filter((target) => stat(join(RELEASE, archiveName(target))));
  if (targets.length === 0) throw new Failure("not_found", `Cannot find a binary in ${RELEASE}: run the compile task`);
  const common = { version, license, repository: { type: "git", url: `git+${repository}.git` } };
  remove(join(RELEASE, "npm"));
  for (const target of targets) await packPlatform(target, common);
  packLauncher(targets, common);
  writeRegistryEntry(targets, repository);
  console.log(`Packed ${targets.join(", ")} in ${RELEASE}`);
});

async function packPlatform(target: Target, common: object): Promise<void> {
  const { os, cpu } = TARGETS[target];
  const folder = join(RELEASE, "npm", packageName(target));
  const archive = join(RELEASE, archiveName(target));
  Deno.mkdirSync(join(folder, "bin"), { recursive: true });
  await (archive.endsWith(".zip") ? run("unzip", ["-q", archive], folder) : run("tar", ["-xf", archive], folder));
  Deno.renameSync(join(folder, executableName(target)), join(folder, "bin", executableName(target)));
  writeJson(join(folder, "package.json"), {
    name: packageName(target),
    description: `The ${name} binary for ${os} on ${cpu}`,
    ...common,
    os: [os],
    cpu: [cpu],
    libc: os === "linux" ? ["glibc"] : undefined,
    preferUnplugged: true,
  });
}

function packLauncher(targets: Target[], common: object): void {
  const folder = join(RELEASE, "npm", name);
  for (const file of [bin["pier-acp"], "README.md", "LICENSE"]) cpSync(join(ROOT, file), join(folder, file));
  const optionalDependencies = Object.fromEntries(targets.map((target) => [packageName(target), version]));
  writeJson(join(folder, "package.json"), {
    name,
    description,
    keywords,
    ...common,
    bin,
    engines,
    optionalDependencies,
  });
}

function writeRegistryEntry(targets: Target[], repository: string): void {
  const folder = join(RELEASE, "registry", name);
  const binaries = targets.map((target) => [target, {
    archive: `${repository}/releases/download/v${version}/${archiveName(target)}`,
    sha256: Deno.readTextFileSync(join(RELEASE, `${archiveName(target)}.sha256`)).split(" ")[0],
    cmd: `./${executableName(target)}`,
  }]);
  cpSync(join(ROOT, "registry", name, "icon.svg"), join(folder, "icon.svg"));
  writeJson(join(folder, "agent.json"), {
    id: name,
    name: "Pier",
    version,
    description,
    repository,
    license,
    license_url: `${repository}/blob/v${version}/LICENSE`,
    distribution: { binary: Object.fromEntries(binaries), npx: { package: `${name}@${version}` } },
  });
}

function writeJson(path: string, value: object): void {
  Deno.writeTextFileSync(path, `${JSON.stringify(value, null, 2)}\n`);
}
