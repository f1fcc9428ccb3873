import assert from "node:assert/strict";
import { cpSync } from "node:fs";
import { isAbsolute, join } from "node:path";
import * as fc from "fast-check";
import { parse } from "jsonc-parser";
import { starterScript } from "../../src/base/starter.ts";
import { JSON_EDITORS } from "../../src/cli/editors/editors.ts";
import { JsoncFile } from "../../src/cli/editors/jsonc_file.ts";
import { PAYLOAD } from "../../tasks/release.ts";
import { scenario } from "../support/world.ts";

const settingsOf = (world, id) => JSON_EDITORS[id].files({ os: Deno.build.os, home: world.home, env: {} }).settings;
const parsed = (text) => {
  const errors = [];
  const value = parse(text.replace(/^\uFEFF/, ""), errors, { allowTrailingComma: true, allowEmptyContent: true });
  assert.deepEqual(errors, [], text);
  return JSON.parse(JSON.stringify(value ?? {}));
};
const entryOf = (world, id) => parsed(world.read(settingsOf(world, id))).agent_servers.Pier;

const ZED = `// Zed settings
{ // mine
  "theme": "One Dark", // dark, always
  "agent_servers": {
    /* the other one */
    "Other": { "type": "custom", "command": "other" },
  },
}
`;

scenario("install adds an entry that runs a turn, with the IDE's tools on", async (world) => {
  const { code, stdout } = await world.run(["install", "jetbrains"]);
  assert.equal(code, 0);
  assert.match(stdout, /Pier is now in .*acp\.json/);
  const { command, ...rest } = entryOf(world, "jetbrains");
  assert.ok(isAbsolute(command));
  assert.deepEqual(rest, { args: [], env: {}, use_idea_mcp: true });
  const thread = await world.open({ command: [command] });
  assert.equal(await thread.ask("Hi"), "OK");
});

scenario("install and uninstall change nothing else, however the file was saved", async (world) => {
  const forms = [
    ZED,
    `\uFEFF${ZED.replaceAll("\n", "\r\n")}`,
    ZED.replaceAll("  ", "\t"),
    '{"theme":"x"}',
    '{\n    "theme": "ünï" // last\n}',
    "{\n  // nothing yet\n}\n",
    "{}",
  ];
  const path = settingsOf(world, "zed");
  for (const before of forms) {
    world.write(path, before);
    assert.equal((await world.run(["install", "zed"])).code, 0);
    const after = world.read(path);
    const { agent_servers: { Pier, ...others }, ...rest } = parsed(after);
    assert.equal(Pier.type, "custom");
    assert.deepEqual({ ...rest, agent_servers: others }, { agent_servers: {}, ...parsed(before) });
    if (before.includes("\r\n")) assert.doesNotMatch(after, /[^\r]\n/);
    if (before.includes("\t")) assert.match(after, /\n\t\t"Pier": \{\n\t\t\t"type"/);
    assert.match((await world.run(["install", "zed"])).stdout, /already/);
    assert.equal(world.read(path), after);
    await world.run(["uninstall", "zed"]);
    assert.equal(world.read(path), before);
  }
  for (const empty of ["", "\uFEFF", " \n", "// only a comment"]) {
    world.write(path, empty);
    await world.run(["install", "zed"]);
    assert.ok(world.read(path).startsWith(empty));
    assert.equal(entryOf(world, "zed").type, "custom");
  }
});

scenario("a member can be added to or taken from any spacing of commas and comments", async (world) => {
  const gap = fc.constantFrom("", " ", "\n  ", "\r\n\t", " // a, } note\n", " /* b,\n } */ ");
  const members = fc.array(fc.tuple(gap, gap, gap), { maxLength: 4 });
  const property = fc.property(members, gap, fc.boolean(), fc.nat(4), (gaps, end, trailing, victim) => {
    const list = gaps.map(([a, b, c], index) => `${a}"k${index}":${b}${index}${c}`).join(",");
    const text = `{${list}${trailing && list ? "," : ""}${end}}`;
    const file = new JsoncFile(world.write("settings.json", text));
    file.set(["new", "deep"], [1]);
    file.delete([`k${victim}`]);
    file.save();
    const { [`k${victim}`]: _, ...kept } = parsed(text);
    assert.deepEqual(parsed(world.read("settings.json")), { ...kept, new: { deep: [1] } });
    const comments = (source) => source.match(/\/[/*]/g)?.length ?? 0;
    assert.equal(comments(world.read("settings.json")), comments(text) - comments(gaps[victim]?.[1] ?? ""));
  });
  await fc.assert(property, { seed: 9, numRuns: 400 });
});

scenario("install keeps the user's changes to the entry, and mends a command that has gone", async (world) => {
  const path = settingsOf(world, "jetbrains");
  const mine = { args: ["--fs", "local"], env: { A: "1" }, use_idea_mcp: false, idea_mcp_allowed_tools: ["read_file"] };
  world.write(path, JSON.stringify({ agent_servers: { Pier: { command: "/gone/pier-acp", ...mine } } }));
  await world.run(["install", "jetbrains"]);
  const { command, ...rest } = entryOf(world, "jetbrains");
  assert.deepEqual(rest, mine);
  assert.ok(world.exists(command));

  await world.run(["install", "jetbrains", "--shell-env", "--permission-mode", "strict", "--", "--offline"]);
  assert.deepEqual(entryOf(world, "jetbrains").args, ["--permission-mode", "strict", "--shell-env", "--", "--offline"]);

  const wrapper = { command: "/bin/pier-acp-wrapper.sh", args: ["work"] };
  world.write(path, JSON.stringify({ agent_servers: { Pier: wrapper } }));
  assert.match((await world.run(["install", "jetbrains"])).stdout, /kept your own command/);
  assert.match((await world.run(["install", "jetbrains", "--shell-env"])).stderr, /Cannot add options/);
  assert.deepEqual(entryOf(world, "jetbrains"), { ...wrapper, use_idea_mcp: true });
});

scenario("install writes through links, and keeps the file's mode", { linux: true }, async (world) => {
  const path = settingsOf(world, "zed");
  const target = world.write(join(world.home, "dotfiles", "zed.json"), ZED, 0o640);
  Deno.mkdirSync(join(path, ".."), { recursive: true });
  Deno.symlinkSync("../../dotfiles/zed.json", path);
  assert.match((await world.run(["install"])).stdout, /^Zed: Pier is now/);
  assert.ok(Deno.lstatSync(path).isSymlink);
  assert.match(world.read(target), /"Pier"/);
  assert.equal(Deno.statSync(target).mode & 0o777, 0o640);
  assert.deepEqual(world.filesIn(join(world.home, "dotfiles")), [target]);
  assert.ok(!world.exists(settingsOf(world, "jetbrains")));
});

scenario("a file that cannot be parsed stays as it is, and the error names the line", async (world) => {
  const path = settingsOf(world, "zed");
  const cases = [
    ['{\r\n  "a": 1\r\n  "b": 2\r\n}', /line 3: comma expected/],
    ['{\n  "agent_servers": []\n}', /line 2: an object expected/],
    ["[]", /line 1: an object expected/],
    [new Uint8Array([0xff, 0xfe, 0x7b, 0, 0x7d, 0]), /as UTF-8/],
  ];
  for (const [content, message] of cases) {
    const before = Deno.readFileSync(world.write(path, content));
    for (const command of ["install", "uninstall"]) {
      const { code, stderr } = await world.run([command, "zed"]);
      assert.equal(code, 1);
      assert.match(stderr, message);
      assert.deepEqual(Deno.readFileSync(path), before);
    }
  }
  assert.match((await world.run(["install", "vim"])).stderr, /choose one of jetbrains, zed/);
  assert.match((await world.run(["instal"])).stderr, /Cannot find the command "instal"/);
});

scenario("from npx's cache, install names a copy that outlives the cache", { linux: true }, async (world) => {
  const cache = join(world.home, ".npm", "_npx", "0123", "dist", "node_modules");
  cpSync(PAYLOAD, cache, { recursive: true });
  const command = world.write(join(world.dir, "run"), starterScript(Deno.execPath(), cache), 0o755);
  const printed = async (env) => (await world.run(["config", "emacs"], { command, env })).stdout;
  assert.match(await printed({ PI_ACP_FROM_NPM: "1" }), /'\("npx" "-y" "pier-acp@\d[^"]+"\)/);
  assert.match(await printed(), /'\("[^"]+\.pi-acp\/app\/pier-acp"\)/);
  for (const id of ["zed", "jetbrains"]) assert.equal((await world.run(["install", id], { command })).code, 0);
  Deno.removeSync(join(world.home, ".npm"), { recursive: true });

  const installed = entryOf(world, "zed").command;
  assert.doesNotMatch(installed + world.read(installed), /_npx/);
  const thread = await world.open({ command: [installed] });
  assert.equal(await thread.ask("Hi"), "OK");
  await thread.editor.end();
  await world.run(["uninstall", "zed"]);
  assert.ok(world.exists(installed), "The other editor still names it");
  await world.run(["uninstall"]);
  assert.ok(!world.exists(installed));
});

scenario("config prints settings and writes nothing", async (world) => {
  const before = world.filesIn(world.home);
  const print = async (...args) => (await world.run(["config", ...args])).stdout;
  const { command } = JSON.parse(await print("zed")).agent_servers.Pier;
  assert.ok(world.exists(command));
  assert.equal(JSON.parse(await print("jetbrains")).agent_servers.Pier.use_idea_mcp, true);
  assert.ok((await print("neovim")).includes(`default = { ${JSON.stringify(command)} }`));
  assert.equal(
    await print("emacs", "--trace", 'a "b"\\c'),
    `(setq agent-shell-pi-acp-command '(${JSON.stringify(command)} "--trace" "a \\"b\\"\\\\c"))\n`,
  );
  assert.deepEqual(world.filesIn(world.home), before);
});
