/** A session that a second Pier, or the same editor, opens again. */
import assert from "node:assert/strict";
import { calls } from "../../tasks/scripted_model.ts";
import { chooses, never, V2, ZED } from "../support/editor.ts";
import { LINGER, lingering } from "../support/samples.ts";
import { eventually, isAlive, scenario } from "../support/world.ts";

const said = (thread) => thread.transcript.map(({ role, text, title }) => role === "tool" ? title : text);

scenario("an idle holder hands its session over, and takes it back with all that happened", async (world) => {
  const first = await world.open();
  await first.prompt("One");
  const second = await (await world.connect()).load(first.id);
  await second.set("mode", "strict");
  await second.prompt("Two");
  await first.prompt("Three");
  assert.match(world.modelSaw(), /One.*Two.*Three/);
  assert.deepEqual(said(first), ["OK", "Two", "OK", "OK"]);
  assert.equal(first.updates("current_mode_update").at(-1).currentModeId, "strict");
  await second.prompt("Four");
  assert.match(world.modelSaw(), /One.*Two.*Three.*Four/);
  await first.set("mode", "read-only");
  assert.match(await first.ask("/status"), /Mode: read-only/);
});

scenario("a holder that is working refuses, by name, until it is gone", async (world) => {
  const thread = await world.open({ name: "First editor" });
  world.model.says({ text: "Working", hold: never() });
  thread.prompt("Hi").catch(() => {});
  await thread.sees(/Working/);
  const other = await world.connect();
  const holder = new RegExp(`First editor .*process ${(await thread.editor.request("_pi-acp/runtime-info")).pid}`);
  await assert.rejects(other.load(thread.id), { message: holder });
  await assert.rejects(other.request("session/delete", { sessionId: thread.id }), { message: holder });
  await thread.editor.kill();
  assert.equal(said(await other.load(thread.id))[0], "Hi");
});

scenario("a session that another Pier has deleted is not begun again in its place", async (world) => {
  const thread = await world.open();
  await thread.prompt("Hi");
  await (await world.connect()).request("session/delete", { sessionId: thread.id });
  for (const text of ["Again", "And again"]) await assert.rejects(thread.prompt(text), /Cannot find the session/);
});

for (const [version, options] of Object.entries({ v1: ZED, v2: V2 })) {
  scenario(
    `a load in the middle of an answer is answered at once, and the answer goes on (${version})`,
    async (world) => {
      const thread = await world.open(options);
      await thread.prompt("Earlier");
      const gate = Promise.withResolvers();
      let pieces = 0;
      world.model.says(calls("bash", { command: "echo out" }), {
        text: ["Half ", "and half"],
        pace: () => ++pieces === 2 ? gate.promise : Promise.resolve(),
      });
      const turn = thread.prompt("Go");
      await thread.sees(/Half/);
      const queued = thread.prompt("Queued");
      const again = await thread.editor.load(thread.id);
      gate.resolve();
      await Promise.all([turn, queued]);
      assert.deepEqual(said(again), ["Earlier", "OK", "Go", "echo out", "Half and half", "Queued", "OK"]);
      assert.deepEqual([again.cards[0].status, again.cards[0].output], ["completed", "out\n"]);
    },
  );
}

scenario("a question that is open during a load is asked again", async (world) => {
  const thread = await world.open(ZED);
  const { editor } = thread;
  editor.handlers["session/request_permission"] = () => editor.questions.length === 1 ? never() : chooses("allow_once");
  world.model.says(calls("bash", { command: "touch made" }));
  const turn = thread.prompt("Go");
  await editor.until(() => editor.questions[0]);
  const again = await editor.load(thread.id);
  await turn;
  assert.deepEqual([again.cards.map(({ title }) => title), again.cards[0].status], [
    ["touch made", "Changed files"],
    "completed",
  ]);
});

scenario("a background command goes with its session, and back", async (world) => {
  const first = await world.open(ZED);
  world.model.says(calls("background_shell", { command: LINGER }));
  await first.prompt("Serve");
  const pids = await lingering(first);
  const second = await (await world.connect(ZED)).load(first.id);
  assert.deepEqual(await lingering(second), pids);
  await first.prompt("Back");
  await second.editor.end();
  assert.deepEqual(pids.map(isAlive), [true, true]);
  assert.match(await first.ask("/tasks stop all"), /stopped/);
  await eventually(() => !pids.some(isAlive));
});
