/** ACP's rules that hold in both versions. Each test is named after the conformance kit's ids for the rules it checks. */
import assert from "node:assert/strict";
import { isAbsolute } from "node:path";
import { calls } from "../../tasks/scripted_model.ts";
import { repeatsIt, scriptAgents, waitsForIt } from "../support/agents.ts";
import { chooses, never } from "../support/editor.ts";
import { scriptServer } from "../support/stand_ins/mcp.ts";
import { PNG } from "../support/samples.ts";
import { assistant, storeSession, user } from "../support/stored.ts";
import { scenario } from "../support/world.ts";

for (const version of [1, 2]) {
  const rule = (name, ...rest) => scenario(`v${version} ${name}`, ...rest);
  const client = (capabilities, more) => ({ version, capabilities, ...more });

  rule(
    "TRANSPORT-001 -002, JSONRPC-001..006, EXT-001 -002, ERROR-001 -002 -006, META-001: odd messages get the right answer, or none",
    async (world) => {
      const editor = await world.connect(client());
      for (const method of ["_x/y", "$/x", "mcp/message", "session/cancel"]) editor.notify(method, { nonsense: true });
      editor.notify("$/cancel_request", { requestId: 999 });
      editor.write('\r\n{not json\n[{"jsonrpc":"2.0","id":77,"method":"session/list"}]\n');
      editor.send({ id: "text-id", method: "_x/unknown" });
      await assert.rejects(editor.request("session/status", { sessionId: "x" }), { code: -32601 });
      await assert.rejects(editor.request("session/new", { cwd: 5 }), { code: -32602 });
      await editor.request("session/list", { _meta: { traceparent: "00-1-2-01" } });
      const answers = editor.frames.slice(1).map(({ id, error }) => `${id} ${error?.code}`).sort();
      assert.deepEqual(answers, [
        "2 -32601",
        "3 -32602",
        "4 undefined",
        "null -32600",
        "null -32700",
        "text-id -32601",
      ]);
    },
  );

  rule(
    "INIT-001 -002 -004, ERROR-005, SHUTDOWN-001: nothing comes before initialize, and the end of input ends the agent",
    async (world) => {
      const editor = world.spawn(client());
      editor.notify("session/cancel", { sessionId: "x" });
      await assert.rejects(editor.list({}), { code: -32600 });
      const { protocolVersion, info, agentInfo } = await editor.initialize();
      assert.deepEqual([protocolVersion, (info ?? agentInfo).name, editor.frames.length], [version, "pier-acp", 2]);
      assert.equal((await editor.end()).code, 0);
    },
  );

  rule("JSONRPC-007: a cancelled request gets one answer", async (world) => {
    const editor = await world.connect(client());
    const opening = editor.newSession();
    editor.notify("$/cancel_request", { requestId: editor.lastId });
    await assert.rejects(opening, { code: -32800 });
    assert.deepEqual((await editor.request("_pi-acp/runtime-info")).sessions, []);
  });

  rule(
    "SESSION-001..004 -204, ADDDIRS-001 -203, LIST-205: sessions have their own ids, absolute folders and the roots last given",
    async (world) => {
      const editor = await world.connect(client());
      const stdio = { ...scriptServer(world), ...version === 2 && { type: "stdio" } };
      const [thread, other] = await Promise.all([
        editor.newSession({ additionalDirectories: [world.tmp], mcpServers: [stdio] }),
        editor.newSession(),
      ]);
      assert.notEqual(thread.id, other.id);
      await thread.prompt("Hi");
      assert.ok(world.modelSaw().includes(world.tmp) && world.toolsOffered().includes("mcp__s__peek"));
      await thread.request("session/close");
      await (await editor.resume(thread.id)).prompt("Hi");
      assert.ok(!world.modelSaw().includes(world.tmp) && !world.toolsOffered().includes("mcp__s__peek"));
      for (const bad of [{ cwd: "relative" }, { additionalDirectories: ["relative"] }]) {
        await assert.rejects(editor.newSession(bad), { code: -32602 });
      }
      await assert.rejects(editor.list({ cwd: "relative" }), { code: -32602 });
      await assert.rejects(editor.resume(thread.id, { cwd: world.tmp }), { code: -32602 });
    },
  );

  rule(
    "PROMPT-002..004, PROMPTCAP-001..003: advertised content is taken, and updates name the session and absolute paths",
    { files: { a: "a" } },
    async (world) => {
      const thread = await world.open(client());
      world.model.says(calls("read", { path: "a" }));
      const blocks = [{ type: "resource_link", name: "a", uri: "file:///a" }, {
        type: "image",
        data: PNG,
        mimeType: "image/png",
      }, { type: "resource", resource: { uri: "file:///b", text: "b" } }];
      assert.equal((await thread.prompt(blocks)).stopReason, "end_turn");
      assert.ok(
        thread.editor.received("session/update").every(({ sessionId }) => sessionId === thread.id) &&
          isAbsolute(thread.cards[0].locations[0].path),
      );
    },
  );

  rule("SYSPROMPT-001..003: text is appended, and anything else leaves no session", async (world) => {
    const editor = await world.connect(client());
    const content = [{ type: "text", text: "Answer in Latin" }];
    for (
      const systemPrompt of [{ mode: "override", content }, {
        mode: "append",
        content: [{ type: "image", data: PNG, mimeType: "image/png" }],
      }]
    ) {
      await assert.rejects(editor.newSession({ systemPrompt }), { code: -32602 });
    }
    assert.deepEqual((await editor.request("_pi-acp/runtime-info")).sessions, []);
    await (await editor.newSession({ systemPrompt: { mode: "append", content } })).prompt("Hi");
    assert.match(world.model.requests[0].messages[0].content, /coding assistant[^]*Answer in Latin/);
  });

  rule(
    "LIST-001..003 -203, DELETE-001..003 -204 -205, CLOSE-003, ERROR-003 -004: what is gone is gone, and removing it again succeeds",
    async (world) => {
      const thread = await world.open(client());
      const { editor, id: sessionId } = thread;
      assert.deepEqual(await editor.request("session/list"), { sessions: [] });
      await thread.prompt("Hi");
      storeSession(world, [user("Below"), assistant("Yes")], { cwd: world.path("sub") });
      assert.equal((await editor.list({ cwd: world.cwd })).length, 1);
      await assert.rejects(editor.list({ cursor: "made-up" }), { code: -32602 });
      for (const method of ["session/delete", "session/delete", "session/close"]) {
        assert.deepEqual(await thread.request(method), {});
      }
      assert.deepEqual(await editor.list({ cwd: world.cwd }), []);
      for (
        const attempt of [
          thread.prompt("Hi"),
          thread.set("mode", "plan"),
          editor.load(sessionId),
          editor.resume(sessionId),
        ]
      ) {
        await assert.rejects(attempt, ({ code, data }) => code === -32002 && data.sessionId === sessionId);
      }
    },
  );

  rule(
    "CONFIG-001 -002 -201 -206..212, ERROR-007, COMMANDS-201: options are whole and valid, and a bad one changes nothing",
    async (world) => {
      const thread = await world.open(client());
      for (const [id, value] of [["nope", "x"], ["mode", "nope"], ["constructor", "x"]]) {
        await assert.rejects(thread.set(id, value), { code: -32602 });
      }
      await assert.rejects(
        thread.request("session/set_config_option", { configId: "mode", type: "boolean", value: true }),
        { code: -32602 },
      );
      assert.deepEqual(thread.updates("config_option_update"), []);
      const options = await thread.set("mode", "plan");
      assert.deepEqual([options.length, thread.updates("config_option_update")[0].configOptions], [3, options]);
      for (const { currentValue, options: entries } of options) {
        const values = entries.flatMap((entry) => entry.options ?? entry).map(({ value }) => value);
        assert.ok(values.includes(currentValue) && new Set(values).size === values.length);
      }
      assert.ok(
        (await thread.sees("available_commands_update")).availableCommands.every(({ name }) => /^[^\s/]+$/.test(name)),
      );
    },
  );

  rule(
    "AUTH-001..008 -208 -210 -211: a terminal login is offered only to those who can run it, and the status is safe to ask",
    async (world) => {
      const ids = ({ agent }) =>
        agent.authMethods.map(({ id, methodId, type }) => `${id ?? methodId} ${type === "terminal"}`);
      const editor = await world.connect(client());
      assert.deepEqual([ids(editor), ids(await world.connect(client({ auth: { terminal: version === 1 || {} } })))], [[
        "pi-credentials false",
      ], ["login true", "pi-credentials false"]]);
      const [login, logout] = version === 1 ? ["authenticate", "logout"] : ["auth/login", "auth/logout"];
      await assert.rejects(editor.request(login, { methodId: "login" }), { code: -32602 });
      assert.deepEqual(await editor.request("auth/status"), {
        state: "authenticated",
        accounts: [{ label: "scripted" }],
      });
      for (const method of [login, logout, logout]) {
        assert.deepEqual(await editor.request(method, { methodId: "pi-credentials" }), {});
      }
      assert.deepEqual(editor.received("auth/status_update"), []);
    },
  );

  rule("CLIENTCAP-001..007 -202: an editor that offers nothing is asked for nothing", {
    files: { a: "a" },
    extensions: { ask: `(pi) => pi.on("agent_start", (_, ctx) => ctx.ui.input("Name?"))` },
  }, async (world) => {
    const thread = await world.open(client({ elicitation: {} }));
    const ownTools = [
      calls("read", { path: "a" }),
      calls("bash", { command: "ls" }),
      calls("update_plan", { entries: [] }),
      calls("spawn_agent", { prompt: "Child" }),
      waitsForIt,
    ];
    scriptAgents(world, { Parent: ownTools });
    await thread.prompt("Parent");
    assert.deepEqual([...new Set(thread.editor.frames.flatMap(({ method }) => method ?? []))].sort(), [
      "session/request_permission",
      "session/update",
    ]);
    if (version === 1) {
      assert.doesNotMatch(
        thread.updates().map(({ sessionUpdate }) => sessionUpdate).join(),
        /notice|plan_update|subagent|session_message|cursor/,
      );
    }
  });

  rule("PERM-001 -002 -202..204, ENUM-203: only an offered allow option approves", async (world) => {
    const thread = await world.open(client());
    const answers = [chooses("reject_once"), chooses("nope"), { outcome: { outcome: "cancelled" } }, {
      outcome: { outcome: "_new", optionId: "allow_once" },
    }, {}];
    thread.editor.handlers["session/request_permission"] = () => answers.shift() ?? Promise.reject(new Error("Broken"));
    world.model.says(...Array(6).fill(calls("bash", { command: "touch x" })));
    await thread.prompt("Go");
    assert.deepEqual([world.exists("x"), thread.cards.map(({ status }) => status)], [false, Array(6).fill("failed")]);
  });

  rule(
    "CANCEL-001 -002, CLOSE-001 -002 -203..206: cancel and close end the turn as cancelled, after its last update",
    async (world) => {
      const thread = await world.open(client());
      thread.cancel();
      for (const stop of [() => thread.cancel(), () => thread.request("session/close")]) {
        const text = crypto.randomUUID();
        world.model.says({ text, ...calls("read", { path: "a" }), hold: never() });
        const turn = thread.prompt("Go");
        await thread.editor.until(() => thread.text.includes(text) && thread.cards.at(-1)?.status === "pending");
        await stop();
        assert.equal((await turn).stopReason, "cancelled");
        assert.equal(thread.cards.at(-1).status, version === 1 ? "failed" : "cancelled");
      }
      const count = thread.updates().length;
      await thread.editor.end();
      assert.equal(thread.updates().length, count);
    },
  );

  rule(
    "SUBAGENT-001..005 -011 -012 -018 -019, LIST-004, RESUME-209: a child is announced first, live and replayed",
    async (world) => {
      scriptAgents(world, { Parent: [calls("spawn_agent", { prompt: "Child" }), waitsForIt, repeatsIt] });
      const options = client(version === 1 ? { subagents: {} } : {});
      const thread = await world.open(options);
      await thread.prompt("Parent");
      const { sessionId } = await thread.sees("subagent_update");
      await thread.editor.end();
      for (const { editor } of [thread, await (await world.connect(options)).load(thread.id)]) {
        const first = editor.frames.find((frame) => JSON.stringify(frame).includes(sessionId));
        assert.deepEqual([first.params.sessionId, first.params.update.sessionUpdate], [thread.id, "subagent_update"]);
        assert.deepEqual([
          editor.thread(sessionId).updates("session_message").length,
          editor.thread(sessionId).transcript.map(({ role }) => role),
        ], [1, ["agent"]]);
      }
      await assert.rejects(world.editors.at(-1).thread(sessionId).prompt("Hi"), { code: -32602 });
    },
  );
}

scenario(
  "v1 LOAD-001..003, RESUME-001 -002, MODES-001 -002: load answers after the history, and resume sends none",
  async (world) => {
    const id = storeSession(world, [user("Hi"), assistant("Hello")]);
    const editor = await world.connect();
    const { opened, transcript } = await editor.load(id);
    assert.deepEqual([transcript.map(({ text }) => text), (await editor.resume(id)).transcript], [["Hi", "Hello"], []]);
    assert.ok(opened.modes.availableModes.some(({ id }) => id === opened.modes.currentModeId));
    await assert.rejects(editor.thread(id).request("session/set_mode", { modeId: "nope" }), { code: -32602 });
  },
);
