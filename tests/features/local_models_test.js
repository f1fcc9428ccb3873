/** A llama.cpp server's models, and windows that pi's own allowances do not fit in. */
import assert from "node:assert/strict";
import { join } from "node:path";
import { calls } from "../../tasks/scripted_model.ts";
import { never, NOTICES } from "../support/editor.ts";
import { LlamaServer, OllamaServer } from "../support/stand_ins/model_servers.ts";
import { eventually, scenario } from "../support/world.ts";

/** A machine with that server and no other provider. */
function local(name, body) {
  scenario(name, { files: { big: "A line of the file, of ordinary length.\n".repeat(1000) } }, (world) => {
    Deno.removeSync(join(world.agentDir, "models.json"));
    world.settings({ defaultProvider: undefined, defaultModel: undefined });
    const server = new LlamaServer(world);
    return body(world, server, () => world.open({ env: { LLAMA_BASE_URL: server.url } }));
  });
}

const windowOf = (thread) => thread.updates("usage_update").at(-1).size;
const counted = (reply) => (request) => ({ ...reply, inputTokens: Math.ceil(JSON.stringify(request).length / 4) });

local(
  "a server that was empty locks nobody out, and its new models and windows are noticed",
  async (world, server, open) => {
    server.models = {};
    await assert.rejects(open(), /llama\.cpp server at .*: it offers no model/);
    server.models = { small: 8192 };
    const thread = await open();
    assert.equal(thread.option("model").currentValue, "llama.cpp/small");
    await thread.prompt("Hi");
    assert.deepEqual([windowOf(thread), world.toolsOffered().includes("spawn_agent")], [8192, false]);

    server.models = { small: 32_768, other: 4096 };
    for (const text of ["Hi", "/reload", "Hi"]) await thread.prompt(text);
    assert.deepEqual([windowOf(thread), world.toolsOffered().includes("spawn_agent")], [32_768, true]);
    await thread.prompt("/model other");
    await thread.prompt("Hi");
    assert.ok(world.model.requests.at(-1).max_tokens > 1000);
    assert.ok(
      !thread.updates("available_commands_update").at(-1).availableCommands.some(({ name }) => name === "llama"),
    );
  },
);

scenario("a server that does not answer holds up nobody who uses another provider", async (world) => {
  const server = new LlamaServer(world);
  const asked = [];
  Object.defineProperty(server, "ready", { get: () => asked.push(true) && never() });
  const thread = await world.open({ env: { LLAMA_BASE_URL: server.url } });
  assert.deepEqual([await thread.ask("Hi"), asked], ["OK", []]);
});

for (const listed of [8192, 128_000]) {
  local(`30 turns of reading fit a window of 8,192 that is listed as ${listed}`, async (world, server, open) => {
    Object.assign(server, { models: { small: listed }, trueWindow: 8192 });
    world.model.otherwise = (request) => {
      const reads = request.tools && request.messages.at(-1).role === "user" &&
        /Read/.test(JSON.stringify(request.messages.at(-1)));
      return counted(
        reads ? calls("read", { path: "big", limit: listed === 8192 ? undefined : 100 }) : { text: "Done" },
      )(request);
    };
    const thread = await open();
    for (let turn = 0; turn < 30; turn++) assert.equal((await thread.prompt("Read")).stopReason, "end_turn");
    assert.deepEqual([windowOf(thread), server.overflows], [8192, listed === 8192 ? 0 : 1]);
    assert.ok(world.model.requests.every(({ max_tokens }) => max_tokens > 500));
  });
}

local("a window that is too small is said to be, with the numbers", async (_world, server, open) => {
  server.models = { small: 1024 };
  await assert.rejects((await open()).prompt("Hi"), /\(\d{4} tokens\) exceeds .*\(1024 tokens\).*a larger window/);
});

local("picking a model loads it, and no wait is blank", async (world, server, open) => {
  const [loading, reading] = [Promise.withResolvers(), Promise.withResolvers()];
  Object.assign(server, { autoload: false, models: { small: 8192, large: 32_768 } });
  const thread = await open();
  assert.deepEqual([...server.loaded], []);
  await thread.set("model", "llama.cpp/small");
  await eventually(() => server.loaded.has("small"));

  Object.assign(server, { loading: loading.promise, reading: reading.promise });
  await thread.set("model", "llama.cpp/large");
  const cancelled = thread.prompt("Hi");
  await thread.sees(/Loading large/);
  thread.cancel();
  assert.equal((await cancelled).stopReason, "cancelled");
  assert.equal(world.model.requests.length, 0);

  const answer = thread.ask("Hi");
  loading.resolve();
  await thread.sees(/Reading the prompt: 1,000 of 2,000 tokens/);
  reading.resolve();
  assert.deepEqual([await answer, windowOf(thread)], ["OK", 32_768]);
  assert.deepEqual(thread.cards.filter(({ status }) => status === "in_progress"), []);
});

local("a load that outlasts pi's idle timeout still ends in an answer", async (world, server, open) => {
  world.settings({ defaultProvider: undefined, defaultModel: undefined, httpIdleTimeoutMs: 1000 });
  server.loading = new Promise((resolve) => setTimeout(resolve, 4000));
  assert.equal(await (await open()).ask("Hi"), "OK");
});

local(
  "a failed load, a wrong key and a stopped server are each named, here and by doctor",
  async (world, server, open) => {
    const connection = async () => {
      const { stdout } = await world.run(["doctor", "--json"], { env: { LLAMA_BASE_URL: server.url } });
      const { status, detail, remedy } = JSON.parse(stdout).checks.find(({ check }) => check === "connection");
      return `${status}: ${detail}. ${remedy}`;
    };
    server.key = "secret";
    await assert.rejects(open(), { code: -32000, message: /key is missing or wrong/ });
    assert.match(await connection(), /^fail: .*key is missing or wrong.*login http/);
    server.key = undefined;
    const thread = await open();
    assert.match(await connection(), /^ok/);

    server.failing.add("small");
    await assert.rejects(thread.prompt("Hi"), /failed to load "small"/);
    server.failing.clear();
    assert.equal(await thread.ask("Hi"), "OK");
    server.stop();
    await assert.rejects(thread.prompt("Hi"), /llama\.cpp server at .* does not answer/);
    assert.match(await connection(), /^fail: .*does not answer.*Start the server/);
  },
);

scenario(
  "Ollama's window is the one that it runs with, and a model that it has since got is offered",
  async (world) => {
    const server = Object.assign(new OllamaServer(world), { models: { small: 8192, pulled: 32_768 } });
    const ollama = { baseUrl: `${server.url}/v1`, api: "openai-completions", apiKey: "x", models: [{ id: "small" }] };
    world.write(join(world.agentDir, "models.json"), JSON.stringify({ providers: { ollama } }));
    world.settings({ defaultProvider: "ollama", defaultModel: "small" });
    const thread = await world.open();
    await thread.prompt("Hi");
    assert.deepEqual([windowOf(thread), world.toolsOffered().includes("spawn_agent")], [8192, false]);
    for (const text of ["/model pulled", "Hi"]) await thread.prompt(text);
    assert.equal(windowOf(thread), 32_768);

    await thread.editor.end();
    await (await (await world.connect()).load(thread.id)).prompt("Hi");
    assert.equal(world.model.requests.at(-1).model, "pulled");
  },
);

scenario("an empty answer is said to be empty", async (world) => {
  const thread = await world.open(NOTICES);
  world.model.says({ text: " \n" }, { thinking: "Hm" }, { text: "Words" });
  for (const text of ["One", "Two", "Three"]) await thread.prompt(text);
  assert.deepEqual(thread.notices, Array(2).fill("warning: The model's answer was empty"));
});

scenario(
  "an entry written by hand works with its own headers and names, whatever else is on the server",
  async (world) => {
    const server = Object.assign(new OllamaServer(world), {
      models: { "small:latest": 8192 },
      damaged: ["broken"],
      key: "k",
    });
    const models = [{ id: "small" }, { id: "removed" }];
    const headers = { Authorization: "Bearer k" };
    const ollama = { baseUrl: `${server.url}/v1`, api: "openai-completions", apiKey: "x", headers, models };
    world.write(join(world.agentDir, "models.json"), JSON.stringify({ providers: { ollama } }));
    world.settings({ defaultProvider: "ollama", defaultModel: "small" });
    const thread = await world.open();
    assert.deepEqual([await thread.ask("Hi"), windowOf(thread)], ["OK", 8192]);
    assert.doesNotMatch(await thread.ask("/model"), /removed|latest/);
    Object.assign(server, { keepsLoaded: false, loaded: new Set() });
    assert.equal(await thread.ask("Hi"), "OK");
  },
);

local("a request that the server lost does not hold up the next prompt", async (_world, server, open) => {
  const thread = await open();
  await thread.prompt("Hi");
  server.ready = never();
  const stuck = thread.prompt("Hi");
  await thread.sees(/Loading small/);
  thread.cancel();
  await stuck;
  server.ready = undefined;
  assert.equal(await thread.ask("Hi"), "OK");
});

local("a load that another has just begun is waited for", async (_world, server, open) => {
  const loading = Promise.withResolvers();
  Object.assign(server, { autoload: false, isBeaten: true, loading: loading.promise });
  const thread = await open();
  const answer = thread.ask("Hi");
  await Promise.race([answer, thread.sees(/Loading small/)]);
  loading.resolve();
  assert.equal(await answer, "OK");
});
