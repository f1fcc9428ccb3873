/** MCP servers with odd schemas, instructions of their own, or a sign-in. */
import assert from "node:assert/strict";
import { createHash } from "node:crypto";
import { join } from "node:path";
import { calls } from "../../tasks/scripted_model.ts";
import { NOTICES } from "../support/editor.ts";
import { PNG } from "../support/samples.ts";
import { pairs, scriptServer } from "../support/stand_ins/mcp.ts";
import { eventually, scenario } from "../support/world.ts";

const text = { type: "string" };
const SCHEMAS = {
  either: {
    anyOf: [{ properties: { id: text, a: text }, required: ["id", "a"] }, { $ref: "#/$defs/b" }],
    $defs: { b: { properties: { id: text, b: text }, required: ["id"] } },
  },
  typed: { type: "object", oneOf: [{ required: ["a"] }], properties: { a: text } },
  empty: { type: "object", properties: null, required: null },
};

scenario("odd schemas become plain objects, and a server's instructions reach the model", async (world) => {
  const server = scriptServer(world, { env: { SCHEMAS: JSON.stringify(SCHEMAS), INSTRUCTIONS: "Peek first" } });
  const thread = await world.open({ session: { mcpServers: [server] } });
  world.model.says(calls("mcp__s__either", { id: "1", b: "2" }));
  await thread.prompt("Go");
  const offered = (name) =>
    world.model.requests[0].tools.find((tool) => tool.function.name === `mcp__s__${name}`).function.parameters;
  assert.deepEqual(Object.keys(SCHEMAS).map(offered), [
    { type: "object", properties: { id: text, a: text, b: text }, required: ["id"], $defs: SCHEMAS.either.$defs },
    { type: "object", properties: { a: text }, required: ["a"] },
    { type: "object", properties: {} },
  ]);
  assert.match(thread.cards[0].text, /"b":"2"/);
  assert.match(world.modelSaw(0), /Peek first/);
});

scenario("a schema whose references lead into a branch, or in a circle, can still be called", async (world) => {
  const kinds = Array.from(
    { length: 40 },
    (_, index) => ({ allOf: [{ $ref: "#/$defs/pet" }, { properties: { [index]: text } }] }),
  );
  const schemas = {
    move: { anyOf: [{ properties: { from: text } }, { properties: { to: { $ref: "#/anyOf/0/properties/from" } } }] },
    pet: { $ref: "#/$defs/pet", $defs: { pet: { oneOf: kinds } } },
  };
  const thread = await world.open({
    session: { mcpServers: [scriptServer(world, { env: { SCHEMAS: JSON.stringify(schemas) } })] },
  });
  world.model.says(calls("mcp__s__move", { to: "there" }), calls("mcp__s__pet", { 39: "cat" }));
  await thread.prompt("Go");
  assert.deepEqual(thread.cards.map(({ status }) => status), ["completed", "completed"]);
});

/** A server that is its own authorization server, with discovery, registration, PKCE and single-use refresh tokens. */
function guardedServer(world) {
  const state = { issued: 0, challenge: "", valid: "" };
  const mcp = ({ id, method, params }) => {
    const results = {
      "initialize": {
        protocolVersion: params?.protocolVersion,
        capabilities: { tools: {} },
        serverInfo: { name: "g", version: "1" },
      },
      "tools/list": { tools: [{ name: "picture", inputSchema: { type: "object" } }] },
      "tools/call": { content: [{ type: "image", mimeType: "image/jpeg", data: PNG }] },
    };
    return id === undefined
      ? new Response(null, { status: 202 })
      : Response.json({ jsonrpc: "2.0", id, result: results[method] ?? {} });
  };
  const server = Deno.serve({ hostname: "127.0.0.1", port: 0, onListen() {} }, async (request) => {
    const { origin, pathname, searchParams: query } = new URL(request.url);
    if (pathname.includes("protected-resource")) {
      return Response.json({ resource: `${origin}/mcp`, authorization_servers: [origin] });
    }
    if (pathname.includes("authorization-server")) {
      const endpoints = ["authorization", "token", "registration"].map((
        name,
      ) => [`${name}_endpoint`, `${origin}/${name}`]);
      return Response.json({
        issuer: origin,
        ...Object.fromEntries(endpoints),
        response_types_supported: ["code"],
        code_challenge_methods_supported: ["S256"],
      });
    }
    if (pathname === "/registration") {
      return Response.json({ ...await request.json(), client_id: "client" }, { status: 201 });
    }
    if (pathname === "/authorization") {
      state.challenge = query.get("code_challenge");
      return Response.redirect(`${query.get("redirect_uri")}?code=the-code&state=${query.get("state")}`);
    }
    if (pathname === "/token") {
      const form = await request.formData();
      const proof = createHash("sha256").update(form.get("code_verifier") ?? "").digest("base64url");
      const isGood = form.has("code")
        ? proof === state.challenge
        : form.get("refresh_token") === `refresh-${state.issued}`;
      if (!isGood) return Response.json({ error: "invalid_grant" }, { status: 400 });
      state.valid = `access-${++state.issued}`;
      return Response.json({
        token_type: "Bearer",
        access_token: state.valid,
        refresh_token: `refresh-${state.issued}`,
      });
    }
    if (request.headers.get("authorization") !== `Bearer ${state.valid}`) return new Response(null, { status: 401 });
    return request.method === "POST" ? mcp(await request.json()) : new Response(null, { status: 405 });
  });
  world.cleanUps.push(() => server.shutdown());
  return { state, server: { type: "http", name: "g", url: `http://127.0.0.1:${server.addr.port}/mcp`, headers: [] } };
}

const WITH_LINKS = { capabilities: { ...NOTICES.capabilities, elicitation: { url: {} } } };

scenario("a server that answers 401 is signed in to once, and its token is kept and renewed", async (world) => {
  const { state, server } = guardedServer(world);
  const editor = await world.connect(WITH_LINKS);
  editor.handlers["elicitation/create"] = async ({ url }) => {
    assert.match(await (await fetch(url)).text(), /go back to your editor/);
    return { action: "accept" };
  };
  const thread = await editor.newSession({ mcpServers: [server] });
  await eventually(async () => /1 tool/.test(await thread.ask("/mcp")));
  assert.equal(editor.received("elicitation/complete").length, 1);

  state.valid = "expired";
  const other = await world.open({ session: { mcpServers: [server] } });
  world.model.says(calls("mcp__g__picture"));
  await other.prompt("Go");
  assert.match(world.modelSaw(), /data:image\/png;/);
  assert.equal(state.issued, 2);
  const [saved] = world.filesIn(join(world.home, ".pi-acp", "mcp"));
  if (Deno.build.os !== "windows") assert.equal(Deno.statSync(saved).mode & 0o777, 0o600);
  assert.doesNotMatch(world.log + JSON.stringify(editor.frames), /access-\d/);
});

scenario("a 401 that no sign-in can mend has a reason", async (world) => {
  const { server } = guardedServer(world);
  const keyed = { ...server, headers: pairs({ Authorization: "Bearer wrong" }) };
  await (await world.open({ ...NOTICES, session: { mcpServers: [server] } })).sees(/401, and this editor cannot open/);
  await (await world.open({ ...WITH_LINKS, session: { mcpServers: [keyed] } })).sees(/401: check the Authorization/);
  const editor = await world.connect(WITH_LINKS);
  editor.handlers["elicitation/create"] = () => ({ action: "decline" });
  const thread = await editor.newSession({ mcpServers: [server] });
  await eventually(async () => /page was not opened/.test(await thread.ask("/mcp")));
  assert.equal(editor.received("elicitation/create").length, 1);
});
