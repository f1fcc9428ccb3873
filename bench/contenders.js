/** The programs that the benchmark drives: Pier in each dialect, `pi-acp`, and pi with no adapter at all. */
import { homedir } from "node:os";
import { dirname, join } from "node:path";
import { lineSplitter } from "../src/base/lines.ts";
import { DENO_FLAGS } from "../src/base/self.ts";
import { commandLine } from "../src/base/text.ts";

import { PAYLOAD } from "../tasks/release.ts";
import { air, ZED } from "../tests/support/editor.ts";
import { denoArgs } from "../tests/support/stand_ins/mcp.ts";
import { ROOT } from "../tests/support/world.ts";

/** Inside the project, an extension would find a second pi in our `node_modules`, and load it. */
const RIVALS = join(homedir(), ".cache", "pier-acp-bench");
const PI_ACP = "pi-acp@0.0.34";
const PI_ACPINATOR = "pi-acpinator@0.1.0";
const PACKAGES = {
  "pi-subagents": "0.88.1",
  "pi-mcp-adapter": "2.36.0",
  "pi-web-access": "0.48.0",
  "@aliou/pi-processes": "0.12.0",
  "pi-lens": "3.8.73",
  "@juicesharp/rpiv-todo": "2.11.0",
};
const BUNDLED_PI = [Deno.execPath(), "run", ...DENO_FLAGS, join(PAYLOAD, "app", "pi.js"), "--mode", "rpc"];
const UNGATED = { PI_ACP_PERMISSION_MODE: "full-access" };

export const PIER = { ...ZED, env: UNGATED, unchecked: true };
export const DIALECTS = {
  v1: PIER,
  v2: { version: 2, env: UNGATED, unchecked: true },
  air: air(["diffPatch", "sessionIndex"], { env: UNGATED, unchecked: true }),
};

/** Installs the other adapters, and gives the options that run each with the same pi on Node 24. */
export async function rivals() {
  const node = await node24();
  await npmInstall(RIVALS, [PI_ACP]);
  const cli = Deno.realPathSync(join(ROOT, "node_modules/@earendil-works/pi-coding-agent/dist/bundle/cli.js"));
  const pi = join(RIVALS, "run-pi");
  Deno.writeTextFileSync(pi, `#!/bin/sh\nexec ${commandLine([node, cli])} "$@"\n`, { mode: 0o755 });
  // Its update check runs only if it finds `pi` on the PATH.
  const env = {
    PI_ACP_PI_COMMAND: pi,
    PI_ACPINATOR_PI_BIN: pi,
    PI_ACPINATOR_APPROVAL: "off",
    PATH: `${dirname(node)}:/usr/bin:/bin`,
    NODE_COMPILE_CACHE: join(RIVALS, "compile-cache"),
  };
  const running = (...command) => ({ ...ZED, command, env, unchecked: true, mayWriteStderr: true });
  const found = { "pi-acp": running(node, join(RIVALS, "node_modules/pi-acp/dist/index.js")) };
  if (await must("cargo", ["--version"]).catch(() => false)) {
    await must("cargo", ["install", "--locked", "--root", RIVALS, PI_ACPINATOR]);
    found["pi-acpinator"] = running(join(RIVALS, "bin", "pi-acpinator"));
  } else console.log("\nThere is no cargo, so pi-acpinator is left out.");
  return found;
}

/** Installs them, and gives their folders. */
export async function popularPackages() {
  const folder = join(RIVALS, "packages");
  await npmInstall(folder, ["--legacy-peer-deps", ...Object.entries(PACKAGES).map((entry) => entry.join("@"))]);
  return Object.keys(PACKAGES).map((name) => join(folder, "node_modules", name));
}

function npmInstall(folder, args) {
  return must("npm", ["install", "--prefix", folder, "--no-audit", "--no-fund", "--ignore-scripts", ...args]);
}

async function node24() {
  const own = join(RIVALS, "node", "bin", "node");
  for (const candidate of ["node", own]) {
    const path = await must(candidate, ["-p", "process.version.startsWith('v24.') ? process.execPath : ''"]).catch(() =>
      ""
    );
    if (path) return path;
  }
  await must("micromamba", ["create", "-y", "-q", "-p", join(RIVALS, "node"), "-c", "conda-forge", "nodejs=24"]).catch(
    ({ message }) => {
      throw new Error(`Cannot get Node 24 for pi-acp: put it, or micromamba, on the PATH (${message})`);
    },
  );
  return own;
}

async function must(command, args) {
  const { success, stdout, stderr } = await new Deno.Command(command, { args, stdin: "null" }).output();
  if (!success) throw new Error(new TextDecoder().decode(stderr));
  return new TextDecoder().decode(stdout).trim();
}

export function fakePi(world) {
  return world.write(
    join(world.dir, "fake-pi"),
    `#!/bin/sh\nexec ${commandLine([Deno.execPath(), ...denoArgs("tests/support/stand_ins/fake_pi.ts")])} "$@"\n`,
    0o755,
  );
}

/** A pi driven over its own RPC. `prompt` resolves when the run has settled. */
export function barePi(
  world,
  [file, ...args] = BUNDLED_PI,
  onRecord = () => {},
) {
  const child = new Deno.Command(file, {
    args,
    cwd: world.cwd,
    clearEnv: true,
    env: world.env,
    stdin: "piped",
    stdout: "piped",
  }).spawn();
  const stdin = child.stdin.getWriter();
  let settled;
  const feed = lineSplitter((line) => {
    const record = JSON.parse(line);
    onRecord(record);
    if (record.type === "agent_settled") settled();
  });
  child.stdout.pipeTo(new WritableStream({ write: feed }));
  world.cleanUps.push(() => stdin.close().then(() => child.status));
  return {
    prompt: (message) =>
      new Promise((resolve) => {
        settled = resolve;
        stdin.write(new TextEncoder().encode(`${JSON.stringify({ type: "prompt", message })}\n`));
      }),
  };
}
