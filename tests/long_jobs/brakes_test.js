/** What stops a model that would run on: repeated failures, and a budget. */
import assert from "node:assert/strict";
import { calls } from "../../tasks/scripted_model.ts";
import { scriptAgents, waitsForIt } from "../support/agents.ts";
import { chooses, never, V2 } from "../support/editor.ts";
import { UNASKED } from "../support/trees.ts";
import { scenario } from "../support/world.ts";

const BAD_EDIT = calls("edit", { path: "a", edits: [{ oldText: "absent", newText: "x" }] });
const NOTE = /failed in the same way 3 times/;
const titles = ({ editor }) => editor.questions.map((question) => question.toolCall?.title ?? question.title);

function answering(thread, ...answers) {
  thread.editor.handlers["session/request_permission"] = () => chooses(answers.shift() ?? "stop");
}

const LOOPS = {
  "an edit": BAD_EDIT,
  "arguments that pi refuses": calls("read", {}),
  "a tool that does not exist": calls("frob", {}),
};
for (const [name, reply] of Object.entries(LOOPS)) {
  scenario(`the same failure of ${name} earns a note, then a question`, { files: { a: "a" } }, async (world) => {
    const thread = await world.open();
    world.model.otherwise = reply;
    answering(thread, "go_on", "stop");
    assert.equal((await thread.prompt("Go")).stopReason, "max_turn_requests");
    assert.deepEqual([NOTE.test(world.modelSaw(2)), NOTE.test(world.modelSaw(3))], [false, true]);
    assert.deepEqual(titles(thread), Array(2).fill("The same call has failed 5 times. Go on?"));
    assert.equal(world.model.requests.length, 10);
    world.model.says({ text: "Still here" });
    assert.equal(await thread.ask("Hi"), "Still here");
  });
}

scenario(
  "a loop of reading and failing is stopped, and failures between real work are not",
  { files: { a: "a" } },
  async (world) => {
    const thread = await world.open(V2);
    answering(thread);
    for (let index = 0; index < 7; index++) {
      world.model.says(
        calls("write", { path: `b${index}`, content: "" }),
        BAD_EDIT,
      );
    }
    assert.equal((await thread.prompt("Go")).stopReason, "end_turn");
    assert.doesNotMatch(world.modelSaw(), NOTE);

    let step = 0;
    world.model.otherwise = () => step++ % 2 ? BAD_EDIT : calls("read", { path: "a" });
    await thread.prompt("/goal Win");
    assert.equal((await thread.prompt("Go")).stopReason, "max_turn_requests");
    assert.equal(step, 10);
  },
);

scenario("a task that keeps failing is stopped too, whatever times it prints", { linux: true }, async (world) => {
  const thread = await world.open({ ...UNASKED, name: "agent-shell" });
  const start = calls("background_shell", { command: "sleep 0.1; echo failed in ${RANDOM}ms; exit 1", wake: true });
  world.model.otherwise = ({ messages }) => messages.at(-1).role === "tool" ? { text: "Started" } : start;
  answering(thread);
  assert.equal((await thread.prompt("Go")).stopReason, "max_turn_requests");
  assert.match(titles(thread).join(), /^The same call has failed [56] times\. Go on\?$/);
  assert.match(world.modelSaw(), NOTE);
});

scenario("a cancel withdraws the question, and ends the turn as cancelled", { files: { a: "a" } }, async (world) => {
  const thread = await world.open();
  thread.editor.handlers["session/request_permission"] = never;
  world.model.otherwise = BAD_EDIT;
  const turn = thread.prompt("Go");
  await thread.editor.until(() => thread.editor.questions[0]);
  thread.cancel();
  assert.equal((await turn).stopReason, "cancelled");
  assert.equal(world.model.requests.length, 5);
});

/** Each costs a little over 30 cents. */
let steps = 0;
const costly = () => ({ ...calls("bash", { command: `echo ${steps++}` }), inputTokens: 100_000 });
const costs = (thread) => thread.updates("usage_update").map(({ cost }) => cost.amount.toFixed(1));

scenario("a budget earns a note, then a question, and the cost shows after every step", async (world) => {
  const thread = await world.open();
  assert.match(await thread.ask("/budget $1"), /has cost \$0\.00\. Pier asks at \$1\.00/);
  world.model.otherwise = costly;
  answering(thread, "go_on", "stop");
  assert.equal((await thread.prompt("Go")).stopReason, "max_turn_requests");
  assert.deepEqual([2, 3].map((index) => /of its budget of \$1\.00/.test(world.modelSaw(index))), [false, true]);
  assert.deepEqual(titles(thread), ["This session has cost $1.20. Go on?", "This session has cost $2.40. Go on?"]);
  assert.deepEqual([...new Set(costs(thread))], ["0.0", "0.3", "0.6", "0.9", "1.2", "1.5", "1.8", "2.1", "2.4"]);

  await thread.editor.end();
  const again = await (await world.connect()).resume(thread.id);
  answering(again);
  assert.equal((await again.prompt("More")).stopReason, "max_turn_requests");
  assert.equal(world.model.requests.length, 8);
  await assert.rejects(again.prompt("/budget 1,5"), /give US dollars above 0/);
  assert.match(await again.ask("/budget off"), /has no budget/);
  world.model.says({ text: "Free" });
  assert.equal(await again.ask("More"), "Free");
});

scenario("--max-cost counts subagents as they work, and one answer stops them all", async (world) => {
  const thread = await world.open({ args: [...UNASKED.args, "--max-cost", "1"] });
  const spawn = (prompt) => ({ name: "spawn_agent", input: { prompt } });
  scriptAgents(world, {
    Go: [{ calls: [spawn("One"), spawn("Two")] }, waitsForIt],
    One: Array(20).fill(costly),
    Two: Array(20).fill(costly),
  });
  answering(thread);
  assert.equal((await thread.prompt("Go")).stopReason, "max_turn_requests");
  while (/running/.test(await thread.ask("/tasks")));
  assert.equal(thread.editor.questions.length, 1);
  assert.ok(["0.3", "0.6", "0.9"].every((cost) => costs(thread).includes(cost)));
  const spent = (world.model.requests.length - 2) * 0.3;
  assert.ok(spent < 1.6, `${spent}`);
  assert.deepEqual(costs(thread), costs(thread).toSorted(), "The cost never falls");
  assert.match(await thread.ask("/budget"), new RegExp(`has cost \\$${spent.toFixed(1)}`));
});

scenario("a budget that is set during a run holds for that run, and a review asks again", {
  needs: "git",
  files: { a: "" },
}, async (world) => {
  await world.git("init");
  const thread = await world.open();
  world.model.says(async () => {
    await thread.steer("/budget 0.5");
    await thread.sees(/Pier asks at/);
    return costly();
  });
  world.model.otherwise = costly;
  answering(thread);
  assert.equal((await thread.prompt("Go")).stopReason, "max_turn_requests");
  await thread.prompt("/review");
  assert.deepEqual([world.model.requests.length, thread.editor.questions.length], [2, 2]);
});
