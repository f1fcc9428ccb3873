/** The conformance kit's rules on subagents: their messages, their states, and how their work is stopped. */
import assert from "node:assert/strict";
import { isAbsolute } from "node:path";
import { calls } from "../../tasks/scripted_model.ts";
import { scriptAgents, waitsForIt } from "../support/agents.ts";
import { chooses, never, V2 } from "../support/editor.ts";
import { scenario } from "../support/world.ts";

const spawns = (prompt) => calls("spawn_agent", { prompt });
const childOf = async (thread) => thread.editor.thread((await thread.sees("subagent_update")).sessionId);
const questionOf = ({ editor, id }) =>
  editor.until(() =>
    editor.frames.find(({ method, params }) => method === "session/request_permission" && params.sessionId === id)
  );
const withdrawalOf = (editor, { id }) =>
  editor.frames.findIndex(({ method, params }) => method === "$/cancel_request" && params.requestId === id);

/** Starts a turn that waits for a child, whose question is never answered. */
async function blockedChild(world) {
  scriptAgents(world, { Parent: [spawns("Child"), waitsForIt], Child: [calls("bash", { command: "touch x" })] });
  const parent = await world.open(V2);
  parent.editor.handlers["session/request_permission"] = ({ sessionId }) =>
    sessionId === parent.id ? chooses("allow_once") : never();
  const turn = parent.prompt("Parent");
  const child = await childOf(parent);
  await parent.sees(/Wait for a task/);
  return { parent, child, turn, question: await questionOf(child) };
}

for (const version of [1, 2]) {
  scenario(
    `v${version} SUBAGENT-006..009 -017${
      version === 1 ? " -015" : ""
    }: messages join two sessions, and a child's cancel spares its parent`,
    async (world) => {
      scriptAgents(world, {
        Parent: [spawns("Child"), waitsForIt],
        Child: [spawns("Grandchild"), waitsForIt],
        Grandchild: [{ text: "Digging", hold: never() }],
      });
      const parent = await world.open({ version, capabilities: version === 1 ? { subagents: {} } : {} });
      const turn = parent.prompt("Parent");
      const child = await childOf(parent);
      const grandchild = await childOf(child);
      await grandchild.sees(/Digging/);
      child.cancel();
      assert.equal((await turn).stopReason, "end_turn");

      const messages = [parent, child, grandchild].flatMap((thread) =>
        thread.updates("session_message").map((message) => ({ ...message, on: thread.id }))
      );
      assert.deepEqual(
        messages.map(({ on, senderSessionId, recipientSessionId }) => [on, senderSessionId, recipientSessionId]),
        [
          [child.id, parent.id, child.id],
          [grandchild.id, child.id, grandchild.id],
        ],
      );
      assert.ok(messages.every(({ recipientMessageId }) => !recipientMessageId), "There is no second view to name");
      for (const { cwd, additionalDirectories } of [parent, child].flatMap((one) => one.updates("subagent_update"))) {
        assert.ok([cwd ?? [], additionalDirectories ?? []].flat().every((path) => isAbsolute(path)));
      }
    },
  );
}

scenario(
  "v2 SUBAGENT-205: a child and its parent both tell of a state before either tells of the next",
  async (world) => {
    scriptAgents(world, { Parent: [spawns("Child"), waitsForIt], Child: [calls("bash", { command: "touch x" })] });
    const parent = await world.open(V2);
    await parent.prompt("Parent");
    const child = await childOf(parent);
    const [own, mirrored] = [[], []];
    for (const { sessionId, update } of parent.editor.received("session/update")) {
      const isOwn = sessionId === child.id && update.sessionUpdate === "state_update";
      const [states, state] = isOwn ? [own, update.state] : [mirrored, update.sessionId && update.state?.state];
      if (state && states.at(-1) !== state) states.push(state);
      assert.ok(Math.abs(own.length - mirrored.length) <= 1, `The child told of ${own}, and its parent of ${mirrored}`);
    }
    assert.deepEqual([own, mirrored], Array(2).fill(["running", "requires_action", "running", "idle"]));
  },
);

scenario(
  "v2 SUBAGENT-202 -204: a child that outlives a cancel is listed, and its own cancel withdraws its question",
  async (world) => {
    const { parent, child, turn, question } = await blockedChild(world);
    const stopped = () => child.sees(({ state, stopReason }) => state === "idle" && stopReason === "cancelled");
    const { background } = parent.updates("state_update").at(-1);
    parent.cancel();
    assert.equal((await turn).stopReason, "cancelled");
    if (background.some(({ sessionId }) => sessionId === child.id)) child.cancel();
    await stopped();
    await parent.editor.until(() => withdrawalOf(parent.editor, question) >= 0);
  },
);

scenario("v2 SUBAGENT-203: a child's question is withdrawn before its parent's close is answered", async (world) => {
  const { parent, turn, question } = await blockedChild(world);
  const result = await parent.request("session/close");
  const withdrawal = withdrawalOf(parent.editor, question);
  assert.ok(withdrawal >= 0 && withdrawal < parent.editor.frames.findIndex((frame) => frame.result === result));
  await turn;
});

scenario(
  "v2 TOOLCANCEL-203 -208, TERMCANCEL-203 -208: a child's command is cancelled through the child, once that is offered",
  async (world) => {
    const command = calls("bash", { command: "echo started; sleep 600" });
    scriptAgents(world, { Parent: [spawns("Child"), waitsForIt], Child: [command, command] });
    const parent = await world.open({ ...V2, args: ["--permission-mode", "strict"] });
    const { editor } = parent;
    const approvals = [Promise.withResolvers(), Promise.withResolvers()];
    editor.handlers["session/request_permission"] = ({ sessionId }) =>
      sessionId === parent.id ? chooses("allow_once") : approvals[asked().length - 1].promise;
    const asked = () => editor.questions.filter(({ sessionId }) => sessionId !== parent.id);
    const turn = parent.prompt("Parent");
    const child = await childOf(parent);
    const ways = [["tool_call/cancel", "toolCallId"], ["terminal/cancel", "terminalId"]];
    for (const [index, [method, key]] of ways.entries()) {
      const id = (await editor.until(() => asked()[index])).subject[key];
      const offers = (update) => update[key] === id && update.capabilities?.cancel;
      assert.ok(!child.updates().some(offers));
      await assert.rejects(child.request(method, { [key]: id }), { code: -32602 });
      approvals[index].resolve(chooses("allow_once"));
      await child.sees(offers);
      assert.deepEqual(await child.request(method, { [key]: id }), {});
      await child.sees(({ terminalId, exitStatus }) => terminalId === id && exitStatus);
      await child.sees(({ toolCallId, status }) => toolCallId === id && status === "cancelled");
    }
    assert.equal((await turn).stopReason, "end_turn");
  },
);
