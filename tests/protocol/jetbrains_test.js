/** What JetBrains' IDEs need, by the ways of their Kotlin SDK. `deno task editors` runs two of its releases. */
import assert from "node:assert/strict";
import { calls } from "../../tasks/scripted_model.ts";
import { scriptAgents, waitsForIt } from "../support/agents.ts";
import { chooses, never, V2, ZED } from "../support/editor.ts";
import { edit } from "../support/samples.ts";
import { scenario } from "../support/world.ts";

const ide = (release, more) => ({ name: "JetBrains.IntelliJ IDEA", release, ...more });

for (const [release, isOld] of Object.entries({ "2025.3.2": true, "2026.1": true, "2026.2.1": false })) {
  scenario(
    `${release} gets ${isOld ? "no config options, and a replay after the answer" : "the usual order"}`,
    async (world) => {
      const first = await world.open(ide(release));
      await first.request("session/set_mode", { modeId: "standard" });
      await first.prompt("Hi");
      assert.deepEqual([first.opened.models.currentModelId, first.opened.modes.currentModeId], [
        "scripted/fast",
        "accept-edits",
      ]);
      await first.request("session/close");
      const from = first.editor.frames.length;
      const thread = await first.editor.load(first.id);
      await thread.sees("available_commands_update");
      assert.deepEqual([thread.text, "result" in first.editor.frames[from]], ["OK", isOld]);
      assert.equal(/configOptions/.test(JSON.stringify(first.editor.frames)), !isOld);
    },
  );
}

scenario("an old IDE gets no update of any session while it opens another", async (world) => {
  const thread = await world.open(ide("2026.1"));
  const { editor } = thread;
  const asked = Promise.withResolvers();
  world.model.says({ text: ["a", "b"], pace: () => asked.promise });
  const turn = thread.prompt("Hi");
  await thread.sees("session_info_update");
  const from = editor.frames.length;
  const opening = editor.newSession();
  asked.resolve();
  await opening;
  const early = editor.frames.slice(from, editor.frames.findLastIndex(({ result }) => result?.sessionId));
  assert.doesNotMatch(JSON.stringify(early), /agent_message_chunk/);
  await turn;
  assert.equal(thread.text, "ab");
});

scenario("$/cancelRequest ends a turn, and withdraws its question under both names", async (world) => {
  const thread = await world.open(ide("2026.2", { args: ["--permission-mode", "standard"], unchecked: true }));
  const { editor } = thread;
  editor.handlers["session/request_permission"] = never;
  world.model.says(calls("write", { path: "a", content: "a" }));
  const prompt = { sessionId: thread.id, prompt: [{ type: "text", text: "Go" }] };
  editor.send({ id: "turn", method: "session/prompt", params: prompt });
  const question = await editor.until(() =>
    editor.frames.find(({ method }) => method === "session/request_permission")
  );
  editor.notify("$/cancelRequest", { requestId: "turn", message: "Stopped" });
  const { result } = await editor.until(() => editor.frames.find(({ id }) => id === "turn"));
  const withdrawn = ["$/cancel_request", "$/cancelRequest"].map((name) => editor.received(name)[0].requestId);
  assert.deepEqual([result.stopReason, withdrawn, world.exists("a")], ["cancelled", [question.id, question.id], false]);
});

scenario(
  "an IDE is offered the terminal login, is sent the commands again, and no command waits for input",
  async (world) => {
    const thread = await world.open(ide("2026.2"));
    assert.equal(thread.editor.agent.authMethods[0].type, "terminal");
    world.model.says(calls("bash", { command: "cat; echo through", interactive: true }));
    await thread.prompt("Go");
    assert.match(thread.cards[0].text, /through/);
    await thread.editor.until(() => thread.updates("available_commands_update").length >= 2);
  },
);

scenario("a subagent's question that the editor answers with an error is asked on the parent", async (world) => {
  const thread = await world.open(V2);
  thread.editor.handlers["session/request_permission"] = ({ sessionId }) => {
    if (sessionId !== thread.id) throw { code: -32602, message: "Session not found" };
    return chooses("allow_once");
  };
  scriptAgents(world, {
    Go: [calls("spawn_agent", { prompt: "Job" }), waitsForIt],
    Job: [calls("bash", { command: "touch made" })],
  });
  await thread.prompt("Go");
  assert.ok(world.exists("made"));
});

scenario("a question that failed is not reported as the user's refusal", async (world) => {
  const thread = await world.open();
  thread.editor.handlers["session/request_permission"] = () => {
    throw { code: -32603, message: "No window" };
  };
  scriptAgents(world, { Go: [calls("bash", { command: "touch made" })] });
  await thread.prompt("Go");
  assert.match(thread.cards[0].text, /the editor failed to ask for it \(No window\)/);
  assert.ok(!world.exists("made"));
});

for (const [who, options] of Object.entries({ "an IDE": ide("2026.3", V2), "no other client": V2 })) {
  scenario(`on v2, ${who} gets diffs, output and errors in the forms that the Kotlin SDK keeps`, {
    files: { a: "one\n" },
  }, async (world) => {
    const thread = await world.open({ ...options, args: ["--permission-mode", "standard"] });
    world.model.says(edit("a", "one", "two"), calls("bash", { command: "expr 40 + 2; false" }));
    world.model.says({ error: { status: 429, message: "Slow down" } });
    await thread.prompt("Go");
    const asked = thread.editor.questions[0].subject.toolCall.content[0].patch;
    const cards = JSON.stringify(thread.updates("tool_call_update"));
    const found = [
      asked.diff === asked.text,
      /"diff":"diff --git/.test(cards),
      /42\\n/.test(cards),
      /Slow down/.test(thread.text),
    ];
    assert.deepEqual(found, Array(4).fill(options !== V2));
  });
}

scenario("only Toad gets an error's cause under data.details", async (world) => {
  for (const options of [{ name: "toad" }, ZED, {}]) {
    const error = await (await world.connect(options)).load("missing").catch((error) => error);
    assert.equal(error.data?.details, options.name === "toad" ? error.message : undefined);
  }
});
