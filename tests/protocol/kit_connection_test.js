/** The conformance kit's rules on the handshake, request ids and the values that may go on the wire. */
import assert from "node:assert/strict";
import { isAbsolute } from "node:path";
import v1 from "@agentclientprotocol/sdk/schema/v1/schema.unstable.json" with { type: "json" };
import v2 from "@agentclientprotocol/sdk/schema/v2/schema.unstable.json" with { type: "json" };
import { calls } from "../../tasks/scripted_model.ts";
import { scriptAgents, waitsForIt } from "../support/agents.ts";
import { never, V2 } from "../support/editor.ts";
import { scenario } from "../support/world.ts";

const info = { name: "test", version: "1" };

/** Every value that has this key, at any depth. */
function valuesAt(key, node) {
  if (typeof node !== "object" || node === null) return [];
  return Object.entries(node).flatMap(([name, value]) => name === key ? [value] : valuesAt(key, value));
}

/** The schema lets any string through at these places, so the check of each frame cannot see a made-up one. */
function assertDefined(definition, values) {
  const defined = valuesAt("const", v2.$defs[definition]);
  assert.ok(values.length > 0, `No ${definition} was sent`);
  assert.deepEqual(values.filter((value) => !defined.includes(value) && !value.startsWith("_")), [], definition);
}

scenario("v1 INIT-003, v2 INIT-208 -214: each version has its own shape, and a later one gets 2", async (world) => {
  const first = await world.spawn().request("initialize", { protocolVersion: 1 });
  assert.deepEqual([first.protocolVersion, "info" in first, "capabilities" in first], [1, false, false]);
  for (const more of [{ clientInfo: info, clientCapabilities: {} }, { capabilities: 42 }]) {
    const answer = await world.spawn().request("initialize", { protocolVersion: 65535, info, ...more });
    assert.equal(answer.protocolVersion, 2);
  }
});

scenario(
  "v2 INIT-206 -207 -210..212, ERROR-005 -006: a failed initialize opens nothing, and undoes nothing",
  async (world) => {
    const refused = world.spawn(V2);
    await assert.rejects(refused.request("initialize", { protocolVersion: 0, info }), { code: -32022 });
    await assert.rejects(refused.newSession(), { code: -32600 });
    await refused.end();
    assert.deepEqual(refused.frames.filter(({ method }) => method), []);

    const editor = world.spawn(V2);
    for (const protocolVersion of [undefined, null, -1, 65536, 1.5]) {
      await assert.rejects(editor.request("initialize", { protocolVersion, info }), { code: -32602 });
    }
    await assert.rejects(editor.newSession(), { code: -32600 });
    for (const _again of [1, 2, 3]) assert.equal((await editor.initialize()).protocolVersion, 2);
    await assert.rejects(editor.request("initialize", { info }));
    await assert.rejects(editor.request("session/options", { cwd: world.cwd }), { code: -32601 });
    assert.deepEqual(editor.frames.filter(({ method }) => method), []);
  },
);

scenario(
  "v2 EXT-204, AUTH-206, CANCEL-211: unknown fields offer nothing, and an answered request cannot be cancelled",
  async (world) => {
    const editor = world.spawn(V2);
    const { authMethods } = await editor.request("initialize", {
      protocolVersion: 2,
      info: { ...info, later: 1 },
      capabilities: { later: {}, auth: { later: {} } },
    });
    assert.deepEqual(authMethods.map(({ type }) => type), ["agent"]);
    editor.notify("$/cancel_request", { requestId: editor.lastId });
    await editor.list({});
    await editor.end();
    assert.deepEqual(editor.frames.map(({ id }) => id), [1, 2]);

    const { agent } = await world.connect({ ...V2, capabilities: { auth: { terminal: {} } } });
    assertDefined("AuthMethod", agent.authMethods.map(({ type }) => type));
  },
);

scenario(
  "v2 JSONRPC-202, CANCEL-205..207: waiting questions have ids of their own, and a cancel may carry _meta",
  async (world) => {
    const editor = await world.connect(V2);
    editor.handlers["session/request_permission"] = never;
    world.model.otherwise = calls("bash", { command: "touch x" });
    const threads = [await editor.newSession(), await editor.newSession()];
    const turns = threads.map((thread) => thread.prompt("Go"));
    await editor.until(() => editor.questions.length === 2);
    const ids = editor.frames.filter(({ method }) => method === "session/request_permission").map(({ id }) => id);
    assert.ok(ids[0] !== ids[1] && ids.every((id) => typeof id === "string" || Number.isInteger(id)));

    threads[0].cancel();
    editor.notify("session/cancel", { sessionId: threads[1].id, _meta: { "com.example/why": "bored" } });
    assert.deepEqual((await Promise.all(turns)).map(({ stopReason }) => stopReason), ["cancelled", "cancelled"]);
    await editor.end();
    assert.equal(editor.frames.filter(({ method }) => !method).length, editor.lastId);
  },
);

scenario(
  "v2 ENUM-201, STATE-203, PERM-201 -202, PATCH-205, PLAN-003, META-203, TRANSPORT-203: varied work uses only ACP's own words",
  { files: { "a.txt": "old\n" } },
  async (world) => {
    const entries = [{ content: "Do it", status: "in_progress" }];
    scriptAgents(world, {
      Parent: [
        { thinking: "Hm", text: "One\nTwo\r\nThree", ...calls("update_plan", { entries }) },
        calls("read", { path: "a.txt" }),
        calls("write", { path: "a.txt", content: "new\n" }),
        calls("write", { path: "b.txt", content: "b\n" }),
        calls("bash", { command: "touch c; exit 1" }),
        calls("spawn_agent", { prompt: "Child" }),
        waitsForIt,
        { text: "Done" },
        { text: "Cut short", finish: "length" },
        { error: { status: 400, message: "No" } },
        { text: "# Plan\n\n1. Look\n2. Leap" },
      ],
    });
    const thread = await world.open(V2);
    const { editor } = thread;
    const traceparent = `00-${"1".repeat(32)}-${"2".repeat(16)}-01`;
    assert.equal((await thread.prompt("Parent", { _meta: { traceparent } })).stopReason, "end_turn");
    for (const text of ["Long", "Bad"]) await thread.prompt(text);
    await thread.set("mode", "plan");
    editor.answers("keep_planning");
    await thread.prompt("Plan");
    assert.match(thread.text, /^One\nTwo\r\nThree/);

    const updates = editor.received("session/update").map(({ update }) => update);
    const of = (kind) => updates.filter(({ sessionUpdate }) => sessionUpdate === kind);
    const each = (items, key) => items.flatMap((item) => item[key] ?? []);
    const subjects = each(editor.questions, "subject");
    const cards = [...of("tool_call_update"), ...each(subjects, "toolCall")];
    const [contents, plans] = [each(cards, "content"), each(of("plan_update"), "plan")];
    const sent = {
      SessionUpdate: each(updates, "sessionUpdate"),
      StateUpdate: each(of("state_update"), "state"),
      IdleStateUpdate: each(of("state_update"), "stopReason"),
      BackgroundWork: each(each(of("state_update"), "background"), "type"),
      ToolKind: each(cards, "kind"),
      ToolCallStatus: each(cards, "status"),
      ToolCallContent: each(contents, "type"),
      DiffChange: each(each(contents, "changes"), "operation"),
      DiffFileType: each(each(contents, "changes"), "fileType"),
      DiffPatchFormat: each(each(contents, "patch"), "format"),
      PlanUpdateContent: each(plans, "type"),
      PlanEntryPriority: each(each(plans, "entries"), "priority"),
      PlanEntryStatus: each(each(plans, "entries"), "status"),
      AvailableCommand: each(thread.opened.availableCommands, "type"),
      CursorAnchor: each(each(of("cursor_update"), "anchor"), "type"),
      CursorAnchorPosition: each(each(of("cursor_update"), "anchor"), "position"),
      PermissionOptionKind: each(each(editor.questions, "options"), "kind"),
      RequestPermissionSubject: each(subjects, "type"),
    };
    for (const [definition, values] of Object.entries(sent)) assertDefined(definition, values);
    for (const { options } of editor.questions) assert.equal(new Set(each(options, "optionId")).size, options.length);
    assert.deepEqual(sent.PlanUpdateContent, ["items", "markdown"]);
    assert.ok(plans.every(({ planId, path }) => planId && (!path || isAbsolute(path))));
    for (const value of valuesAt("traceparent", editor.frames)) {
      assert.match(value, /^[\da-f]{2}-[\da-f]{32}-[\da-f]{16}-[\da-f]{2}$/);
    }
  },
);

/** The fields that a definition gives an object, in any of its variants. */
function fieldsOf($defs, { $ref, properties = {}, allOf = [], anyOf = [], oneOf = [] }) {
  const parts = [...$ref ? [$defs[$ref.split("/").at(-1)]] : [], ...allOf, ...anyOf, ...oneOf];
  return [...Object.keys(properties), ...parts.flatMap((part) => fieldsOf($defs, part))];
}

scenario("v1 and v2 SCHEMA-002: nothing of Pier's own stands beside ACP's fields", async (world) => {
  const strays = new Set();
  for (const [version, { $defs }] of [[1, v1], [2, v2]]) {
    const check = (name, value) => {
      const fields = fieldsOf($defs, $defs[name]);
      for (const key of Object.keys(value)) if (!fields.includes(key)) strays.add(`v${version} ${name}.${key}`);
    };
    const editor = world.spawn({ version });
    const { onFrame } = editor;
    editor.onFrame = (frame, answers) => {
      onFrame(frame, answers);
      const { method = answers, params, result, error } = frame;
      if (error) return check("Error", error);
      const isIt = (name) => $defs[name]["x-method"] === method && name.endsWith("Response") === Boolean(result);
      check(Object.keys($defs).find(isIt), params ?? result);
      if (params?.update) check("SessionUpdate", params.update);
    };
    await editor.initialize();
    const thread = await editor.newSession();
    world.model.says(calls("write", { path: "a", content: `${version}` }), calls("bash", { command: "touch b" }));
    await thread.prompt("Go");
    await thread.set("mode", "plan");
    await assert.rejects(thread.set("mode", "nope"));
    await editor.list({});
    await editor.load(thread.id);
    await editor.resume(thread.id);
    await thread.request("session/fork", { cwd: world.cwd });
    await editor.end();
  }
  // Older editors know only this model picker.
  assert.deepEqual([...strays].filter((name) => !/^v1 \w+SessionResponse\.models$/.test(name)), []);
});
