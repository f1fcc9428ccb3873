import assert from "node:assert/strict";
import { createHash } from "node:crypto";
import { join } from "node:path";
import { calls } from "../../tasks/scripted_model.ts";
import { lastResult, scriptAgents } from "../support/agents.ts";
import { air, airOf, never, V2, withAir } from "../support/editor.ts";
import { scriptServer } from "../support/stand_ins/mcp.ts";
import { assistant, storeSession, user } from "../support/stored.ts";
import { scenario } from "../support/world.ts";

const FULL = { args: ["--permission-mode", "full-access"] };
const told = (thread, key) =>
  thread.updates("session_info_update").flatMap((update) => key in (airOf(update) ?? {}) ? [airOf(update)[key]] : []);

scenario("Air is told what Pier supports, and gets nothing that it did not switch on", async (world) => {
  const plain = await world.connect(air());
  assert.deepEqual(airOf(plain.agent).goal.actions, ["set", "pause", "resume", "clear"]);
  assert.deepEqual(
    ["diffPatch", "sessionIndex", "sessionRewind"].map((name) => airOf(plain.agent).capabilities.includes(name)),
    [true, false, false],
  );
  assert.deepEqual([plain.agent.agentCapabilities.sessionCapabilities.subagents, plain.agent.authMethods[0].type], [
    {},
    "terminal",
  ]);
  await assert.rejects(plain.request("_session/rename", { sessionId: "x", title: "x" }), { code: -32601 });
  assert.ok(
    airOf((await world.connect(air(["sessionIndex"], V2))).agent).capabilities.includes("sessionListSubscribe"),
  );
  const malformed = await world.connect({
    air: true,
    capabilities: withAir({ version: "1", capabilities: ["sessionIndex"] }),
  });
  assert.equal(airOf(malformed.agent).capabilities.includes("sessionIndex"), false);
  await assert.rejects((await world.connect()).request("_session/goal", {}), { code: -32601 });
  const underNpx = await world.connect({ ...air(), env: { npm_command: "exec" } });
  assert.deepEqual(underNpx.agent.authMethods[0].args, ["--terminal-login"], "This copy is not from npm");
});

scenario(
  "Air gets git patches, presentation hints, and its own spellings understood",
  { files: { "a.txt": "old\n" } },
  async (world) => {
    const skill = world.write(
      join(world.agentDir, "skills", "tidy", "SKILL.md"),
      "---\nname: tidy\ndescription: Tidies\n---\nSweep",
    );
    const thread = await world.open({
      ...air(["diffPatch", "recommendedValue"]),
      args: ["--permission-mode", "standard"],
      session: { mcpServers: [scriptServer(world)] },
    });
    const [mode, model] = thread.opened.configOptions;
    assert.deepEqual([
      airOf(mode.options[0]).kind,
      airOf(model).recommendedValue,
      airOf(model.options[0].options[0]).reasoningEfforts.values,
    ], ["full_access", "scripted/fast", ["off"]]);
    const commands = (await thread.sees("available_commands_update")).availableCommands;
    assert.deepEqual([airOf(commands.at(-1)).skillPath, commands.at(-1).input.type], [skill, "unstructured"]);
    await thread.set("reasoning_effort", "off");

    world.model.says(
      calls("write", { path: "a.txt", content: "new\n" }),
      calls("read", { path: skill }),
      calls("mcp__s__grow"),
    );
    await thread.prompt("Fix it\n\ncontext: renderer=file\nsecret.ts");
    const [diff] = thread.cards[0].diffs;
    assert.deepEqual([diff.oldText, diff.newText, diff._meta.kind, thread.editor.questions[0].toolCall.content], [
      null,
      "",
      "update",
      [diff],
    ]);
    assert.ok(airOf(diff).diffPatch.text.startsWith(`diff --git a${world.path("a.txt")} b${world.path("a.txt")}\n`));
    assert.deepEqual(thread.updates("tool_call_update").find(({ rawInput }) => rawInput).rawInput, { path: "a.txt" });
    assert.deepEqual([
      airOf(await thread.sees(/"skill":\{/)).skill.name,
      airOf(await thread.sees(/is_mcp_tool_call/)).mcp,
    ], ["tidy", { server: "s", tool: "grow" }]);
    assert.deepEqual([
      thread.editor.questions[1]._meta.is_mcp_tool_approval,
      thread.updates("session_info_update")[0].title,
    ], [true, "Fix it"]);
    for (
      const text of ["@a.txt /thinking off\n\ncontext: renderer=file", "context: renderer=file\nx\n\n/thinking off"]
    ) assert.match(await thread.ask(text), /now off/);
  },
);

for (const version of [1, 2]) {
  const open = (world, capabilities, more) => world.open(air(capabilities, { version, ...FULL, ...more }));

  scenario(`Air on v${version} gets one file report per request, before the turn ends`, async (world) => {
    const thread = await open(world, ["agentFileChangeReport"]);
    const asking = async (text, requestId, more) => {
      await thread.prompt(text, withAir({ agentFileChangeReportRequest: { version: 1, requestId, ...more } }));
      return told(thread, "agentFileChangeReport").filter((report) => report.requestId === requestId).map((
        { paths, reason },
      ) => paths?.sort() ?? reason);
    };
    world.model.says(calls("write", { path: "a", content: "x" }), calls("bash", { command: "touch b ../outside" }), {
      text: "Done",
    }, { error: { status: 500, message: "No" } });
    assert.deepEqual(await asking("Go", "r1"), [[world.path("a"), world.path("b")]]);
    assert.deepEqual(
      await asking("Fail", "r2").catch(() =>
        told(thread, "agentFileChangeReport").slice(1).map(({ reason }) => reason)
      ),
      ["providerError"],
    );
    assert.deepEqual([
      await asking("/queue", "r3"),
      await asking("Go", "bad id"),
      await asking("Go", "r4", { extra: 1 }),
    ], [["notReported"], [], []]);
    world.model.says(() => {
      thread.cancel();
      return { hold: never() };
    });
    assert.deepEqual(await asking("Go", "r5"), ["cancelled"]);
  });

  scenario(`Air on v${version} keeps failures in the transcript, apart from a lost login`, {
    settings: { retry: { baseDelayMs: 1, maxRetries: 1, provider: { maxRetries: 0 } } },
  }, async (world) => {
    const thread = await open(world, ["sessionFailure", "loadReplayEnd"]);
    world.model.otherwise = { error: { status: 429, message: "Rate limit reached" } };
    const end = await thread.prompt("Go");
    const [warning] = told(thread, "sessionFailure");
    const { id, revision, category, severity, actions } = airOf(end).sessionFailure;
    assert.deepEqual([end.stopReason, warning.severity, id, revision, category, severity, actions], [
      version === 1 ? "end_turn" : "error",
      "warning",
      warning.id,
      2,
      "limit",
      "error",
      ["retry"],
    ]);
    const loaded = await thread.editor.load(thread.id);
    assert.deepEqual([told(loaded, "sessionFailure").map(({ severity }) => severity), told(loaded, "loadReplayEnd")], [[
      "error",
    ], [true]]);
    world.model.otherwise = { error: { status: 401, message: "Expired" } };
    const lost = await thread.prompt("Go").catch((error) => ({ error }));
    assert.deepEqual([lost.error.code, airOf(lost)], [-32000, undefined]);
  });

  scenario(`Air on v${version} sets a goal and custom instructions, which are kept and forked`, async (world) => {
    const thread = await open(world, ["loadReplayEnd"], { session: withAir({ customInstructions: "Be terse" }) });
    await assert.rejects(thread.editor.newSession(withAir({ customInstructions: 5 })), { code: -32602 });
    for (const bad of [{ action: "set", objective: " " }, { action: "other" }]) {
      await assert.rejects(thread.request("_session/goal", bad), { code: -32602 });
    }
    await thread.request("_session/goal", { action: "set", objective: "Make CI green" });
    await thread.prompt("Go");
    const fork = thread.editor.thread((await thread.request("session/fork", { cwd: world.cwd })).sessionId);
    await fork.prompt("Go");
    assert.match(world.modelSaw(), /Be terse[^]*Make CI green/);
    await fork.request("_session/goal", { action: "clear" });
    assert.deepEqual(told(fork, "goal").map((goal) => goal?.objective), ["Make CI green", undefined]);
  });
}

scenario("Air forks at a message, by id or by fingerprint, and never falls back to the whole", async (world) => {
  const sessionId = storeSession(
    world,
    ["A", "B", "A", "C"].flatMap((text, index) => [user(`${index}`), assistant(text)]),
  );
  const editor = await world.connect(air());
  const { id } = (await editor.load(sessionId)).transcript[3];
  const fork = async (fork, more) =>
    (await editor.load(
      (await editor.request("session/fork", { sessionId, cwd: world.cwd, ...withAir({ fork }), ...more })).sessionId,
    )).text;
  const messageFingerprint = `sha256:${createHash("sha256").update("A").digest("hex")}`;
  assert.equal(await fork({ version: 1, messageId: `${id}:segment:0` }), "AB");
  assert.equal(await fork({ version: 1, messageId: "x", messageFingerprint, messageOccurrence: 2 }), "ABA");
  assert.equal(await fork({ version: 2, messageId: id }), "ABAC");
  for (const bad of [{ messageId: "x" }, { messageId: " " }, { messageId: id, messageFingerprint: "x" }]) {
    await assert.rejects(fork({ version: 1, ...bad }), { code: -32602 });
  }
  await assert.rejects(fork({ version: 1, messageId: id }, { cursorId: "x" }), { code: -32602 });
});

scenario("Air shows subagents as sessions, and waits for them unless it can do without", async (world) => {
  scriptAgents(world, {
    Parent: [calls("spawn_agent", { prompt: "Child", name: "Reviewer" })],
    Child: [{ text: "Fine" }],
  });
  const options = air(["nativeSubagentSessions"], FULL);
  const live = await world.open(options);
  await live.prompt("Parent");
  await live.editor.end();
  for (const thread of [live, await (await world.connect(options)).load(live.id)]) {
    const [{ subagentSessionId, name, prompt }] = thread.updates("subagent_spawned");
    assert.deepEqual([name, prompt, thread.editor.thread(subagentSessionId).text], ["Reviewer", "Child", "Fine"]);
    assert.deepEqual([
      thread.updates("subagent_state_update").map(({ state }) => state),
      thread.updates("subagent_update"),
    ], [["completed"], []]);
  }
  scriptAgents(world, { Parent: [calls("spawn_agent", { prompt: "Child" })], Child: [{ hold: never() }] });
  const free = await world.open(air(["nativeSubagentSessions", "backgroundSubagents"], FULL));
  await free.prompt("Parent");
  free.editor.thread(free.updates("subagent_spawned")[0].subagentSessionId).cancel();
  assert.equal((await free.sees("subagent_state_update")).state, "cancelled");
});

scenario("Air lists and stops background commands as async tasks", async (world) => {
  const thread = await world.open(air(["asyncTasks"], FULL));
  world.model.says(calls("background_shell", { command: `echo begun; sleep 600 # ${"long ".repeat(30)}` }));
  await thread.prompt("Go");
  await thread.sees(/"data":"begun/);
  const { taskId: asyncTaskId } = lastResult(world.model.requests.at(-1));
  const spawned = await thread.sees("async_task_spawned");
  assert.deepEqual([
    spawned.asyncTaskId,
    spawned.name.length,
    airOf(thread.updates()[thread.updates().indexOf(spawned) - 1]).asyncTasks,
  ], [asyncTaskId, 60, { backgrounded: true }]);
  assert.deepEqual((await thread.request("_session/async_task/list")).tasks, [{
    taskId: asyncTaskId,
    state: "running",
    output: "begun\n",
    truncated: false,
  }]);
  assert.deepEqual(await thread.request("_session/async_task/stop", { asyncTaskId }), { stopped: true });
  await thread.sees(/terminal_exit/);
  assert.deepEqual([
    thread.updates("async_task_state_update")[0].state,
    await thread.request("_session/async_task/stop", { asyncTaskId }),
  ], ["stopped", { stopped: false }]);
});

scenario("Air's session index lists, renames, archives and gets rows, across worktrees", async (world) => {
  const twin = join(world.dir, "twin");
  for (const args of [["init"], ["commit", "--allow-empty", "-m", "First"], ["worktree", "add", twin]]) {
    await world.git(...args);
  }
  const [first, second, elsewhere] = [world.cwd, world.cwd, twin].map((cwd, day) =>
    storeSession(world, [user(`Day ${day}`), assistant("Done")], { cwd, time: Date.UTC(2026, 0, day + 1) })
  );
  const editor = await world.connect(air(["sessionIndex"]));
  const page = (list, cursor) => editor.request("session/list", { cwd: world.cwd, cursor, ...withAir({ list }) });
  const ids = async (...args) => (await page(...args)).sessions.map(({ sessionId }) => sessionId);
  assert.deepEqual(await ids({ includeWorktrees: true }), [elsewhere, second, first]);
  const { nextCursor } = await page({ limit: 1 });
  assert.deepEqual(await ids({ limit: 5 }, nextCursor), [first]);
  for (
    const args of [[{ limit: 0 }], [{ archived: "only" }], [{ includeWorktrees: 1 }], [{ archived: "all" }, nextCursor]]
  ) await assert.rejects(page(...args), { code: -32602 });

  const thread = await editor.load(first);
  await thread.request("_session/rename", { title: " New\nname " });
  await thread.request("_session/archive");
  assert.deepEqual([airOf(thread.updates().at(-1)).archived, await ids(null), await ids({ archived: "archived" })], [
    true,
    [second],
    [first],
  ]);
  const { sessions } = await editor.request("_session/batch_get", { sessionIds: [elsewhere, "missing", first] });
  assert.deepEqual(sessions.map(({ title, cwd }) => [title, cwd]), [["Day 2", twin], ["New name", world.cwd]]);
  assert.deepEqual(airOf(sessions[1]), {
    version: 1,
    archived: true,
    lastPromptAt: "2026-01-01T00:00:00.000Z",
    lastTurnEndedAt: "2026-01-01T00:00:00.001Z",
    model: "scripted/fast",
    state: "idle",
    cost: { amount: 0.01, currency: "USD" },
  });
  await assert.rejects(editor.request("_session/batch_get", { sessionIds: [first, first] }), { code: -32602 });
  await assert.rejects(editor.thread("missing").request("_session/unarchive"), { code: -32002 });
});

scenario("Air's subscriptions see its own sessions' states and what terminal pi does", async (world) => {
  const editor = await world.connect(air(["sessionIndex"]));
  await assert.rejects(editor.request("_session/list/subscribe", { cwd: "relative" }), { code: -32602 });
  const { subscriptionId } = await editor.request("_session/list/subscribe", { cwd: world.cwd });
  const row = (test) =>
    editor.until(() => editor.received("_session/list/changes").flatMap(({ sessions }) => sessions).find(test));
  await world.run(["pi", "-p", "From the terminal"]);
  const { sessionId } = await row(({ title }) => title === "From the terminal");
  world.model.says({ hold: never() });
  (await editor.resume(sessionId)).prompt("Go");
  await row((row) => airOf(row).state === "running");
  await editor.request("session/delete", { sessionId });
  await editor.until(() => editor.received("_session/list/changes").some(({ removed }) => removed[0] === sessionId));
  assert.deepEqual(await editor.request("_session/list/unsubscribe", { subscriptionId }), {});
});

scenario('without the index, Air\'s delete means "Done" and archives', async (world) => {
  const sessionId = storeSession(world, [user("Hi")]);
  const editor = await world.connect(air());
  for (const id of [sessionId, "missing"]) await editor.request("session/delete", { sessionId: id });
  assert.deepEqual([await editor.list({}), (await editor.list({ archived: "only" })).length], [[], 1]);
});

scenario("Air rewinds to a cursor, and any editor can read a session without opening it", async (world) => {
  const thread = await world.open(air(["sessionRewind"]));
  for (const text of ["One", "Two", "Three"]) await thread.prompt(text);
  const cursors = thread.updates("cursor_update");
  assert.deepEqual(cursors[2].capabilities, { fork: {}, rewind: {} });
  world.model.says(async () => ({ text: JSON.stringify(await thread.request("_session/rewind", cursors[2])) }));
  assert.equal(await thread.ask("Four"), '{"rewound":false,"reason":"busy"}');
  assert.deepEqual(await thread.request("_session/rewind", cursors[2]), { rewound: true });
  await assert.rejects(thread.request("_session/rewind", cursors[2]), { code: -32602 });
  await assert.rejects(thread.request("_session/read"), ({ data }) => data.reason === "session_already_open");

  const reader = (await world.connect({ args: ["--pi-command", "no-such-pi"] })).thread(thread.id);
  await reader.request("_session/read", { replayFrom: { type: "cursor", cursorId: cursors[1].cursorId } });
  assert.deepEqual(reader.transcript.map(({ text }) => text), ["Two", "OK"]);
});

const SUGGESTS =
  `(pi) => pi.registerCommand("next", { handler: async (_, ctx) => ctx.ui.setEditorText(await ctx.ui.select("Pick\\n  a | b", ["1. Tests"])) })`;

scenario("Air's forms, suggestions, plan panel and plan review follow its habits", {
  extensions: { suggests: SUGGESTS },
}, async (world) => {
  const thread = await world.open(air([], { capabilities: { plan: {}, elicitation: { form: {} } } }));
  thread.editor.handlers["elicitation/create"] = () => ({ action: "accept", content: { value: "1. Tests" } });
  await thread.prompt("/next");
  const [{ message, requestedSchema }] = thread.editor.received("elicitation/create");
  assert.deepEqual([message, requestedSchema.properties.value.oneOf], ["Pick\n\n```\n  a | b\n```", [{
    const: "1. Tests",
    title: "Tests",
  }]]);
  await thread.set("mode", "plan");
  world.model.says(calls("update_plan", { entries: [] }), { text: "The plan" });
  await thread.prompt("Plan");
  assert.deepEqual(thread.updates().flatMap(({ _meta }) => _meta?.promptSuggestions ?? []), [{
    suggestions: [{ text: "1. Tests" }],
  }, { suggestions: [] }]);
  assert.equal(
    thread.editor.questions[0].toolCall.toolCallId,
    `plan-review:${thread.updates("plan_update")[1].plan.planId}`,
  );
  await thread.editor.until(() => thread.updates("plan_update")[2]?.plan.type === "items");
});
