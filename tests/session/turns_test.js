import assert from "node:assert/strict";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { calls } from "../../tasks/scripted_model.ts";
import { never, NOTICES } from "../support/editor.ts";
import { PNG } from "../support/samples.ts";
import { COMMAND, ROOT, scenario } from "../support/world.ts";

scenario("a turn streams thinking and text under one message id, then reports tokens and cost", async (world) => {
  world.model.says({ thinking: "Hmm.", text: ["Hel", "lo"] });
  const thread = await world.open();
  const { stopReason, usage, _meta } = await thread.prompt("Hi");
  const [thought, answer, ...rest] = thread.transcript;
  assert.deepEqual([thought.role, thought.text, answer.role, answer.text, rest], [
    "thought",
    "Hmm.",
    "agent",
    "Hello",
    [],
  ]);
  assert.match(answer.id, /^assistant-\d+$/);
  assert.equal(thought.id, answer.id);
  assert.deepEqual([stopReason, usage.inputTokens, usage.outputTokens], ["end_turn", 100, 10]);
  assert.equal(_meta.quota.model_usage[0].model, "scripted/fast");
  const { used, size, cost } = thread.updates("usage_update").at(-1);
  assert.deepEqual([used, size, cost.amount.toFixed(5)], [110, 100_000_000, "0.00045"]);
});

scenario("the first text shows while the model is still talking, and a flood of deltas is merged", async (world) => {
  const release = Promise.withResolvers();
  const words = Array.from({ length: 5000 }, (_, index) => `w${index} `);
  world.model.says({ text: words, hold: release.promise });
  const thread = await world.open();
  const turn = thread.prompt("Go");
  await thread.sees(/w4999/);
  release.resolve();
  await turn;
  const chunks = thread.updates("agent_message_chunk");
  assert.equal(thread.text, words.join(""));
  assert.equal(chunks[0].content.text, "w0 ");
  assert.ok(chunks.length < 2500, `${chunks.length} frames`);
});

scenario("stop reasons are true", async (world) => {
  const thread = await world.open();
  for (const [finish, expected] of [["length", "max_tokens"], ["content_filter", "refusal"], ["stop", "end_turn"]]) {
    world.model.otherwise = { text: "Well", finish };
    assert.equal((await thread.prompt("Go")).stopReason, expected);
  }
});

scenario("a prompt takes images, embedded resources and links, and refuses anything else", async (world) => {
  const thread = await world.open();
  const uri = (name) => pathToFileURL(world.path(name)).href;
  await thread.prompt([
    "Compare ",
    { type: "resource_link", name: "a b.ts", uri: uri("a b.ts") },
    " with",
    { type: "resource", resource: { uri: uri("notes.md"), text: "embedded words" } },
    { type: "resource", resource: { uri: uri("data.csv"), blob: btoa("x,y"), mimeType: "text/csv" } },
    { type: "image", data: PNG, mimeType: "image/png" },
  ]);
  const [text, image] = world.model.requests[0].messages.at(-1).content;
  assert.ok(text.text.startsWith(`Compare ${world.path("a b.ts")} with ${world.path("notes.md")}`), text.text);
  assert.match(text.text, /embedded words[^]*x,y/);
  assert.match(image.image_url.url, /^data:image\/png;base64,/);

  await assert.rejects(thread.prompt({ type: "audio", data: "AAAA", mimeType: "audio/wav" }), {
    code: -32602,
    message: /"audio"/,
  });
  await assert.rejects(thread.prompt({ type: "resource", resource: { uri: uri("a.bin"), blob: "not base64!" } }), {
    code: -32602,
    message: /not base64/,
  });
  await assert.rejects(thread.prompt([]), { code: -32602, message: /empty/ });
  assert.equal(world.model.requests.length, 1);
});

scenario("sessions run side by side, and closing one cancels only its own turn", async (world) => {
  const editor = await world.connect();
  const [stuck, ...others] = await Promise.all([1, 2, 3].map(() => editor.newSession()));
  world.model.says({ text: "Working", hold: never() });
  const turn = stuck.prompt("Wait");
  await stuck.sees("agent_message_chunk");
  world.model.otherwise = ({ messages }) => ({ text: `Echo ${messages.at(-1).content[0].text}` });
  assert.deepEqual(
    await Promise.all(others.map((thread) => thread.ask(thread.id))),
    others.map(({ id }) => `Echo ${id}`),
  );
  assert.deepEqual(await stuck.request("session/close"), {});
  assert.equal((await turn).stopReason, "cancelled");
  await assert.rejects(stuck.prompt("Again"), { code: -32002 });
  assert.equal((await others[0].prompt("Still here")).stopReason, "end_turn");
});

scenario(
  "a retry is shown while it happens",
  { settings: { retry: { baseDelayMs: 1, provider: { maxRetries: 0 } } } },
  async (world) => {
    const thread = await world.open(NOTICES);
    world.model.says(
      { error: { status: 503, message: "Overloaded" } },
      async () => {
        await thread.sees("notice");
        return { text: "Fine" };
      },
    );
    assert.equal(await thread.ask("Go"), "Fine");
    assert.match(thread.notices[0], /^warning: Retrying .*attempt 1 of 3.*Overloaded/);
  },
);

for (const [form, client] of [["compaction", NOTICES], ["tool", {}]]) {
  scenario(
    `compaction is shown while it happens, as a ${form}`,
    { settings: { compaction: { keepRecentTokens: 1 } } },
    async (world) => {
      const thread = await world.open(client);
      await thread.set("model", "scripted/deep");
      await thread.prompt("One");
      world.model.says({ text: "Full", inputTokens: 99_000 });
      world.model.otherwise = async () => {
        await thread.sees(/in_progress/);
        return { text: "The summary" };
      };
      assert.equal((await thread.prompt("Two")).stopReason, "end_turn");
      const { role, status, text } = thread.transcript.at(-1);
      assert.deepEqual([role, status], [form, "completed"]);
      assert.match(text, /The summary/);
    },
  );
}

const COMMANDS = `(pi) => {
  pi.registerCommand("hello", { description: "Greets", handler: async (args, ctx) => ctx.ui.notify("Hello <" + args + ">", "warning") });
  pi.registerCommand("work", { handler: async () => pi.sendUserMessage("Asked by the extension") });
  pi.registerCommand("broken", { handler: async () => { throw new Error("It broke"); } });
  pi.on("input", ({ text }) => text === "swallow" ? { action: "handled" } : undefined);
}`;

scenario(
  "commands of extensions, templates and skills are advertised and run",
  { extensions: { commands: COMMANDS } },
  async (world) => {
    world.write(join(world.agentDir, "prompts", "review.md"), "---\ndescription: Reviews\n---\nReview $1 closely");
    world.write(
      join(world.agentDir, "skills", "tidy", "SKILL.md"),
      "---\nname: tidy\ndescription: Tidies\n---\nSweep the floor",
    );
    const thread = await world.open();
    const names = (await thread.sees("available_commands_update")).availableCommands.map(({ name }) => name);
    for (const name of ["hello", "review", "skill:tidy", "compact"]) assert.ok(names.includes(name), name);
    assert.equal(new Set(names).size, names.length);
    const { frames } = thread.editor;
    assert.ok(
      frames.findIndex(({ result }) => result?.sessionId) <
        frames.findIndex(({ method }) => method === "session/update"),
    );

    assert.equal(await thread.ask("/hello you"), "\n\n> **Warning:** Hello \\<you\\>\n\n");
    assert.match(await thread.ask("/broken"), /Error:.*It broke/);
    assert.equal((await thread.prompt("swallow")).stopReason, "end_turn");
    assert.equal(world.model.requests.length, 0);
    await thread.prompt([{ type: "resource_link", name: "x", uri: "https://example.com/x" }, "/review main.ts"]);
    assert.match(world.modelSaw(), /Review main.ts closely/);
    await thread.prompt("/skill:tidy now");
    assert.match(world.modelSaw(), /Sweep the floor/);
    assert.equal(await thread.ask("/work"), "OK", "the run that a command starts belongs to its turn");
  },
);

const SELF_STARTER = `(pi) => {
  let again = true;
  pi.on("agent_settled", () => { if (again) setTimeout(() => pi.sendUserMessage("On my own"), 30); again = false; });
}`;

scenario(
  "an extension's own run is shown, obeys the mode and ends no prompt",
  { extensions: { own: SELF_STARTER } },
  async (world) => {
    const release = Promise.withResolvers();
    world.model.says({ text: "First" }, calls("write", { path: "x", content: "x" }), {
      text: "Own answer",
      hold: release.promise,
    }, { text: "Second" });
    const thread = await world.open({ args: ["--permission-mode", "read-only"] });
    await thread.prompt("One");
    await thread.sees(/Own answer/);
    const second = thread.prompt("Two");
    await thread.editor.request("_pi-acp/ping");
    release.resolve();
    await second;
    assert.deepEqual(thread.transcript.map(({ role, text, status }) => role === "tool" ? status : text), [
      "First",
      "On my own",
      "failed",
      "Own answer",
      "Second",
    ]);
    assert.equal(world.exists("x"), false);
  },
);

scenario("acpx drives a turn", { files: { "a.txt": "alpha" } }, async (world) => {
  world.model.says(calls("read", { path: "a.txt" }), { text: "It says alpha" });
  const acpx = join(ROOT, "node_modules", "acpx", "dist", "cli.js");
  const deno = ["run", "-A", "--no-config", "--node-modules-dir=manual", Deno.realPathSync(acpx)];
  world.write(join(world.home, ".acpx", "config.json"), JSON.stringify({ agents: { pier: { argv: [COMMAND] } } }));
  const { code, stdout, stderr } = await world.run(
    [...deno, "--approve-all", "pier", "exec", "Read a.txt"],
    { command: Deno.execPath() },
  );
  assert.equal(code, 0, stderr);
  assert.match(stdout, /Read a.txt[^]*It says alpha[^]*end_turn/);
  assert.match(world.modelSaw(), /"tool".*alpha/);
});

scenario("the demo shows a read, an edit with its diff, a command and an answer", async (world) => {
  const { code, stdout, stderr } = await world.run(["run", "-A", "--node-modules-dir=manual", "tasks/demo.ts"], {
    command: Deno.execPath(),
    cwd: ROOT,
    env: { DENO_DIR: Deno.env.get("DENO_DIR") ?? world.env.DENO_DIR },
  });
  assert.equal(code, 0, stderr);
  assert.match(
    stdout,
    /\[read\][^]*- Helo, world!\n {2}\+ Hello, world![^]*\[execute\][^]*checked\n[^]*reads correctly[^]*end_turn/,
  );
});
