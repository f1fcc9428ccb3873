import assert from "node:assert/strict";
import { join } from "node:path";
import { calls } from "../../tasks/scripted_model.ts";
import { ZED } from "../support/editor.ts";
import { PNG } from "../support/samples.ts";
import { holdBuffers, runTerminals, SERVICES } from "../support/stand_ins/services.ts";
import { scenario } from "../support/world.ts";

const CAPABLE = { capabilities: SERVICES, env: { PI_ACP_PERMISSION_MODE: "full-access" } };
const edit = (path, oldText, newText) => calls("edit", { path, edits: [{ oldText, newText }] });

scenario("pi reads and edits the editor's unsaved text", { files: { "a.txt": "saved\n" } }, async (world) => {
  const thread = await world.open(CAPABLE);
  const buffers = holdBuffers(thread.editor).set(world.path("a.txt"), "unsaved words\n");
  world.model.says(
    calls("read", { path: "a.txt" }),
    edit("a.txt", "words", "text"),
    calls("write", { path: "new/b.txt", content: "b" }),
    calls("read", { path: "missing" }),
  );
  await thread.prompt("Go");
  assert.match(world.modelSaw(1), /unsaved words/);
  assert.deepEqual([...buffers.values()], ["unsaved text\n", "b"]);
  assert.deepEqual(thread.cards.slice(1, 3).map(({ diffs }) => diffs[0].oldText), ["unsaved words\n", null]);
  assert.match(thread.cards[3].text, /ENOENT/);
  await thread.prompt("/undo");
  assert.equal(buffers.get(world.path("a.txt")), "unsaved words\n");
});

for (const normalises of [false, true]) {
  scenario(`line endings and a BOM survive an editor that ${normalises ? "hides" : "shows"} them`, {
    files: { "a.txt": "\uFEFFone\r\ntwo\r\n" },
  }, async (world) => {
    const thread = await world.open(CAPABLE);
    holdBuffers(thread.editor, { normalises });
    world.model.says(edit("a.txt", "two", "2\n3"));
    await thread.prompt("Go");
    assert.equal(world.read("a.txt"), "\uFEFFone\r\n2\r\n3\r\n");
  });
}

scenario("images, binary files and paths outside the roots use the disk, and an empty answer is no file", {
  files: { "p.png": Uint8Array.fromBase64(PNG), "b.bin": Uint8Array.of(65, 0, 66) },
}, async (world) => {
  const thread = await world.open(CAPABLE);
  thread.editor.handlers["fs/read_text_file"] = () => ({ content: "" });
  world.model.says(
    ...["p.png", "b.bin", world.write(join(world.tmp, "out.txt"), "out"), "missing"].map((path) =>
      calls("read", { path })
    ),
  );
  await thread.prompt("Go");
  assert.deepEqual(thread.cards.map(({ status }) => status), ["completed", "completed", "completed", "failed"]);
  assert.deepEqual(thread.editor.received("fs/read_text_file").map(({ path }) => path), [world.path("missing")]);
});

scenario(
  "a write that the editor rejects fails, and is not made behind its back",
  { files: { "a.txt": "old" } },
  async (world) => {
    const thread = await world.open(CAPABLE);
    holdBuffers(thread.editor);
    thread.editor.handlers["fs/write_text_file"] = () => Promise.reject(new Error("The buffer is locked"));
    world.model.says(edit("a.txt", "old", "new"));
    await thread.prompt("Go");
    assert.deepEqual([thread.cards[0].status, world.read("a.txt")], ["failed", "old"]);
    assert.match(world.modelSaw(), /The buffer is locked/);
  },
);

scenario(
  "--fs and --terminal choose the side, and auto knows which editors to avoid",
  { files: { "a.txt": "a" } },
  async (world) => {
    const drawing = { capabilities: { ...SERVICES, ...ZED.capabilities } };
    for (
      const [options, expected] of [
        [{}, [1, 1]],
        [{ args: ["--fs", "local", "--terminal", "local"] }, [0, 0]],
        [{ ...drawing, name: "CodeCompanion.nvim" }, [0, 0]],
        [{ ...drawing, name: "CodeCompanion.nvim", args: ["--fs", "client", "--terminal", "client"] }, [1, 1]],
        [{ capabilities: {}, args: ["--fs", "client", "--terminal", "client"] }, [0, 0]],
      ]
    ) {
      const thread = await world.open({ ...CAPABLE, ...options });
      holdBuffers(thread.editor);
      runTerminals(thread.editor);
      world.model.says(calls("read", { path: "a.txt" }), calls("bash", { command: "true" }));
      await thread.prompt("Go");
      assert.deepEqual(
        ["fs/read_text_file", "terminal/create"].map((method) => thread.editor.received(method).length),
        expected,
      );
      assert.deepEqual(thread.cards.map(({ status }) => status), ["completed", "completed"]);
    }
  },
);

scenario("commands run in the editor's terminal, and each is killed if need be and released", async (world) => {
  const thread = await world.open({ ...CAPABLE, env: { ...CAPABLE.env, SECRET_KEY: "canary" } });
  const open = runTerminals(thread.editor);
  world.model.says(
    calls("bash", { command: "echo $PI_MODEL; exit 4" }),
    calls("bash", { command: "echo begun; sleep 600", timeout: 0.5 }),
    calls("bash", { command: "sleep 600" }),
  );
  const turn = thread.prompt("Go");
  await thread.editor.until(() => thread.editor.received("terminal/wait_for_exit")[2]);
  thread.cancel();
  await turn;
  assert.match(world.modelSaw(), /fast.*exited with code 4.*begun.*timed out/);
  assert.deepEqual(thread.cards.map(({ content }) => content[0].type), Array(3).fill("terminal"));
  await thread.editor.until(() => open.size === 0);
  assert.equal(thread.editor.received("terminal/kill").length, 2);
  assert.doesNotMatch(JSON.stringify(thread.editor.frames), /canary/);
});

scenario("a project that exists only on the editor's side is worked on through the editor", {
  files: { "a.txt": "far away" },
}, async (world) => {
  const cwd = join(world.dir, "remote");
  const at = (path) => path.replace(cwd, world.cwd);
  const editor = await world.connect({ ...CAPABLE, capabilities: { ...SERVICES, ...ZED.capabilities } });
  holdBuffers(editor, { at });
  runTerminals(editor, { at });
  const thread = await editor.newSession({ cwd });
  world.model.says(edit("a.txt", "far", "further"), calls("bash", { command: "cat a.txt" }));
  await thread.prompt("Go");
  await thread.prompt("!cat a.txt");
  assert.equal(thread.cards.at(-1).output, "further away");
  assert.ok(world.modelSaw(0).includes(`<cwd>\\n${cwd}`));
  assert.match(world.modelSaw(), /"tool".*further away/);
  await thread.request("session/close");
  assert.deepEqual([world.exists(cwd), [...Deno.readDirSync(join(world.home, ".pi-acp", "scratch"))]], [false, []]);
  assert.deepEqual((await editor.list({ cwd })).map((row) => row.cwd), [cwd]);
  assert.equal(await (await editor.load(thread.id, { cwd })).ask("Again"), "OK");
});

const ASKS = { command: 'echo Name?; read -r name; echo "${#name} letters"; cat | wc -c', interactive: true };

scenario(
  "stdin is closed unless a command is interactive, and then takes /stdin and /eof, which the model never sees",
  async (world) => {
    const thread = await world.open({ ...ZED, env: CAPABLE.env });
    world.model.says(calls("bash", { command: "cat" }), calls("bash", ASKS));
    const turn = thread.prompt("Go");
    await thread.sees(/"data":"Name/);
    for (const text of ["/stdin hunter2", "/stdin abc", "/eof"]) {
      assert.deepEqual(await thread.steer(text), {
        outcome: "injected",
      });
    }
    await turn;
    assert.match(world.modelSaw(), /7 letters\\n *4/);
    assert.doesNotMatch(world.modelSaw() + world.read(world.sessionFile(thread.id)), /hunter2/);
    assert.equal(await thread.ask("/stdin late"), "No command is taking input.");
  },
);

scenario("an editor that opts in types into a command with _terminal/input", async (world) => {
  const thread = await world.open({
    env: CAPABLE.env,
    capabilities: { _meta: { terminal_output: true, terminal_input: true } },
  });
  assert.equal(thread.editor.agent._meta.terminal_input.controlMethod, "_terminal/input");
  world.model.says(calls("bash", ASKS));
  const turn = thread.prompt("Go");
  const { toolCallId: terminalId } = await thread.sees(/input_enabled/);
  await assert.rejects(thread.request("_terminal/input", { terminalId, data: "x".repeat(70_000) }), { code: -32602 });
  await assert.rejects(thread.request("_terminal/input", { terminalId: "other", data: "x" }), { code: -32602 });
  await thread.request("_terminal/input", { terminalId, data: "Ada\n", eof: true });
  await turn;
  assert.match(thread.cards[0].output, /3 letters/);
  assert.equal((await thread.sees(/terminal_input/))._meta.terminal_input.data, "Ada\n");
});
