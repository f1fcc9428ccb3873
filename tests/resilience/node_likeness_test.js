/** What an extension sees of its runtime. Each expected value is what Node 24 gives. */
import assert from "node:assert/strict";
import { NOTICES } from "../support/editor.ts";
import { scenario } from "../support/world.ts";

/** Named imports, since Deno fixes those apart from a module's default export. */
const IMPORTS =
  `import { accessSync, appendFile, appendFileSync, chmodSync, statSync, symlinkSync, watch, writeFileSync } from "node:fs";
import { access } from "node:fs/promises";
import { execFileSync, spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { isErrored, isReadable } from "node:stream";
const modeOf = (path) => (statSync(path).mode & 0o777).toString(8);
const codeOf = (work) => Promise.resolve().then(work).then(() => "ok", (error) => error.code);`;

const PROBES = {
  "a web stream's state can be read": [
    `let controller;
    const stream = new ReadableStream({ start: (given) => controller = given });
    const before = [isReadable(stream), isErrored(stream)];
    controller.error(new Error());
    return [...before, isReadable(stream), isErrored(stream)];`,
    [true, false, false, true],
  ],
  "a write's mode applies only to a new file, and through the umask": [
    `const umask = process.umask(0o022);
    appendFileSync("appended", "x");
    writeFileSync("asked", "x", { mode: 0o666 });
    writeFileSync("private", "x", { mode: 0o600 });
    writeFileSync("private", "x", { mode: 0o644 });
    appendFileSync("private", "x");
    await new Promise((resolve) => appendFile("private", "x", resolve));
    process.umask(umask);
    return [modeOf("appended"), modeOf("asked"), modeOf("private"), statSync("private").size];`,
    ["644", "644", "600", 3],
  ],
  "access judges what a link leads to": [
    `writeFileSync("plain", "");
    chmodSync("plain", 0o644);
    symlinkSync("plain", "link");
    symlinkSync("nowhere", "dangling");
    const checks = [() => accessSync("link", 4), () => accessSync("link", 1), () => access("dangling")];
    return Promise.all(checks.map(codeOf));`,
    ["ok", "EACCES", "ENOENT"],
  ],
  "watching a missing path throws": [`return codeOf(() => watch("missing"));`, "ENOENT"],
  "a child that ignores SIGTERM gets the SIGKILL that follows": [
    `const child = spawn("sh", ["-c", "trap '' TERM; echo; exec sleep 5"]);
    await once(child.stdout, "data");
    return [child.kill(), child.kill("SIGKILL"), ...await once(child, "exit")];`,
    [true, true, null, "SIGKILL"],
  ],
  "a child that is waited for gets only the environment that it is given": [
    `return [execFileSync("/usr/bin/env", { env: { ONLY: "1" } }).toString(), "HOME" in process.env];`,
    ["ONLY=1\n", true],
  ],
  "a missing filter is missing, whatever its input": [
    `return spawnSync("no-such-filter", { input: "x".repeat(500_000) }).error.code;`,
    "ENOENT",
  ],
  "a filter takes more input than a pipe holds": [
    `return spawnSync("cat", { input: "x".repeat(500_000) }).stdout.length;`,
    500_000,
  ],
};

for (const [name, [body, expected]] of Object.entries(PROBES)) {
  const probe = `(pi) => pi.registerCommand("probe", { handler: async (_, { ui }) =>
    ui.notify(JSON.stringify(await (await import(process.cwd() + "/probe.mjs")).default())) })`;
  const files = { "probe.mjs": `${IMPORTS}\nexport default async () => { ${body} };` };
  scenario(`as on Node, ${name}`, { linux: true, files, extensions: { probe } }, async (world) => {
    const other = Deno.env.get("PIER_ACP_NODE");
    if (other) {
      const print = 'console.log(JSON.stringify(await (await import("./probe.mjs")).default()))';
      const { stdout } = await world.run(["--input-type=module", "-e", print], { command: other });
      return assert.deepEqual(JSON.parse(stdout), expected);
    }
    const thread = await world.open(NOTICES);
    await thread.prompt("/probe");
    assert.deepEqual(thread.notices, [`info: ${JSON.stringify(expected)}`]);
  });
}
