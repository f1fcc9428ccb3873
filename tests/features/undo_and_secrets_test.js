/** Ways in which default settings could lose a user's work, leak a secret or skip a question. */
import assert from "node:assert/strict";
import { join } from "node:path";
import { calls } from "../../tasks/scripted_model.ts";
import { everythingOver, pairs } from "../support/stand_ins/mcp.ts";
import { assistant, storeSession, user } from "../support/stored.ts";
import { scenario } from "../support/world.ts";
import { changeBetween } from "../../src/workspace/changes.ts";

const write = (path, content) => calls("write", { path, content });

async function twoTurns(world) {
  const thread = await world.open();
  for (const name of ["a", "b"]) {
    world.model.says(write(name, "pi"));
    await thread.prompt("Write");
  }
  return thread;
}

scenario("/undo takes up a file that it had to leave, and meanwhile goes on to earlier turns", async (world) => {
  const thread = await twoTurns(world);
  world.write("b", "mine");
  assert.match(await thread.ask("/undo"), /^Left.*\n\n.*`b`: it has changed since/);
  assert.match(await thread.ask("/undo"), /^Reverted.*\n\n.*`a`/);
  assert.equal(await thread.ask("/diff"), "1 file changed:\n\n- `b`");
  world.write("b", "pi");
  await thread.prompt("/undo");
  assert.deepEqual(world.filesIn(world.cwd), []);
});

scenario("/undo after /rewind reverts the rewound turn", async (world) => {
  const thread = await twoTurns(world);
  for (const command of ["/rewind", "/undo"]) await thread.prompt(command);
  assert.deepEqual(world.filesIn(world.cwd), [world.path("a")]);
});

scenario("/undo keeps a renamed file whose old self it cannot restore", { files: { new: "text" } }, async (world) => {
  const changes = [changeBetween(world.path("new"), undefined, "text"), changeBetween(world.path("old"), null)];
  const records = changes.map((change) => ({
    type: "custom",
    customType: "pier.change",
    data: { v: 1, turn: "t", toolCallId: "rename", change },
  }));
  const thread = await (await world.connect()).resume(storeSession(world, [user("Go"), ...records, assistant("OK")]));
  assert.match(await thread.ask("/undo"), /`new`: it may be a renamed file/);
  assert.equal(world.read("new"), "text");
});

scenario("an edit leaves a file that is not UTF-8 as it is", async (world) => {
  const bytes = Uint8Array.of(0xe9, 10, 0x78, 10);
  const path = world.write("latin1", bytes);
  const thread = await world.open();
  world.model.says(calls("edit", { path, edits: [{ oldText: "x", newText: "y" }] }));
  await thread.prompt("Go");
  assert.match(thread.cards[0].text, /not UTF-8/);
  assert.deepEqual(Deno.readFileSync(path), bytes);
});

scenario("making a folder a Git repository asks, and so does a search below an approved read", async (world) => {
  const thread = await world.open();
  thread.editor.answers("allow_always");
  const [first, second] = ["one", "two"].map((name) => world.write(join(world.dir, "outside", name), "x"));
  world.model.says(write("HEAD", "ref: refs/heads/main"), ...[first, second].map((path) => calls("read", { path })));
  await thread.prompt("Go");
  assert.equal(thread.editor.questions.length, 2);

  const searching = await world.open({ args: ["--", "--tools", "find"] });
  searching.editor.answers("reject_once");
  world.model.says(calls("find", { pattern: "*", path: join(first, "..") }));
  await searching.prompt("Go");
  assert.equal(searching.editor.questions.length, 1);
});

scenario("a credential that an MCP server repeats reaches neither the model nor a file", async (world) => {
  const server = await everythingOver("stdio", world);
  server.env.push(...pairs({ API_KEY: "CANARY-secret", REGION: "somewhere-north" }));
  const thread = await world.open({ session: { mcpServers: [server] } });
  world.model.says(calls("mcp__all__get-env"));
  await thread.prompt("Go");
  assert.match(world.modelSaw(), /somewhere-north/);
  assert.doesNotMatch(world.modelSaw() + world.read(world.sessionFile(thread.id)), /CANARY/);
});

scenario("a shell test after ! or !! is a command, and a Markdown image is a prompt", async (world) => {
  const thread = await world.open();
  for (const text of ["!![ -f a ] || touch a", "![ -f b ] || touch b", "![a picture](c.png)"]) {
    await thread.prompt(text);
  }
  assert.deepEqual([world.exists("a"), world.exists("b"), world.model.requests.length], [true, true, 1]);
});

scenario("a command that pi hands over has the variables that pi and its extensions set", {
  extensions: { setter: '() => { process.env.FROM_EXTENSION = "yes"; }' },
}, async (world) => {
  const thread = await world.open();
  world.model.says(calls("bash", { command: 'echo "$AI_AGENT $FROM_EXTENSION [$PI_ACP_ROLE]"', interactive: true }));
  await thread.prompt("Go");
  assert.match(thread.cards[0].text, /pi yes \[\]/);
});
