/** What pi's extensions show in its terminal is shown in the editor too. */
import assert from "node:assert/strict";
import { join } from "node:path";
import { calls } from "../../tasks/scripted_model.ts";
import { scenario } from "../support/world.ts";

const DRAWER = `(pi) => {
  let state = "running";
  const drawing = (text) => (_message, _options, theme) => ({ render: () => [theme.fg("accent", text()) + "   "] });
  pi.registerMessageRenderer("job", drawing(() => "[job " + state + "]"));
  pi.registerEntryRenderer("mark", drawing(() => "[mark]"));
  pi.registerCommand("job", { handler: async (_, ctx) => {
    pi.sendMessage({ customType: "job", content: "", display: true });
    state = "done";
    pi.sendMessage({ customType: "job", content: "For the model", display: false });
    pi.sendMessage({ customType: "bare", content: "", display: true });
    pi.appendEntry("mark", {});
    ctx.ui.setWidget("data", ['JOBS_JSON:{"running":0}']);
    ctx.ui.setWidget("words", ["No jobs"]);
  } });
  pi.registerTool({ name: "process", description: "d", parameters: { type: "object" }, execute: async () => ({ content: [] }) });
}`;

scenario(
  "an extension's own drawings are shown as text, live and on replay",
  { extensions: { DRAWER } },
  async (world) => {
    const thread = await world.open();
    await thread.prompt("Hi");
    const drawn = (text) => text.match(/\[.*\]|For the model|bare/g);
    assert.deepEqual(drawn(await thread.ask("/job")), ["[job running]", "[job done]", "[mark]"]);
    const status = await thread.ask("/status");
    assert.deepEqual([/No jobs/.test(status), /JOBS/.test(status)], [true, false]);
    await thread.request("session/close");
    assert.deepEqual(drawn((await thread.editor.load(thread.id)).text), ["[job running]", "[job done]", "[mark]"]);
  },
);

scenario("a question shows what an extension's tool will run", { extensions: { DRAWER } }, async (world) => {
  const thread = await world.open();
  const long = `echo ${"x".repeat(300)}; rm -r y`;
  world.model.says(...["npm run dev", long].map((command) => calls("process", { action: "start", command })));
  await thread.prompt("Go");
  const [short, cut] = thread.editor.questions.map(({ toolCall }) => toolCall);
  assert.equal(short.title, "process: start npm run dev");
  assert.ok(cut.content[0].content.text.includes(long));
});

scenario("calls with empty ids each get a card", { files: { a: "one", b: "two" } }, async (world) => {
  const thread = await world.open();
  world.model.says({ calls: ["a", "b"].map((path) => ({ name: "read", input: { path }, id: "" })) });
  await thread.prompt("Go");
  const shown = ({ cards }) => cards.map(({ title, text }) => `${title}: ${text.match(/one|two/)}`);
  assert.deepEqual(shown(thread), ["Read a: one", "Read b: two"]);
  await thread.request("session/close");
  // As pi in a terminal stores them.
  const file = world.sessionFile(thread.id);
  world.write(file, world.read(file).replace(/"call_\w+"/g, '""'));
  assert.deepEqual(shown(await thread.editor.load(thread.id)), ["Read a: one", "Read b: two"]);
});

scenario("the context meter has a figure after a compaction and a reload", {
  settings: { compaction: { keepRecentTokens: 1 } },
}, async (world) => {
  const thread = await world.open();
  for (const text of ["One", "Two", "/compact"]) await thread.prompt(text);
  await thread.request("session/close");
  assert.ok((await (await thread.editor.load(thread.id)).sees("usage_update")).used > 0);
});

scenario("a session that a skill began in the terminal is titled as it was typed", async (world) => {
  world.write(join(world.agentDir, "skills", "s", "SKILL.md"), "---\nname: s\ndescription: d\n---\nBody");
  assert.equal((await world.run(["pi", "-p", "/skill:s tidy up"])).code, 0);
  const editor = await world.connect();
  const [{ title, sessionId }] = await editor.list({});
  const thread = await editor.load(sessionId);
  assert.deepEqual(
    [title, (await thread.sees("session_info_update")).title, thread.transcript[0].text],
    Array(3).fill("/skill:s tidy up"),
  );
});
