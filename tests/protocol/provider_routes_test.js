import assert from "node:assert/strict";
import { join } from "node:path";
import { ScriptedModel } from "../../tasks/scripted_model.ts";
import { scenario } from "../support/world.ts";

scenario("providers/set reroutes open and later sessions, without the stored key and without touching the disk", {
  provider: { headers: { "X-Stored": "stored-header" } },
}, async (world) => {
  const gateway = new ScriptedModel();
  world.cleanUps.push(() => gateway.close());
  const thread = await world.open();
  const { editor } = thread;
  const current = async () =>
    (await editor.request("providers/list")).providers.find(({ providerId }) => providerId === "scripted").current;
  assert.deepEqual(await current(), { apiType: "openai", baseUrl: world.model.url });
  await thread.prompt("Before");

  const route = { providerId: "scripted", apiType: "openai", baseUrl: gateway.url };
  const headers = {
    "X-Run": `!touch ${world.path("ran")}`,
    "X-Var": "$HOME ${HOME} $$ canary",
    "Authorization": "Bearer gateway-canary",
  };
  await editor.request("providers/set", { ...route, headers });
  const later = await editor.newSession();
  for (const session of [thread, later]) await session.prompt("After");
  assert.deepEqual([world.model.requests.length, gateway.requests.length, later.option("model").currentValue], [
    1,
    2,
    "scripted/fast",
  ]);
  for (const request of gateway.requests) {
    assert.deepEqual(Object.keys(headers).map((name) => request.headers.get(name)), Object.values(headers));
  }

  await editor.request("providers/set", route);
  await thread.prompt("No headers");
  assert.doesNotMatch(
    JSON.stringify(gateway.requests.map(({ headers }) => [...headers])),
    /scripted-key|stored-header/,
  );
  assert.equal(gateway.requests.at(-1).headers.get("x-var"), null);
  assert.deepEqual([await current(), world.exists("ran")], [{ apiType: "openai", baseUrl: gateway.url }, false]);
  for (
    const bad of [{ providerId: "nope" }, { apiType: "bedrock" }, { baseUrl: "file:///x" }, {
      headers: { a: "canary\nb" },
    }]
  ) {
    await assert.rejects(editor.request("providers/set", { ...route, ...bad }), { code: -32602 });
  }
  assert.doesNotMatch(
    JSON.stringify([editor.frames, world.filesIn(world.dir).map((path) => world.read(path))]),
    /canary/,
  );

  await editor.request("providers/disable", { providerId: "scripted" });
  assert.equal(await current(), null);
  await assert.rejects(thread.prompt("Off"), { message: /disabled/ });
  await assert.rejects(editor.newSession(), { code: -32000 });
  await editor.end();
  await (await (await world.connect()).load(thread.id)).prompt("Another connection");
  assert.equal(world.model.requests.length, 2);
});

scenario("a provider that the editor sets needs no login", { provider: { apiKey: undefined } }, async (world) => {
  const editor = await world.connect();
  await editor.request("providers/set", { providerId: "groq", apiType: "openai", baseUrl: world.model.url });
  assert.equal(await (await editor.newSession()).ask("Hi"), "OK");
});

scenario("logout removes only the credential in use, and after a new login the session goes on", {
  provider: { apiKey: undefined },
}, async (world) => {
  const file = join(world.agentDir, "auth.json");
  const { providers } = JSON.parse(world.read(join(world.agentDir, "models.json")));
  world.write(
    join(world.agentDir, "models.json"),
    JSON.stringify({ providers: { ...providers, other: providers.scripted } }),
  );
  const editor = await world.connect();
  assert.deepEqual(await editor.request("auth/status"), { state: "unauthenticated" });
  const both = JSON.stringify({
    scripted: { type: "api_key", key: "key-canary" },
    other: { type: "api_key", key: "other-canary" },
  });
  world.write(file, both);
  const thread = await editor.newSession();
  await editor.until(() => editor.received("auth/status_update")[0]?.accounts.length === 2);
  await thread.prompt("Remember the walrus");

  await editor.request("logout");
  assert.deepEqual([
    Object.keys(JSON.parse(world.read(file))),
    editor.received("auth/status_update")[1].accounts.length,
  ], [["other"], 1]);
  await assert.rejects(thread.prompt("Hi"), { code: -32000 });
  assert.equal(world.model.requests.length, 1, "the conversation does not go to the other provider");
  world.write(file, both);
  assert.equal(await thread.ask("Again"), "OK");
  assert.match(world.modelSaw(), /walrus/);
  assert.doesNotMatch(JSON.stringify(editor.frames), /canary/);
});

scenario("ping and runtime-info answer, with or without the underscore", async (world) => {
  const thread = await world.open();
  for (const prefix of ["_pi-acp", "pi-acp"]) {
    assert.equal((await thread.editor.request(`${prefix}/ping`)).ok, true);
    const { version, piVersion, uptimeMs, sessions } = await thread.editor.request(`${prefix}/runtime-info`);
    assert.deepEqual([version, sessions.map(({ sessionId }) => sessionId)], [thread.editor.agent.agentInfo.version, [
      thread.id,
    ]]);
    assert.ok(/^\d+\./.test(piVersion) && uptimeMs > 0);
  }
});
