import assert from "node:assert/strict";
import { calls } from "../../tasks/scripted_model.ts";
import { chooses, never, NOTICES } from "../support/editor.ts";
import { scenario } from "../support/world.ts";

const FORMS = { capabilities: { ...NOTICES.capabilities, elicitation: { form: {}, url: {} } } };

const ASKER = `(pi) => {
  const tell = (ctx, value) => ctx.ui.notify("Got " + JSON.stringify(value));
  const bus = (event, params) => new Promise((resolve, reject) => pi.events.emit(event, { params, resolve, reject })).catch((error) => error.message);
  pi.registerCommand("ask", { handler: async (_, ctx) => tell(ctx, [
    await ctx.ui.select("Colour?", ["red", "green"]), await ctx.ui.confirm("Sure?", "Really"), await ctx.ui.input("Name?"), await ctx.ui.editor("Text?", "draft"),
  ]) });
  pi.registerCommand("hurry", { handler: async (_, ctx) => tell(ctx, await ctx.ui.confirm("Quick?", "", { timeout: 100 })) });
  pi.registerCommand("link", { handler: async (url, ctx) => {
    const opened = await bus("acp:elicitation:url", { url, message: "Sign in" });
    tell(ctx, opened.action ? [opened.action, await bus("acp:elicitation:complete", opened), await bus("acp:elicitation:complete", opened)] : opened);
  } });
}`;
const WITH_ASKER = { extensions: { asker: ASKER } };

scenario("an extension's dialogs become forms", WITH_ASKER, async (world) => {
  const thread = await world.open(FORMS);
  const values = ["green", true, "Ada", "final", "not offered", false];
  thread.editor.handlers["elicitation/create"] = () =>
    values.length ? { action: "accept", content: { value: values.shift() } } : { action: "decline" };
  for (const _twice of [1, 2]) await thread.prompt("/ask");
  assert.deepEqual(thread.notices, ['info: Got ["green",true,"Ada","final"]', "info: Got [null,false,null,null]"]);
  assert.equal(thread.editor.received("elicitation/create")[3].requestedSchema.properties.value.default, "draft");
});

scenario(
  "without forms, select and confirm become permission requests and the others are declined",
  WITH_ASKER,
  async (world) => {
    const thread = await world.open(NOTICES);
    thread.editor.handlers["session/request_permission"] = ({ options }) =>
      chooses(options.find(({ name }) => name === "green" || name === "Yes").optionId);
    await thread.prompt("/ask");
    assert.match(
      thread.notices.join("\n"),
      /^warning: .*Name\?\nwarning: .*Text\?\ninfo: Got \["green",true,null,null\]$/,
    );
  },
);

scenario(
  "an editor that keeps one option of each kind is asked a row of yes-or-no questions",
  WITH_ASKER,
  async (world) => {
    const thread = await world.open({ name: "CodeCompanion.nvim" });
    thread.editor.handlers["session/request_permission"] = ({ toolCall }) =>
      chooses(toolCall.title.includes("red") ? "no" : "yes");
    assert.match(await thread.ask(["Here is a buffer", "/ask"]), /Got .*green.*true/);
  },
);

scenario("a dialog's timeout, or a cancel, withdraws the question", WITH_ASKER, async (world) => {
  const thread = await world.open(FORMS);
  thread.editor.handlers["elicitation/create"] = never;
  await thread.prompt("/hurry");
  await thread.editor.until(() => thread.editor.received("$/cancel_request")[0]);
  const turn = thread.prompt("/ask");
  await thread.editor.until(() => thread.editor.received("elicitation/create")[1]);
  thread.cancel();
  assert.equal((await turn).stopReason, "cancelled");
  assert.deepEqual([thread.editor.received("$/cancel_request").length, thread.notices.at(-1)], [
    2,
    "info: Got [null,false,null,null]",
  ]);
});

const ASKS_AT_START =
  `(pi) => pi.on("session_start", async (_, ctx) => ctx.ui.notify("Start " + await ctx.ui.confirm("Ready?", "")))`;

for (const name of ["zed", "agent-shell"]) {
  scenario(
    `a dialog as pi starts hangs nothing in ${name}`,
    { extensions: { early: ASKS_AT_START } },
    async (world) => {
      const editor = await world.connect({ name });
      editor.answers("yes");
      const thread = await editor.newSession();
      await editor.request("_pi-acp/ping");
      if (name === "agent-shell") assert.deepEqual(editor.questions, [], "this editor would leave it unanswered");
      world.model.says(calls("write", { path: "a", content: "A" }));
      assert.match(await thread.ask("Go"), /Start true[^]*OK/);
      assert.equal(thread.cards.at(-1).diffs[0].newText, "A");
    },
  );
}

scenario("extensions offer safe links over pi's event bus", WITH_ASKER, async (world) => {
  const thread = await world.open(FORMS);
  thread.editor.handlers["elicitation/create"] = () => ({ action: "accept" });
  for (
    const url of [
      "https://example.com/login",
      "http://127.0.0.1:1/",
      "http://example.com/",
      "https://a:b@example.com/",
      "javascript:alert(1)",
    ]
  ) await thread.prompt(`/link ${url}`);
  assert.deepEqual(
    thread.notices.slice(0, 2),
    Array(2).fill('info: Got ["accept",{"completed":true},{"completed":false}]'),
  );
  assert.match(thread.notices.slice(2).join(), /HTTPS.*credentials.*HTTPS/);
  const ids = (method) => thread.editor.received(method).map(({ elicitationId }) => elicitationId);
  assert.deepEqual([ids("elicitation/complete"), ids("elicitation/create").length], [ids("elicitation/create"), 2]);
  assert.match(await (await world.open()).ask("/link https://example.com"), /no URL elicitation/);
});

const FLOOD = `(pi) => pi.registerCommand("flood", { handler: (_, ctx) => new Promise((done) => {
  for (let i = 0; i <= 100; i++) pi.events.emit("acp:elicitation:url", { params: { url: "https://example.com", message: "Go" }, reject: (error) => done(ctx.ui.notify(error.message)) });
}) })`;

scenario("at most 100 links are pending", { extensions: { flood: FLOOD } }, async (world) => {
  const thread = await world.open(FORMS);
  thread.editor.handlers["elicitation/create"] = never;
  await thread.prompt("/flood");
  assert.match(thread.notices[0], /100 are pending/);
});
