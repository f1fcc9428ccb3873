/** An editor's buffers, which follow the disk late or not at all, and its saving, which may change the text. */
import assert from "node:assert/strict";
import { calls } from "../../tasks/scripted_model.ts";
import { edit } from "../support/samples.ts";
import { holdBuffers, SERVICES } from "../support/stand_ins/services.ts";
import { scenario } from "../support/world.ts";

const WITH_FILES = { capabilities: { fs: SERVICES.fs, session: { notices: {} } } };
const ABC = { files: { f: "a\nb\nc\n", "fix.sh": "sed s/a/A/ f > g && mv g f" } };
const sed = calls("bash", { command: "sed s/a/A/ f > g && mv g f" });
const script = calls("bash", { command: "sh fix.sh" });

const CASES = {
  "a stale buffer": { buffer: "a\nb\nc\n", before: [sed], result: "A\nb\nC\n" },
  "unsaved text": { buffer: "a\nb\nc\ntyped\n", before: [sed], result: "A\nb\nC\ntyped\n" },
  "a second command": {
    buffer: "A\nb\nc\n",
    before: [sed, calls("bash", { command: "sed s/b/B/ f > g && mv g f" })],
    result: "A\nB\nC\n",
  },
  "a file that was read": {
    buffer: "a\nb\nc\n",
    before: [calls("read", { path: "f" }), script],
    result: "A\nb\nC\n",
  },
  "unsaved text on the same line": { buffer: "a, typed\nb\nc\n", before: [sed] },
  "unsaved text and an unknown old content": { buffer: "a\nb\nc\ntyped\n", before: [script] },
};

for (const [name, { buffer, before, result }] of Object.entries(CASES)) {
  scenario(`an edit after a command loses neither side's change, with ${name}`, ABC, async (world) => {
    const thread = await world.open(WITH_FILES);
    const buffers = holdBuffers(thread.editor).set(world.path("f"), buffer);
    world.model.says(...before, edit("f", "c", "C"));
    await thread.prompt("Go");
    assert.equal(world.read("f"), result ?? "A\nb\nc\n");
    if (result) return;
    assert.equal(buffers.get(world.path("f")), buffer);
    assert.match(world.modelSaw(), /changed both on disk and in the editor/);
  });
}

scenario("the user's own !command is kept too", ABC, async (world) => {
  const thread = await world.open(WITH_FILES);
  holdBuffers(thread.editor).set(world.path("f"), "a\nb\nc\ntyped\n");
  await thread.prompt("!sed s/a/A/ f > g && mv g f");
  world.model.says(edit("f", "c", "C"));
  await thread.prompt("Go");
  assert.equal(world.read("f"), "A\nb\nC\ntyped\n");
});

scenario("a line that the user saved and then removed is not brought back", ABC, async (world) => {
  const thread = await world.open(WITH_FILES);
  const buffers = holdBuffers(thread.editor);
  world.model.says(calls("read", { path: "f" }));
  await thread.prompt("Look");
  world.write("f", "debug\na\nb\nc\n");
  buffers.set(world.path("f"), "a\nb\nc\ntyped\n");
  world.model.says(calls("read", { path: "f" }), edit("f", "b\nc", "b\nC"));
  await thread.prompt("Go");
  assert.equal(buffers.get(world.path("f")), "a\nb\nc\ntyped\n");
  assert.match(world.modelSaw(), /The editor has other text for it/);
});

scenario("a formatter that removes the last lines has done no damage", async (world) => {
  const thread = await world.open(WITH_FILES);
  holdBuffers(thread.editor);
  thread.editor.handlers["fs/write_text_file"] = ({ path }) => void world.write(path, "package main\n");
  world.model.says(calls("write", { path: "m.go", content: 'package main\n\nimport "fmt"\n' }));
  await thread.prompt("Go");
  assert.deepEqual([world.read("m.go"), thread.notices], ["package main\n", []]);
});

scenario("a buffer that catches up late is waited for", ABC, async (world) => {
  const thread = await world.open(WITH_FILES);
  holdBuffers(thread.editor);
  let reads = 0;
  thread.editor.handlers["fs/read_text_file"] = () => ({ content: ++reads < 3 ? "a\nb\nc\n" : world.read("f") });
  world.model.says(script, edit("f", "c", "C"));
  await thread.prompt("Go");
  assert.equal(world.read("f"), "A\nb\nC\n");
});

scenario("a user who saves and types on in the same line is no conflict", ABC, async (world) => {
  const thread = await world.open(WITH_FILES);
  const buffers = holdBuffers(thread.editor);
  world.model.says(calls("read", { path: "f" }));
  await thread.prompt("Look");
  world.write("f", "a saved\nb\nc\n");
  buffers.set(world.path("f"), "a saved, and more\nb\nc\n");
  world.model.says(edit("f", "c", "C"));
  await thread.prompt("Go");
  assert.equal(world.read("f"), "a saved, and more\nb\nC\n");
});

scenario("a file that a command removed is not brought back from its buffer", ABC, async (world) => {
  const thread = await world.open(WITH_FILES);
  holdBuffers(thread.editor).set(world.path("f"), "a\nb\nc\n");
  world.model.says(calls("bash", { command: "rm f" }), edit("f", "c", "C"));
  await thread.prompt("Go");
  assert.deepEqual([thread.cards[1].status, world.exists("f")], ["failed", false]);
});

const SAVES = {
  "adds a blank line": (text) => `${text}\n`,
  "cuts the text short": (text) => text.slice(0, 2),
  "garbles characters": (text) => text.replaceAll("é", "?"),
};

for (const [name, save] of Object.entries(SAVES)) {
  scenario(`an editor whose save ${name} is mended after, and then left out`, ABC, async (world) => {
    const thread = await world.open(WITH_FILES);
    holdBuffers(thread.editor);
    thread.editor.handlers["fs/write_text_file"] = ({ path, content }) => void world.write(path, save(content));
    world.model.says(edit("f", "b", "é"), edit("f", "c", "C"));
    await thread.prompt("Go");
    assert.deepEqual([world.read("f"), thread.editor.received("fs/write_text_file").length], ["a\né\nC\n", 1]);
    assert.match(thread.notices.join(), /The editor damaged f /);
  });
}

scenario("the model is told when the editor formats what it saves", ABC, async (world) => {
  const thread = await world.open(WITH_FILES);
  holdBuffers(thread.editor);
  thread.editor.handlers["fs/write_text_file"] = ({ path, content }) =>
    void world.write(path, content.replace("=", " = "));
  world.model.says(edit("f", "a", "A"));
  await thread.prompt("Plain");
  assert.doesNotMatch(world.modelSaw(), /reformatted/);
  world.model.says(edit("f", "b", "b=1"), calls("write", { path: "g", content: "g=1" }));
  await thread.prompt("Formatted");
  assert.deepEqual([world.modelSaw().match(/reformatted/g).length, world.read("f")], [2, "A\nb = 1\nc\n"]);
});

const RESTYLER = {
  extensions: ["node_modules/@earendil-works/pi-coding-agent/examples/extensions/built-in-tool-renderer.ts"].map(
    Deno.realPathSync,
  ),
};

scenario(
  "tools that an extension has restyled still see unsaved text, and are undone",
  { ...ABC, settings: RESTYLER },
  async (world) => {
    const thread = await world.open(WITH_FILES);
    const buffers = holdBuffers(thread.editor).set(world.path("f"), "a\nb\nc\nunsaved\n");
    world.model.says(
      calls("read", { path: "f" }),
      edit("f", "b", "B"),
      calls("write", { path: "new", content: "new" }),
    );
    assert.match(await thread.ask("/status"), /built-in-tool-renderer/);
    await thread.prompt("Go");
    assert.match(thread.cards[0].text, /unsaved/);
    assert.equal(world.read("f"), "a\nB\nc\nunsaved\n");
    buffers.clear();
    await thread.prompt("/undo");
    assert.deepEqual([world.read("f"), world.exists("new")], ["a\nb\nc\nunsaved\n", false]);
  },
);
