/** The conformance kit's rules on archiving, forking, resuming and closing sessions. */
import assert from "node:assert/strict";
import { calls } from "../../tasks/scripted_model.ts";
import { never, V2 } from "../support/editor.ts";
import { assistant, storeSession, user } from "../support/stored.ts";
import { scenario } from "../support/world.ts";

const send = (thread, text, more) => thread.request("session/prompt", { prompt: [{ type: "text", text }], ...more });

/** Each cursor begins with an anchor, at a message that the editor has been sent, and stays there. */
function assertAnchored(updates) {
  const [messages, anchors] = [new Set(), new Map()];
  for (const { sessionUpdate, messageId, cursorId, anchor } of updates) {
    if (sessionUpdate.startsWith("user_message")) messages.add(messageId);
    if (sessionUpdate !== "cursor_update") continue;
    const first = anchors.getOrInsert(cursorId, anchor);
    assert.deepEqual([first?.type, anchor ?? first], ["user_message", first]);
    assert.ok(messages.has(first.messageId), `The cursor is at ${first.messageId}, which no update has told of`);
  }
  assert.equal(anchors.size, 2);
}

for (const version of [1, 2]) {
  const rule = (name, ...rest) => scenario(`v${version} ${name}`, ...rest);

  rule(
    `ARCHIVE-003 -004 -006${version === 1 ? " -001" : ", LIST-204"}: a session is in the lists that fit its state`,
    async (world) => {
      const thread = await world.open({ version });
      const { editor } = thread;
      if (version === 1) {
        const { archive, list } = editor.agent.agentCapabilities.sessionCapabilities;
        assert.deepEqual([archive, list], [{}, {}]);
      }
      const listedUnder = async () => {
        const filters = [];
        for (const archived of [undefined, "exclude", "include", "only"]) {
          if ((await editor.list({ archived })).length > 0) filters.push(archived ?? "default");
        }
        return filters.join(" ");
      };
      await thread.prompt("Hi");
      assert.deepEqual((await editor.list({})).map(({ cwd }) => cwd), [world.cwd]);
      for (
        const [method, filters] of [
          ["session/archive", "include only"],
          ["session/unarchive", "default exclude include"],
          ["session/archive", "include only"],
          ["session/delete", ""],
        ]
      ) {
        assert.deepEqual([await thread.request(method), await listedUnder()], [{}, filters]);
      }
      await assert.rejects(editor.list({ archived: "_some" }), { code: -32602 });
    },
  );

  rule("SYSPROMPT-002 -003: a stored session stays shut when its system prompt is refused", async (world) => {
    const id = storeSession(world, [user("Hi"), assistant("Hello")]);
    const editor = await world.connect({ version });
    for (
      const systemPrompt of [
        { mode: "_other", content: [{ type: "text", text: "Be terse" }] },
        { mode: "append", content: [{ type: "resource_link", name: "a", uri: "file:///a" }] },
      ]
    ) {
      for (const open of ["load", "resume"]) {
        await assert.rejects(editor[open](id, { systemPrompt }), { code: -32602 });
        await assert.rejects(editor.thread(id).prompt("Hi"), { code: -32002 });
      }
    }
  });

  rule("CURSOR-001 -002: cursors follow their messages, replayed and live", async (world) => {
    const thread = await world.open({ version, capabilities: version === 1 ? { session: { cursors: {} } } : {} });
    for (const text of ["One", "Two"]) await thread.prompt(text);
    const live = thread.updates();
    assertAnchored((await thread.editor.load(thread.id)).updates());
    assertAnchored(live);
  });
}

scenario("v1 and v2 CURSOR-003: a fork at a cursor that was never given is refused", async (world) => {
  const sessionId = storeSession(world, [user("Hi"), assistant("Hello")]);
  const codes = [];
  for (const version of [1, 2]) {
    const editor = await world.connect({ version });
    for (const cursorId of ["made-up", ""]) {
      const forking = editor.request("session/fork", { sessionId, cwd: world.cwd, cursorId });
      codes.push(await forking.then(() => `v${version} forked at "${cursorId}"`, ({ code }) => code));
    }
  }
  assert.deepEqual(codes, Array(4).fill(-32602));
});

scenario(
  "v2 CANCEL-208, CLOSE-203 -205 -206, DELETE-204, ARCHIVE-201: what shuts a session first ends its turn and its question",
  async (world) => {
    const editor = await world.connect(V2);
    editor.handlers["session/request_permission"] = never;
    world.model.otherwise = calls("bash", { command: "touch x" });
    const answeredAt = new Map();
    for (const method of ["session/close", "session/delete", "session/archive"]) {
      const thread = await editor.newSession();
      await send(thread, "Go");
      const question = await editor.until(() =>
        editor.frames.find(({ id, params }) => id !== undefined && params?.sessionId === thread.id)
      );
      const held = send(thread, "Held");
      const result = await thread.request(method);
      await assert.rejects(held, { code: -32800 });
      answeredAt.set(thread.id, editor.frames.findIndex((frame) => frame.result === result));
      const before = editor.frames.slice(0, answeredAt.get(thread.id)).flatMap(({ params }) => params ?? []);
      assert.ok(before.some(({ requestId }) => requestId === question.id), `${method} withdraws the question`);
      assert.ok(
        before.some(({ sessionId, update }) => sessionId === thread.id && update?.stopReason === "cancelled"),
        `${method} ends the turn`,
      );
    }
    await editor.end();
    assert.deepEqual(editor.frames.filter(({ params }, index) => index > answeredAt.get(params?.sessionId)), []);
  },
);

scenario("v2 FORK-201..206: a fork is a new, active session without its source's background work", async (world) => {
  const source = await world.open(V2);
  const { editor } = source;
  const fork = (sessionId) => editor.request("session/fork", { sessionId, cwd: world.cwd });
  world.model.says(calls("background_shell", { command: "sleep 600" }));
  assert.equal((await source.prompt("Go")).background.length, 1);

  const { sessionId, configOptions } = await fork(source.id);
  assert.ok(sessionId && sessionId !== source.id);
  assert.deepEqual(configOptions, source.opened.configOptions);
  const copy = editor.thread(sessionId);
  assert.equal((await copy.prompt("Hi")).stopReason, "end_turn");
  assert.deepEqual(copy.updates("state_update").flatMap(({ background }) => background), []);

  await source.request("session/close");
  assert.equal(new Set([source.id, sessionId, (await fork(source.id)).sessionId]).size, 3);
  const unknown = crypto.randomUUID();
  await assert.rejects(fork(unknown), ({ code, data }) => code === -32002 && data.sessionId === unknown);
});

scenario(
  "v2 RESUME-001 -208 -210 -212 -221, CONFIG-203, ADDDIRS-202: a resume gives the lists again, and no old state",
  async (world) => {
    const thread = await world.open(V2);
    const { editor, id, opened } = thread;
    world.model.says(calls("bash", { command: "touch x" }));
    await thread.prompt("Go");
    const later = editor.thread(id, editor.frames.length);
    for (const replayFrom of [{}, { type: 5 }, { type: "_later" }]) {
      await assert.rejects(editor.resume(id, { replayFrom }), { code: -32602 });
    }
    assert.deepEqual([later.transcript, later.updates("replay_complete")], [[], []]);

    for (const closes of [false, true]) {
      for (const open of ["resume", "load"]) {
        if (closes) await thread.request("session/close");
        const again = await editor[open](id, { additionalDirectories: [world.cwd] });
        assert.deepEqual(again.opened.configOptions, opened.configOptions);
        assert.deepEqual(again.opened.availableCommands, opened.availableCommands);
        assert.deepEqual([...new Set(again.updates("state_update").map(({ state }) => state))], ["idle"]);
      }
    }
  },
);

scenario(
  "v2 PROMPT-215 -217, JSONRPC-007: held twins share one fate, a key is its session's, and a withdrawn prompt leaves nothing",
  async (world) => {
    const thread = await world.open(V2);
    const { editor } = thread;
    world.model.says({ text: "Busy", hold: never() });
    const turn = thread.prompt("First", { idempotencyKey: "first" });
    await thread.sees(/Busy/);
    const held = [1, 2].map(() => send(thread, "Twin", { idempotencyKey: "twin" }));
    held.push(send(thread, "Withdrawn"));
    editor.notify("$/cancel_request", { requestId: editor.lastId });
    const other = await editor.newSession();
    await send(other, "First", { idempotencyKey: "first" });
    await other.sees("user_message");
    thread.cancel();
    await turn;
    for (const answer of held) await assert.rejects(answer, { code: -32800 });
    await editor.end();
    assert.equal(thread.updates("user_message").length, 1);
    assert.equal(editor.frames.filter(({ method }) => !method).length, editor.lastId);
  },
);
