/** The conformance kit's rules on what an editor is sent only if it asks: suggestions, skills, plans and the like. */
import assert from "node:assert/strict";
import { isAbsolute, join } from "node:path";
import { calls } from "../../tasks/scripted_model.ts";
import { scriptAgents, waitsForIt } from "../support/agents.ts";
import { V2 } from "../support/editor.ts";
import { scenario } from "../support/world.ts";

/** Its `/suggest` suggests the string that it is given as JSON. */
const extensions = {
  suggest:
    `(pi) => pi.registerCommand("suggest", { handler: async (json, ctx) => ctx.ui.setEditorText(JSON.parse(json)) })`,
};
const suggest = (thread, text) => thread.prompt(`/suggest ${JSON.stringify(text)}`);
const suggested = (thread) => thread.updates("prompt_suggestions_update").map(({ suggestions }) => suggestions);

for (const version of [1, 2]) {
  const rule = (name, body) => scenario(`v${version} ${name}`, { extensions }, body);
  const client = { version, capabilities: { session: { promptSuggestions: {} } } };

  rule("SUGGEST-001 -002: a suggestion is a prompt of text, and is never blank", async (world) => {
    const thread = await world.open(client);
    for (const text of ["", " \n", "Run the tests"]) await suggest(thread, text);
    await thread.sees(/"suggestions":.*Run the tests/);
    assert.deepEqual(suggested(thread).flat(), [{ prompt: [{ type: "text", text: "Run the tests" }] }]);
  });

  rule("SUGGEST-003: the next prompt withdraws a suggestion", async (world) => {
    const thread = await world.open(client);
    await suggest(thread, "Run the tests");
    await thread.sees("prompt_suggestions_update");
    await thread.prompt("Something else");
    await thread.editor.end();
    assert.deepEqual(suggested(thread).at(-1), []);
  });
}

scenario(
  "v1 CLIENTCAP-004..009, CONFIG-003: a capability that is null brings none of its updates, live or loaded",
  { extensions, settings: { compaction: { keepRecentTokens: 1 } } },
  async (world) => {
    scriptAgents(world, {
      Parent: [calls("update_plan", { entries: [] }), calls("spawn_agent", { prompt: "Child" }), waitsForIt],
    });
    const session = { notices: null, compaction: null, promptSuggestions: null, cursors: null, configOptions: null };
    const thread = await world.open({ capabilities: { session, plan: null, subagents: null } });
    const { editor, id } = thread;
    for (const text of ["Parent", "Two", "/compact"]) await thread.prompt(text);
    assert.match(world.read(world.sessionFile(id)), /"type":"compaction"/);
    assert.match(await thread.ask('/suggest "Run the tests"'), /Run the tests/);
    await thread.set("mode", "strict");
    await editor.load(id);
    await editor.resume(id);
    await editor.end();
    assert.doesNotMatch(
      editor.received("session/update").map(({ update }) => update.sessionUpdate).join(),
      /notice|compaction|plan_|subagent|session_message|suggestions|cursor/,
    );
    assert.doesNotMatch(JSON.stringify(editor.frames), /"type":"(session|boolean)"/);
  },
);

scenario("v1 PLAN-003 -004, MODES-002: plan mode can be set, and both kinds of plan have an id", async (world) => {
  const thread = await world.open({ capabilities: { plan: {} } });
  thread.editor.answers("keep_planning");
  assert.deepEqual(await thread.request("session/set_mode", { modeId: "plan" }), {});
  world.model.says(calls("update_plan", { entries: [{ content: "Look", status: "pending" }] }), { text: "1. Look" });
  await thread.prompt("Plan");
  const plans = thread.updates("plan_update").map(({ plan }) => plan);
  assert.deepEqual(plans.map(({ type }) => type), ["items", "markdown"]);
  assert.ok(plans.every(({ planId, path }) => planId && (!path || isAbsolute(path))));
});

scenario(
  "v2 CLIENTCAP-008 -203, COMMANDS-202, PROMPTCAP-201: skills and suggestions go only to those who ask, and audio is refused",
  { extensions },
  async (world) => {
    world.write(join(world.agentDir, "skills", "tidy", "SKILL.md"), "---\nname: tidy\ndescription: Tidies\n---\nSweep");
    for (const session of [undefined, { commands: {} }, { commands: { skill: null }, promptSuggestions: null }]) {
      const thread = await world.open({ ...V2, capabilities: { session } });
      await suggest(thread, "Run the tests");
      await thread.editor.end();
      assert.doesNotMatch(JSON.stringify(thread.editor.frames), /"type":"skill"|prompt_suggestions_update/);
    }

    const thread = await world.open({ ...V2, capabilities: { session: { commands: { skill: {} } } } });
    const { prompt } = thread.editor.agent.capabilities.session;
    const skills = thread.opened.availableCommands.filter(({ type }) => type === "skill");
    assert.deepEqual([skills.length, prompt.skill, prompt.audio], [1, {}, undefined]);
    const audio = { type: "audio", data: "AAAA", mimeType: "audio/wav" };
    await assert.rejects(thread.prompt(["Listen", audio]), { code: -32602 });
    await thread.editor.end();
    assert.doesNotMatch(JSON.stringify(thread.updates()), /"user_message|"running"/);
  },
);

scenario("v2 COMMANDS-201: no two commands share a name, and no name has a space", {
  extensions: { twin: `(pi) => ["ship", "status"].forEach((name) => pi.registerCommand(name, { handler() {} }))` },
}, async (world) => {
  for (const name of ["ship", "undo", "two words"]) world.write(join(world.agentDir, "prompts", `${name}.md`), "Do it");
  world.write(join(world.agentDir, "skills", "ship", "SKILL.md"), "---\nname: ship\ndescription: Ships\n---\nSail");
  const { opened } = await world.open({ ...V2, capabilities: { session: { commands: { skill: {} } } } });
  const names = opened.availableCommands.map(({ name }) => name);
  assert.deepEqual(names.filter((name, index) => /\s/.test(name) || names.indexOf(name) < index), []);
});
