import assert from "node:assert/strict";
import { join } from "node:path";
import { calls } from "../../tasks/scripted_model.ts";
import { COMMAND, isAlive, scenario } from "../support/world.ts";

async function examine(world, env, ...args) {
  const { code, stdout } = await world.run(["doctor", "--json", ...args], { env });
  const report = JSON.parse(stdout);
  assert.equal(code, report.ok ? 0 : 1);
  for (const { status, remedy } of report.checks) assert.equal(Boolean(remedy), status !== "ok");
  return { ...Object.fromEntries(report.checks.map((finding) => [finding.check, finding])), ok: report.ok, stdout };
}

scenario("doctor passes a sound set-up, and leaves no session", async (world) => {
  await world.run(["install", "jetbrains"]);
  const report = await examine(world, {}, "--trace", world.write("trace", "recorded"));
  assert.ok(report.ok, report.stdout);
  assert.equal(world.read("trace"), "recorded");
  assert.match(report.models.detail, /^2 models.*scripted\/fast/);
  assert.deepEqual(Object.keys(report.handshake.timings), ["initialize", "session/new"]);
  for (const check of ["shell", "connection", "jetbrains", "extensions"]) assert.equal(report[check].status, "ok");
  assert.match((await world.run(["doctor"])).stdout, /^ok +versions +Pier \d/);
  assert.deepEqual(world.filesIn(world.home).filter((path) => path.endsWith(".jsonl")), []);
  assert.deepEqual(world.model.requests, []);
});

scenario("doctor names each fault, and no secret", { linux: true }, async (world) => {
  world.settings({ shellPath: "/no/such/shell" });
  world.write(join(world.home, ".jetbrains", "acp.json"), '{"agent_servers":{"Pier":{"command":"/tmp"}}}');
  world.write(join(world.home, ".config", "zed", "settings.json"), "{\n  oops\n}");
  const pi = world.write(join(world.dir, "bin", "pi"), "#!/bin/sh\necho 99.0.0\n", 0o755);
  world.model.close();
  const report = await examine(world, {
    PATH: `${join(pi, "..")}:${world.env.PATH}`,
    HTTPS_PROXY: "http://me:hunter2@127.0.0.1:1",
    SSL_CERT_FILE: world.write("not.pem", "text"),
  });
  assert.equal(report.ok, false);
  assert.match(report.pi.remedy, /--pi-command/);
  assert.match(report.shell.detail, /no\/such\/shell/);
  assert.match(report.jetbrains.remedy, /install jetbrains/);
  assert.match(report.zed.detail, /line 2/);
  assert.deepEqual([report.certificates.status, report.connection.status], ["fail", "fail"]);
  assert.doesNotMatch(report.stdout, /hunter2|scripted-key/);
});

scenario("doctor finds a missing credential and a broken extension", async (world) => {
  const models = world.write(join(world.agentDir, "models.json"), "{");
  assert.match((await examine(world)).models.detail, /cannot read models\.json/);
  Deno.removeSync(models);
  assert.match((await examine(world)).models.remedy, /pier-acp login/);
  world.write(join(world.agentDir, "extensions", "broken.ts"), "throw new Error('boom')");
  assert.match((await examine(world)).extensions.detail, /broken\.ts[^]*boom/);
});

scenario("--shell-env takes PATH and keys from a noisy login shell", { linux: true }, async (world) => {
  const profile = 'echo Welcome; export MY_KEY="a\nb" KEPT=shell PATH="/from/profile:$PATH"';
  const SHELL = world.write("shell", `#!/bin/sh\n${profile}\nshift 2\nexec /bin/sh "$@"\n`, 0o755);
  const thread = await world.open({ args: ["--shell-env"], env: { SHELL, KEPT: "editor" } });
  world.model.says(calls("bash", { command: 'echo "$MY_KEY|$KEPT|$PATH"' }));
  await thread.prompt("Go");
  assert.match(world.modelSaw(), /a\\nb\|editor\|[^"]*\/from\/profile/);
});

scenario("--shell-env gives up on a shell that hangs, and ends it", { linux: true }, async (world) => {
  const SHELL = world.write("shell", `#!/bin/sh\necho $$ > ${world.path("pid")}\nexec sleep 600\n`, 0o755);
  const thread = await world.open({ args: ["--shell-env"], env: { SHELL } });
  assert.equal(await thread.ask("Hi"), "OK");
  assert.ok(!isAlive(Number(world.read("pid"))));
});

scenario("with no arguments in a terminal, it prints help", { linux: true, needs: "script" }, async (world) => {
  const { code, stdout } = await world.run(["-qec", COMMAND, "/dev/null"], { command: "script" });
  assert.equal(code, 0);
  assert.match(stdout, /Usage: pier-acp[^]*doctor/);
});
