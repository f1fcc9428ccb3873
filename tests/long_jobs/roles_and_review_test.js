/** Subagents with a role, and `/review`. */
import assert from "node:assert/strict";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { calls } from "../../tasks/scripted_model.ts";
import { lastResult, repeatsIt, scriptAgents, waitsForIt } from "../support/agents.ts";
import { toldModel } from "../support/attempts.ts";
import { chooses, never, NOTICES, V2, ZED } from "../support/editor.ts";
import { commitAll, shell, UNASKED } from "../support/trees.ts";
import { scenario } from "../support/world.ts";

const WRITE = calls("write", { path: "made", content: "" });
const role = (world, name, text) => world.write(join(world.agentDir, "agents", `${name}.md`), text);
const tells = ({ messages }) => ({
  text: messages.filter(({ role }) => role === "tool").map(({ content }) => content).join("|"),
});

/** Has the model give a job to a role, and gives the child's first request and its answer. */
async function delegate(thread, agent, ...replies) {
  const { world } = thread.editor;
  const prompt = `Job ${world.model.requests.length}`;
  scriptAgents(world, {
    Go: [calls("spawn_agent", { prompt, agent }), waitsForIt, repeatsIt],
    [prompt]: [...replies, tells],
  });
  const answer = await thread.ask("Go");
  const request = world.model.requests.find(({ messages }) => JSON.stringify(messages[1]).includes(prompt));
  return { request, answer };
}

scenario("explore starts unasked in any mode, and changes nothing", { files: { a: "content" } }, async (world) => {
  const thread = await world.open();
  for (const mode of ["plan", "accept-edits", "full-access"]) {
    await thread.set("mode", mode);
    const { answer, request } = await delegate(
      thread,
      "explore",
      calls("read", { path: "a" }),
      WRITE,
      shell("touch made"),
    );
    assert.match(answer, /^Heard: content\|The session is in (plan|read-only) mode.*\|The session/);
    assert.match(JSON.stringify(request.messages[0]), /You explore a project.*mode is read-only/);
  }
  assert.deepEqual([thread.editor.questions.length, world.exists("made")], [0, false]);
});

scenario("a role never loosens the mode", { files: { a: "content" } }, async (world) => {
  role(world, "wild", "---\nname: wild\ndescription: x\nmode: full-access\n---\n");
  role(world, "wary", "---\nname: wary\ndescription: x\nmode: standard\n---\n");
  for (
    const [mode, agent, reply] of [["strict", "explore", calls("read", { path: "a" })], ["standard", "wild", WRITE], [
      "full-access",
      "wary",
      WRITE,
    ]]
  ) {
    const thread = await world.open({ args: ["--permission-mode", mode] });
    thread.editor.handlers["session/request_permission"] = ({ toolCall }) =>
      chooses(toolCall.kind === "think" ? "allow_once" : "reject_once");
    assert.match((await delegate(thread, agent, reply)).answer, /The user rejected/, agent);
  }
});

scenario("a user's role gives its model, tools and instructions, however the file was saved", async (world) => {
  role(
    world,
    "scout",
    "\uFEFF--- \r\nname: scout\r\ndescription: Looks: fast\r\nuser: a\r\nuser: b\r\ntools: Read, grep, Glob\r\nmodel: dee:high\r\n---\r\n\r\nBe swift.\r\n",
  );
  role(world, "far", "---\nname: far\ndescription: x\nmodel: claude-haiku-4-5\n---\n");
  role(world, "broken", "---\nname: broken\nmode: readonly\n---\n");
  role(world, "README", "These are my roles.");
  const thread = await world.open({ ...NOTICES, args: ["--permission-mode", "plan"] });
  const { request, answer } = await delegate(thread, "scout", WRITE);
  assert.deepEqual([request.model, request.reasoning_effort], ["deep", "high"]);
  assert.deepEqual(request.tools.map(({ function: { name } }) => name).sort(), ["find", "grep", "read"]);
  assert.match(request.messages[0].content, /<role>\nBe swift\.\n<\/role>/);
  assert.match(answer, /write not found/);
  assert.match(JSON.stringify(world.model.requests[0].tools), /scout: Looks: fast/);
  assert.equal(thread.notices.length, 1);
  assert.match(JSON.stringify(thread.updates("notice")), /broken\.md.*mode must be one of/);

  await thread.set("mode", "full-access");
  await delegate(thread, "far");
  assert.match(
    lastResult(world.model.requests.at(-1)).error,
    /the role's model "claude-haiku-4-5" as it is not available/,
  );
  world.model.says(calls("spawn_agent", { prompt: "x", agent: "nobody" }));
  await thread.prompt("Go");
  assert.match(toldModel(thread), /"nobody".*explore, review, far, scout/);
});

scenario("a role's own subagents get no tool that it lacks", async (world) => {
  role(world, "lead", "---\nname: lead\ntools: [read, spawn_agent, task_status]\n---\n");
  const thread = await world.open(UNASKED);
  await delegate(thread, "lead", calls("spawn_agent", { prompt: "Below" }), waitsForIt);
  const below = world.model.requests.findIndex(({ messages }) => JSON.stringify(messages[1]).includes("Below"));
  assert.deepEqual(world.toolsOffered(below).sort(), ["read", "spawn_agent", "task_status"]);
});

scenario("a project's roles need trust", {
  files: { ".pi/agents/own.md": "---\nname: own\ndescription: Of the project\n---\n" },
}, async (world) => {
  const thread = await world.open();
  thread.editor.answers("distrust");
  const isOffered = async () => {
    await thread.prompt("Hi");
    return JSON.stringify(world.model.requests.at(-1).tools).includes("Of the project");
  };
  assert.deepEqual([await isOffered(), thread.editor.questions.length], [false, 1]);
  await thread.prompt("/trust yes");
  assert.equal(await isOffered(), true);
});

const FILES = { "src/a b.ts": "one\n", "b.ts": "two\n", ".env": "KEY=old\n" };
const reviewing = (name, body) => scenario(name, { needs: "git", files: FILES }, body);

for (const [name, options] of Object.entries({ v1: ZED, v2: V2 })) {
  reviewing(
    `${name}: /review gives findings as links, in a fresh context, and the model can act on them`,
    async (world) => {
      await commitAll(world);
      const thread = await world.open(options);
      assert.match(await thread.ask("/review"), /nothing to review/);
      await thread.prompt("Earlier talk");
      world.write("src/a b.ts", "one\nfaulty\n");
      world.write(".env", "KEY=canary\n");
      world.write("new.ts", "");
      world.model.says(WRITE, { text: "1. `src/a b.ts:2` is wrong.\n2. See b.ts:1-3, not gone.ts:4 or 10:30." });
      const shown = await thread.ask("/review");
      const brief = world.modelSaw();
      assert.match(brief, /You review changes.*\+faulty.*new\.ts/);
      assert.doesNotMatch(brief, /Earlier talk|canary/);
      assert.ok(
        shown.includes(`[\`src/a b.ts:2\`](<${pathToFileURL(world.path("src/a b.ts"))}#L2:2>) is wrong`),
        shown,
      );
      assert.ok(shown.includes(`b.ts#L1:3>), not gone.ts:4 or 10:30.`), shown);
      assert.deepEqual([world.exists("made"), thread.editor.questions.length], [false, 0]);

      await thread.prompt("Fix the first");
      assert.equal(world.model.requests.length, 4);
      assert.match(world.modelSaw(), /Earlier talk.*is wrong.*Fix the first/);
      await thread.editor.end();
      assert.match((await (await world.connect(options)).load(thread.id)).text, /#L2:2>\) is wrong/);
    },
  );
}

reviewing("/review takes a branch or a commit, and a cancel stops it", async (world) => {
  await commitAll(world);
  await world.git("branch", "base");
  world.write("b.ts", "committed\n");
  await world.git("commit", "-qam", "Second");
  world.write("src/a b.ts", "uncommitted\n");
  const thread = await world.open(UNASKED);
  const added = async (target) => {
    await thread.prompt(`/review ${target}`);
    return world.modelSaw().match(/(?<=\\n\+)\w+/g).join();
  };
  assert.deepEqual([await added("base"), await added("HEAD"), await added("HEAD~1")], [
    "committed,uncommitted",
    "committed",
    "two,one",
  ]);
  for (const target of ["nowhere", "HEAD~1..HEAD", "--output=x"]) {
    await assert.rejects(thread.prompt(`/review ${target}`), /Cannot find a branch or a commit/);
  }

  const asked = Promise.withResolvers();
  world.model.says(() => {
    asked.resolve();
    return { hold: never() };
  });
  const turn = thread.prompt("/review");
  await asked.promise;
  thread.cancel();
  assert.equal((await turn).stopReason, "cancelled");
  assert.doesNotMatch(await thread.ask("/tasks"), /running/);
});
