/** Machines in a bad way. The mounts are private to the adapter under test. */
import assert from "node:assert/strict";
import { join } from "node:path";
import { calls } from "../../tasks/scripted_model.ts";
import { NOTICES } from "../support/editor.ts";
import { edit } from "../support/samples.ts";
import { COMMAND, scenario } from "../support/world.ts";

const UNSHARE = ["unshare", "--user", "--map-root-user", "--mount"];
const canMount = Deno.build.os === "linux" &&
  new Deno.Command("sh", { args: ["-c", `${UNSHARE.join(" ")} mount -t tmpfs none /mnt`] }).outputSync().success;

const afterMounting = (script) => ({
  ...NOTICES,
  command: [...UNSHARE, "sh", "-ec", `${script}; exec "$@"`, "sh", COMMAND],
});

scenario("on a full disk a turn says so, and the session goes on once there is room", {
  skip: !canMount,
}, async (world) => {
  const mount = 'cp -a "$HOME" "$HOME.kept"; mount -t tmpfs -o size=1m none "$HOME"; cp -a "$HOME.kept/." "$HOME"';
  const thread = await world.open(afterMounting(mount));
  world.model.says({ text: "First" });
  await thread.prompt("One");
  const filler = join("/proc", `${thread.editor.child.pid}`, "root", world.home, "filler");
  assert.throws(() => Deno.writeFileSync(filler, new Uint8Array(2 * 1024 * 1024)), /No space/);

  await assert.rejects(thread.prompt("Two ".repeat(3000)), /space/i);
  assert.equal((await thread.editor.list()).length, 1);
  await (await thread.editor.newSession()).request("session/close");

  Deno.removeSync(filler);
  world.model.says({ text: "Third" });
  await thread.prompt("Three");
  await thread.request("session/close");
  assert.match((await thread.editor.load(thread.id)).text, /First.*ENOSPC.*Third/s);
});

/** Mounts a small disk over a folder. Returns the editor's options, and how to reach and fill the disk from here. */
function smallDisk(folder) {
  const mount = `mkdir -p "${folder}"; cp -a "${folder}" "$TMPDIR/kept"; mount -t tmpfs -o size=1m none "${folder}"; ` +
    `cp -a "$TMPDIR/kept/." "${folder}"`;
  const inside = ({ child }, ...parts) => join("/proc", `${child.pid}`, "root", folder, ...parts);
  const fill = (editor) =>
    assert.throws(() => Deno.writeFileSync(inside(editor, "filler"), new Uint8Array(2 * 1024 * 1024)), /No space/);
  return { options: afterMounting(mount), inside, fill };
}

scenario("an edit or a write that hits a full disk leaves what was there", {
  skip: !canMount,
  files: { "a.txt": "one\ntwo\n" },
}, async (world) => {
  const { options, inside, fill } = smallDisk(world.cwd);
  const thread = await world.open(options);
  fill(thread.editor);
  const long = "x".repeat(50_000);
  world.model.says(edit("a.txt", "one", long), calls("write", { path: "a.txt", content: long }));
  world.model.says(calls("write", { path: "new.txt", content: long }), edit("a.txt", "two", "2"));
  await thread.prompt("Go");
  assert.deepEqual(thread.cards.map(({ status }) => status), ["failed", "failed", "failed", "completed"]);
  assert.match(thread.cards[0].text, /No space/);
  assert.equal(world.read(inside(thread.editor, "a.txt")), "one\n2\n");
  assert.ok(!world.exists(inside(thread.editor, "new.txt")));
});

scenario("what cannot be recorded on a full disk is not reported as done", {
  skip: !canMount,
  files: { "a.txt": "one\n".repeat(3000) + "two\n" },
}, async (world) => {
  const { options, inside, fill } = smallDisk(world.agentDir);
  const thread = await world.open(options);
  await thread.prompt("One");
  await thread.prompt("Two");
  const file = world.filesIn(inside(thread.editor, "sessions"))[0];
  world.model.says(() => {
    fill(thread.editor);
    return edit("a.txt", "two", "2");
  });
  await thread.prompt("Edit").catch(() => {});
  assert.match(world.read("a.txt"), /two/, "an edit that could not be undone is not made");

  // The rest of the file's last block is still free.
  assert.throws(() => {
    for (;;) Deno.writeTextFileSync(file, "\n", { append: true });
  }, /No space/);
  const size = Deno.statSync(file).size;
  for (const command of ["/rewind", "/goal Finish", "/name Title"]) {
    await assert.rejects(thread.prompt(command), /space/i);
  }
  await thread.set("mode", "standard");
  await thread.sees(/Cannot save the session's mode/);
  await assert.rejects(thread.request("session/fork", { cwd: world.cwd }), /space/i);
  assert.deepEqual([Deno.statSync(file).size, (await thread.editor.list()).length], [size, 1]);

  Deno.removeSync(inside(thread.editor, "filler"));
  assert.equal(await thread.ask("/goal"), "There is no goal.");
  await thread.prompt("Three");
  assert.match(world.modelSaw(), /One.*Two.*Edit.*Three/);
});

scenario("a delete that fails on a full disk leaves the session, and nothing in the trash", {
  skip: !canMount,
}, async (world) => {
  const { options, inside } = smallDisk(join(world.home, ".pi-acp", "trash"));
  const thread = await world.open(options);
  await thread.prompt("Long ".repeat(300_000));
  await assert.rejects(thread.request("session/delete"), /Cannot move the session to the trash.*space/i);
  assert.deepEqual([...Deno.readDirSync(inside(thread.editor))], []);
  assert.equal((await thread.editor.load(thread.id)).text, "OK");
});

scenario("with a read-only home, sessions work if pi's folder is elsewhere, and otherwise say so", {
  skip: !canMount,
}, async (world) => {
  const mount = 'mount --bind "$HOME" "$HOME"; mount -o remount,bind,ro "$HOME"';
  const refused = await world.connect(afterMounting(mount));
  await assert.rejects(refused.newSession(), /read-only file system.*PI_CODING_AGENT_DIR/i);

  const PI_CODING_AGENT_DIR = join(world.dir, "agent");
  Deno.renameSync(world.agentDir, PI_CODING_AGENT_DIR);
  const thread = await world.open({ ...afterMounting(mount), env: { PI_CODING_AGENT_DIR } });
  thread.editor.answers("allow_always");
  world.model.says(calls("bash", { command: "touch made" }));
  assert.equal(await thread.ask("Go"), "OK");
  assert.ok(world.exists("made"));
  assert.equal((await thread.editor.list()).length, 1);
});

scenario("eight sessions start at once on one credential file", { provider: { apiKey: undefined } }, async (world) => {
  const credentials = JSON.stringify({ scripted: { type: "api_key", key: "from-the-file" } });
  const path = world.write(join(world.agentDir, "auth.json"), credentials);
  const editors = await Promise.all([world.connect(), world.connect()]);
  const threads = await Promise.all(Array.from({ length: 8 }, (_, index) => editors[index % 2].newSession()));
  assert.deepEqual(await Promise.all(threads.map((thread) => thread.ask("Hi"))), Array(8).fill("OK"));
  for (const { headers } of world.model.requests) assert.equal(headers.get("authorization"), "Bearer from-the-file");
  assert.equal(world.read(path), credentials);
});
