/**
 * `samples/0.1.0` holds what commit 177033c stored, with placeholders for its paths and without pi's system prompt.
 * Every release must open it whole, so never edit it.
 */
import assert from "node:assert/strict";
import { join, relative } from "node:path";
import { sha256 } from "../../src/base/disk.ts";
import { SessionFolders } from "../../src/history/folders.ts";
import { folderKey } from "../../src/workspace/roots.ts";
import { calls } from "../../tasks/scripted_model.ts";
import { ROOT, scenario } from "../support/world.ts";

const SAMPLE = join(ROOT, "tests", "samples", "0.1.0");
const LARGE = Array.from({ length: 4000 }, (_, index) => `line ${index}\n`).join("");
const FILES = { "small.txt": "one\n2\n", "large.txt": LARGE.replace("line 2000", "changed"), "note.txt": "A note\n" };

function unpack(world) {
  const sessions = new SessionFolders(["--agent-dir", world.agentDir]).defaultFor(world.cwd);
  const state = join(world.home, ".pi-acp");
  const copy = (from, to) =>
    world.write(to, world.read(from).replaceAll("{{project}}", world.cwd).replaceAll("{{sessions}}", sessions));
  for (const [name, folder] of [["sessions", sessions], ["trash", join(state, "trash")]]) {
    for (const path of world.filesIn(join(SAMPLE, name))) copy(path, join(folder, relative(join(SAMPLE, name), path)));
  }
  copy(join(SAMPLE, "approvals.json"), join(state, "approvals", `${sha256(folderKey(world.cwd)).slice(0, 32)}.json`));
  copy(join(SAMPLE, "manifest.yaml"), join(state, "config.yaml"));
  world.write(join(state, "team.md"), "The team's rule");
}

scenario("what 0.1.0 stored opens whole, and its edits are undone", { linux: true, files: FILES }, async (world) => {
  unpack(world);
  const editor = await world.connect();
  const [{ sessionId, title }] = await editor.list();
  const thread = await editor.load(sessionId);
  assert.deepEqual([title, thread.opened.modes.currentModeId], ["The sample", "standard"]);
  assert.equal(thread.text, "Changed.Written.");
  const [shell, , agent, , small] = thread.cards;
  assert.match(shell.text, /from the task/);
  assert.deepEqual([agent.diffs[0].newText, small.diffs[0].oldText], ["A note\n", "one\ntwo\n"]);
  assert.match(await thread.ask("/tree"), /Never mind/);
  assert.match(await thread.ask("/approvals"), /spawn_agent/);

  world.model.says(calls("write", { path: "later.txt", content: "In today's format" }));
  await thread.prompt("Go on");
  for (const told of [/Be brief/, /Finish the sample/, /The team's rule/]) assert.match(world.modelSaw(), told);
  await thread.prompt("/undo");
  await thread.prompt("/undo");
  const texts = ["small.txt", "large.txt", "note.txt", "later.txt"].map((name) => world.read(name));
  assert.deepEqual(texts, ["one\ntwo\n", LARGE, undefined, undefined]);

  const [deleted] = world.filesIn(join(SAMPLE, "trash")).filter((path) => path.endsWith("trashed.json"));
  assert.equal((await world.run(["trash", "restore", JSON.parse(world.read(deleted)).id])).code, 0);
  assert.ok((await editor.list()).some(({ title }) => title === "To be deleted"));
});
