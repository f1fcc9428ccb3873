/** What Zed needs. `deno task editors` shows the same in the real one. */
import assert from "node:assert/strict";
import { join } from "node:path";
import { calls } from "../../tasks/scripted_model.ts";
import { ZED } from "../support/editor.ts";
import { edit } from "../support/samples.ts";
import { scriptServer } from "../support/stand_ins/mcp.ts";
import { COMMAND, scenario } from "../support/world.ts";

scenario("the commands are sent again after a thread is reopened", async (world) => {
  const first = await world.open(ZED);
  await first.prompt("Hi");
  const thread = await (await world.connect(ZED)).load(first.id);
  await thread.editor.until(() => thread.updates("available_commands_update").length >= 2);
  const [early, again] = thread.updates("available_commands_update");
  assert.deepEqual(again, early);
});

scenario(
  "every thread that is listed opens, in its own folder",
  { files: { "../other/f": "theirs" } },
  async (world) => {
    const editor = await world.connect(ZED);
    Deno.mkdirSync(join(world.dir, "gone"));
    for (const name of ["other", "gone"]) await (await editor.newSession({ cwd: join(world.dir, name) })).prompt(name);
    await editor.end();
    Deno.removeSync(join(world.dir, "gone"));
    const zed = await world.connect(ZED);
    const rows = await zed.list({});
    assert.deepEqual(rows.map(({ title }) => title), ["other"]);
    const thread = await zed.load(rows[0].sessionId);
    world.model.says(calls("read", { path: "f" }));
    assert.match(await thread.ask("Go"), /belongs to .*other, and goes on working there/);
    assert.match(world.modelSaw(), /theirs/);
  },
);

scenario(
  "a provider's failure is a sentence, which stays in the thread and is not replayed into the next turn",
  async (world) => {
    const thread = await world.open(ZED);
    world.model.says(calls("bash", { command: "echo hi" }), { error: { status: 401, message: "Key revoked" } });
    await assert.rejects(thread.prompt("Go"), { code: -32000 });
    const sentence = "The provider answered 401: Key revoked. Log in again, or check the API key.";
    assert.ok(thread.text.includes(sentence), thread.text);
    assert.equal(await thread.ask("Next"), "OK");
    assert.equal(thread.cards.length, 1);

    world.model.says({ error: { status: 429, message: "Slow down" } });
    const error = await thread.prompt("More").catch((error) => error);
    assert.match(error.message, /^The provider answered 429: Slow down\. Wait and try again/);
    assert.equal(error.data, undefined);
    const live = thread.text;
    assert.equal((await thread.editor.load(thread.id)).text, live);
    const { command, args } = thread.editor.agent.authMethods[0]._meta["terminal-auth"];
    assert.deepEqual([command, ...args], [COMMAND, "login"]);
  },
);

scenario("a terminal says why its command did not finish, or that it goes on", async (world) => {
  const thread = await world.open(ZED);
  const run = (name, input) => {
    world.model.says(calls(name, input));
    return thread.prompt("Go");
  };
  await run("bash", { command: "sleep 60", timeout: 0.1 });
  await run("background_shell", { command: "sleep 60" });
  thread.editor.answers("reject_once");
  await run("bash", { command: "touch a" });
  await thread.set("mode", "read-only");
  await run("bash", { command: "touch a" });
  const reasons = [/timed out/, /Running in the background/, /user rejected/, /read-only mode/];
  reasons.forEach((reason, index) => assert.match(thread.cards[index].output, reason));
});

scenario("titles, diffs, plans and buttons read well", { files: { "pkg/__init__.py": "a", b: "b" } }, async (world) => {
  const thread = await world.open({ ...ZED, session: { mcpServers: [scriptServer(world, { name: "probe" })] } });
  world.model.says(edit("pkg/__init__.py", "a", "A"), edit("b", "b", "B"), calls("mcp__probe__grow"));
  await thread.prompt("Go");
  assert.equal(thread.cards[0].title, String.raw`Edit pkg/\_\_init\_\_.py`);
  assert.equal(thread.editor.questions[0].options[1].name, "Always allow grow (probe)");
  assert.match(await thread.ask("/diff"), /`b`\n- `pkg\/__init__.py`/);
  assert.deepEqual(thread.cards.at(-1).content.map(({ type }) => type), ["content", "diff", "content", "diff"]);

  await thread.set("mode", "plan");
  thread.editor.answers("keep_planning");
  world.model.says({ text: "1. Think hard" });
  await thread.prompt("Plan");
  assert.deepEqual(thread.editor.questions.at(-1).toolCall.content, []);
});
