/** Opening a thread without waiting for pi: what is remembered, the standby, and the caches of code. */
import assert from "node:assert/strict";
import { join } from "node:path";
import { calls } from "../../tasks/scripted_model.ts";
import { chooses } from "../support/editor.ts";
import { eventually, scenario } from "../support/world.ts";

/** pi does not get past its start while `~/hold` exists, and fails if `~/break` does. */
const GATED = `async (pi) => {
  const has = (name) => process.getBuiltinModule("node:fs").existsSync(process.env.HOME + "/" + name);
  while (has("hold")) await new Promise((resolve) => setTimeout(resolve, 10));
  if (has("break")) throw new Error("Out of luck");
  pi.registerCommand(has("rename") ? "later" : "earlier", { handler: async () => {} });
  if (has("rename")) pi.on("session_start", (_, { modelRegistry }) => pi.setModel(modelRegistry.find("scripted", "deep")));
}`;

const mark = (world, name) => world.write(join(world.home, name), "");
const commandsOf = (thread) =>
  thread.updates("available_commands_update").at(-1)?.availableCommands.map(({ name }) => name);

/** Opens a thread and leaves it, so that there is something to remember. */
async function useOnce(world, options) {
  const thread = await world.open(options);
  await thread.prompt("Remember the walrus");
  await thread.editor.end();
  return thread.id;
}

for (const version of [1, 2]) {
  scenario(`on v${version} threads open and load while pi starts, and calls are still gated`, {
    extensions: { gated: GATED },
  }, async (world) => {
    const stored = await useOnce(world);
    const hold = mark(world, "hold");
    const editor = await world.connect({ version, args: ["--permission-mode", "strict"] });
    const [thread, loaded] = [await editor.newSession(), await editor.load(stored)];
    assert.deepEqual([thread.option("model").currentValue, loaded.text], ["scripted/fast", "OK"]);
    await editor.until(() => commandsOf(thread)?.includes("earlier"));

    const cancelled = thread.prompt("Never sent").catch((error) => error);
    await editor.request("_pi-acp/ping");
    thread.cancel();
    await cancelled;
    editor.handlers["session/request_permission"] = () => chooses("reject_once");
    world.model.says(calls("write", { path: "refused", content: "" }));
    const turn = thread.prompt("Write");
    Deno.removeSync(hold);
    await turn;
    assert.deepEqual([editor.questions.length, world.exists("refused")], [1, false]);
    assert.doesNotMatch(world.modelSaw(), /Never sent/);
    assert.ok(world.sessionFile(thread.id));
    await loaded.prompt("Again");
    assert.match(world.modelSaw(), /walrus/);
  });
}

scenario(
  "the editor hears where pi differs from its last description",
  { extensions: { gated: GATED } },
  async (world) => {
    await useOnce(world);
    const [hold] = [mark(world, "hold"), mark(world, "rename")];
    const thread = await world.open();
    assert.equal(thread.option("model").currentValue, "scripted/fast");
    Deno.removeSync(hold);
    await thread.sees(/"currentValue":"scripted\/deep"/);
    await thread.editor.until(() => commandsOf(thread)?.includes("later") && !commandsOf(thread).includes("earlier"));
  },
);

scenario(
  "a prompt sent before pi has started goes to the model that was shown",
  { extensions: { gated: GATED } },
  async (world) => {
    await useOnce(world);
    const [hold] = [mark(world, "hold"), mark(world, "rename")];
    const thread = await world.open();
    const turn = thread.prompt("Hi");
    await thread.editor.request("_pi-acp/ping");
    Deno.removeSync(hold);
    await turn;
    assert.equal(world.model.requests.at(-1).model, "fast");
  },
);

scenario("a prompt that was written for a model that has gone is not sent to another unasked", {
  settings: { defaultProvider: "changing", defaultModel: "cheap" },
  extensions: {
    gated: GATED,
    changing: `(pi) => {
      const id = process.getBuiltinModule("node:fs").existsSync(process.env.HOME + "/dearer") ? "dear" : "cheap";
      const cost = { input: 0, output: 0, cacheRead: 0, cacheWrite: 0 };
      const models = [{ id, name: id, input: ["text"], contextWindow: 90000, maxTokens: 900, cost }];
      pi.registerProvider("changing", { baseUrl: process.env.ADDRESS, api: "openai-completions", apiKey: "k", models });
    }`,
  },
}, async (world) => {
  const env = { ADDRESS: world.model.url };
  await useOnce(world, { env });
  const [hold] = [mark(world, "hold"), mark(world, "dearer")];
  const thread = await world.open({ env });
  thread.editor.answers("keep");
  const turn = thread.prompt("Hi");
  await thread.editor.request("_pi-acp/ping");
  Deno.removeSync(hold);
  await assert.rejects(turn, /changing\/cheap/);
  assert.deepEqual([thread.editor.questions.length, world.model.requests.length], [1, 1]);
});

scenario("a pi that fails to start says why at the first prompt, and at the next opening", {
  extensions: { gated: GATED },
}, async (world) => {
  await useOnce(world);
  const broken = mark(world, "break");
  assert.match((await world.run(["doctor"])).stdout, /^FAIL +extensions/m);
  Deno.removeSync(broken);
  await useOnce(world);
  mark(world, "break");
  const thread = await world.open();
  await assert.rejects(thread.prompt("Hi"), /gated\.ts" failed to load[^]*Out of luck/);
  await assert.rejects(world.open(), /gated\.ts" failed to load/);
  await assert.rejects(thread.set("model", "scripted/deep"), /failed to load/);
  Deno.removeSync(broken);
  assert.deepEqual([await thread.ask("Hi"), world.model.requests.at(-1).model], ["OK", "fast"]);
});

const agentFile = (world, ...parts) => join(world.agentDir, ...parts);
const CHANGES = {
  settings: (world) => world.settings({ defaultModel: "deep" }),
  logins: (world) => world.write(agentFile(world, "auth.json"), '{"groq":{"type":"api_key","key":"k"}}'),
  models: (world) => world.model.install(world.agentDir, { name: "Renamed" }),
  "an extension": (world) => world.write(agentFile(world, "extensions", "gated.ts"), `export default ${GATED};`),
  "the extensions": (world) => world.write(agentFile(world, "extensions", "new.ts"), "export default () => {}"),
  "the project's settings": (world) => world.write(".pi/settings.json", '{ "defaultModel": "deep" }'),
  trust: (world) => world.write(agentFile(world, "trust.json"), JSON.stringify({ [world.cwd]: true })),
  keys: () => ({ env: { GROQ_API_KEY: "k" } }),
};

scenario("nothing is remembered past a change that it depends on", {
  extensions: { gated: GATED },
  files: { ".pi/settings.json": "{}" },
}, async (world) => {
  for (const [name, change] of Object.entries(CHANGES)) {
    await (await world.open()).request("session/set_title", { title: "Waits for pi" });
    const broken = mark(world, "break");
    await assert.rejects(world.open({ env: change(world)?.env }), /failed to load/, name);
    Deno.removeSync(broken);
    // On Windows, each pipe that is being read takes one of Deno's few threads.
    for (const editor of world.editors.slice(-2)) await editor.end();
  }
});

const piCount = (world) => world.processes().filter(({ command }) => command.includes("--pier-standby")).length;

/** Notes each import and each start in `~/log`, and answers `/word` with what its other file says. */
function countingExtension(world, word) {
  world.write(agentFile(world, "extensions", "counting", "word.ts"), `export const word = "${word}";`);
  const index = agentFile(world, "extensions", "counting", "index.ts");
  if (world.exists(index)) return;
  world.write(
    index,
    `import { appendFileSync, existsSync } from "node:fs";
    import { word } from "./word.js";
    const [log, folder] = [process.env.HOME + "/log", process.cwd()];
    const manner = existsSync(process.env.HOME + "/loud") ? "!" : "";
    appendFileSync(log, "imported ");
    export default (pi) => {
      appendFileSync(log, "ran ");
      pi.registerCommand("word", { handler: async (_, { ui }) => ui.notify(word + manner + " in " + folder) });
    };`,
  );
}

scenario("a standby comes with the second session, imports extensions ahead, and is dropped if they change", {
  linux: true,
}, async (world) => {
  countingExtension(world, "first");
  const log = () => world.read(join(world.home, "log"));
  const editor = await world.connect();
  const word = async (params) => await (await editor.newSession(params)).ask("/word");
  await word();
  await (await world.open()).prompt("Time for a standby to start");
  await world.editors[1].end();
  assert.equal(piCount(world), 1);

  await word();
  await eventually(() => log() === `${"imported ran ".repeat(3)}imported `);
  assert.ok((await word()).includes(`first in ${world.cwd}`));
  await eventually(() => log() === `${"imported ran ".repeat(4)}imported `);

  countingExtension(world, "second");
  assert.match(await word(), /second in/);
  await eventually(() => log().endsWith("ran imported "));
  mark(world, "loud");
  assert.match(await word(), /second\\?! in/);
  await eventually(() => log().endsWith("ran imported "));
  assert.ok((await word({ cwd: world.tmp })).includes(`! in ${world.tmp}`));
});

scenario("an extension's imports mean what they do in pi alone", async (world) => {
  const files = {
    "index.ts":
      `import a from "./a"; import b from "./b.js"; import c from "./c"; import d from "./d"; import e from "./e.js";
      export default (pi) => pi.registerCommand("say", { handler: async (_, { ui }) => ui.notify([a, b, c, d, e].join()) });`,
    ...Object.fromEntries(
      ["a.ts", "b.ts", "c/index.ts", "d.ts", "d/index.ts", "e.js", "e.ts"].map((
        name,
      ) => [name, `export default "${name}";`]),
    ),
  };
  for (const [name, text] of Object.entries(files)) world.write(agentFile(world, "extensions", "many", name), text);
  assert.match(await (await world.open()).ask("/say"), /a\.ts,b\.ts,c\/index\.ts,d\.ts,e\.js/);
});

scenario("a cache of code is used, and one that is damaged or cannot be written costs only time", async (world) => {
  const options = { env: { DENO_DIR: join(world.dir, "cache") } };
  const folder = join(world.dir, "cache", "pier-acp-scripts");
  const written = () => world.filesIn(folder).map((path) => `${path} ${Deno.statSync(path).mtime.getTime()}`);
  await useOnce(world, options);
  const first = written();
  assert.ok(first.length > 10);
  await useOnce(world, options);
  assert.deepEqual(written().filter((entry) => first.includes(entry)), first);

  const paths = world.filesIn(folder);
  for (const [index, path] of paths.entries()) {
    const bytes = Deno.readFileSync(path);
    Deno.writeFileSync(path, index % 2 ? bytes.subarray(0, index ** 3) : bytes.fill(7, 100, -100));
  }
  await useOnce(world, options);
  Deno.removeSync(folder, { recursive: true });
  world.write(folder, "A file in its place");
  await useOnce(world, options);
  assert.equal(world.model.requests.length, 4);
});
