/** `deno task builds`: real builds in the real sandbox. A project whose tool is not on PATH is skipped. */
import assert from "node:assert/strict";
import { homedir } from "node:os";
import { join } from "node:path";
import { attempt, HAS_SANDBOX, toldModel } from "../tests/support/attempts.ts";
import { commitAll } from "../tests/support/trees.ts";
import { scenario } from "../tests/support/world.ts";
import { PROJECTS } from "./build_projects.js";

const IGNORED = "node_modules\n.venv\ntarget\nbuild\n.gradle\n.kotlin\n__pycache__\n.pytest_cache\n";
const LIMIT_MS = 20 * 60_000;

/** The machine's tools and its way to the registries, with a home of the test's own. */
function environmentOf(world) {
  const own = Object.entries(Deno.env.toObject()).filter(([name]) =>
    !/^(npm_|CARGO_HOME|GO(PATH|CACHE)|XDG_)/.test(name)
  );
  return {
    RUSTUP_HOME: join(homedir(), ".rustup"),
    ...Object.fromEntries(own),
    ...world.env,
    JAVA_TOOL_OPTIONS: `${Deno.env.get("JAVA_TOOL_OPTIONS") ?? ""} -Duser.home=${world.home}`,
    GOFLAGS: "-modcacherw",
    PI_ACP_SANDBOX: "auto",
  };
}

async function sh(world, line) {
  const options = { args: ["-c", line], cwd: world.cwd, clearEnv: true, env: environmentOf(world) };
  const { success, stdout, stderr } = await new Deno.Command("bash", options).output();
  assert.ok(success, new TextDecoder().decode(stdout) + new TextDecoder().decode(stderr));
  return new TextDecoder().decode(stdout).trim();
}

async function seconds(thread, command) {
  thread.editor.patienceMs = LIMIT_MS;
  const [start, cards] = [performance.now(), thread.cards.length];
  assert.equal(await attempt(thread, command), "run", command);
  assert.equal(thread.cards[cards].status, "completed", `${command}\n${toldModel(thread)}`);
  return ((performance.now() - start) / 1000).toFixed(1);
}

for (const [name, { needs, files, fetch, commands, withOverlays = [], cwd = ".", timed }] of Object.entries(PROJECTS)) {
  scenario(
    name,
    { skip: !HAS_SANDBOX, needs, files: { ...files, ".gitignore": IGNORED }, limitMs: LIMIT_MS },
    async (world) => {
      await sh(world, fetch);
      await commitAll(world);
      const bwrap = await sh(world, "command -v bwrap");
      world.write("../old/bwrap", `#!/bin/sh\ncase "$*" in *--overlay-src*) exit 1;; esac\nexec ${bwrap} "$@"`, 0o755);
      const env = environmentOf(world);
      const open = (more) => world.open({ env: { ...env, ...more }, session: { cwd: world.path(cwd) } });

      const thread = await open();
      for (const command of [...commands, ...withOverlays]) {
        console.log(`${command}: ${await seconds(thread, command)} s`);
      }
      const older = await open({ PATH: `${join(world.dir, "old")}:${env.PATH}` });
      for (const command of commands) console.log(`${command}, without overlays: ${await seconds(older, command)} s`);
      assert.equal(await world.git("status", "--porcelain"), "");
      if (!timed) return;

      world.write(join(world.home, ".pi-acp", "config.yaml"), `permissions: { allow: [{ command: "${needs} *" }] }`);
      const allowed = await open();
      await seconds(allowed, timed);
      console.log(`${timed}, outside by a rule: ${await seconds(allowed, timed)} s`);
    },
  );
}
