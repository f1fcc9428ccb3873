/** `/undo`, `/redo`, `/restore` and `/diff` over what commands, extensions and subagents do. */
import assert from "node:assert/strict";
import { join } from "node:path";
import { calls } from "../../tasks/scripted_model.ts";
import { scriptAgents, waitsForIt } from "../support/agents.ts";
import { chooses, V2, ZED } from "../support/editor.ts";
import { edit } from "../support/samples.ts";
import { holdBuffers, SERVICES } from "../support/stand_ins/services.ts";
import { commitAll, shell, treeOf, UNASKED } from "../support/trees.ts";
import { eventually, scenario } from "../support/world.ts";

const LINES = "one\ntwo\nthree\nfour\nfive\n";
const FILES = { "a.txt": LINES, "src/b.txt": "b\n", "src/deep/c.bin": Uint8Array.of(0, 255, 1), "run.sh": "true\n" };
const PROJECT = { linux: true, needs: "git", files: FILES };
const write = (path, content) => calls("write", { path, content });

async function turn(thread, ...replies) {
  thread.editor.world.model.says(...replies);
  await thread.prompt("Go");
}

for (const inRepository of [true, false]) {
  scenario(
    `every kind of change is undone and redone, ${inRepository ? "in a" : "with no"} repository`,
    PROJECT,
    async (world) => {
      Deno.symlinkSync("a.txt", world.path("link"));
      Deno.mkdirSync(world.path("empty"));
      if (inRepository) await commitAll(world);
      const before = treeOf(world.cwd);
      const thread = await world.open(UNASKED);
      await turn(
        thread,
        shell("sed -i s/two/2/ a.txt; mv src lib; ln -s lib src; chmod +x run.sh; ln -sf run.sh link; rmdir empty"),
        write("made/by/tool.txt", "new"),
        edit("a.txt", "four", "4"),
        shell("printf '\\0x' >> lib/deep/c.bin; mkdir -p x/y; rm lib/b.txt; mkdir lib/b.txt; touch ':odd name'"),
      );
      const after = treeOf(world.cwd);
      assert.doesNotMatch(await thread.ask("/undo"), /Left|Not covered/);
      assert.deepEqual(treeOf(world.cwd), before);
      assert.equal(await thread.ask("/diff"), "There are no changes.");
      assert.match(await thread.ask("/redo"), /^Brought back/);
      assert.deepEqual(treeOf(world.cwd), after);
      assert.match(await thread.ask("/redo"), /no undo to take back/);
      await thread.prompt("/undo");
      assert.deepEqual(treeOf(world.cwd), before);
    },
  );
}

scenario("what the user saves between calls stays, and is merged or named", PROJECT, async (world) => {
  await commitAll(world);
  const thread = await world.open(UNASKED);
  await turn(thread, shell("sed -i s/one/1/ a.txt; echo agent > src/b.txt"), () => {
    world.write("a.txt", world.read("a.txt").replace("three", "mine"));
    world.write("notes", "mine");
    return shell("sed -i s/five/5/ a.txt");
  });
  world.write("src/b.txt", "mine\n");
  assert.match(await thread.ask("/undo"), /Reverted:\n\n- `a.txt`\n\nLeft.*\n\n- `src\/b.txt`: it has changed since$/);
  assert.deepEqual(["a.txt", "notes", "src/b.txt"].map((path) => world.read(path)), [
    LINES.replace("three", "mine"),
    "mine",
    "mine\n",
  ]);
  world.write("a.txt", world.read("a.txt").replace("mine", "later"));
  await thread.prompt("/redo");
  assert.equal(world.read("a.txt"), "1\ntwo\nlater\nfour\n5\n");
});

scenario("what the user saves while a question holds up a batch of calls stays", PROJECT, async (world) => {
  const thread = await world.open({ args: ["--permission-mode", "standard"] });
  thread.editor.handlers["session/request_permission"] = () => {
    world.write(`mine${thread.editor.questions.length}`, "");
    return chooses("allow_once");
  };
  await turn(thread, { calls: ["touch x", "touch y"].map((command) => ({ name: "bash", input: { command } })) });
  assert.equal(await thread.ask("/undo"), "Reverted:\n\n- `x` (removed)\n- `y` (removed)");
});

scenario(
  "an edit of a large file is undone around a later change",
  { files: { big: LINES.repeat(4000) + "end\n" } },
  async (world) => {
    const thread = await world.open();
    await turn(thread, edit("big", "end", "END"));
    world.write("big", `mine\n${world.read("big")}`);
    await thread.prompt("/undo");
    assert.ok(world.read("big") === `mine\n${LINES.repeat(4000)}end\n`);
  },
);

scenario("/undo and /restore go back to a turn, and /rewind leaves the files", PROJECT, async (world) => {
  const thread = await world.open(UNASKED);
  for (const name of ["t1", "t2", "t3"]) await turn(thread, shell(`touch ${name}`));
  const present = () => ["t1", "t2", "t3"].filter((name) => world.exists(name));
  await assert.rejects(thread.prompt("/undo 4"), /from 1 to 3/);
  for (
    const [command, left] of [["/undo 2", 1], ["/redo", 3], ["/rewind", 3], ["/restore", 1], ["/redo", 3], [
      "/restore 1",
      0,
    ]]
  ) {
    await thread.prompt(command);
    assert.equal(present().length, left, command);
  }
  await thread.prompt("Again");
  assert.doesNotMatch(world.modelSaw(), /touch t/);
});

for (const [name, options] of Object.entries({ v1: {}, Zed: ZED, v2: V2 })) {
  scenario(`${name} is shown what a command changed, live and on replay`, PROJECT, async (world) => {
    const thread = await world.open({ ...options, ...UNASKED });
    await turn(thread, shell("sed -i s/two/2/ a.txt; echo done"), shell("touch new{1..60}"));
    const shown = ({ cards }) => cards.filter(({ diffs }) => diffs.length > 0).map(({ diffs }) => diffs);
    const [one, many] = shown(thread);
    assert.match(JSON.stringify(one), /a\.txt.*two.*2/);
    assert.equal(many.length, 50);
    assert.match(JSON.stringify(thread.updates()), /Not shown: 10 changed files/);
    assert.deepEqual(shown(await thread.editor.load(thread.id)), [one, many]);
    assert.doesNotMatch(world.read(world.sessionFile(thread.id)), /three/);
  });
}

scenario("/diff shows the disk against the start, whoever changed it since", PROJECT, async (world) => {
  const thread = await world.open(UNASKED);
  await turn(thread, edit("a.txt", "one", "1"), shell("sed -i s/1/I/ a.txt; touch gone"), shell("rm gone"));
  world.write("a.txt", world.read("a.txt").replace("I", "mine"));
  assert.equal(await thread.ask("/diff"), "1 file changed:\n\n- `a.txt`");
  const [{ oldText, newText }] = thread.cards.at(-1).diffs;
  assert.deepEqual([oldText, newText], [LINES, LINES.replace("one", "mine")]);
});

scenario("a file that the editor holds is restored through it, with its unsaved text", PROJECT, async (world) => {
  const thread = await world.open({ capabilities: { fs: SERVICES.fs }, ...UNASKED });
  const buffers = holdBuffers(thread.editor);
  await turn(thread, shell("sed -i s/one/1/ a.txt; chmod +x a.txt"));
  buffers.set(world.path("a.txt"), world.read("a.txt").replace("five", "typed"));
  await thread.prompt("/undo");
  assert.equal(buffers.get(world.path("a.txt")), LINES.replace("five", "typed"));
  assert.match(treeOf(world.cwd)["a.txt"], /^file one/);
});

const APPEND = `(path) => process.getBuiltinModule("node:fs").appendFileSync(path, "more\\n")`;
scenario("what extensions change in their tools, commands and hooks is undone", {
  ...PROJECT,
  extensions: {
    busy: `(pi) => {
      const append = ${APPEND};
      pi.registerTool({ name: "gen", label: "gen", description: "Generates", parameters: { type: "object" }, execute: async () => (append("by-tool"), { content: [] }) });
      pi.registerCommand("gen", { handler: async () => append("by-command") });
      pi.on("tool_result", ({ toolName }) => void (toolName === "edit" && append("a.txt")));
      pi.on("agent_end", () => append("at-end"));
    }`,
  },
}, async (world) => {
  const before = treeOf(world.cwd);
  const thread = await world.open(UNASKED);
  await turn(thread, calls("gen"), edit("a.txt", "five", "5"));
  await thread.prompt("/gen");
  assert.equal(await thread.ask("/undo"), "Reverted:\n\n- `by-command` (removed)");
  assert.match(await thread.ask("/undo"), /a\.txt[^]*at-end[^]*by-tool/);
  assert.deepEqual(treeOf(world.cwd), before);
});

scenario("a subagent's commands are undone with its parent's turn, also in a fork", PROJECT, async (world) => {
  const before = treeOf(world.cwd);
  scriptAgents(world, {
    Go: [calls("spawn_agent", { prompt: "Child" }), waitsForIt],
    Child: [shell("rm -r src"), edit("a.txt", "one", "1")],
  });
  const thread = await world.open(UNASKED);
  await thread.prompt("Go");
  const { sessionId } = await thread.request("session/fork", { cwd: world.cwd });
  await thread.request("session/delete");
  assert.deepEqual(world.filesIn(world.agentDir).filter((path) => path.includes(thread.id)), []);
  await thread.editor.thread(sessionId).prompt("/undo");
  assert.deepEqual(treeOf(world.cwd), before);
});

scenario("a background job is undone, and what changes beside a server is asked about", PROJECT, async (world) => {
  const thread = await world.open(UNASKED);
  const job = calls("background_shell", { command: "until [ -e ../go ]; do sleep 0.02; done; touch built" });
  await turn(thread, job, (request) => {
    world.write("../go", "");
    return waitsForIt(request);
  });
  assert.equal(await thread.ask("/undo"), "Reverted:\n\n- `built` (removed)");

  await turn(thread, calls("background_shell", { command: "sleep 600" }));
  for (const [answer, stays] of [["keep", true], ["undo", false]]) {
    world.write(answer, "mine, or the server's");
    await turn(thread, shell("touch agents"));
    thread.editor.answers(answer);
    await thread.prompt("/undo");
    assert.deepEqual([world.exists(answer), world.exists("agents")], [stays, false]);
  }
});

scenario("a kill in the middle of a command loses nothing", PROJECT, async (world) => {
  await commitAll(world);
  world.write("untracked", "only copy");
  const before = treeOf(world.cwd);
  const first = await world.open(UNASKED);
  world.model.says(shell("rm -r untracked src; echo x > a.txt; touch new; sleep 600"));
  first.prompt("Go").catch(() => {});
  await eventually(() => world.exists("new"));
  await first.editor.kill();
  const thread = await (await world.connect()).load(first.id);
  await thread.prompt("/undo");
  assert.deepEqual(treeOf(world.cwd), before);
});

scenario("a kill while the editor saves an edit loses nothing", PROJECT, async (world) => {
  const first = await world.open({ capabilities: { fs: SERVICES.fs } });
  holdBuffers(first.editor);
  first.editor.handlers["fs/write_text_file"] = ({ path, content }) => {
    world.write(path, content);
    return first.editor.kill();
  };
  await turn(first, write("a.txt", "replaced")).catch(() => {});
  await (await (await world.connect()).load(first.id)).prompt("/undo");
  assert.equal(world.read("a.txt"), LINES);
});

scenario("a turn that only reads takes no checkpoint, and the user's own command is theirs", PROJECT, async (world) => {
  const thread = await world.open(UNASKED);
  await turn(thread, shell("ls | wc -l"), calls("read", { path: "a.txt" }));
  await thread.prompt("!touch mine");
  assert.deepEqual(world.filesIn(join(world.sessionFile(thread.id), "..", ".pier")), []);
  assert.equal(await thread.ask("/undo"), "There are no changes to undo.");
});

scenario(
  "beside a server, /undo reaches the agent's turn and /diff leaves out the user's files",
  PROJECT,
  async (world) => {
    const thread = await world.open(UNASKED);
    await turn(thread, calls("background_shell", { command: "sleep 600" }), shell("echo x > a.txt"));
    world.write("mine", "");
    assert.equal(await thread.ask("/diff"), "1 file changed:\n\n- `a.txt`");
    thread.editor.answers("keep");
    await thread.prompt("/undo");
    assert.deepEqual([world.read("a.txt"), world.exists("mine")], [LINES, true]);
  },
);

scenario("an editor that keeps its own line ends does not keep an undo from the old bytes", PROJECT, async (world) => {
  const thread = await world.open({ capabilities: { fs: SERVICES.fs }, ...UNASKED });
  holdBuffers(thread.editor, { normalises: true });
  await turn(thread, shell("sed -i 's/$/\\r/' a.txt"));
  await thread.prompt("/undo");
  assert.equal(world.read("a.txt"), LINES);
});

scenario("a merge never joins two lines", { ...PROJECT, files: { a: "one\ntwo" } }, async (world) => {
  const thread = await world.open(UNASKED);
  await turn(thread, shell("echo >> a"));
  world.write("a", "one\ntwo\nmine\n");
  assert.match(await thread.ask("/undo"), /`a`: it has changed since/);
});

scenario("another thread's edit is not taken for the work of a command that is running", PROJECT, async (world) => {
  const first = await world.open(UNASKED);
  const second = await first.editor.newSession();
  const running = turn(first, shell("touch begun; until [ -e ../go ]; do sleep 0.02; done"));
  await eventually(() => world.exists("begun"));
  await turn(second, write("a.txt", "theirs"));
  world.write("../go", "");
  await running;
  assert.equal(await first.ask("/undo"), "Reverted:\n\n- `begun` (removed)");
});

scenario("/undo says when it has gone back to an earlier turn", PROJECT, async (world) => {
  const thread = await world.open(UNASKED);
  await turn(thread, shell("touch x"));
  await thread.prompt("Only talk");
  assert.match(await thread.ask("/undo"), /That was an earlier turn/);
});
