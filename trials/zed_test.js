/** Pier in the real Zed, as a user would meet it. */
import assert from "node:assert/strict";
import { calls } from "../tasks/scripted_model.ts";
import { edit } from "../tests/support/samples.ts";
import { eventually, scenario } from "../tests/support/world.ts";
import { PLACES, ZED, Zed } from "./zed.js";

const FILE = "pkg/__init__.py";
const END = /"stopReason"/;

scenario("Zed: a turn, a permission, an edit and its review, a restart and a reopened thread", {
  skip: !ZED,
  files: { [FILE]: "a = 1\nb = 2\nc = 3\n" },
}, async (world) => {
  const zed = await Zed.install(world);
  const newThread = () => zed.until(/available_commands_update/, () => zed.press("F5"));
  const reopen = async () => {
    await newThread();
    await zed.press("F6");
    await zed.settled();
    await zed.until(/user_message_chunk.*First/, () => zed.press("Return"));
    await zed.until(/available_commands_update/);
    await zed.click(PLACES.message);
  };
  const serving = () => world.processes().some(({ command }) => command === "sleep 600");
  await zed.start(FILE);
  await newThread();

  world.model.says(edit(FILE, "b = 2", "b = 20"), calls("bash", { command: "touch refused" }));
  assert.match(await zed.say("First"), /request_permission/);
  await zed.until(END, () => zed.click(PLACES.reject));
  assert.deepEqual([world.read(FILE), world.exists("refused")], ["a = 1\nb = 20\nc = 3\n", false]);

  // The buffer has not caught up with `sed` when the edit comes.
  world.model.says(calls("bash", { command: `sh -c "sed -i s/1/10/ ${FILE}"` }), edit(FILE, "c = 3", "c = 30"));
  await zed.say("Second");
  await zed.until(END, () => zed.click(PLACES.allow));
  assert.equal(world.read(FILE), "a = 10\nb = 20\nc = 30\n");

  world.model.says(calls("background_shell", { command: "sleep 600; touch served" }));
  await zed.say("Serve");
  await zed.until(END, () => zed.click(PLACES.allow));
  await zed.click(PLACES.review);
  await zed.settled();
  await zed.picture("review");
  await zed.press("alt+shift+z");
  await eventually(() => world.read(FILE).includes("b = 2\n"));

  // The Review tab keeps the first Pier alive, which has to hand the thread over.
  await zed.click(PLACES.message);
  await reopen();
  await zed.say("/tasks ");
  assert.match(zed.frames.slice(-4).join(), /running: sleep 600/);
  assert.ok(serving());
  await zed.quit();
  await eventually(() => !serving());

  await zed.start();
  await reopen();
  await zed.say("/status ");
  assert.match(zed.frames.slice(-4).join(), /Versions: pier-acp/);
  await zed.say("Third");
  assert.match(world.modelSaw(), /First.*Second.*Third/);
  await zed.picture("reopened");
  await zed.quit();
});
