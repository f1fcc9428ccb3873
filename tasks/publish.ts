/**
 * Publishes what `compile` and `pack` wrote. Invariant: it can be run again after any failure. The release stays a draft
 * until all else is out, and the launcher follows the packages that it names. @module
 */
import { join } from "node:path";
import { listDir } from "../src/base/disk.ts";
import { messageOf } from "../src/base/failure.ts";
import { NAME, VERSION } from "../src/base/self.ts";
import { packageName, RELEASE, ROOT, run, runTask, TARGET_IDS } from "./release.ts";

const TAG = `v${VERSION}`;

await runTask(async () => {
  const isDraft = await ask("gh", ["release", "view", TAG, "--json", "isDraft", "--jq", ".isDraft"], /not found/);
  if (isDraft === "") {
    await run("gh", ["release", "create", TAG, "--draft", "--verify-tag", "--notes-file", "CHANGELOG.md"], ROOT);
  }
  // The registry has the checksums of a public release's files, so those stay as they are.
  if (isDraft !== "false") await run("gh", ["release", "upload", TAG, "--clobber", ...assets()], ROOT);

  for (const name of [...TARGET_IDS.map(packageName), NAME]) {
    const isOut = await ask("npm", ["view", `${name}@${VERSION}`, "version"], /E404/) === VERSION;
    if (!isOut) await run("npm", ["publish", "--access", "public"], join(RELEASE, "npm", name));
    console.log(`${name}@${VERSION} ${isOut ? "was published before" : "is published"}`);
  }
  await run("gh", ["release", "edit", TAG, "--draft=false"], ROOT);
});

/** Gives what the program prints, or nothing if it fails with words that say that there is no such thing. */
function ask(program: string, args: string[], absent: RegExp): Promise<string> {
  return run(program, args, ROOT).catch((error) => absent.test(messageOf(error)) ? "" : Promise.reject(error));
}

function assets(): string[] {
  return [RELEASE, join(RELEASE, "registry", NAME)].flatMap((folder) =>
    listDir(folder).filter(({ isFile }) => isFile).map(({ name }) => join(folder, name))
  );
}
