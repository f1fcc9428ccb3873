/** These build a copy of the checkout, with the user's own npm settings and cache. `NPM_VERSIONS` names others to try. */
import assert from "node:assert/strict";
import { cpSync } from "node:fs";
import { delimiter, join } from "node:path";
import { pathToFileURL } from "node:url";
import { ROOT, scenario } from "../support/world.ts";

const SOURCES = "src tasks npm deno.json deno.lock package.json LICENSE .gitignore".split(" ");

const SPECS = {
  async "the tarball"(npm, source) {
    return join(source, (await npm(source, "pack")).trim().split("\n").at(-1));
  },
  async "a git URL"(npm, source, world) {
    for (const args of [["init"], ["add", "."], ["commit", "-m", "All"]]) await world.git("-C", source, ...args);
    return join(
      world.dir,
      (await npm(world.dir, "pack", "--allow-git=all", `git+${pathToFileURL(source)}`)).trim().split("\n").at(-1),
    );
  },
};

const PROGRAMS = Deno.env.get("NPM_VERSIONS")?.split(" ").map((version) => ["npx", "-y", `npm@${version}`]) ??
  [["npm"]];
const CASES = PROGRAMS.flatMap((program) => Object.entries(SPECS).map((spec) => [program, ...spec]));

for (const [[program, ...first], form, specOf] of CASES) {
  scenario(
    `${first.at(-1) ?? program} installs ${form}, which runs a turn with no Deno on PATH`,
    { linux: true },
    async (world) => {
      const PATH = world.env.PATH.split(delimiter).filter((folder) => !world.exists(join(folder, "deno"))).join(
        delimiter,
      );
      // An outer npx describes its own run in these.
      const own = Object.entries(Deno.env.toObject()).filter(([name]) => !/^npm_(?!config_registry)/.test(name));
      const npm = async (cwd, ...args) => {
        const env = { DENO_DIR: "", ...Object.fromEntries(own), PATH };
        const { code, stdout, stderr } = await world.run([...first, ...args], { command: program, cwd, env });
        assert.equal(code, 0, stderr);
        return stdout;
      };
      const source = join(world.dir, "source");
      for (const path of SOURCES) cpSync(join(ROOT, path), join(source, path), { recursive: true });
      const user = join(world.dir, "user");
      await npm(
        world.dir,
        "install",
        "-g",
        "--prefix",
        user,
        "--no-audit",
        "--no-fund",
        await specOf(npm, source, world),
      );
      Deno.removeSync(source, { recursive: true });

      const command = join(user, "bin", "pier-acp");
      const thread = await world.open({ command: [command], env: { PATH } });
      assert.equal(await thread.ask("Hi"), "OK");

      // The editor's PATH may lack Node too.
      await world.run(["install", "jetbrains"], { command, env: { PATH } });
      const { Pier } = JSON.parse(world.read(join(world.home, ".jetbrains", "acp.json"))).agent_servers;
      const installed = await world.open({ command: [Pier.command], env: { PATH: "" } });
      assert.equal(await installed.ask("Hi"), "OK");
    },
  );
}
