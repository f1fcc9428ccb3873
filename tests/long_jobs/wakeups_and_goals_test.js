/** The model goes on by itself: when a task ends, and while a goal is open. */
import assert from "node:assert/strict";
import { calls } from "../../tasks/scripted_model.ts";
import { scriptAgents, waitsForIt } from "../support/agents.ts";
import { air, airOf, NOTICES, V2, ZED } from "../support/editor.ts";
import { UNASKED } from "../support/trees.ts";
import { scenario } from "../support/world.ts";

const DEAF = { name: "agent-shell", ...UNASKED };
const spawns = (prompt) => calls("spawn_agent", { prompt });
const lastSeen = ({ messages }) => JSON.stringify(messages.slice(-2));
const hears = (request) => ({ text: `Woke to ${lastSeen(request).match(/result-\w+/)}` });
const UNTIL_GO = "until [ -e go ]; do sleep 0.02; done; echo result-$((6 * 7))";

/** The parent starts a child and stops. The child ends when the test says. */
function scriptChild(world, ...later) {
  const { promise: hold, resolve: finish } = Promise.withResolvers();
  scriptAgents(world, {
    Go: [spawns("Job"), { text: "Started" }, ...later],
    Job: [{ text: "result-child", hold }],
  });
  return finish;
}

for (const [name, options] of Object.entries({ v1: ZED, v2: V2 })) {
  scenario(`${name}: the end of a subagent starts a turn`, async (world) => {
    const finish = scriptChild(world, hears);
    const thread = await world.open({ ...options, ...UNASKED });
    assert.equal((await thread.prompt("Go")).stopReason, "end_turn");
    finish();
    await thread.sees(/Woke to result-child/);
    assert.match(JSON.stringify(thread.transcript.filter(({ role }) => role === "user").at(-1)), /task has ended/);
    await thread.prompt("Thanks");
    assert.equal(world.model.requests.length, 5);
  });
}

scenario(
  "for an editor that is deaf between turns, the turn stays open through each end",
  { linux: true },
  async (world) => {
    const finish = scriptChild(world, calls("background_shell", { command: UNTIL_GO, wake: true }), {
      text: "Building",
    }, hears);
    const thread = await world.open(DEAF);
    const turn = thread.prompt("Go");
    await thread.sees(/Started/);
    finish();
    await thread.sees(/Building/);
    world.write("go", "");
    assert.equal((await turn).stopReason, "end_turn");
    assert.match(thread.text, /Woke to result-42/);
  },
);

scenario("a command wakes the model only if it was started to", { linux: true }, async (world) => {
  for (const options of [DEAF, UNASKED]) {
    const thread = await world.open(options);
    world.model.says(calls("background_shell", { command: UNTIL_GO }), { text: "Serving" });
    await thread.prompt("Go");
    const before = world.model.requests.length;
    world.write("go", "");
    while (/running/.test(await thread.ask("/tasks")));
    await thread.prompt("And?");
    assert.equal(world.model.requests.length, before + 1);
    assert.match(world.modelSaw(), /result-42/);
    Deno.removeSync(world.path("go"));
  }
  const thread = await world.open(UNASKED);
  world.model.says(calls("background_shell", { command: UNTIL_GO, wake: true }), { text: "Building" }, hears);
  await thread.prompt("Go");
  world.write("go", "");
  await thread.sees(/Woke to result-42/);
});

scenario(
  "an end that comes during the model's last message is answered, and one that it waited for is not",
  async (world) => {
    const thread = await world.open(UNASKED);
    const speaking = Promise.withResolvers();
    const childEnded = thread.sees(({ status }) => status === "completed");
    scriptAgents(world, {
      Go: [
        spawns("Job"),
        () => {
          speaking.resolve();
          return { text: "Bye", hold: childEnded };
        },
        hears,
        spawns("Next"),
        waitsForIt,
      ],
      Job: [{ text: "result-child", hold: speaking.promise }],
    });
    assert.match(await thread.ask("Go"), /Woke to result-child/);
    await thread.prompt("Again");
    await thread.prompt("/tasks");
    assert.equal(world.modelSaw().match(/Go on with its result/g).length, 1);
  },
);

for (const [name, options] of Object.entries({ "in a turn that waits": DEAF, "between turns": UNASKED })) {
  scenario(`a cancel ${name} stops the waiting, and the model still hears of the end`, async (world) => {
    const finish = scriptChild(world);
    const thread = await world.open(options);
    const turn = thread.prompt("Go");
    await (options === DEAF ? thread.sees(/Started/) : turn);
    thread.cancel();
    assert.equal((await turn).stopReason, options === DEAF ? "cancelled" : "end_turn");
    assert.match(await thread.ask("/tasks"), /running/);
    finish();
    while (/running/.test(await thread.ask("/tasks")));
    await thread.prompt("And?");
    assert.equal(world.model.requests.length, 4);
    assert.match(world.modelSaw(), /result-child/);
  });
}

scenario("nothing wakes the model after a rewind, and a command does not after an error", async (world) => {
  const refused = { error: { status: 400, message: "No" } };
  for (const [options, reply] of [[UNASKED, { text: "Started" }], [DEAF, refused]]) {
    const { promise: hold, resolve: finish } = Promise.withResolvers();
    scriptAgents(world, { Go: [spawns("Job"), reply], Job: [{ text: "Done", hold }] });
    const thread = await world.open(options);
    if (reply === refused) await assert.rejects(thread.prompt("Go"), /No/);
    else for (const text of ["Go", "/rewind 1"]) await thread.prompt(text);
    assert.match(await thread.ask("/tasks"), /running/);
    finish();
    while (/running/.test(await thread.ask("/tasks")));
    await thread.prompt("/tasks");
    assert.equal(world.model.requests.splice(0).length, 3);
  }
});

scenario("the user can speak while a turn waits", async (world) => {
  const finish = scriptChild(world, { text: "Steered" }, { text: "Queued" }, hears);
  const thread = await world.open(DEAF);
  const first = thread.prompt("Go");
  await thread.sees(/Started/);
  await thread.steer("Also this");
  await thread.sees(/Steered/);
  const second = thread.prompt("And this");
  await first;
  await thread.sees(/Queued/);
  finish();
  await second;
  assert.match(thread.text, /Woke to result-child/);
});

const writes = (path) => calls("write", { path, content: "x" });

scenario("a goal sends the model back until it closes it, and setting one starts no turn", async (world) => {
  const thread = await world.open();
  await thread.prompt("/goal Write three files");
  assert.equal(world.model.requests.length, 0);
  const pause = { text: "I did a third" };
  world.model.says(writes("a"), pause, pause, writes("b"), pause, pause, writes("c"), calls("complete_goal", {}));
  assert.equal((await thread.prompt("Go")).stopReason, "end_turn");
  assert.equal(world.model.requests.length, 9);
  assert.equal(thread.updates("user_message_chunk").length, 4);
  assert.match(await thread.ask("/goal"), /complete/);
});

scenario("a goal stops after two rounds with nothing new, on a cancel, and in plan mode", async (world) => {
  const thread = await world.open(NOTICES);
  await thread.prompt("/goal Win");
  world.model.otherwise = ({ messages }) =>
    messages.at(-1).role === "tool" ? { text: "Hm" } : calls("bash", { command: "ls" });
  await thread.prompt("Go");
  assert.equal(world.model.requests.length, 6);
  assert.match(thread.notices.join(), /nothing new in two rounds/);

  world.model.says({ text: "One" }, { text: "Two", hold: new Promise(() => {}) });
  const turn = thread.prompt("Go");
  await thread.sees(/Two/);
  thread.cancel();
  assert.equal((await turn).stopReason, "cancelled");
  await thread.set("mode", "plan");
  world.model.says({ text: "Which way?" });
  await thread.prompt("Go");
  assert.equal(world.model.requests.length, 9);
  assert.match(await thread.ask("/goal"), /active/);
});

scenario("a goal makes way for a command, and then goes on", async (world) => {
  const thread = await world.open();
  await thread.prompt("/goal Win");
  const queued = Promise.withResolvers();
  world.model.says({ text: "Half", hold: queued.promise }, calls("complete_goal", { blocked: false }), { text: "Won" });
  const turns = [thread.prompt("Go"), thread.prompt("/goal")];
  await thread.sees(/Half/);
  queued.resolve();
  await Promise.all(turns);
  assert.match(thread.text, /Half.*Goal \(active\).*Won/s);
  assert.match(await thread.ask("/goal"), /complete/);
});

scenario("a blocked goal waits for the user's answer", async (world) => {
  const thread = await world.open(air());
  await thread.prompt("/goal Deploy");
  world.model.says(calls("complete_goal", { blocked: "No password" }), { text: "What is it?" });
  await thread.prompt("Go");
  const goals = () => thread.updates().flatMap((update) => airOf(update)?.goal ?? []);
  assert.deepEqual([goals().at(-1).status, goals().at(-1).lastReason], ["blocked", "No password"]);
  world.model.says({ text: "Thanks" }, calls("complete_goal", {}));
  await thread.prompt("It is in the vault");
  assert.deepEqual(goals().map(({ status }) => status), ["active", "blocked", "active", "complete"]);
});

scenario("a goal does not hurry a model that waits for a subagent", async (world) => {
  const thread = await world.open(UNASKED);
  await thread.prompt("/goal Win");
  const { promise: hold, resolve: finish } = Promise.withResolvers();
  scriptAgents(world, {
    Go: [spawns("Job"), { text: "Started" }, { text: "Half" }, calls("complete_goal", {}), { text: "Won" }],
    Job: [{ text: "Done", hold }],
  });
  await thread.prompt("Go");
  assert.doesNotMatch(thread.text, /Half/);
  finish();
  await thread.sees(/Won/);
});
