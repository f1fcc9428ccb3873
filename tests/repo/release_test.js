import assert from "node:assert/strict";
import { Buffer } from "node:buffer";
import { join } from "node:path";
import { parse } from "yaml";
import manifest from "../../package.json" with { type: "json" };
import { sha256 } from "../../src/base/disk.ts";
import { VERSION } from "../../src/base/self.ts";
import { unpack } from "../../src/binary/archive.ts";
import { PAYLOAD, TARGET_IDS } from "../../tasks/release.ts";
import { air } from "../support/editor.ts";
import { installLauncher } from "../support/launcher.ts";
import { ROOT, scenario } from "../support/world.ts";

const HERE = `${Deno.build.os}-${Deno.build.arch}`;
const WORKFLOW = join(ROOT, ".github", "workflows", "release.yml");

function task(world, name, args, env) {
  return world.run(["run", "-A", `tasks/${name}.ts`, ...args], {
    command: Deno.execPath(),
    cwd: ROOT,
    env: { ...Deno.env.toObject(), PIER_RELEASE_DIR: world.path("release"), ...env },
  });
}

// With another program in place of the runtime, all of the embedding runs, but what it writes does not start.
scenario("compile embeds the payload, and pack makes the packages and the entry", { linux: true }, async (world) => {
  const compiled = await task(world, "compile", [], { DENORT_BIN: "/bin/true" });
  assert.equal(compiled.code, 0, compiled.stderr);
  const name = `pier-acp-${VERSION}-${HERE}.tar.gz`;
  const checksum = sha256(Deno.readFileSync(world.path(`release/${name}`)));
  assert.equal(world.read(`release/${name}.sha256`), `${checksum}  ${name}\n`);
  const listing = await world.run(["-tf", `release/${name}`], { command: "tar" });
  assert.deepEqual(listing.stdout.trim().split("\n"), ["LICENSE", "THIRD_PARTY_LICENSES.md", "pier-acp"]);
  assert.match(world.read(`release/${HERE}/THIRD_PARTY_LICENSES.md`), /pi-coding-agent[^]*## jiti[^]*## zod/);
  const binary = Buffer.from(Deno.readFileSync(world.path(`release/${HERE}/pier-acp`)));
  const size = Number(binary.toString("latin1").match(/"n":"payload","o":\[\d+,(\d+)\]/)[1]);
  const start = binary.indexOf(Uint8Array.of(0x1f, 0x8b, 8, 0, 0, 0, 0, 0));
  const packed = unpack(binary.subarray(start, start + size)).map(({ path }) => join(PAYLOAD, path));
  const payload = ["app", "pi", join("sandbox", Deno.build.arch)].flatMap((part) => world.filesIn(join(PAYLOAD, part)));
  assert.deepEqual(new Set(payload).difference(new Set(packed)), new Set());

  assert.match((await task(world, "pack", [], { PIER_REPOSITORY_URL: "" })).stderr, /set PIER_REPOSITORY_URL/);
  const repository = "https://example.com/owner/pier";
  assert.equal((await task(world, "pack", [], { PIER_REPOSITORY_URL: `${repository}.git` })).code, 0);
  const entry = JSON.parse(world.read("release/registry/pier-acp/agent.json"));
  assert.deepEqual([entry.id, entry.license_url], ["pier-acp", `${repository}/blob/v${VERSION}/LICENSE`]);
  assert.match(entry.version, /^\d+\.\d+\.\d+$/);
  assert.deepEqual(entry.distribution, {
    binary: {
      [HERE]: { archive: `${repository}/releases/download/v${VERSION}/${name}`, sha256: checksum, cmd: "./pier-acp" },
    },
    npx: { package: `pier-acp@${VERSION}` },
  });
  const icon = world.read("release/registry/pier-acp/icon.svg");
  assert.match(icon, /width="16" height="16"/);
  assert.deepEqual(icon.match(/(?<=(fill|stroke)=")[^"]+/g).sort(), ["currentColor", "none"]);
  const schema = world.write("schema.json", JSON.stringify({ required: ["id", "absent"] }));
  assert.match((await task(world, "check_entry", [schema])).stderr, /must have required property 'absent'/);

  const platform = `@pier-acp/linux-${process.arch}`;
  const { optionalDependencies } = JSON.parse(world.read("release/npm/pier-acp/package.json"));
  assert.deepEqual(optionalDependencies, { [platform]: VERSION });
  assert.equal(Deno.statSync(world.path(`release/npm/${platform}/bin/pier-acp`)).mode & 0o111, 0o111);
});

scenario("compile says so when it cannot download the runtime", { linux: true }, async (world) => {
  const closed = "http://127.0.0.1:1";
  const env = { HTTPS_PROXY: closed, https_proxy: closed, NO_PROXY: "", no_proxy: "" };
  const other = TARGET_IDS.find((id) => id.startsWith("darwin"));
  const { code, stderr } = await task(world, "compile", [other], env);
  assert.equal(code, 1);
  assert.match(stderr, /^Cannot download the runtime/);
  assert.deepEqual(world.filesIn(world.path("release")), []);
  assert.match((await task(world, "compile", ["amiga"])).stderr, /choose one of linux-x86_64/);
});

scenario("the launcher finds its platform's package, and passes all through", { linux: true }, async (world) => {
  const launch = (options, ...args) => world.run([installLauncher(world, options)[1], ...args], { command: "node" });
  const unsupported = await launch({ platform: "aix-ppc64" });
  assert.match(unsupported.stderr, /Cannot run pier-acp on linux-\w+: it is built for aix-ppc64/);
  assert.match((await launch({ script: null })).stderr, /Cannot find the package @pier-acp\/linux.*--omit=optional/);

  Deno.removeSync(join(installLauncher(world)[1], "..", "..", "..", "@pier-acp", `linux-${process.arch}`, "bin"), {
    recursive: true,
  });
  assert.match((await launch({ script: null })).stderr, /^Cannot find \S+pier-acp: install again/);

  const echoed = await launch({ script: '#!/bin/sh\necho "$2"; exit 7\n' }, "a", "b c");
  assert.deepEqual(echoed, { code: 7, stdout: "b c\n", stderr: "" });
  assert.equal((await launch({ script: "#!/bin/sh\nkill -9 $$\n" })).code, 137);
  const canReplace = (await world.run(["-p", "typeof process.execve"], { command: "node" })).stdout === "function\n";
  const parent = await launch({ script: "#!/bin/sh\necho $PPID\n" });
  assert.equal(Number(parent.stdout) === Deno.pid, canReplace, "Node stays only if it must");
  const script = "#!/bin/sh\ntrap 'exit 42' TERM; echo '{}'; while :; do sleep 0.05; done\n";
  const trapping = world.spawn({ command: installLauncher(world, { script }), unchecked: true });
  await trapping.until(() => trapping.frames.length > 0);
  trapping.child.kill("SIGTERM");
  assert.equal((await trapping.exited).code, 42);

  // A signal at the very moment of the spawn.
  const hook = `delete process.execve;
    const children = require("node:child_process"), { spawn } = children;
    children.spawn = (...args) => { const child = spawn(...args); process.kill(process.pid, "SIGTERM"); return child; };`;
  const [node, launcher] = installLauncher(world, { script: "#!/bin/sh\nexec sleep 600\n" });
  const early = world.spawn({ command: [node, "--require", world.write("hook.cjs", hook), launcher] });
  const { code, signal } = await early.child.status;
  assert.deepEqual([code, signal, world.processes()], [143, null, []]);

  const thread = await world.open({ ...air(), command: installLauncher(world), env: { npm_command: "exec" } });
  assert.equal(await thread.ask("Hi"), "OK");
  assert.deepEqual(thread.editor.agent.authMethods[0].args, ["-y", `pier-acp@${VERSION}`, "--terminal-login"]);
});

scenario("the registry's handshake passes with an empty home", async (world) => {
  const HOME = Deno.makeTempDirSync({ dir: world.dir });
  const editor = world.spawn({ env: { HOME, USERPROFILE: HOME, TERM: "dumb" } });
  const fs = { readTextFile: true, writeTextFile: true };
  const { authMethods } = await editor.request("initialize", {
    protocolVersion: 1,
    clientInfo: { name: "ACP Registry Validator", version: "1.0.0" },
    clientCapabilities: { terminal: true, fs, _meta: { terminal_output: true, "terminal-auth": true } },
  });
  assert.equal(editor.frames[0].id, 1);
  assert.ok(authMethods.some(({ type }) => type === "terminal"));
  await assert.rejects(editor.newSession(), { code: -32000 });
});

scenario("the release workflow passes actionlint", { needs: "actionlint" }, async (world) => {
  const { code, stdout } = await world.run([WORKFLOW], { command: "actionlint" });
  assert.equal(code, 0, stdout);
});

Deno.test("the release workflow tests every target, also before a tag, and holds no token of npm's", () => {
  const text = Deno.readTextFileSync(WORKFLOW);
  const { jobs, on } = parse(text);
  assert.deepEqual(jobs.build.strategy.matrix.include.map(({ target }) => target), TARGET_IDS);
  assert.deepEqual(Object.keys(on), ["push", "pull_request", "workflow_dispatch"]);
  assert.deepEqual([jobs.publish.needs, jobs.publish.if], ["build", "github.event_name == 'push'"]);
  assert.doesNotMatch(text, /secrets\./);
  assert.equal(manifest.private, true);
});

Deno.test("Deno's version is the same wherever it is written", () => {
  const docs = [...Deno.readDirSync(join(ROOT, "docs"))].map(({ name }) => `docs/${name}`).filter((path) =>
    path.endsWith(".md")
  );
  const files = ["package.json", ".ci/run", ".github/workflows/release.yml", "README.md", "README.zh-CN.md", ...docs];
  const written = files.flatMap((path) =>
    Deno.readTextFileSync(join(ROOT, path)).match(/(?<=deno(@|\s|_VERSION: ))\d+\.\d+\.\d+/gi) ?? []
  );
  assert.ok(written.length > 8);
  assert.deepEqual([...new Set(written)], [manifest.optionalDependencies.deno]);
});
