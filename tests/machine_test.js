/** Machines in a bad way. The mounts are private to the adapter under test. */
import assert from "node:assert/strict";
import { join } from "node:path";
import { calls } from "../tasks/scripted_model.ts";
import { NOTICES } from "./support/editor.js";
import { COMMAND, scenario } from "./support/world.js";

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
  assert.match((await thread.editor.load(thread.id)).text, /First.*Third/);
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
