/** The user's environment belongs to their commands and extensions, and stops nothing of ours. */
import assert from "node:assert/strict";
import { cpSync } from "node:fs";
import { basename, delimiter, join } from "node:path";
import { starterScript } from "../../src/base/starter.ts";
import { PAYLOAD } from "../../tasks/release.ts";
import { calls } from "../../tasks/scripted_model.ts";
import { waitsForIt } from "../support/agents.ts";
import { NOTICES, ZED } from "../support/editor.ts";
import { installSourceLauncher } from "../support/launcher.ts";
import { COMMAND, eventually, IS_BINARY, scenario } from "../support/world.ts";

const FULL = ["--permission-mode", "full-access"];
const FOR_DENO = {
  DENO_V8_FLAGS: "--no-such-flag",
  DENO_AUTH_TOKENS: "malformed",

  DENO_AUDIT_PERMISSIONS: "/no/such/folder",
  DENO_NO_UPDATE_CHECK: "",
  "dotted.name": 'it\'s "quoted"\n$HOME',
};

const FORMS = {
  "the built command": () => ({
    command: [COMMAND],
    // A binary's runtime obeys the last two before any of our code runs.
    env: {
      ...FOR_DENO,
      NODE_OPTIONS: "--require ts-node/register",
      ...!IS_BINARY && { DENO_LOG: "debug", NODE_CHANNEL_FD: "3" },
    },
  }),
  // Node reads its options before the launcher runs, so these are ones that it takes and Deno does not.
  "the npm launcher": (world) => ({
    command: installSourceLauncher(world),
    env: {
      ...FOR_DENO,
      DENO_LOG: "debug",
      NODE_OPTIONS: `--require ${world.write("hook.cjs", 'if (globalThis.Deno) throw "No"')}`,
    },
  }),
};

for (const [form, setUp] of Object.entries(FORMS)) {
  scenario(
    `${form} starts in any environment, and every kind of command gets it whole`,
    { linux: true },
    async (world) => {
      world.write(join(world.home, ".npmrc"), "@x:registry=${UNSET}\n");
      const { command, env } = setUp(world);
      const thread = await world.open({ ...ZED, command: [...command, ...FULL], env });
      world.model.says(
        calls("bash", { command: "env -0 > plain" }),
        calls("bash", { command: "env -0 > interactive", interactive: true }),
        calls("background_shell", { command: "env -0 > background" }),
        waitsForIt,
      );
      await thread.prompt("Go");
      await thread.prompt("!env -0 > typed");

      const { PATH: _path, PI_ACP_SANDBOX: _own, ...given } = { ...world.env, ...env };
      for (const route of ["plain", "interactive", "background", "typed"]) {
        const got = Object.fromEntries(world.read(route).split("\0").map((pair) => pair.split(/=(.*)/s, 2)));
        assert.deepEqual(Object.fromEntries(Object.keys(given).map((name) => [name, got[name]])), given, route);
        assert.deepEqual(
          Object.keys(got).filter((name) => /^(PI_ACP|DENO_|USERPROF)/.test(name) && !(name in given)),
          [],
        );
      }

      const [program, ...args] = command;
      assert.equal((await world.run([...args, "pi", "-p", "Hi"], { command: program, env })).stdout, "OK\n");
      assert.match((await world.run([...args, "doctor"], { command: program, env })).stdout, /^ok +handshake/m);
      const login = thread.editor.agent.authMethods[0]._meta["terminal-auth"];
      assert.match((await world.run(login.args, { command: login.command, env })).stderr, /without a terminal/);
    },
  );
}

const RUNS = `(pi) => {
  const { spawn } = process.getBuiltinModule("node:child_process");
  const report = (ui, child) => new Promise((resolve) => {
    let text = "";
    for (const stream of [child.stdout, child.stderr]) stream.on("data", (data) => text += data);
    child.on("error", (error) => text += error.message).on("close", () => resolve(ui.notify(text)));
    child.stdin.end();
  });
  pi.registerCommand("pi", { handler: (_, { ui }) => report(ui, spawn("pi", ["-p", "--no-session", "From the child"])) });
  // As pi-subagents starts a background run.
  pi.registerCommand("node", { handler: async (_, { ui }) => {
    const env = { ...process.env, PI_PACKAGE_DIR: process.argv[1].replace(/.dist.[^/]+$/, "") };
    await report(ui, spawn("node", ["--import", "./first.mjs", "runner.mjs"], { env }));
  } });
}`;
const RUNNER = `const paths = ["/dist/index.js", "/node_modules/typebox/index.js"];
const [{ VERSION }] = await Promise.all(paths.map((path) => import(process.env.PI_PACKAGE_DIR + path)));
console.log("pi", VERSION.length > 0, globalThis.first, process.env.NODE_OPTIONS);`;

scenario("an extension finds pi, and a runtime for pi's code, with neither on PATH", {
  linux: true,
  extensions: { runs: RUNS },
  files: { "runner.mjs": RUNNER, "first.mjs": 'globalThis.first = "first";' },
}, async (world) => {
  world.write(join(world.home, ".npmrc"), "@x:registry=${UNSET}\n");
  const thread = await world.open({ ...NOTICES, env: { PATH: world.tmp, NODE_OPTIONS: "--require missing" } });
  await thread.prompt("/pi");
  await thread.prompt("/node");
  assert.deepEqual(thread.notices.slice(-2), ["info: OK", "info: pi true first --require missing"]);
  assert.match(world.modelSaw(), /From the child/);
});

const AS_NODE = `(pi) => pi.registerCommand("run", { handler: async (line, { ui }) => {
  const { execSync, fork } = process.getBuiltinModule("node:child_process");
  const [how, ...args] = JSON.parse(line);
  if (how === "fork") await new Promise((resolve) => fork(args[0]).on("message", (text) => resolve(ui.notify(text))));
  else if (how === "shell") ui.notify(String(execSync(JSON.stringify(process.execPath) + " " + args[0])));
  else await pi.exec(process.execPath, args).then(({ stdout, code }) => ui.notify(stdout.trim() + " " + code));
} })`;

scenario("an extension that starts its own runtime as Node gets no pi", {
  extensions: { node: AS_NODE },
  files: {
    "worker.js":
      'console.log(require.main === module, process.argv.slice(2).join(), process.env.HOME.endsWith("home"));',
    "waits.mjs": "await 0; console.log('waited'); process.exitCode = 3;",
    "forked.cjs":
      'process.send("forked " + Object.keys(process.env).filter((name) => /^PI_ACP/.test(name)).length, process.exit);',
    "plain.mjs": "console.log('plain');",
    "package.json": '{ "type": "commonjs" }',
  },
}, async (world) => {
  const thread = await world.open(NOTICES);
  const CASES = [
    [["spawn", "worker.js", "a", "--mode"], "true a,--mode true 0"],
    [["spawn", "--no-warnings", "waits.mjs"], "waited 3"],
    [["spawn", "-e", "console.log(require('node:path').extname('a.b'))"], ".b 0"],
    [["spawn", "-p", "6 * 7"], "42 0"],
    [["fork", "forked.cjs"], "forked 0"],
    [["shell", "plain.mjs"], "plain"],
  ];
  for (const [line] of CASES) await thread.prompt(`/run ${JSON.stringify(line)}`);
  assert.deepEqual(thread.notices.map((text) => text.trim()), CASES.map(([, printed]) => `info: ${printed}`));
  assert.deepEqual(world.model.requests, []);
});

scenario("an update may replace the binary under a running Pier", { skip: !IS_BINARY }, async (world) => {
  const command = join(world.dir, basename(COMMAND));
  cpSync(COMMAND, command);
  const editor = await world.connect({ command: [command] });
  await editor.newSession();
  Deno.renameSync(command, `${command}.old`);
  if (Deno.build.os !== "windows") Deno.removeSync(`${command}.old`);
  world.write(command, "Another version", 0o755);
  for (const _ of ["afresh", "from a standby"]) assert.equal(await (await editor.newSession()).ask("Hi"), "OK");
});

scenario("the user's own pi goes before ours", { linux: true, extensions: { runs: RUNS } }, async (world) => {
  world.write(join(world.tmp, "pi"), "#!/bin/sh\necho theirs\n", 0o755);
  const thread = await world.open({ ...NOTICES, env: { PATH: [world.tmp, world.env.PATH].join(delimiter) } });
  await thread.prompt("/pi");
  assert.deepEqual(thread.notices, ["info: theirs"]);
});

scenario("install leaves a running Pier its copy, and prunes it afterwards", { linux: true }, async (world) => {
  const app = join(world.home, ".pi-acp", "app");
  const install = async (version) => {
    const cache = join(world.home, ".npm", "_npx", version);
    cpSync(PAYLOAD, join(cache, "node_modules"), { recursive: true });
    cpSync(Deno.execPath(), join(cache, "deno"));
    const script = starterScript(join(cache, "deno"), join(cache, "node_modules"));
    const command = world.write(join(world.dir, "run"), script, 0o755);
    assert.equal((await world.run(["install", "zed"], { command })).code, 0);
    return world.filesIn(app).filter((path) => path.endsWith("/deno")).length;
  };
  assert.equal(await install("1"), 1);
  const editor = await world.connect({ command: [join(app, "pier-acp")] });
  await editor.newSession();
  assert.equal(await install("2"), 2);
  for (const _ of ["from the standby", "afresh"]) assert.equal(await (await editor.newSession()).ask("Hi"), "OK");
  await editor.end();
  await eventually(() => world.processes().length === 0);
  assert.equal(await install("3"), 1);
});
