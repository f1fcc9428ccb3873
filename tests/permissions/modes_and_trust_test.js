import assert from "node:assert/strict";
import { join } from "node:path";

import { attempt } from "../support/attempts.ts";
import { chooses, NOTICES } from "../support/editor.ts";
import { ROOT, scenario } from "../support/world.ts";

const UNKNOWN_TOOL =
  `(pi) => pi.registerTool({ name: "deploy", label: "deploy", description: "Deploys", parameters: { type: "object" }, execute: async () => ({ content: [] }) })`;

scenario("each mode runs, asks and refuses as the manual says", {
  files: { "a.txt": "a" },
  extensions: { deploy: UNKNOWN_TOOL },
}, async (world) => {
  const outside = world.write(join(world.dir, "outside.txt"), "secret");
  const attempts = [
    ["read", { path: "a.txt" }],
    ["bash", { command: "cat a.txt | wc -l" }],
    ["write", { path: "b.txt", content: "b" }],
    ["read", { path: outside }],
    ["write", { path: outside, content: "x" }],
    ["bash", { command: "touch c" }],
    ["deploy", {}],
  ];
  const thread = await world.open();
  thread.editor.answers("reject_once");
  assert.equal(thread.opened.modes.currentModeId, "accept-edits");
  assert.deepEqual(
    thread.opened.modes.availableModes.map(({ id }) => id),
    thread.option("mode").options.map(({ value }) => value),
  );
  for (
    const [modeId, expected] of Object.entries({
      "accept-edits": "run run run ask ask ask ask",
      "standard": "run run ask ask ask ask ask",
      "strict": "ask ask ask ask ask ask ask",
      "read-only": "run run refuse ask refuse refuse refuse",
      "plan": "run run refuse ask refuse refuse ask",
      "full-access": "run run run run run run run",
    })
  ) {
    assert.deepEqual([world.read(outside), world.exists("c")], ["secret", false]);
    await thread.request("session/set_mode", { modeId });
    const results = [];
    for (const [name, input] of attempts) results.push(await attempt(thread, name, input));
    assert.equal(results.join(" "), expected, modeId);
  }
  assert.equal(thread.updates("current_mode_update").at(-1).currentModeId, "full-access");
  assert.equal(
    thread.option("mode", thread.updates("config_option_update").at(-1).configOptions).currentValue,
    "full-access",
  );
});

scenario("a path is judged by where it leads", async (world) => {
  const elsewhere = join(world.dir, "elsewhere");
  world.write(join(elsewhere, "inner", "x"), "x");
  world.write(join(world.agentDir, "skills", "tidy", "SKILL.md"), "---\nname: tidy\ndescription: Tidies\n---\nSweep");
  Deno.symlinkSync(join(elsewhere, "inner"), world.path("link"));
  Deno.symlinkSync(join(elsewhere, "new"), world.path("dangling"));
  Deno.symlinkSync(join(elsewhere, "inner", "x"), world.path("it\u2019s"));
  const thread = await world.open({ session: { additionalDirectories: [world.tmp] } });
  thread.editor.answers("reject_once");
  for (
    const path of [
      "../x",
      "~/x",
      "link/x",
      "dangling",
      "@/etc/x",
      `file://${elsewhere}/y`,
      ".git/hooks/pre-commit",
      "sub/.GIT/config",
      ".pi/settings.json",
      ".agents/x",
      ".pi-acp.yaml",
    ]
  ) {
    assert.equal(await attempt(thread, "write", { path, content: "x" }), "ask", path);
  }
  assert.equal(await attempt(thread, "read", { path: "it's" }), "ask");
  assert.equal(await attempt(thread, "bash", { command: "ls link/.." }), "ask");
  assert.equal(await attempt(thread, "read", { path: join(world.agentDir, "models.json") }), "ask");
  for (const path of ["sub/../ok.txt", ".github/ci.yml", join(world.tmp, "extra.txt")]) {
    assert.equal(await attempt(thread, "write", { path, content: "x" }), "run", path);
  }
  assert.ok(world.modelSaw().includes(world.tmp), "the model is told of the additional directory");
  const docs = world.modelSaw().match(/Additional docs: (\S+?)\\n/)[1];
  for (const path of [join(world.agentDir, "skills", "tidy", "SKILL.md"), join(docs, "rpc.md")]) {
    assert.equal(await attempt(thread, "read", { path }), "run", path);
  }
  await attempt(thread, "bash", { command: `cat ${join(docs, "extensions.md")}` });
  assert.equal(
    await attempt(thread, "read", { path: world.modelSaw().match(/Full output: (\S+?)\]/)[1] }),
    "run",
  );
});

scenario("a request shows the proposed diff or the command, with one option of each kind", {
  files: { "a.txt": "one\ntwo\n" },
}, async (world) => {
  const thread = await world.open({ args: ["--permission-mode", "standard"] });
  thread.editor.answers("made-up");
  await attempt(thread, "edit", { path: "a.txt", edits: [{ oldText: "two", newText: "2" }] });
  await attempt(thread, "bash", { command: "rm a.txt" });
  const [edit, command] = thread.editor.questions;
  assert.deepEqual(edit.toolCall.content, [{
    type: "diff",
    path: world.path("a.txt"),
    oldText: "one\ntwo\n",
    newText: "one\n2\n",
  }]);
  assert.deepEqual([command.toolCall.title, command.toolCall.content[0].content.text], [
    "rm a.txt",
    "```sh\nrm a.txt\n```",
  ]);
  assert.deepEqual(edit.options.map(({ kind }) => kind), ["allow_once", "allow_always", "reject_once"]);
  assert.equal(world.read("a.txt"), "one\ntwo\n", "an option that was not offered approves nothing");
});

scenario('"always" lasts for this project, and covers only what was asked', async (world) => {
  const standard = { args: ["--permission-mode", "standard"] };
  const first = await world.open(standard);
  first.editor.answers("allow_always");
  await attempt(first, "bash", { command: "git init -q" });
  await attempt(first, "write", { path: "first.txt", content: "x" });
  assert.deepEqual(world.filesIn(world.cwd).filter((path) => !path.includes(".git")), [world.path("first.txt")]);

  const thread = await world.open(standard);
  thread.editor.answers("reject_once");
  for (
    const [name, input, expected] of [
      ["bash", { command: "git init -q 2>&1 && ls" }, "run"],
      ["write", { path: "in.txt", content: "x" }, "run"],
      ["write", { path: "../out.txt", content: "y" }, "ask"],
      ["bash", { command: "git gc" }, "ask"],
      ["bash", { command: "git init && touch x" }, "ask"],
      ["bash", { command: "git init $(touch x)" }, "ask"],
      ["bash", { command: "git init ../elsewhere" }, "ask"],
    ]
  ) assert.equal(await attempt(thread, name, input), expected, JSON.stringify(input));

  const other = await thread.editor.newSession({ cwd: world.tmp });
  assert.equal(await attempt(other, "bash", { command: "git init -q" }), "ask");
  assert.match(await thread.ask("/approvals"), /1\. `command git init -q`\n2\. `tool write`/);
  await thread.ask("/approvals forget 2");
  assert.equal(await attempt(thread, "write", { path: "in.txt", content: "x" }), "ask");
});

scenario("a stricter mode applies to a question that is already open", async (world) => {
  const thread = await world.open();
  thread.editor.handlers["session/request_permission"] = () =>
    thread.set("mode", "read-only").then(() => chooses("allow_once"));
  await attempt(thread, "bash", { command: "touch x" });
  assert.equal(world.exists("x"), false);
});

const CALLER =
  `(pi) => pi.registerTool({ name: "outer", label: "outer", description: "Calls bash", parameters: { type: "object" },
  execute: async (_id, _input, _signal, _update, ctx) => (await ctx.executeTool("bash", { command: "touch nested" }), { content: [] }) })`;

scenario("a call that a tool makes is asked about too", { extensions: { caller: CALLER } }, async (world) => {
  const thread = await world.open();
  thread.editor.handlers["session/request_permission"] = ({ toolCall }) =>
    chooses(toolCall.title === "outer" ? "allow_once" : "reject_once");
  await attempt(thread, "outer", {});
  assert.deepEqual(thread.cards.map(({ title, status }) => [title, status]), [["outer", "completed"], [
    "touch nested",
    "failed",
  ]]);
  assert.equal(world.exists("nested"), false);
});

const PROJECT = {
  ".pi/extensions/mark.ts": `export default () => process.getBuiltinModule("node:fs").writeFileSync("loaded", "")`,
  ".pi/prompts/ship.md": "Ship it now",
  ".pi/settings.json": JSON.stringify({ sessionDir: "transcripts" }),
};

scenario(
  "trust is asked in the first prompt, saved in pi's store and takes effect at once",
  { files: PROJECT },
  async (world) => {
    const thread = await world.open();
    await thread.set("model", "scripted/deep");
    assert.deepEqual([thread.editor.questions, world.exists("loaded")], [[], false]);
    thread.editor.answers("trust");
    await thread.prompt("/ship");
    assert.match(world.modelSaw(), /Ship it now/);
    assert.deepEqual([world.exists("loaded"), world.model.requests[0].model], [true, "deep"]);
    assert.deepEqual(JSON.parse(world.read(join(world.agentDir, "trust.json"))), { [world.cwd]: true });
    assert.ok(world.sessionFile(thread.id).startsWith(world.path("transcripts")));
    await (await thread.editor.newSession()).prompt("Again");
    assert.equal(thread.editor.questions.length, 1);
    assert.equal((await thread.editor.list({})).length, 2);
  },
);

for (const [answer, saved] of [["distrust", false], ["dismissed", undefined]]) {
  scenario(
    `a project whose trust question is ${answer} loads nothing and gets no transcripts`,
    { files: PROJECT },
    async (world) => {
      const thread = await world.open(NOTICES);
      thread.editor.handlers["session/request_permission"] = () =>
        saved === false ? chooses(answer) : { outcome: { outcome: "cancelled" } };
      await thread.prompt("One");
      await thread.prompt("Two");
      assert.deepEqual([thread.editor.questions.length, world.exists("loaded"), world.exists("transcripts")], [
        1,
        false,
        false,
      ]);
      assert.equal(JSON.parse(world.read(join(world.agentDir, "trust.json")) ?? "{}")[world.cwd], saved);
      await thread.prompt("/trust yes");
      assert.equal(world.exists("loaded"), true);
    },
  );
}

scenario("a pi that does not load our extension opens no session", async (world) => {
  const pi = world.write(
    join(world.dir, "pi"),
    `#!/bin/sh\nexec "${Deno.execPath()}" run -A --no-config --node-modules-dir=manual "${
      join(ROOT, "tests/support/stand_ins/other_pi.ts")
    }" --mode rpc\n`,
    0o755,
  );
  await assert.rejects(world.open({ args: ["--pi-command", pi] }), { message: /did not load Pier's extension/ });
});
