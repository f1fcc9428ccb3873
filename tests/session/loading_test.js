import assert from "node:assert/strict";
import { join } from "node:path";
import * as fc from "fast-check";
import { calls } from "../../tasks/scripted_model.ts";
import { NOTICES, ZED } from "../support/editor.ts";
import { LINGER, lingering, PID_COMMAND, piPid } from "../support/samples.ts";
import { assistant, storeSession, user } from "../support/stored.ts";
import { eventually, isAlive, scenario } from "../support/world.ts";

const FULL = { ...ZED, args: ["--permission-mode", "full-access"] };
const said = (thread) => thread.transcript.map(({ role, text, status }) => role === "tool" ? status : text);
const current = (thread) => thread.opened.configOptions.map(({ currentValue }) => currentValue);

scenario("load and resume restore the model, the thinking level and the mode", async (world) => {
  const thread = await world.open();
  for (const [id, value] of [["mode", "strict"], ["model", "scripted/deep"], ["thought_level", "low"]]) {
    await thread.set(id, value);
  }
  await thread.prompt("Remember the walrus");
  await thread.editor.end();
  const editor = await world.connect({ args: ["--", "--model", "scripted/fast"] });
  const resumed = await editor.resume(thread.id);
  assert.deepEqual([current(resumed), said(resumed)], [["strict", "scripted/deep", "low"], []]);
  await resumed.prompt("Again");
  assert.match(world.modelSaw(), /walrus/);
  assert.equal(world.model.requests.at(-1).model, "deep");
});

scenario(
  "loading a session that is open keeps its pi and replays it",
  { extensions: { pid: PID_COMMAND } },
  async (world) => {
    const thread = await world.open(NOTICES);
    await thread.prompt("Hi");
    const pid = await piPid(thread);
    const again = await thread.editor.load(thread.id, { additionalDirectories: [world.tmp] });
    assert.deepEqual([said(again), await piPid(again)], [["Hi", "OK"], pid]);
    await again.prompt("Where?");
    assert.ok(world.modelSaw().includes(world.tmp));
  },
);

scenario("a session file inside the project cannot loosen the mode", async (world) => {
  const folder = world.path("sessions");
  const withMode = (mode) =>
    storeSession(world, [user("Hi"), { type: "custom", customType: "pier.mode", data: { v: 1, mode } }], { folder });
  const editor = await world.connect({ args: ["--", "--session-dir", folder] });
  const loose = withMode("full-access");
  assert.equal(current(await editor.load(loose))[0], "accept-edits");
  assert.equal(current(await editor.load(withMode("strict")))[0], "strict");
  assert.equal(
    (await editor.request("session/fork", { sessionId: loose, cwd: world.tmp })).modes.currentModeId,
    "accept-edits",
  );
});

scenario("sessions of terminal pi and of older formats load", { files: { "a.txt": "one\ntwo\n" } }, async (world) => {
  world.model.says(
    calls("edit", { path: "a.txt", edits: [{ oldText: "two", newText: "2" }] }),
    calls("bash", { command: "echo out; exit 2" }),
  );
  await world.run(["pi", "-p", "In the terminal"]);
  const editor = await world.connect(ZED);
  const [edit, command] = (await editor.load((await editor.list({}))[0].sessionId)).cards;
  assert.deepEqual([edit.diffs[0].oldText, edit.diffs[0].newText, command.output, command.exitCode], [
    "one\ntwo\n",
    "one\n2\n",
    "out\n",
    2,
  ]);

  for (const version of [1, 2]) {
    const hook = { role: "hookMessage", customType: "hook", content: "Shown", display: true };
    const id = storeSession(world, [{ role: "user", content: "Old" }, assistant("Answer"), hook, {
      ...hook,
      display: false,
    }], { version });
    const fork = await editor.request("session/fork", { sessionId: id, cwd: world.cwd });
    for (const thread of [await editor.load(id), await editor.load(fork.sessionId)]) {
      assert.deepEqual(said(thread), ["Old", "Answer", "\n\n> **hook**\n> \n> Shown\n\n"]);
      await thread.prompt("New");
      assert.match(world.modelSaw(), /Old.*Answer.*New/);
    }
  }
});

scenario("a call that a crash cut off replays as failed", async (world) => {
  const thread = await world.open(FULL);
  world.model.says(calls("bash", { command: LINGER }));
  thread.prompt("Run").catch(() => {});
  await lingering(thread);
  await thread.editor.kill();
  assert.deepEqual(said(await (await world.connect(ZED)).load(thread.id)), ["Run", "failed"]);
});

scenario("killed at any point of a turn, a session keeps every finished message and goes on", {
  extensions: { pid: PID_COMMAND },
}, async (world) => {
  let steps = 0;
  world.model.otherwise = ({ messages }) => {
    const step = messages.length - messages.findLastIndex(({ role }) => role === "user");
    return step < 7
      ? { text: `Step ${++steps}.`, ...calls("write", { path: `${steps}.txt`, content: "x" }) }
      : { text: "End." };
  };
  let thread = await world.open({ ...NOTICES, args: FULL.args });
  await thread.prompt("Start");
  for (
    const [after, victims] of await fc.sample(
      fc.tuple(fc.integer({ min: 1, max: 18 }), fc.constantFrom("pi", "adapter", "both")),
      { seed: 2027, numRuns: 6 },
    )
  ) {
    const { editor } = thread;
    const pid = await piPid(thread);
    const start = editor.frames.length;
    thread.prompt(`Killing ${victims}`).catch(() => {});
    await editor.until(() => editor.frames.length >= start + after);
    if (victims !== "adapter") process.kill(pid, "SIGKILL");
    await (victims === "pi" ? editor.end() : editor.kill());
    await eventually(() => !isAlive(pid));
    // A message is finished once a later one has begun.
    const finished = thread.transcript.filter(({ role }) => role === "agent").slice(0, -1);
    thread = await (await world.connect({ ...NOTICES, args: FULL.args })).load(thread.id);
    for (const { id, text } of finished) assert.equal(thread.transcript.find((item) => item.id === id)?.text, text);
    assert.ok(thread.cards.every(({ status }) => status === "completed" || status === "failed"));
    assert.match(await thread.ask("Go on"), /End\.$/);
    assert.match(world.modelSaw(), /Start/);
  }
});

scenario("terminal pi continues our session, and we pick up what it added before the next turn", async (world) => {
  const thread = await world.open();
  await thread.set("mode", "standard");
  await thread.prompt("In the editor");
  world.model.says({ text: "Terminal answer" });
  assert.equal((await world.run(["pi", "--session", thread.id, "-p", "In the terminal"])).stdout, "Terminal answer\n");
  assert.match(world.modelSaw(), /In the editor.*In the terminal/);
  await thread.set("mode", "strict");
  await thread.prompt("Back again");
  assert.match(world.modelSaw(), /In the editor.*In the terminal.*Terminal answer.*Back again/);
  assert.deepEqual(said(thread), ["OK", "In the terminal", "Terminal answer", "OK"]);
});

scenario("a torn last line costs that line only", async (world) => {
  const thread = await world.open();
  await thread.prompt("One");
  const tear = () =>
    Deno.writeTextFileSync(world.sessionFile(thread.id), '{"type":"message","id":"torn","mess', { append: true });
  tear();
  await thread.prompt("Two");
  await thread.request("session/close");
  tear();
  await thread.request("session/set_title", { title: "Mended" });
  assert.deepEqual(said(await thread.editor.load(thread.id)), ["One", "OK", "Two", "OK"]);
  assert.equal((await thread.editor.list({}))[0].title, "Mended");
});

scenario(
  "a session without a message survives a restart of pi",
  { extensions: { pid: PID_COMMAND } },
  async (world) => {
    const thread = await world.open({
      ...NOTICES,
      session: { systemPrompt: { mode: "append", content: [{ type: "text", text: "Be terse" }] } },
    });
    await thread.set("mode", "strict");
    await thread.set("model", "scripted/deep");
    await thread.request("session/set_title", { title: "Early" });
    process.kill(await piPid(thread), "SIGKILL");
    await thread.sees(/next prompt restarts it/);
    await thread.prompt("Hi");
    await thread.request("session/close");
    const loaded = await thread.editor.load(thread.id);
    assert.deepEqual([current(loaded).slice(0, 2), (await thread.editor.list({}))[0].title], [[
      "strict",
      "scripted/deep",
    ], "Early"]);
    await loaded.prompt("Hi");
    assert.match(world.modelSaw(), /Be terse/);
  },
);

const SWITCHER = `(pi) => pi.registerCommand("away", { handler: async (_, ctx) => void await ctx.newSession() })`;

scenario("an extension may not switch sessions", { extensions: { switcher: SWITCHER } }, async (world) => {
  const thread = await world.open();
  await thread.prompt("Remember the walrus");
  assert.match(await thread.ask("/away"), /tried to switch/);
  await thread.prompt("Again");
  assert.match(world.modelSaw(), /walrus/);
});

scenario("a session whose folder is gone says so, and can be forked into another", async (world) => {
  const cwd = join(world.dir, "gone");
  const sessionId = storeSession(world, [user("Remember the walrus"), assistant("Yes")], { cwd });
  const editor = await world.connect();
  await assert.rejects(editor.load(sessionId, { cwd }), { message: /folder .*gone" no longer exists.*fork/ });
  await editor.thread((await editor.request("session/fork", { sessionId, cwd: world.cwd })).sessionId).prompt("Again");
  assert.match(world.modelSaw(), /walrus/);
});

scenario("a fork holds the whole session or what precedes a cursor, and leaves its source alone", async (world) => {
  const thread = await world.open({ capabilities: { session: { cursors: {} } } });
  for (const text of ["One", "Two"]) await thread.prompt(text);
  const source = world.read(world.sessionFile(thread.id));
  const forked = async (params) =>
    await thread.editor.load((await thread.request("session/fork", { cwd: world.cwd, ...params })).sessionId);
  assert.deepEqual(said(await forked()), ["One", "OK", "Two", "OK"]);
  const cut = await forked({ cursorId: thread.updates("cursor_update")[1].cursorId });
  await cut.prompt("Instead");
  assert.doesNotMatch(world.modelSaw().replace(/^.*?"role":"user"/, ""), /Two/);
  await assert.rejects(forked({ cursorId: "made-up" }), { code: -32602 });
  const [, id] = (await thread.ask("/fork 2")).match(/`(.+)`/);
  assert.deepEqual(said(await thread.editor.load(id)), ["One", "OK"]);
  assert.equal(world.read(world.sessionFile(thread.id)), source);
  assert.equal(await thread.ask("Three"), "OK");
});

scenario("a rewind lasts over a restart, and /tree brings the turns back", async (world) => {
  let thread = await world.open();
  for (const text of ["One", "Two", "Three"]) await thread.prompt(text);
  await thread.set("mode", "strict");
  await assert.rejects(thread.prompt("/rewind 9"), { message: /from 1 to 3/ });
  assert.match(await thread.ask("/rewind 2"), /Two/);
  await thread.editor.kill();
  thread = await (await world.connect()).load(thread.id);
  assert.deepEqual([said(thread), current(thread)[0]], [["One", "OK"], "strict"]);
  const [, back] = (await thread.ask("/tree")).match(/^1\. One\n\nOther branches:\n\n- `(.+)`: Three$/);
  await thread.prompt(back);
  await thread.prompt("Four");
  assert.match(world.modelSaw(), /One.*Two.*Three.*Four/);
  await thread.prompt("/rewind 1");
  assert.deepEqual(said(await thread.editor.load(thread.id)), []);
});

const DAEMON =
  `(pi) => pi.registerCommand("daemon", { handler: async () => void process.getBuiltinModule("node:child_process").spawn("sleep", ["600"]) })`;

scenario("idle sessions beyond the last three give up their pi, unless they have work, and wake on the next request", {
  linux: true,
  extensions: { daemon: DAEMON },
}, async (world) => {
  const editor = await world.connect({ args: ["--idle-sleep", "0.005", "--permission-mode", "full-access"] });
  const threads = [];
  for (const first of ["Remember the walrus", "/daemon", "Start a task", "Hi", "Hi", "Hi", "Hi"]) {
    if (first === "Start a task") world.model.says(calls("background_shell", { command: "sleep 600" }));
    threads.push(await editor.newSession());
    await threads.at(-1).prompt(first);
  }
  const asleep = async () =>
    (await editor.request("_pi-acp/runtime-info")).sessions.map(({ asleep }) => Number(asleep)).join("");
  await eventually(async () => await asleep() === "1001000");
  await eventually(() => world.processes().filter(({ command }) => command.includes("--pier-standby")).length === 5);
  assert.equal(await threads[0].ask("Again"), "OK");
  assert.match(world.modelSaw(), /walrus/);
  assert.deepEqual(said(threads[0]), ["OK", "OK"]);
});
