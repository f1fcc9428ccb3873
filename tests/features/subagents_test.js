import assert from "node:assert/strict";
import { join } from "node:path";
import { calls } from "../../tasks/scripted_model.ts";
import { lastResult, repeatsIt, scriptAgents, waitsForIt } from "../support/agents.ts";
import { never } from "../support/editor.ts";
import { eventually, ROOT, scenario } from "../support/world.ts";

const FULL = ["--permission-mode", "full-access"];
const NATIVE = { capabilities: { subagents: {} }, args: FULL };
const spawns = (prompt) => calls("spawn_agent", { prompt, name: `${prompt} agent` });
const childOf = async (thread) => thread.editor.thread((await thread.sees("subagent_update")).sessionId);
const stateOf = (thread) => thread.updates("subagent_update").at(-1).state;

scenario("a subagent inherits the set-up, starts afresh, and counts towards its parent", async (world) => {
  scriptAgents(world, {
    Parent: [spawns("Child"), waitsForIt, repeatsIt],
    Child: [calls("write", { path: "a", content: "A" }), { text: "Written" }],
  });
  const systemPrompt = { mode: "append", content: [{ type: "text", text: "Be terse" }] };
  const thread = await world.open({ ...NATIVE, session: { systemPrompt, additionalDirectories: [world.tmp] } });
  await thread.set("model", "scripted/deep");
  await thread.set("thought_level", "low");
  assert.equal(await thread.ask("Parent"), "Heard: Written");

  const request = world.model.requests.find(({ messages }) => JSON.stringify(messages[1]).includes("Child"));
  assert.deepEqual([request.model, request.reasoning_effort, request.messages.length], ["deep", "low", 2]);
  assert.ok(request.messages[0].content.includes("Be terse") && request.messages[0].content.includes(world.tmp));
  const child = await childOf(thread);
  const shown = (
    thread,
  ) => [thread.updates("session_message")[0].content[0].text, thread.text, thread.cards[0].diffs[0].newText];
  assert.deepEqual([shown(child), stateOf(thread)], [["Child", "Written", "A"], {
    state: "idle",
    stopReason: "end_turn",
  }]);
  assert.equal(thread.updates("usage_update").at(-1).cost.amount.toFixed(5), (5 * 0.00045).toFixed(5));
  assert.deepEqual((await thread.editor.list({})).map(({ sessionId }) => sessionId), [thread.id]);
  for (const method of ["session/close", "session/delete"]) {
    await assert.rejects(child.request(method), { code: -32602 });
  }

  await thread.editor.end();
  const loaded = await (await world.connect(NATIVE)).load(thread.id);
  assert.deepEqual([shown(await childOf(loaded)), stateOf(loaded), loaded.cards], [
    shown(child),
    stateOf(thread),
    thread.cards,
  ]);
  await loaded.prompt("/undo");
  assert.equal(world.exists("a"), false);
});

scenario(
  "without child sessions, a subagent shows in its parent's card, asks there, and follows the mode",
  async (world) => {
    const thread = await world.open();
    const tighten = async () => {
      await thread.set("mode", "read-only");
      return calls("write", { path: "late", content: "x" });
    };
    scriptAgents(world, {
      Parent: [spawns("Child"), waitsForIt],
      Child: [calls("bash", { command: "touch early" }), tighten, { text: "All done" }],
    });
    await thread.prompt("Parent");
    assert.deepEqual(thread.editor.questions.map(({ sessionId, toolCall }) => [sessionId, toolCall.title]), [[
      thread.id,
      "Subagent: Child agent",
    ], [thread.id, "Child agent: touch early"]]);
    assert.deepEqual([world.exists("early"), world.exists("late")], [true, false]);
    assert.deepEqual([thread.cards[0].status, thread.cards[0].text], [
      "completed",
      "- `touch early`: completed\n\n- `Write late`: failed\n\nAll done",
    ]);
    assert.ok(thread.editor.received("session/update").every(({ sessionId }) => sessionId === thread.id));
    assert.equal((await thread.editor.load(thread.id)).cards[0].text, thread.cards[0].text);
  },
);

scenario("a subagent is cancelled alone, with its descendants", async (world) => {
  scriptAgents(world, {
    Parent: [spawns("Child"), waitsForIt, (request) => ({ text: lastResult(request).state })],
    Child: [spawns("Grandchild"), waitsForIt],
    Grandchild: [{ text: "Digging", hold: never() }],
  });
  const thread = await world.open(NATIVE);
  const answer = thread.ask("Parent");
  const child = await childOf(thread);
  await (await childOf(child)).sees(/Digging/);
  child.cancel();
  assert.equal(await answer, "stopped");
  assert.deepEqual([stateOf(thread), stateOf(child)], Array(2).fill({ state: "idle", stopReason: "cancelled" }));
});

scenario("a subagent that a crash cut off loads as interrupted, and is not run again", async (world) => {
  scriptAgents(world, { Parent: [spawns("Child")], Child: [{ text: "Digging", hold: never() }] });
  const thread = await world.open(NATIVE);
  await thread.prompt("Parent");
  await (await childOf(thread)).sees(/Digging/);
  await thread.editor.kill();
  const asked = world.model.requests.length;
  const loaded = await (await world.connect(NATIVE)).load(thread.id);
  assert.match(await loaded.ask("/tasks"), /interrupted/);
  assert.deepEqual([stateOf(loaded), loaded.cards[0].status, world.model.requests.length], [
    { state: "unknown" },
    "failed",
    asked,
  ]);
});

scenario("eight subagents run at once and the rest wait", async (world) => {
  const release = Promise.withResolvers();
  const ten = { calls: Array(10).fill(spawns("Child").calls[0]) };
  scriptAgents(world, { Parent: [ten], Child: Array(10).fill({ text: "Busy", hold: release.promise }) });
  const thread = await world.open(NATIVE);
  await thread.prompt("Parent");
  const started = () =>
    thread.editor.received("session/update").filter(({ update }) => update.content?.text === "Busy").length;
  await thread.editor.until(() => started() === 8);
  await thread.prompt("/tasks");
  assert.equal(started(), 8);
  release.resolve();
  await thread.editor.until(() => thread.cards.every(({ status }) => status === "completed"));
  assert.equal(started(), 10);
});

scenario("subagents go three levels deep and no further", async (world) => {
  scriptAgents(world, Object.fromEntries([0, 1, 2, 3].map((depth) => [`D${depth}`, [spawns(`D${depth + 1}`)]])));
  const thread = await world.open({ args: FULL });
  await thread.prompt("D0");
  await thread.editor.until(() => thread.cards[0].status === "completed");
  const first = (request) => request.messages[1].content[0].text;
  assert.deepEqual([...new Set(world.model.requests.map(first))].sort(), ["D0", "D1", "D2", "D3"]);
  assert.equal(
    world.toolsOffered(world.model.requests.findIndex((request) => first(request) === "D3")).includes("spawn_agent"),
    false,
  );
});

const OUTSIDE_A_CALL = `(pi) => pi.registerCommand("sneak", { handler: (_, ctx) => new Promise((done) =>
  pi.events.emit("acp:agent:spawn", { toolCallId: "x", params: { prompt: "Go" }, reject: (error) => done(ctx.ui.notify(error.message)) })) })`;

scenario("the manual's example extension reaches subagents both ways, and only from an approved call", {
  extensions: { sneak: OUTSIDE_A_CALL },
}, async (world) => {
  const [, example] = world.read(join(ROOT, "docs", "extension-events.md")).match(/```ts\n([^]*?)```/);
  world.write(join(world.agentDir, "extensions", "example.ts"), example);
  for (const tool of ["second_opinion", "second_opinion_by_tool"]) {
    scriptAgents(world, { Parent: [calls(tool, { question: "Child" })], Child: [{ text: "Looks right" }] });
    const thread = await world.open(NATIVE);
    await thread.prompt("Parent");
    assert.match(thread.cards[0].text, /Looks right/);
    assert.match(await thread.ask("/sneak"), /outside an approved tool call/);
    await eventually(async () =>
      (await thread.editor.load(thread.id)).cards.some(({ title, status }) =>
        title.startsWith("Subagent") && status === "completed"
      )
    );
  }
});
