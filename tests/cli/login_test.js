/** From nothing to a first answer with a local server, and logins that extensions add. */
import assert from "node:assert/strict";
import { join } from "node:path";
import { parse } from "jsonc-parser";
import { LlamaServer, OllamaServer, PlainServer, StudioServer } from "../support/stand_ins/model_servers.ts";
import { inTerminal } from "../support/terminal.ts";
import { scenario } from "../support/world.ts";

const TERMINAL = { linux: true, needs: "script" };
const NO_DEFAULT = { ...TERMINAL, settings: { defaultProvider: undefined, defaultModel: undefined } };

async function logIn(...args) {
  const { code, screen } = await inTerminal(...args);
  assert.equal(code, 0, screen);
  return screen;
}

async function firstAnswer(world) {
  const thread = await world.open();
  assert.equal(await thread.ask("Hi"), "OK");
  return [thread.option("model").currentValue, thread.updates("usage_update").at(-1).size];
}

scenario("a llama.cpp that runs comes first, and terminal pi finds it too", NO_DEFAULT, async (world) => {
  Deno.removeSync(join(world.agentDir, "models.json"));
  const server = Object.assign(new LlamaServer(world), { autoload: false, key: "!se$cret" });
  const replies = [[/running at/, ""], [/server's API key/, server.key]];
  assert.doesNotMatch(await logIn(world, "login", replies, { LLAMA_BASE_URL: server.url }), /cret/);
  assert.match((await world.run(["pi", "--list-models"])).stdout, /llama\.cpp +small +8\.2K/);
  assert.deepEqual(await firstAnswer(world), ["llama.cpp/small", 8192]);
  assert.match((await world.run(["doctor"])).stdout, /^ok +connection/m);
  assert.equal(Deno.statSync(join(world.agentDir, "auth.json")).mode & 0o777, 0o600);
});

for (
  const [Server, provider, more] of [[OllamaServer, "ollama"], [StudioServer, "lmstudio"], [
    LlamaServer,
    "llama-server",
    { single: true },
  ]]
) {
  scenario(`${provider} is known by its address, and gives its true window`, NO_DEFAULT, async (world) => {
    const server = Object.assign(new Server(world), more);
    await logIn(world, `login ${server.url}`);
    const { stdout } = await world.run(["pi", "--list-models"]);
    assert.match(stdout, new RegExp(`${provider} +small +8\\.2K`));
    assert.doesNotMatch(stdout, /embedder|toolless/);
    assert.deepEqual(await firstAnswer(world), [`${provider}/small`, 8192]);
  });
}

scenario("a server that tells no window is asked about, and its key is kept apart", NO_DEFAULT, async (world) => {
  const server = Object.assign(new PlainServer(world), { key: "sesame" });
  await logIn(world, "login compatible", [[/address/, server.url], [/server's API key/, "sesame"], [
    /tokens/,
    "20000",
  ]]);
  assert.deepEqual(await firstAnswer(world), [`server@${new URL(server.url).host}/small`, 20_000]);
  assert.doesNotMatch(world.read(join(world.agentDir, "models.json")), /sesame/);
});

scenario("a login keeps all else in pi's files, and another server's name", TERMINAL, async (world) => {
  const server = Object.assign(new OllamaServer(world), { models: { small: 8192, mine: 16_384 } });
  const ours = `"baseUrl": "${server.url}/v1", "apiKey": "x", "api": "openai-completions"`;
  const before = `\uFEFF{\r\n  // Kept\r\n  "providers": {\r\n    "ollama": { ${ours}, "models": [\r\n` +
    `      { "id": "mine", "name": "Mine" } // Kept too\r\n    ] }\r\n  }\r\n}\r\n`;
  const file = world.write(join(world.agentDir, "models.json"), before);
  const env = { OLLAMA_HOST: new URL(server.url).host };
  await logIn(world, "login ollama", [[/running at/, ""], [/default model/, "mine"]], env);
  assert.match(world.read(file), /^\uFEFF\{\r\n {2}\/\/ Kept\r\n[^]*\/\/ Kept too/);
  const { models } = parse(world.read(file).slice(1)).providers.ollama;
  assert.deepEqual(models.at(-1), { id: "mine", name: "Mine", contextWindow: 16_384 });
  assert.equal(JSON.parse(world.read(join(world.agentDir, "settings.json"))).quietStartup, true);

  const second = new OllamaServer(world);
  await logIn(world, `login ${second.url}`, [[/default model/, "keep"]]);
  const { providers } = parse(world.read(file).slice(1));
  assert.deepEqual(Object.keys(providers).sort(), ["ollama", `ollama@${new URL(second.url).host}`]);
  assert.deepEqual([providers.ollama.models, [...second.loaded]], [models, []]);
  assert.deepEqual(await firstAnswer(world), ["ollama/mine", 16_384]);
});

scenario("a login that cannot work says why, and saves nothing", NO_DEFAULT, async (world) => {
  const server = Object.assign(new LlamaServer(world), { key: "right" });
  const file = world.write(join(world.agentDir, "models.json"), "{ oops");
  const fails = async (url, pattern, replies) => {
    const { code, screen } = await inTerminal(world, `login ${url}`, replies);
    assert.match(screen, pattern);
    assert.deepEqual([code, world.read(file)], [1, "{ oops"]);
    assert.doesNotMatch(world.read(join(world.agentDir, "auth.json")) ?? "", /llama/);
  };
  await fails(server.url, /key is missing or wrong/, [[/server's API key/, "wrong"]]);
  await fails(new OllamaServer(world).url, /models\.json, line 1/);
  server.stop();
  await fails(server.url, /does not answer/);
  world.write(file, '{ "providers": { "mine": { "models": [{ "id": "m", "contextWindow": "9000" }] } } }');
  assert.match((await inTerminal(world, `login ${new OllamaServer(world).url}`)).screen, /refuses[^]*contextWindow/);
});

scenario("an extension's provider can be logged in to", {
  ...NO_DEFAULT,
  extensions: {
    company: `(pi) => {
      setInterval(() => {}, 1000);
      pi.registerProvider("company", {
        baseUrl: process.env.ADDRESS,
        api: "openai-completions",
        models: [{ id: "m", name: "M", input: ["text"], contextWindow: 90000, maxTokens: 900, cost: { input: 0, output: 0, cacheRead: 0, cacheWrite: 0 } }],
        oauth: {
          name: "Company",
          login: async ({ onPrompt }) => ({ access: await onPrompt({ message: "Your badge" }), refresh: "", expires: 9e12 }),
          refreshToken: async (credential) => credential,
          getApiKey: ({ access }) => access,
        },
      });
    }`,
  },
}, async (world) => {
  Deno.removeSync(join(world.agentDir, "models.json"));
  const env = { ADDRESS: world.model.url };
  await logIn(world, "login company", [[/Your badge/, "1234"]], env);
  assert.equal(await (await world.open({ env })).ask("Hi"), "OK");
  assert.equal(world.model.requests[0].headers.get("authorization"), "Bearer 1234");
});

scenario("a login puts no guess over a window, and takes over no other server's key", NO_DEFAULT, async (world) => {
  const [known, other] = [new OllamaServer(world), new StudioServer(world)];
  known.models = { small: 8192, "large:latest": 65_536 };
  const ollama = { baseUrl: `${known.url}/v1`, models: [{ id: "large", contextWindow: 50_000 }] };
  const file = world.write(join(world.agentDir, "models.json"), JSON.stringify({ providers: { ollama } }));
  const router = { type: "api_key", env: { LLAMA_BASE_URL: "http://127.0.0.1:1" } };
  const credentials = JSON.stringify({ lmstudio: { type: "api_key", key: "another's" }, "llama.cpp": router });
  const auth = world.write(join(world.agentDir, "auth.json"), credentials);
  await logIn(world, `login ${known.url}`, [[/default model/, "small"]]);
  assert.deepEqual(parse(world.read(file)).providers.ollama.models.slice(1), ollama.models);
  assert.match(await logIn(world, `login ${other.url}`), /as "lmstudio@/);
  const kept = await inTerminal(world, `login ${new LlamaServer(world).url}`, [[/Replace it/, ""]]);
  assert.deepEqual([kept.code, world.read(auth)], [1, credentials]);
});
