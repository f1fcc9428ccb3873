/** No write loses data. */
import assert from "node:assert/strict";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { calls } from "../../tasks/scripted_model.ts";
import { scriptAgents } from "../support/agents.ts";
import { never } from "../support/editor.ts";
import { edit } from "../support/samples.ts";
import { holdBuffers, SERVICES } from "../support/stand_ins/services.ts";
import { eventually, scenario } from "../support/world.ts";

const WITH_FILES = { capabilities: { fs: SERVICES.fs } };
const statuses = (thread) => thread.cards.map(({ status }) => status);
const write = (path, content) => calls("write", { path, content });
const read = (path) => calls("read", { path });

/** Toad's file service: it drops what is not UTF-8, reads every line end as LF, and hangs on a message of 10 MiB. */
function actAsToad(editor) {
  editor.handlers["fs/read_text_file"] = ({ path }) => ({
    content: (editor.world.read(path) ?? "").replaceAll("\uFFFD", "").replace(/\r\n?/g, "\n"),
  });
  editor.handlers["fs/write_text_file"] = ({ path, content }) => void editor.world.write(path, content);
  editor.world.cleanUps.push(() => {
    const largest = Math.max(...editor.frames.map((frame) => JSON.stringify(frame).length));
    if (largest > 10 * 1024 * 1024) editor.problems.push(`A message of ${largest} bytes`);
  });
}

scenario("an edit keeps a file's mode, owner and links", { linux: true }, async (world) => {
  const path = world.write("a.sh", "one\n", 0o750);
  if (Deno.uid() === 0) Deno.chownSync(path, 1234, 5678);
  Deno.linkSync(path, world.path("hard"));
  Deno.symlinkSync("a.sh", world.path("soft"));
  const facts = ({ mode, uid, gid, ino } = Deno.statSync(path)) => [mode, uid, gid, ino];
  const before = facts();
  world.model.says(edit("soft", "one", "a longer line"), write("a.sh", "2\n"));
  await (await world.open()).prompt("Go");
  assert.deepEqual([facts(), world.read("hard"), Deno.readLinkSync(world.path("soft"))], [before, "2\n", "a.sh"]);
});

scenario("through an editor whose reads are lossy, an edit changes only the bytes that it names", async (world) => {
  const latin1 = Uint8Array.from([...new TextEncoder().encode(`one\n${"plain\n".repeat(2000)}caf`), 0xe9, 10]);
  const large = `one\n${"12345678\n".repeat(1_090_000)}`;
  const mixed = "\uFEFFa\r\none\nb\rc\r\nd\ne";
  for (const [name, content] of Object.entries({ latin1, large, mixed })) world.write(name, content);
  const thread = await world.open(WITH_FILES);
  actAsToad(thread.editor);
  world.model.says(...["latin1", "large", "mixed"].map((name) => edit(name, "one", "two")));
  await thread.prompt("Go");
  assert.deepEqual(statuses(thread), ["failed", "completed", "completed"]);
  assert.match(thread.cards[0].text, /not UTF-8/);
  assert.deepEqual(Deno.readFileSync(world.path("latin1")), latin1);
  assert.ok(world.read("large") === large.replace("one", "two"));
  assert.equal(world.read("mixed"), mixed.replace("one", "two"));
  await thread.prompt("/undo");
  assert.equal(world.read("mixed"), mixed);
});

scenario("unsaved text is kept, in the line ends of the file", { files: { a: "1\r\n2\n3\r\n" } }, async (world) => {
  const thread = await world.open(WITH_FILES);
  holdBuffers(thread.editor, { normalises: true }).set(world.path("a"), "1\nunsaved\n2\n3\n");
  world.model.says(edit("a", "3", "three"));
  await thread.prompt("Go");
  assert.equal(world.read("a"), "1\r\nunsaved\r\n2\nthree\r\n");
});

scenario("a loose match does not change the rest of its line", {
  files: { a: "say(“½”); it’s here\n" },
}, async (world) => {
  const thread = await world.open();
  world.model.says(edit("a", "it's here", "gone"), edit("a", 'say("1⁄2"); it\'s here', "named whole"));
  await thread.prompt("Go");
  assert.deepEqual([statuses(thread), world.read("a")], [["failed", "completed"], "named whole\n"]);
});

scenario("an editor that empties a file and then fails leaves it whole", { files: { a: "one" } }, async (world) => {
  const thread = await world.open(WITH_FILES);
  actAsToad(thread.editor);
  thread.editor.handlers["fs/write_text_file"] = ({ path }) => {
    world.write(path, "");
    throw new Error("No space left on device");
  };
  world.model.says(edit("a", "one", "two"));
  await thread.prompt("Go");
  assert.deepEqual([statuses(thread), world.read("a")], [["failed"], "one"]);
});

scenario("a write that the editor never answers ends on cancel, and frees the file", {
  files: { a: "one" },
}, async (world) => {
  const stuck = await world.open(WITH_FILES);
  actAsToad(stuck.editor);
  stuck.editor.handlers["fs/write_text_file"] = never;
  world.model.says(edit("a", "one", "two"));
  const turn = stuck.prompt("Go");
  await stuck.editor.until(() => stuck.editor.received("fs/write_text_file")[0]);
  stuck.cancel();
  assert.equal((await turn).stopReason, "cancelled");
  world.model.says(edit("a", "one", "three"));
  await (await world.open()).prompt("Go");
  assert.equal(world.read("a"), "three");
});

for (const [route, options] of Object.entries({ "on disk": {}, "through editors": WITH_FILES })) {
  scenario(`threads of two Piers that edit one file ${route} lose no edit`, async (world) => {
    const lines = (word) => Array.from({ length: 60 }, (_, index) => `${word} ${index};\n`);
    world.write("shared", lines("old").join(""));
    const editors = await Promise.all([world.connect(options), world.connect(options)]);
    editors.forEach(actAsToad);
    const threads = await Promise.all([0, 0, 1].map((index) => editors[index].newSession()));
    const edits = lines("old").map((line) => edit("shared", line, line.replace("old", "new")).calls[0]);
    scriptAgents(world, threads.map((_, thread) => [{ calls: edits.filter((_, index) => index % 3 === thread) }]));
    await Promise.all(threads.map((thread, index) => thread.prompt(`${index}`)));
    assert.deepEqual(threads.flatMap(statuses), Array(60).fill("completed"));
    assert.equal(world.read("shared"), lines("new").join(""));
  });
}

const SIGHTS = {
  "a read": (thread, world) => {
    world.model.says(read("a"));
    return thread.prompt("Look");
  },
  "cat": (thread, world) => {
    world.model.says(calls("bash", { command: "cat a" }));
    return thread.prompt("Look");
  },
  "an attachment": (thread, world) =>
    thread.prompt([{ type: "resource", resource: { uri: pathToFileURL(world.path("a")).href, text: "one two" } }]),
};

for (const [sight, see] of Object.entries(SIGHTS)) {
  scenario(`a write over what has changed since ${sight} is refused until the file is read again`, {
    files: { a: "one two" },
  }, async (world) => {
    const editor = await world.connect();
    const [a, b] = await Promise.all([editor.newSession(), editor.newSession()]);
    await see(b, world);
    world.model.says(edit("a", "one", "A's"));
    await a.prompt("Edit");
    // B's own edit shows it nothing of A's.
    world.model.says(write("a", "B's"), edit("a", "two", "2"), write("a", "B's"));
    await b.prompt("Write");
    assert.deepEqual([statuses(b).slice(-3), world.read("a")], [["failed", "completed", "failed"], "A's 2"]);
    assert.match(world.modelSaw(), /changed since you last saw it: read it again/);
    world.model.says(read("a"), write("a", "A's and B's"), write("a", "A's and B's again"));
    await b.prompt("Again");
    assert.equal(world.read("a"), "A's and B's again");
  });
}

scenario("a reopened session does not write over what changed while it was closed", {
  files: { a: "one", b: "one" },
}, async (world) => {
  const first = await world.open();
  world.model.says(read("a"), read("b"));
  await first.prompt("Look");
  await first.editor.end();
  world.write("a", "the user's");
  const thread = await (await world.connect()).resume(first.id);
  world.model.says(write("a", "new"), write("b", "new"));
  await thread.prompt("Write");
  assert.deepEqual([world.read("a"), world.read("b")], ["the user's", "new"]);
});

scenario("a write does not make a renamed project's folder again", { linux: true }, async (world) => {
  const thread = await world.open();
  await thread.prompt("Hi");
  Deno.renameSync(world.cwd, join(world.dir, "renamed"));
  world.model.says(write("src/new.txt", "text"));
  await thread.prompt("Go");
  await assert.rejects(thread.prompt("/export page.html"), /no longer exists/);
  assert.deepEqual([statuses(thread), world.exists(world.cwd)], [["failed"], false]);
  assert.match(thread.cards[0].text, /no longer exists/);
});

scenario("a fork that fails to open leaves no copy", async (world) => {
  const thread = await world.open();
  world.model.says(write("a", "text"));
  await thread.prompt("Go");
  const before = world.filesIn(world.agentDir);
  const _meta = { piAcp: { manifest: "missing.yaml" } };
  await assert.rejects(thread.request("session/fork", { cwd: world.cwd, _meta }), /manifest/);
  assert.deepEqual(world.filesIn(world.agentDir), before);
});

scenario("the model and thinking level outlast a rewind and a restart", async (world) => {
  const first = await world.open();
  await first.prompt("One");
  await first.prompt("Two");
  await first.set("model", "scripted/deep");
  await first.set("thought_level", "high");
  await first.prompt("/rewind");
  await first.editor.end();
  const thread = await (await world.connect()).load(first.id);
  assert.deepEqual(["model", "thought_level"].map((id) => thread.option(id).currentValue), ["scripted/deep", "high"]);
});

scenario(
  "an editor's failed write does not undo what the user saved meanwhile",
  { files: { a: "one" } },
  async (world) => {
    const thread = await world.open(WITH_FILES);
    actAsToad(thread.editor);
    thread.editor.handlers["fs/write_text_file"] = ({ path }) => {
      world.write(path, "the user's");
      throw new Error("The file has changed");
    };
    world.model.says(edit("a", "one", "two"));
    await thread.prompt("Go");
    assert.deepEqual([statuses(thread), world.read("a")], [["failed"], "the user's"]);
  },
);

scenario("a write that the editor carries out after a cancel can be undone", { files: { a: "one" } }, async (world) => {
  const thread = await world.open(WITH_FILES);
  actAsToad(thread.editor);
  const save = thread.editor.handlers["fs/write_text_file"];
  thread.editor.handlers["fs/write_text_file"] = async (params) => {
    thread.editor.handlers["fs/write_text_file"] = save;
    thread.cancel();
    await turn;
    save(params);
  };
  world.model.says(edit("a", "one", "two"));
  const turn = thread.prompt("Go");
  await eventually(() => world.read("a") === "two");
  await thread.prompt("/undo");
  assert.equal(world.read("a"), "one");
});

scenario("half a surrogate pair or a NUL does not keep an edit from being undone", {
  files: { a: "one two", b: "\0 secret\n\n\n\n\n\none" },
}, async (world) => {
  const thread = await world.open();
  world.model.says(edit("a", "one", "\ud83d"), edit("a", "two", "2"), edit("b", "one", "1"));
  await thread.prompt("Go");
  assert.equal(world.read("a"), "\uFFFD 2");
  await thread.prompt("/undo");
  assert.deepEqual([world.read("a"), world.read("b")], ["one two", "\0 secret\n\n\n\n\n\none"]);
});

scenario("an editor that hides only the BOM is sent the file's line ends", {
  files: { a: "\uFEFFone\r\ntwo\r\n" },
}, async (world) => {
  const thread = await world.open(WITH_FILES);
  holdBuffers(thread.editor).set(world.path("a"), "one\r\ntwo\r\n");
  world.model.says(edit("a", "two", "2"));
  await thread.prompt("Go");
  assert.equal(thread.editor.received("fs/write_text_file")[0].content, "one\r\n2\r\n");
  assert.equal(world.read("a"), "\uFEFFone\r\n2\r\n");
});

const NO_NEW_SIGHT = {
  "a partial read": [calls("read", { path: "a", limit: 1 }), write("a", "new")],
  "a failed read": [calls("read", { path: "a", offset: 99 }), write("a", "new")],
  "a read in the same message": [{ calls: [read("a"), write("a", "new")].flatMap(({ calls }) => calls) }],
};

for (const [name, answers] of Object.entries(NO_NEW_SIGHT)) {
  scenario(`${name} does not let a write replace the user's change`, { files: { a: "one\n" } }, async (world) => {
    const thread = await world.open();
    world.model.says(read("a"));
    await thread.prompt("Look");
    world.write("a", "one\nthe user's\n");
    world.model.says(...answers);
    await thread.prompt("Write");
    assert.equal(world.read("a"), "one\nthe user's\n");
  });
}

scenario("a file that any command showed stays guarded after a reopening, and one read after a rewind", {
  files: { "a b": "one", c: "one" },
}, async (world) => {
  const first = await world.open();
  world.model.says(calls("bash", { command: "sed -n 1p 'a b' 2>/dev/null; true" }), read("c"));
  await first.prompt("Look");
  await first.editor.end();
  for (const name of ["a b", "c"]) world.write(name, "the user's");
  const thread = await (await world.connect()).resume(first.id);
  world.model.says(read("c"));
  await thread.prompt("Look again");
  await thread.prompt("/rewind");
  world.model.says(write("a b", "new"), write("c", "new"));
  await thread.prompt("Write");
  assert.deepEqual([world.read("a b"), world.read("c")], ["the user's", "the user's"]);
});

scenario("text typed since a file was attached is not written over", { files: { a: "one" } }, async (world) => {
  const thread = await world.open(WITH_FILES);
  const buffers = holdBuffers(thread.editor);
  await SIGHTS["an attachment"](thread, world);
  buffers.set(world.path("a"), "one, unsaved");
  world.model.says(write("a", "new"));
  await thread.prompt("Write");
  assert.equal(buffers.get(world.path("a")), "one, unsaved");
});
