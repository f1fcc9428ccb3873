import assert from "node:assert/strict";
import { calls } from "../../tasks/scripted_model.ts";
import { chooses, NOTICES } from "../support/editor.ts";
import { LINGER, lingering, PID_COMMAND, piPid, PNG } from "../support/samples.ts";
import { scenario } from "../support/world.ts";

const userTexts = (world) =>
  world.model.requests.at(-1).messages.filter(({ role }) => role === "user").map(({ content }) => content[0].text);

scenario("steering joins the running turn, and a second prompt waits for its own", async (world) => {
  const thread = await world.open();
  const release = Promise.withResolvers();
  world.model.says({ text: "Working. ", hold: release.promise }, { text: "Steered. " }, { text: "Second." });
  const first = thread.prompt("One").then(() => thread.text);
  await thread.sees("agent_message_chunk");
  const second = thread.prompt("Two");
  assert.deepEqual(await thread.steer("Left a bit"), { outcome: "injected" });
  await thread.prompt("/queue");
  assert.match(thread.text, /- Two/);
  release.resolve();
  assert.match(await first, /Steered\. $/);
  await second;
  assert.deepEqual([userTexts(world), thread.updates("user_message_chunk")], [["One", "Left a bit", "Two"], []]);
});

scenario("steering an idle session starts a turn, or asks for a prompt", async (world) => {
  const thread = await world.open();
  const asking = (steering) => thread.steer("Go", { _meta: { steering } });
  assert.deepEqual(await asking({ idleBehavior: "promptRequired" }), {
    outcome: "promptRequired",
    reason: "noRunningTurn",
  });
  for (const bad of [{ idleBehavior: "other" }, "text"]) await assert.rejects(asking(bad), { code: -32602 });
  assert.equal(world.model.requests.length, 0);
  world.model.says({ error: { status: 500, message: "No luck" } });
  assert.deepEqual(await thread.steer("Go"), { outcome: "startedNewTurn" });
  await thread.sees(/No luck/);
  await thread.set("model", "scripted/deep");
  await assert.rejects(thread.steer({ type: "image", data: PNG, mimeType: "image/png" }), { code: -32600 });
  await thread.editor.request("providers/disable", { providerId: "scripted" });
  assert.deepEqual(await thread.steer("Go"), { outcome: "failed" });
});

scenario("whenever steering arrives, it is delivered once and in order", async (world) => {
  const thread = await world.open();
  const sent = [];
  for (let round = 0; round < 25; round++) {
    const start = thread.editor.frames.length;
    const turn = thread.prompt(`prompt ${round}`);
    for (let pings = round % 12; pings > 0 && thread.editor.frames.length < start + 40; pings--) {
      await thread.editor.request("_pi-acp/ping");
    }
    await Promise.all([turn, thread.steer(`steer ${round}a`), thread.steer(`steer ${round}b`)]);
    sent.push(`prompt ${round}`, `steer ${round}a`, `steer ${round}b`);
  }
  await thread.prompt("last");
  // Steering may overtake a prompt that waits, but never other steering.
  const ofKind = (texts) => ["prompt", "steer"].map((kind) => texts.filter((text) => text.startsWith(kind)));
  assert.deepEqual(ofKind(userTexts(world)), ofKind(sent));
});

scenario(
  "steering that a crash keeps from the model is handed back",
  { extensions: { pid: PID_COMMAND } },
  async (world) => {
    const thread = await world.open(NOTICES);
    const pid = await piPid(thread);
    world.model.says({ text: "Working", hold: new Promise(() => {}) });
    const turn = thread.prompt("One");
    await thread.sees("agent_message_chunk");
    await thread.steer("Important words");
    process.kill(pid, "SIGKILL");
    await assert.rejects(turn);
    assert.match(thread.notices.at(-1), /before the model saw "Important words"/);
  },
);

const STEPS = [{ content: "Look", status: "completed" }, { content: "Fix", status: "pending", priority: "high" }];

scenario("update_plan feeds the plan panel, live and on load", async (world) => {
  world.model.says(calls("update_plan", { entries: STEPS }));
  const thread = await world.open({ args: ["--permission-mode", "strict"] });
  await thread.prompt("Go");
  const entries = [{ ...STEPS[0], priority: "medium" }, STEPS[1]];
  assert.deepEqual([thread.updates("plan")[0].entries, thread.editor.questions], [entries, []]);
  await thread.editor.end();
  assert.deepEqual(
    (await (await world.connect({ capabilities: { plan: {} } })).load(thread.id)).updates("plan_update")[0].plan
      .entries,
    entries,
  );
});

scenario("in plan mode a finished plan is reviewed, and approval carries it out", async (world) => {
  const thread = await world.open({ args: ["--permission-mode", "standard"] });
  await thread.set("mode", "plan");
  const answers = ["keep_planning", "approve", "allow_once"];
  thread.editor.handlers["session/request_permission"] = () => chooses(answers.shift());
  world.model.says(
    { text: "Which file?" },
    { text: "1. Guess" },
    { text: "1. Write a" },
    calls("write", { path: "a", content: "A" }),
  );
  for (const text of ["Plan", "Any", "Try again"]) await thread.prompt(text);
  const [, review] = thread.editor.questions;
  assert.deepEqual([review.toolCall.kind, review.toolCall.rawInput.plan, world.read("a")], [
    "switch_mode",
    "1. Write a",
    "A",
  ]);
  assert.deepEqual(thread.updates("current_mode_update").map(({ currentModeId }) => currentModeId), [
    "plan",
    "standard",
  ]);
  assert.match(world.modelSaw(0), /You are in plan mode/);
  assert.match(world.modelSaw(), /You are in plan mode.*Plan mode is over/);
});

scenario("a goal stays before the model over compaction and restarts, until it is closed", {
  settings: { compaction: { keepRecentTokens: 1 } },
}, async (world) => {
  let thread = await world.open();
  assert.equal(await thread.ask("/goal Make CI green"), "Goal (active): Make CI green");
  assert.equal(world.model.requests.length, 0);
  for (const text of ["One", "Two", "/compact"]) await thread.prompt(text);
  await thread.editor.end();
  thread = await (await world.connect()).resume(thread.id);
  const inSight = async (request = -1) => {
    await thread.prompt("Go");
    return /Make CI green/.test(world.modelSaw(request).match(/<goal>.*?<\/goal>/g).at(-1));
  };
  assert.equal(await inSight(), true);
  await thread.prompt("/goal pause");
  assert.equal(await inSight(), false);
  await thread.prompt("/goal resume");
  world.model.says(calls("complete_goal"));
  assert.deepEqual([await inSight(-2), await inSight(), await thread.ask("/goal")], [
    true,
    false,
    "Goal (complete): Make CI green",
  ]);
  assert.equal(await thread.ask("/goal clear"), "There is no goal.");
});

for (const [outcome, until] of [["joins the queue", "abort"], ["starts a run", "agent_settled"]]) {
  // Holds a steer in pi's input hook until the cancel has passed it, and the run until the steer has moved on.
  const late = `(pi) => {
    const settled = Promise.withResolvers();
    const pause = () => new Promise((go) => setTimeout(go, 50));
    pi.on("agent_settled", () => settled.resolve());
    pi.on("turn_end", pause);
    pi.on("input", async ({ text }, { signal, ui }) => {
      if (text !== "Late steer") return;
      ui.notify("Holding");
      await ${
    until === "abort" ? 'new Promise((go) => signal.addEventListener("abort", go))' : "settled.promise.then(pause)"
  };
    });
  }`;
  scenario(`a steer that a cancel overtakes never ${outcome}`, { extensions: { late } }, async (world) => {
    const thread = await world.open({ ...NOTICES, args: ["--permission-mode", "full-access"] });
    world.model.says(calls("bash", { command: LINGER }));
    const turn = thread.prompt("Run");
    await lingering(thread);
    assert.equal((await thread.steer("Late steer")).outcome, "injected");
    await thread.sees(/Holding/);
    thread.cancel();
    assert.equal((await turn).stopReason, "cancelled");
    assert.equal(await thread.ask("Next"), "OK");
    assert.doesNotMatch(JSON.stringify(world.model.requests), /Late steer/);
  });
}
