/** The rules that only ACP v2 has, named after the conformance kit's ids. */
import assert from "node:assert/strict";
import * as acp from "@agentclientprotocol/sdk/experimental/v2";
import { calls } from "../../tasks/scripted_model.ts";
import { never, V2 } from "../support/editor.ts";
import { LINGER, PID_COMMAND, piPid } from "../support/samples.ts";
import { COMMAND, eventually, isAlive, scenario } from "../support/world.ts";

const FULL = { ...V2, args: ["--permission-mode", "full-access"] };
const info = { name: "test", version: "1" };
const send = (thread, text, more) => thread.request("session/prompt", { prompt: [{ type: "text", text }], ...more });
const states = (thread) => thread.updates("state_update").map(({ state, stopReason }) => stopReason ?? state).join(" ");
const kinds = (thread) => thread.updates().map(({ sessionUpdate }) => sessionUpdate);

scenario("the SDK's own v2 client runs a turn", { files: { "a.txt": "old\n" } }, async (world) => {
  world.model.says(calls("write", { path: "a.txt", content: "new\n" }), calls("bash", { command: "touch b" }), {
    text: "Done",
  });
  const child = new Deno.Command(COMMAND, { clearEnv: true, env: world.env, stdin: "piped", stdout: "piped" }).spawn();
  const updates = [];
  const idle = Promise.withResolvers();
  await acp.client({ name: "test" })
    .onNotification(
      "session/update",
      ({ params: { update } }) => {
        updates.push(update);
        if (update.stopReason) idle.resolve(update);
      },
    )
    .onRequest(
      "session/request_permission",
      ({ params }) => ({ outcome: { outcome: "selected", optionId: params.options[0].optionId } }),
    )
    .connectWith(acp.ndJsonStream(child.stdin, child.stdout), async (agent) => {
      await agent.request("initialize", { protocolVersion: 2, info });
      const { sessionId } = await agent.request("session/new", { cwd: world.cwd });
      await agent.request("session/prompt", { sessionId, prompt: [{ type: "text", text: "Go" }] });
      assert.equal((await idle.promise).stopReason, "end_turn");
    });
  child.kill();
  await child.status;
  assert.match(JSON.stringify(updates), /"git_patch".*-old\\n\+new.*"exitStatus":\{"exitCode":0.*"Done"/);
  assert.equal(world.exists("b"), true);
});

scenario(
  "v2 INIT-003 -201..215, EXT-204: the version is negotiated, and may be again until another request",
  async (world) => {
    const editor = world.spawn();
    const initialize = async (protocolVersion, more) =>
      (await editor.request("initialize", { protocolVersion, info, ...more })).protocolVersion;
    assert.equal(await initialize(1), 1);
    assert.equal(await initialize(65535, { unknown: true }), 2);
    await assert.rejects(initialize(0), { code: -32022, data: { requested: 0, supported: [1, 2] } });
    await assert.rejects(initialize("2"), { code: -32602 });
    await assert.rejects(editor.request("session/load", { sessionId: "x", cwd: "/" }), { code: -32601 });
    await assert.rejects(initialize(2), { code: -32600 });
    assert.ok((await editor.newSession()).opened.availableCommands.length > 0);
  },
);

scenario(
  "v2 SESSION-203 -206..208, MCP-201 -203 -204: set-up is checked, and nothing precedes its answer",
  async (world) => {
    const editor = await world.connect(V2);
    const http = { type: "http", name: "web", url: "http://127.0.0.1:1/" };
    for (const mcpServers of [[{ ...http, type: "sse" }], [http, http]]) {
      await assert.rejects(
        editor.newSession({ mcpServers }),
        { code: -32602 },
      );
    }
    const { opened } = await editor.newSession({ mcpServers: undefined });
    assert.ok(
      editor.frames.findIndex(({ result }) => result === opened) === 3 && Array.isArray(opened.configOptions) &&
        Array.isArray(opened.availableCommands),
    );
    assert.match(
      (await (await editor.newSession({ mcpServers: [http] })).sees("notice")).title,
      /"web" is not available/,
    );
  },
);

scenario(
  "v2 PROMPT-201 -203 -209 -211, STATE-201 -202 -204, CANCEL-214: prompts are answered at insertion and held in order",
  async (world) => {
    const thread = await world.open(V2);
    await assert.rejects(thread.prompt({ type: "_new" }), { code: -32602 });
    const release = Promise.withResolvers();
    world.model.says({ text: "Working", hold: release.promise }, { error: { status: 401, message: "Expired" } }, {
      text: "Stuck",
      hold: never(),
    });
    const { messageId } = await send(thread, "One");
    assert.deepEqual(thread.updates("user_message"), [{
      sessionUpdate: "user_message",
      messageId,
      content: [{ type: "text", text: "One" }],
    }]);
    const held = ["/thinking", "Two", "Three", "Dropped"].map((text) => send(thread, text));
    await thread.sees(/Working/);
    assert.equal(thread.updates("user_message").length, 1);
    release.resolve();
    await thread.sees(/Stuck/);
    thread.cancel();
    await assert.rejects(held.pop(), { code: -32800 });
    await thread.prompt("After");
    assert.deepEqual(thread.transcript.filter(({ role }) => role === "user").map(({ text }) => text), [
      "One",
      "/thinking",
      "Two",
      "Three",
      "After",
    ]);
    assert.equal(new Set((await Promise.all(held)).map(({ messageId }) => messageId)).size, 3);
    assert.equal(states(thread), "running end_turn running end_turn running error running cancelled running end_turn");
    assert.equal(thread.updates("state_update").find(({ error }) => error).error.code, -32000);
  },
);

scenario(
  "v2 PROMPT-207 -212..219, RESUME-204: keys and message ids survive a restart, and an error uses no key",
  async (world) => {
    const thread = await world.open(V2);
    for (const idempotencyKey of ["", "k".repeat(256), 5]) {
      await assert.rejects(
        send(thread, "Hi", { idempotencyKey }),
        { code: -32602 },
      );
    }
    const key = { idempotencyKey: "key-canary" };
    await thread.editor.request("providers/disable", { providerId: "scripted" });
    await assert.rejects(send(thread, "Hi", key), { message: /disabled/ });
    assert.deepEqual(thread.updates("user_message"), []);
    await thread.editor.request("providers/set", {
      providerId: "scripted",
      apiType: "openai",
      baseUrl: world.model.url,
    });
    const [first, twin] = await Promise.all([send(thread, "Hi", key), send(thread, "Hi", key)]);
    await thread.sees(/end_turn/);
    await thread.editor.kill();
    const loaded = await (await world.connect(V2)).load(thread.id);
    assert.deepEqual([twin, await send(loaded, "Other", key), loaded.transcript[0].id, world.model.requests.length], [
      first,
      first,
      first.messageId,
      1,
    ]);
    assert.doesNotMatch(JSON.stringify([thread.updates(), loaded.updates(), await loaded.editor.list({})]), /canary/);
  },
);

scenario(
  "v2 PATCH-209, STATE-205, CANCEL-203 -209 -213: a question shows as requires_action, and a cancel withdraws it",
  async (world) => {
    const thread = await world.open(V2);
    world.model.says(calls("bash", { command: "touch a" }), calls("bash", { command: "touch b" }));
    const allow = thread.editor.handlers["session/request_permission"];
    thread.editor.handlers["session/request_permission"] = () =>
      thread.editor.questions.length === 1 ? allow() : never();
    const turn = thread.prompt("Go");
    const { subject } = await thread.editor.until(() => thread.editor.questions[1]);
    thread.cancel();
    await turn;
    assert.deepEqual([subject.type, subject.command, subject.cwd], ["command", "touch b", world.cwd]);
    assert.deepEqual([states(thread), thread.editor.received("$/cancel_request").length], [
      "running requires_action running requires_action cancelled",
      1,
    ]);
  },
);

scenario("v2 PATCH-201..216: entities only move forward, terminals carry bytes, and diffs are git patches", {
  files: { "a b.txt": "old\n" },
}, async (world) => {
  const thread = await world.open(FULL);
  world.model.says(
    calls("write", { path: "a b.txt", content: "new" }),
    calls("bash", { command: "printf 'é\\n'; exit 2" }),
  );
  await thread.prompt("Go");
  const [write, command] = thread.cards;
  const path = world.path("a b.txt");
  assert.deepEqual(write.diffs, [{
    type: "diff",
    changes: [{ operation: "modify", path, fileType: "text" }],
    patch: {
      format: "git_patch",
      text:
        `diff --git ${path} ${path}\n--- ${path}\t\n+++ ${path}\t\n@@ -1,1 +1,1 @@\n-old\n+new\n\\ No newline at end of file\n`,
    },
  }]);
  const reports = thread.updates("tool_call_update").filter(({ toolCallId }) => toolCallId === command.id);
  assert.deepEqual([
    reports.flatMap(({ status }) => status ?? []),
    reports.at(-1).capabilities,
    Boolean(reports[0].title),
  ], [["pending", "in_progress", "failed"], null, true]);
  assert.deepEqual([command.output, command.exitCode, thread.updates("terminal_update")[0].cwd], ["é\n", 2, world.cwd]);
  assert.ok(kinds(thread).lastIndexOf("terminal_output_chunk") < kinds(thread).lastIndexOf("terminal_update"));
});

for (const [method, key] of [["tool_call/cancel", "toolCallId"], ["terminal/cancel", "terminalId"]]) {
  scenario(`v2 TOOLCANCEL TERMCANCEL-201..211: ${method} ends one command and the turn goes on`, async (world) => {
    const thread = await world.open(FULL);
    world.model.says(calls("bash", { command: LINGER }));
    const turn = thread.prompt("Go");
    const pids = (await thread.editor.until(() => thread.cards[0]?.output?.match(/\d+/g))).map(Number);
    assert.deepEqual(await thread.request(method, { [key]: thread.cards[0].id }), {});
    assert.deepEqual([(await turn).stopReason, thread.cards[0].status], ["end_turn", "cancelled"]);
    await eventually(() => !pids.some(isAlive));
    for (const id of [thread.cards[0].id, "nope"]) {
      await assert.rejects(thread.request(method, { [key]: id }), { code: -32602 });
    }
  });
}

scenario(
  "v2 STATE-206..210, RESUME-213 -217: background work is announced, listed on every state, and finished before it is dropped",
  async (world) => {
    const first = await world.open(FULL);
    world.model.says(calls("background_shell", { command: "sleep 600" }));
    const { background } = await first.prompt("Go");
    const terminalId = first.cards[0].id;
    assert.deepEqual(background, [{ type: "terminal", terminalId }]);
    await first.editor.kill();
    const thread = await (await world.connect(FULL)).resume(first.id);
    assert.deepEqual(thread.updates("state_update").map(({ state, background }) => [state, background]), [[
      "idle",
      background,
    ]]);
    assert.ok(kinds(thread).indexOf("terminal_update") < kinds(thread).indexOf("state_update"));
    await thread.request("terminal/cancel", { terminalId });
    const dropped = await thread.sees((update) => update.background?.length === 0);
    assert.ok(
      thread.updates().findIndex(({ exitStatus }) => exitStatus) < thread.updates().indexOf(dropped) &&
        !dropped.stopReason,
    );
  },
);

scenario(
  "v2 RESUME-002 -202 -205..208 -214 -216 -218..221: history, its end, the state, then the answer",
  async (world) => {
    const thread = await world.open(V2);
    const { editor, id } = thread;
    const order = (thread) => kinds(thread).filter((kind) => /message|replay|state|info/.test(kind)).join(" ");
    assert.equal(order(await editor.load(id)), "replay_complete state_update session_info_update");
    await thread.prompt("Hi");
    assert.match(
      order(await editor.load(id)),
      /^user_message agent_message replay_complete (state_update session_info_update|session_info_update state_update)$/,
    );
    assert.doesNotMatch(order(await editor.resume(id)), /message|replay/);
    assert.equal(editor.thread(id).text, "OK", "a replay replaces what the editor holds");
    for (const replayFrom of [{ type: "_later" }, "start"]) {
      await assert.rejects(editor.resume(id, { replayFrom }), {
        code: -32602,
      });
    }
  },
);

scenario(
  "v2 takes a command's input, and reports a pi that died as an error",
  { extensions: { pid: PID_COMMAND } },
  async (world) => {
    const thread = await world.open({ ...FULL, capabilities: { _meta: { terminal_input: true } } });
    const pid = await piPid(thread);
    world.model.says(calls("bash", { command: 'read -r line; echo "${#line} letters"; sleep 600', interactive: true }));
    const turn = thread.prompt("Go");
    await thread.request("_terminal/input", {
      terminalId: (await thread.sees(/inputEnabled/)).terminalId,
      data: "Ada\n",
    });
    await thread.editor.until(() => thread.cards[0].output === "Ada\n3 letters\n");
    process.kill(pid, "SIGKILL");
    assert.deepEqual([(await turn).error.data.kind, thread.cards[0].status], ["pi_died", "failed"]);
  },
);
