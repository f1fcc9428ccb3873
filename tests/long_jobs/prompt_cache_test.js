/** A provider's cache holds only while each request starts with all of the one before. */
import assert from "node:assert/strict";
import { calls } from "../../tasks/scripted_model.ts";
import { HAS_SANDBOX, SANDBOXED } from "../support/attempts.ts";
import { chooses } from "../support/editor.ts";
import { shell } from "../support/trees.ts";
import { scenario } from "../support/world.ts";

/** Anthropic's wire moves its markers, which are no part of what is cached. */
const plain = (value) => JSON.stringify(value, (key, inner) => key === "cache_control" ? undefined : inner);

function partsOf({ tools, system, instructions, systemInstruction, messages, input, contents }) {
  return [{ tools, system, instructions, systemInstruction }, ...messages ?? input ?? contents].map(plain);
}

for (const api of ["openai-completions", "openai-responses", "anthropic-messages", "google-generative-ai"]) {
  scenario(`${api}: nothing that Pier does changes what was sent`, { provider: { api } }, async (world) => {
    const thread = await world.open(SANDBOXED);
    thread.editor.handlers["session/request_permission"] = ({ options }) => chooses(options[0].optionId);
    const turn = (prompt, ...replies) => {
      world.model.says(...replies);
      return thread.prompt(prompt);
    };
    await thread.set("mode", "standard");
    await turn("One", calls("write", { path: "a", content: "" }));
    await thread.set("mode", "plan");
    await turn("Two", { text: "1. Do it" });
    await turn("/goal Win");
    await turn("Three", { text: "Half" }, calls("complete_goal", {}));
    await turn("/undo");
    await turn("/budget 100");
    await turn(
      "Four",
      () => thread.set("mode", "accept-edits").then(() => shell("touch b")),
      ...Array(3).fill(calls("read", {})),
    );
    await thread.editor.end();
    await (await (await world.connect(SANDBOXED)).resume(thread.id)).prompt("Five");

    const requests = world.model.requests.map(partsOf);
    assert.equal(requests.length, 13);
    for (const [index, later] of requests.slice(1).entries()) {
      assert.deepEqual(later.slice(0, requests[index].length), requests[index], `request ${index + 1}`);
    }
    const notes = requests.at(-1).slice(api.startsWith("openai") ? 2 : 1).join().match(
      /mode is [\w-]+|in plan mode|Plan mode is over|Win|No goal/g,
    );
    assert.equal(
      notes.join(),
      "mode is standard,mode is plan,in plan mode,mode is standard,Plan mode is over,Win,No goal,mode is accept-edits",
    );
  });
}

scenario("a note is given again once a compaction or a rewind has taken it away", {
  settings: { compaction: { keepRecentTokens: 1 } },
}, async (world) => {
  const thread = await world.open();
  await thread.prompt("One");
  await thread.set("mode", "read-only");
  for (const command of ["Two", "Three", "/compact", "Four", "/rewind 1", "Five"]) {
    await thread.prompt(command);
    if (command[0] !== "/") assert.equal(world.modelSaw().match(/mode is read-only/g).length, 1, command);
  }
});

scenario("all of Pier's own tools and instructions stay under 900 tokens", { skip: !HAS_SANDBOX }, async (world) => {
  const thread = await world.open(SANDBOXED);
  await thread.set("mode", "plan");
  await thread.prompt("/goal Win");
  await thread.prompt("Go");
  const { tools, messages: [system, note] } = world.model.requests[0];
  const { interactive, outside } = tools.find((tool) => tool.function.name === "bash").function.parameters.properties;
  const ours = tools.filter((tool) => !["read", "bash", "edit", "write"].includes(tool.function.name));
  const text = JSON.stringify([ours, { interactive, outside }]) + system.content.split("</cwd>")[1] +
    note.content[0].text;

  // Real tokenizers take more than four characters of this text for a token.
  assert.ok(text.length / 4 < 900, `${text.length} characters`);
});
