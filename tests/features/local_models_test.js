/** A llama.cpp server's models, and windows that pi's own allowances do not fit in. */
import assert from "node:assert/strict";
import { join } from "node:path";
import { calls } from "../../tasks/scripted_model.ts";
import { never } from "../support/editor.ts";
import { LlamaServer } from "../support/stand_ins/llama.ts";
import { scenario } from "../support/world.ts";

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
    await assert.rejects(open(), /llama\.cpp server: it offers none/);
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
