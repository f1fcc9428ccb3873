import assert from "node:assert/strict";
import { join } from "node:path";
import { calls } from "../../tasks/scripted_model.ts";
import { NOTICES, ZED } from "../support/editor.ts";
import { PNG } from "../support/samples.ts";
import { scenario } from "../support/world.ts";

const STATUS = `(pi) => pi.on("session_start", (_, ctx) => ctx.ui.setStatus("build", "\\x1b[32mgreen\\x1b[0m"))`;

scenario("the reporting commands answer without the model, also with attachments", {
  extensions: { status: STATUS },
  files: { "AGENTS.md": "Be kind" },
}, async (world) => {
  const thread = await world.open();
  await thread.prompt("Hi");
  const status = await thread.ask([{ type: "image", data: PNG, mimeType: "image/png" }, "/status"]);
  assert.match(
    status,
    /pi \d+\.\d+[^]*scripted\/fast[^]*accept-edits[^]*100 in, 10 out[^]*\$0\.000\d[^]*AGENTS\.md[^]*status\.ts[^]*build: green[^]* pi --session /,
  );
  assert.equal(await thread.ask("/session"), status);
  assert.match(await thread.ask("/changelog"), /^## \[\d/);
  assert.match(await thread.ask("/mcp"), /no MCP servers/);
  assert.equal(await thread.ask("/queue"), "No input is waiting.");
  for (const name of ["settings", "login", "hotkeys", "new", "quit"]) {
    assert.match(await thread.ask(`/${name}`), /needs pi's terminal/);
  }
  const [, page] = (await thread.ask("/export")).match(/`(.+)`/);
  assert.match(world.read(page), /^<!DOCTYPE html>/i);
  await assert.rejects(thread.prompt("/export AGENTS.md"), { code: -32602 });
  await thread.prompt("/export new/page.html");
  await assert.rejects(thread.prompt("/export new/page.html"), /exists/);
  assert.equal(world.model.requests.length, 1);
  await thread.prompt("/usr/bin is a folder");
  assert.equal(world.model.requests.length, 2);
});

scenario("the setting commands take effect, and say when it is for every session", async (world) => {
  const thread = await world.open();
  assert.match(await thread.ask("/model"), /fast` \(current\)/);
  assert.match(await thread.ask("/model deep"), /now `scripted\/deep`/);
  await assert.rejects(thread.prompt("/model scripted"), { message: /choose one of scripted\/fast, scripted\/deep/ });
  assert.match(await thread.ask("/thinking low"), /now low/);
  for (const text of ["/autocompact toggle", "/steering all", "/follow-up all"]) {
    assert.match(await thread.ask(text), /every session/);
  }
  await assert.rejects(thread.prompt("/steering some"), { message: /all, one-at-a-time/ });
  assert.match(await thread.ask("/compact"), /Nothing to compact/);
  await thread.editor.end();
  const { compaction, steeringMode, followUpMode, defaultModel } = JSON.parse(
    world.read(join(world.agentDir, "settings.json")),
  );
  assert.deepEqual([compaction.enabled, steeringMode, followUpMode, defaultModel], [false, "all", "all", "fast"]);
});

scenario("/compact passes on its focus", { settings: { compaction: { keepRecentTokens: 1 } } }, async (world) => {
  const thread = await world.open(NOTICES);
  for (const text of ["One", "Two", "/compact keep the walrus"]) await thread.prompt(text);
  assert.match(JSON.stringify(world.model.requests), /keep the walrus/);
  assert.deepEqual(thread.updates("compaction_update").map(({ status }) => status), ["in_progress", "completed"]);
});

scenario("/reload finds new resources and keeps the gate, and a user's command goes before ours", async (world) => {
  const thread = await world.open();
  world.write(join(world.agentDir, "prompts", "diff.md"), "My own diff");
  await thread.prompt("/reload");
  assert.equal(
    thread.updates("available_commands_update").at(-1).availableCommands.find(({ name }) => name === "diff")
      .description,
    "My own diff",
  );
  world.model.says(calls("bash", { command: "touch x" }), calls("update_plan", { entries: [] }));
  await thread.prompt("/diff");
  assert.match(world.modelSaw(), /My own diff/);
  assert.deepEqual([thread.editor.questions.length, thread.cards.map(({ status }) => status)], [1, [
    "completed",
    "completed",
  ]]);
});

scenario(
  "side requests stay out of the conversation and change nothing",
  { files: { "a.txt": "new words\n" } },
  async (world) => {
    const thread = await world.open();
    assert.match(await thread.ask("/commit-message"), /not in a Git repository/);
    await world.git("init");
    await world.git("add", ".");
    world.model.says({ text: "OK" }, { text: "Add a.txt" }, { text: "A better prompt" }, { text: '"A fine name"' });
    await thread.prompt("Hi");
    assert.equal(await thread.ask("/commit-message"), "```\nAdd a.txt\n```");
    assert.match(world.modelSaw(), /\+new words/);
    assert.equal(await thread.ask("/enhance fix it"), "```\nA better prompt\n```");
    await thread.prompt("/name");
    assert.deepEqual([thread.updates("session_info_update").at(-1).title, world.model.requests.at(-1).tools], [
      "A fine name",
      undefined,
    ]);
    await thread.prompt("Again");
    assert.doesNotMatch(world.modelSaw(), /new words|better prompt|fine name/);
    assert.equal(await world.git("status", "--short"), "A  a.txt\n");
  },
);

scenario("!command and !!command run as in terminal pi", async (world) => {
  const thread = await world.open(ZED);
  await thread.prompt("!echo shared-$((1+1))");
  await thread.prompt("!!echo private-$((1+1)); exit 3");
  const waiting = thread.prompt("!echo begun; sleep 600");
  await thread.sees(/"data":"begun/);
  thread.cancel();
  assert.equal((await waiting).stopReason, "cancelled");
  assert.deepEqual(thread.cards.map(({ output, exitCode }) => [output, exitCode]), [["shared-2\n", 0], [
    "private-2\n",
    3,
  ], ["begun\n\n[Command aborted]\n", null]]);
  await thread.prompt([{ type: "resource_link", name: "a", uri: "file:///a" }, "! touch x"]);
  assert.match(world.modelSaw(), /shared-2/);
  assert.doesNotMatch(world.modelSaw(), /private-/);
  assert.equal(world.exists("x"), false);
});

scenario("the start-up summary is a notice, for editors that show them", {
  settings: { quietStartup: false },
  files: { "AGENTS.md": "x" },
}, async (world) => {
  assert.match((await (await world.open(NOTICES)).sees("notice")).description, /^1 context file, 0 skills/);
  assert.equal(await (await world.open()).ask("Hi"), "OK");
});

const write = (path, content) => calls("write", { path, content });
const BIG = Array.from({ length: 9000 }, (_, index) => `line ${index}\r\n`).join("");

scenario("/undo reverts turn by turn, after a restart too, and tells the model", {
  files: { "a.txt": "zero", "big.txt": BIG },
}, async (world) => {
  let thread = await world.open();
  world.model.says(
    write("a.txt", "one"),
    calls("edit", { path: "big.txt", edits: [{ oldText: "line 4000", newText: "changed" }] }),
    { text: "Done" },
  );
  world.model.says(write("a.txt", "two"), write("a.txt", "three"), write("new.txt", "new"));
  for (const text of ["First", "Second", "No edits"]) await thread.prompt(text);
  await thread.editor.kill();
  thread = await (await world.connect()).resume(thread.id);

  assert.equal(await thread.ask("/diff"), "3 files changed:\n\n- `a.txt`\n- `big.txt`\n- `new.txt`");
  assert.deepEqual(thread.cards[0].diffs[0], {
    type: "diff",
    path: world.path("a.txt"),
    oldText: "zero",
    newText: "three",
  });
  assert.match(await thread.ask("/undo"), /a\.txt[^]*new\.txt` \(removed\)/);
  assert.deepEqual([world.read("a.txt"), world.exists("new.txt")], ["one", false]);
  await thread.prompt("/undo");
  assert.deepEqual([world.read("a.txt"), world.read("big.txt") === BIG], ["zero", true]);
  assert.match(await thread.ask("/undo"), /no changes to undo/);
  await thread.prompt("Next");
  assert.match(world.modelSaw(), /undid.*new\.txt/);
});

scenario(
  "/undo leaves and names what it must not overwrite",
  { files: { "latin1.txt": Uint8Array.of(0xe9, 10) } },
  async (world) => {
    const thread = await world.open();
    world.model.says(...["mine.txt", "../outside.txt", "latin1.txt", "ok.txt"].map((path) => write(path, "pi")));
    await thread.prompt("Go");
    world.write("mine.txt", "the user's work");
    assert.match(
      await thread.ask("/undo"),
      /Reverted[^]*latin1\.txt[^]*ok\.txt[^]*Left[^]*outside\.txt.*outside.*\n.*mine\.txt.*changed since/,
    );
    assert.deepEqual([world.read("mine.txt"), world.read("../outside.txt")], ["the user's work", "pi"]);
    assert.deepEqual(Deno.readFileSync(world.path("latin1.txt")), Uint8Array.of(0xe9, 10));
  },
);

scenario(
  "/diff git shows the working tree's changes",
  { files: { 'odd "nämé".txt': "old\n", "gone.txt": "x\n" } },
  async (world) => {
    for (const args of [["init"], ["add", "."], ["commit", "-m", "First"]]) await world.git(...args);
    world.write('odd "nämé".txt', "new\n");
    world.write("untracked.txt", "u\n");
    Deno.removeSync(world.path("gone.txt"));
    const thread = await world.open();
    await thread.prompt("/diff git");
    assert.deepEqual(thread.cards[0].diffs.map(({ path, oldText, newText }) => [path, oldText, newText]), [
      [world.path("gone.txt"), "x\n", ""],
      [world.path('odd "nämé".txt'), "old\n", "new\n"],
      [world.path("untracked.txt"), null, "u\n"],
    ]);
  },
);
