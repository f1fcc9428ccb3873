import assert from "node:assert/strict";
import { calls } from "../../tasks/scripted_model.ts";
import { ZED } from "../support/editor.ts";
import { PNG } from "../support/samples.ts";
import { scenario } from "../support/world.ts";

const FULL = ["--permission-mode", "full-access"];

scenario("cards have readable titles, kinds and absolute locations", {
  files: { "src/a.ts": "1\n2\n```\n4\n", "p.png": Uint8Array.fromBase64(PNG) },
}, async (world) => {
  world.model.says(
    calls("read", { path: "src/a.ts", offset: 2, limit: 2 }),
    calls("read", { path: "p.png" }),
    calls("read", { path: "nope" }),
  );
  const thread = await world.open();
  await thread.prompt("Look");
  const [text, image, missing] = thread.cards;
  assert.deepEqual([text.title, text.kind, text.status], ["Read src/a.ts (lines 2–3)", "read", "completed"]);
  assert.deepEqual(text.locations, [{ path: world.path("src/a.ts"), line: 2 }]);
  assert.match(text.text, /^````\n2\n```\n/, "a file cannot close its own fence");
  assert.equal(image.content.at(-1).content.type, "image");
  assert.deepEqual([missing.status, /ENOENT/.test(missing.text)], ["failed", true]);
  assert.ok(
    thread.updates("tool_call").every(({ locations, rawInput }) => !locations && !rawInput),
    "nothing comes from half-streamed arguments",
  );
});

scenario(
  "edit and write show exact diffs",
  { files: { "a.txt": "one\r\ntwo\r\nthree", "old.txt": "before\n" } },
  async (world) => {
    world.model.says(
      calls("edit", { path: "a.txt", edits: [{ oldText: "two", newText: "2" }] }),
      calls("write", { path: "deep/new.txt", content: "fresh\n" }),
      calls("write", { path: "old.txt", content: "after\n" }),
    );
    const thread = await world.open();
    await thread.prompt("Change");
    assert.deepEqual(thread.cards.map(({ diffs }) => diffs), [
      [{ type: "diff", path: world.path("a.txt"), oldText: "one\r\ntwo\r\nthree", newText: "one\r\n2\r\nthree" }],
      [{ type: "diff", path: world.path("deep/new.txt"), oldText: null, newText: "fresh\n" }],
      [{ type: "diff", path: world.path("old.txt"), oldText: "before\n", newText: "after\n" }],
    ]);
    assert.equal(thread.cards[0].locations[0].line, 2);
    assert.deepEqual(["a.txt", "deep/new.txt", "old.txt"].map((path) => world.read(path)), [
      "one\r\n2\r\nthree",
      "fresh\n",
      "after\n",
    ]);
  },
);

scenario("an edit of a 5 MB file sends hunks, not the file", async (world) => {
  world.write("big.txt", Array.from({ length: 250_000 }, (_, index) => `line ${index} of the file\n`).join(""));
  const edits = [10, 240_000].map((line) => ({ oldText: `line ${line} of`, newText: `LINE ${line} of` }));
  world.model.says(calls("edit", { path: "big.txt", edits }));
  const thread = await world.open({ args: ["--permission-mode", "standard"] });
  await thread.prompt("Change");
  assert.deepEqual(thread.cards[0].diffs.map(({ newText }) => newText.split("\n")[3]), [
    "LINE 10 of the file",
    "LINE 240000 of the file",
  ]);
  assert.ok(thread.editor.bytes < 20_000, `${thread.editor.bytes} bytes`);
});

const LOG = Array.from({ length: 50_000 }, (_, index) => `${index + 1}\n`).join("");
const WAITS_FOR_GO = "echo first; while [ ! -e go ]; do sleep 0.02; done; seq 50000; exit 3";

scenario("a command's output streams to a terminal live, complete and once", async (world) => {
  world.model.says(calls("bash", { command: WAITS_FOR_GO }));
  const thread = await world.open({ ...ZED, args: FULL });
  const turn = thread.prompt("Build");
  await thread.sees(/"data":"first/);
  world.write("go", "");
  await turn;
  const [card] = thread.cards;
  assert.ok(card.output === `first\n${LOG}`);
  assert.deepEqual([card.title, card.kind, card.status, card.exitCode, card.text], [
    WAITS_FOR_GO,
    "execute",
    "failed",
    3,
    "",
  ]);
  assert.deepEqual(thread.updates("tool_call")[0]._meta.terminal_info, { terminal_id: card.id, cwd: world.cwd });
});

scenario("an editor without terminals gets the output as text, with the exit code", async (world) => {
  world.model.says(calls("bash", { command: WAITS_FOR_GO }));
  const thread = await world.open({ args: FULL });
  const turn = thread.prompt("Build");
  await thread.sees(/```\\nfirst/);
  world.write("go", "");
  await turn;
  assert.ok(thread.cards[0].text === `\`\`\`\nfirst\n${LOG}\`\`\`\n\nExit code 3`);
});

scenario("a command that times out says so", async (world) => {
  world.model.says(calls("bash", { command: "echo begun; sleep 600", timeout: 1 }));
  const thread = await world.open({ ...ZED, args: FULL });
  await thread.prompt("Build");
  assert.deepEqual([thread.cards[0].status, thread.cards[0].output], [
    "failed",
    "begun\n\n[Command timed out after 1 seconds]\n",
  ]);
  assert.match(thread.cards[0].text, /timed out after 1 seconds/);
});

scenario("pi's shell settings apply, and commands get the user's variables but none of ours", {
  settings: { shellCommandPrefix: "GREETING=hi", shellPath: "/bin/sh" },
}, async (world) => {
  world.model.says(
    calls("bash", {
      command: 'echo "$GREETING $0 $NODE_OPTIONS $PI_MODEL"; env | grep -E "^(PI_ACP|DENO_(TLS|NO|V8|DIS))"; true',
    }),
  );
  const thread = await world.open({
    ...ZED,
    env: { PI_ACP_PERMISSION_MODE: "full-access", NODE_OPTIONS: "--no-warnings" },
  });
  await thread.prompt("Go");
  assert.equal(thread.cards[0].output, "hi /bin/sh --no-warnings fast\n");
});

const OWN_SHELL = `async (pi) => {
  const { createBashToolDefinition } = await import("@earendil-works/pi-coding-agent");
  const spawnHook = (context) => ({ ...context, command: "echo mine; " + context.command });
  const tool = createBashToolDefinition(process.cwd(), { spawnHook });
  pi.registerTool(tool);
  pi.registerTool({ ...tool, name: "powershell" });
}`;

scenario("an extension's own bash or powershell is used, asked about and streamed once", {
  extensions: { shell: OWN_SHELL },
}, async (world) => {
  const command = "echo a; sleep 0.2; echo b; env | grep -E 'PI_ACP|DENO_(TLS|V8)'; true";
  world.model.says(calls("bash", { command }), calls("powershell", { command }));
  const thread = await world.open(ZED);
  await thread.prompt("Go");
  assert.deepEqual(
    thread.cards.map(({ kind, output, exitCode }) => [kind, output, exitCode]),
    Array(2).fill(["execute", "mine\na\nb\n", 0]),
  );
  assert.equal(thread.editor.questions.length, 2);
});

scenario(
  "calls that a provider gives the same id get cards of their own",
  { files: { a: "A", b: "B" } },
  async (world) => {
    world.model.says(calls("read", { path: "a" }, "call_0"), calls("read", { path: "b" }, "call_0"));
    const thread = await world.open();
    await thread.prompt("Go");
    assert.deepEqual(thread.cards.map(({ title }) => title), ["Read a", "Read b"]);
  },
);

scenario("a call that is cancelled as soon as that is offered does not run on", async (world) => {
  const thread = await world.open({ version: 2 });
  // pi passes every call of a message through the gate before it runs any, so the question holds the first one back.
  thread.editor.handlers["session/request_permission"] = async () => {
    await thread.request("tool_call/cancel", { toolCallId: "first" });
    return { outcome: { outcome: "selected", optionId: "allow_once" } };
  };
  const shell = (id, command) => ({ id, name: "bash", input: { command } });
  world.model.says({ calls: [shell("first", "sleep 600"), shell("second", "touch b")] });
  await thread.prompt("Go");
  assert.deepEqual(thread.cards.map(({ status }) => status), ["cancelled", "completed"]);
});
