/** What is stored is private and no more than is needed, and a prompt goes only where the user meant it to. */
import assert from "node:assert/strict";
import { join } from "node:path";
import { calls, ScriptedModel } from "../../tasks/scripted_model.ts";
import { scriptAgents, waitsForIt } from "../support/agents.ts";
import { NOTICES } from "../support/editor.ts";
import { edit } from "../support/samples.ts";
import { assistant, storeSession, user } from "../support/stored.ts";
import { scenario } from "../support/world.ts";

const modeOf = (path) => (Deno.statSync(path).mode & 0o777).toString(8);
const storedFiles = (world) => world.filesIn(join(world.agentDir, "sessions"));
const bytesOf = (paths) => paths.reduce((sum, path) => sum + Deno.statSync(path).size, 0);

scenario("sessions, forks and subagents' files are private, and keep a mode that the user sets", {
  linux: true,
}, async (world) => {
  const thread = await world.open();
  scriptAgents(world, {
    Go: [calls("spawn_agent", { prompt: "Child" }), waitsForIt],
    Child: [calls("write", { path: "a", content: "a" })],
  });
  await thread.prompt("Go");
  await thread.prompt("/fork");
  await world.run(["pi", "-p", "In a terminal"]);
  assert.equal(storedFiles(world).filter((path) => path.endsWith(".jsonl")).length, 4);
  assert.deepEqual([...new Set(storedFiles(world).map(modeOf))], ["600"]);
  Deno.chmodSync(world.sessionFile(thread.id), 0o640);
  await thread.prompt("More");
  await thread.editor.list();
  assert.equal(modeOf(world.sessionFile(thread.id)), "640");
});

for (const action of ["list", "load"]) {
  scenario(`a session that was left open to all is tightened by a ${action}`, { linux: true }, async (world) => {
    const title = { type: "custom", customType: "pier.title", data: { v: 1, title: "A fork", byUser: false } };
    const ids = [[], [title], []].map((more) => storeSession(world, [user("Hi"), assistant("Hello"), ...more]));
    const paths = ids.map((id) => world.sessionFile(id));
    paths.push(world.write(join(paths[0], "..", ".pier", ids[0], "child.jsonl"), "{}"));
    [0o666, 0o644, 0o644, 0o666].forEach((mode, index) => Deno.chmodSync(paths[index], mode));
    const editor = await world.connect();
    if (action === "list") await editor.list();
    else for (const id of ids) await editor.load(id);
    assert.deepEqual(paths.map(modeOf), ["600", "600", "644", "600"], "The third is terminal pi's own");
  });
}

scenario("a session and its export hold nothing of a file but what the conversation showed", {
  files: { ".env": "KEY=canary-one\nPORT=80 # canary-two\nTOKEN=canary-three\n", "unread": "canary-four" },
}, async (world) => {
  const first = await world.open();
  world.model.says(edit(".env", "PORT=80", "PORT=81"), calls("write", { path: "unread", content: "new" }));
  await first.prompt("Go");
  await first.prompt("/export page.html");
  const embedded = atob(world.read("page.html").match(/id="session-data"[^>]*>([^<]+)/)[1]);
  for (const text of [world.read(world.sessionFile(first.id)), embedded]) {
    assert.match(text, /PORT=81/);
    assert.doesNotMatch(text, /canary/);
  }

  const { sessionId } = await first.request("session/fork", { cwd: world.cwd });
  await first.request("session/delete");
  await first.editor.end();
  const fork = await (await world.connect()).load(sessionId);
  assert.deepEqual(fork.cards.map(({ diffs }) => diffs), first.cards.map(({ diffs }) => diffs));
  await fork.prompt("/undo");
  assert.deepEqual([world.read(".env").includes("PORT=80 #"), world.read("unread")], [true, "canary-four"]);
});

scenario("an edit costs about its own size, in the session and beside it", async (world) => {
  const long = `<a>${"0123456789".repeat(50_000)}<b>${"9876543210".repeat(50_000)}<c>`;
  const short = Array.from({ length: 1500 }, (_, index) => `line ${index} of a file;\n`).join("");
  world.write("long", long);
  world.write("short", short.slice(0, 30_000));
  const first = await world.open();
  await first.prompt("Hi");
  const before = bytesOf(storedFiles(world));
  const ends = [{ oldText: "<A>", newText: "<α>" }, { oldText: "<C>", newText: "<😀>" }];
  world.model.says(...[..."abc"].map((letter) => edit("long", `<${letter}>`, `<${letter.toUpperCase()}>`)));
  world.model.says(calls("edit", { path: "long", edits: ends }));
  world.model.says(...[1, 2, 3, 4, 5, 6].map((line) => edit("short", `line ${line} of`, `LINE ${line} of`)));
  await first.prompt("Go");
  assert.ok(bytesOf(storedFiles(world)) - before < 60_000, `${bytesOf(storedFiles(world)) - before} bytes`);

  await first.editor.end();
  const thread = await (await world.connect()).load(first.id);
  assert.deepEqual(thread.cards.at(-1).diffs, first.cards.at(-1).diffs);
  assert.match(thread.cards[1].diffs[0].newText, /789<B>987/);
  await thread.prompt("/undo");
  assert.ok(world.read("long") === long && world.read("short") === short.slice(0, 30_000));
});

scenario("undo names an edit whose stored content has gone", { files: { a: "one" } }, async (world) => {
  const thread = await world.open();
  world.model.says(edit("a", "one", "two"));
  await thread.prompt("Go");
  Deno.removeSync(storedFiles(world).find((path) => path.endsWith("changes.ndjson")));
  assert.match(await thread.ask("/undo"), /`a`: its old content is no longer stored/);
  assert.equal(world.read("a"), "two");
});

const LOCAL = { defaultProvider: "local", defaultModel: "m" };
const EAGER = `(pi) => pi.registerCommand("eager", { handler: async () =>
  pi.sendMessage({ customType: "eager", content: "From an extension", display: true }, { triggerTurn: true }) })`;
const OPENINGS = {
  "a new session": (editor) => editor.newSession(),
  "a reopened session": (editor, world) => {
    world.settings();
    const history = [user("Private"), { ...assistant("Hello"), provider: "local", model: "m" }];
    return editor.load(storeSession(world, history));
  },
};

for (const [name, open] of Object.entries(OPENINGS)) {
  scenario(`${name} whose model is not available sends nothing elsewhere until the user agrees`, {
    settings: LOCAL,
    extensions: { eager: EAGER },
  }, async (world) => {
    const editor = await world.connect(NOTICES);
    const first = await open(editor, world);
    assert.equal(first.option("model").currentValue, "local/m");
    editor.answers("keep");
    for (const text of ["Hi", "/enhance this", "/compact"]) {
      await assert.rejects(first.prompt(text), /"local\/m" as it is not available/);
    }
    await first.prompt("/eager").catch(() => {});
    await first.request("session/close");
    const thread = await editor.load(first.id);
    await assert.rejects(thread.prompt("Hi"), /not available/);
    assert.deepEqual(world.model.requests, []);

    editor.answers("switch");
    assert.equal(await thread.ask("Hi"), "OK");
    assert.equal(editor.questions.at(-1).toolCall.title, "Send this to scripted/fast instead?");
    const asked = editor.questions.length;
    await thread.prompt("Again");
    assert.equal(editor.questions.length, asked);
  });
}

scenario("a model that the user picks, or that comes back, is used unasked", { settings: LOCAL }, async (world) => {
  const editor = await world.connect();
  const [picking, waiting] = [await editor.newSession(), await editor.newSession()];
  await picking.set("model", "scripted/deep");
  assert.equal(await picking.ask("Hi"), "OK");
  assert.equal(await (await world.open({ args: ["--", "--model", "scripted/deep"] })).ask("Hi"), "OK");
  assert.deepEqual(editor.questions, []);

  editor.answers("keep");
  await assert.rejects(waiting.prompt("Hi"), /not available/);
  const local = new ScriptedModel();
  world.cleanUps.push(() => local.close());
  const provider = { baseUrl: local.url, api: "openai-completions", apiKey: "key", models: [{ id: "m" }] };
  world.write(join(world.agentDir, "models.json"), JSON.stringify({ providers: { local: provider } }));
  await waiting.prompt("Hi").catch(() => waiting.prompt("Hi"));
  assert.equal(local.requests.length, 1);
});

scenario("a session whose model is retired opens with another of its provider, and says so", async (world) => {
  const change = { type: "model_change", provider: "scripted", modelId: "retired" };
  const id = storeSession(world, [change, user("Hi"), { ...assistant("Hello"), model: "retired" }]);
  const thread = await (await world.connect(NOTICES)).load(id);
  assert.match((await thread.sees("notice")).title, /retired, is not available, so it now uses scripted\/fast/);
  assert.equal(await thread.ask("Again"), "OK");
});

const NO_DEFAULTS = { defaultProvider: undefined, defaultModel: undefined };
for (const choice of [{ defaultProvider: "local" }, { defaultModel: "local/m" }, { enabledModels: ["local/*"] }]) {
  scenario(`a provider chosen by ${Object.keys(choice)} alone is not replaced unasked`, {
    settings: { ...NO_DEFAULTS, ...choice },
  }, async (world) => {
    const thread = await world.open();
    thread.editor.answers("keep");
    await assert.rejects(thread.prompt("Hi"), /not available/);
    assert.deepEqual(world.model.requests, []);
  });
}
