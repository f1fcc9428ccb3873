/** Real servers on their usual ports, with a real model. `LOCAL_MODEL` names a GGUF file of a ChatML model, such as SmolLM2. */
import assert from "node:assert/strict";
import { join } from "node:path";
import { inTerminal } from "../tests/support/terminal.ts";
import { eventually, scenario } from "../tests/support/world.ts";

const MODEL = Deno.env.get("LOCAL_MODEL");

const EXAMPLE = `<|im_start|>user\nRead notes.txt<|im_end|>\n<|im_start|>assistant
<tool_call>\n{"name": "read", "arguments": {"path": "notes.txt"}}\n</tool_call><|im_end|>\n`;
/** So small a model has no template with tools, and calls one only if it has just seen that done. */
const JINJA = `{%- if tools %}<|im_start|>system
Call a tool as <tool_call>{"name": ..., "arguments": ...}</tool_call>. Tools: {{ tools | tojson }}<|im_end|>
{% endif %}{%- for message in messages %}{%- if message.role == "user" and message.content == "Read notes.txt" %}${
  EXAMPLE.repeat(2)
}{% endif %}<|im_start|>{{ message.role }}
{{ message.content or "" }}{%- for call in message.tool_calls or [] %}<tool_call>
{"name": "{{ call.function.name }}", "arguments": {{ call.function.arguments | tojson }}}
</tool_call>{%- endfor %}<|im_end|>
{% endfor %}{%- if add_generation_prompt %}<|im_start|>assistant
{% endif %}`;
const GO_TEMPLATE = `{{ if .Tools }}<|im_start|>system\n{{ .Tools }}<|im_end|>\n{{ end }}` +
  `{{ range .Messages }}<|im_start|>{{ .Role }}\n{{ .Content }}<|im_end|>\n{{ end }}<|im_start|>assistant\n`;

/** Offers it one tool for one file, and ends each of its other answers, a summary too, before it rambles. */
const TAME = `(pi) => pi.on("session_start", () => {
  const { fetch } = globalThis;
  globalThis.fetch = (url, init) => {
    if (!String(url).endsWith("/chat/completions")) return fetch(url, init);
    const payload = JSON.parse(init.body);
    const last = payload.messages.findLastIndex(({ role }) => role === "assistant" || role === "tool");
    const reads = payload.tools && JSON.stringify(payload.messages.slice(last + 1)).includes('"Read notes.txt"');
    const parameters = { type: "object", properties: { path: { enum: ["notes.txt"] } }, required: ["path"] };
    const tools = payload.tools && [{ type: "function", function: { name: "read", description: "Read a file", parameters } }];
    const manner = reads ? { tool_choice: "required", parallel_tool_calls: false } : { tool_choice: "none", stop: [". ", "\\n", " the ", " is "] };
    return fetch(url, { ...init, body: JSON.stringify({ ...payload, tools, temperature: 0, ...manner }) });
  };
})`;

function real(name, needs, body) {
  const files = { "notes.txt": "The meeting is on the third floor, next to the kitchen.\n".repeat(30) };
  const settings = { defaultProvider: undefined, defaultModel: undefined };
  scenario(name, { skip: !MODEL, needs, files, settings, extensions: { tame: TAME }, limitMs: 1_800_000 }, (world) => {
    Deno.removeSync(join(world.agentDir, "models.json"));
    return body(world);
  });
}

async function serve(world, port, command, args, env = {}) {
  const server = new Deno.Command(command, { args, env: { ...world.env, ...env }, stdout: "null", stderr: "null" })
    .spawn();
  world.cleanUps.push(() => {
    server.kill();
    return server.status;
  });
  await eventually(async () => (await fetch(`http://127.0.0.1:${port}/v1/models`)).json().then(({ object }) => object));
}

function serveLlama(world, port, ...args) {
  const template = ["--jinja", "--chat-template-file", world.write(join(world.dir, "chat.jinja"), JINJA)];
  return serve(world, port, "llama-server", ["--host", "127.0.0.1", "--port", String(port), ...template, ...args]);
}

async function logInAndOpen(world, found, ...replies) {
  const { code, screen } = await inTerminal(world, "login", [[found, ""], ...replies]);
  assert.equal(code, 0, screen);
  assert.equal((await world.run(["doctor"])).code, 0);
  const thread = await world.open();
  thread.editor.patienceMs = 90_000;
  return thread;
}

const windowOf = (thread) => thread.updates("usage_update").at(-1).size;

real("llama.cpp as a router: from nothing to 30 turns of reading in 8,192 tokens", "llama-server", async (world) => {
  const folder = join(world.dir, "models");
  Deno.mkdirSync(folder);
  Deno.symlinkSync(MODEL, join(folder, "small.gguf"));
  await serveLlama(world, 9931, "--models-dir", folder, "-c", "8192", "--no-models-autoload", "--api-key", "sesame");
  const thread = await logInAndOpen(world, /llama\.cpp, running at .*9931/, [/server's API key/, "sesame"]);
  for (let turn = 0; turn < 30; turn++) await thread.prompt("Read notes.txt");
  assert.equal(windowOf(thread), 8192);
  assert.ok(thread.cards.filter(({ kind, status }) => kind === "read" && status === "completed").length >= 25);
  assert.ok(thread.cards.some(({ title }) => /^Reading the prompt: [\d,]+ of/.test(title)));
  assert.match(world.read(world.sessionFile(thread.id)), /"type":"compaction"/);
});

real("llama.cpp with one model", "llama-server", async (world) => {
  await serveLlama(world, 8080, "--model", MODEL, "-c", "4096");
  const thread = await logInAndOpen(world, /llama\.cpp, running at .*8080/);
  assert.match(await thread.ask("Say hello"), /\w/);
  assert.equal(windowOf(thread), 4096);
});

real("Ollama, whose window is not the model's own", "ollama", async (world) => {
  await serve(world, 11434, "ollama", ["serve"], { OLLAMA_CONTEXT_LENGTH: "6144", OLLAMA_NO_CLOUD: "1" });
  const recipe = world.write(join(world.dir, "Modelfile"), `FROM ${MODEL}\nTEMPLATE """${GO_TEMPLATE}"""\n`);
  assert.equal((await world.run(["create", "small", "-f", recipe], { command: "ollama" })).code, 0);
  const thread = await logInAndOpen(world, /Ollama, running at/);
  await world.run(["stop", "small"], { command: "ollama" });
  assert.match(await thread.ask("Say hello"), /\w/);
  assert.equal(windowOf(thread), 6144);
});
