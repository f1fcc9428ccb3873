/** Listing and loading stored sessions. Each request is the first to a new adapter. */
import { join } from "node:path";
import { remove } from "../src/base/disk.ts";
import { assistant, storeSession, user } from "../tests/support/stored.ts";
import { eventually } from "../tests/support/world.ts";
import { DIALECTS, PIER } from "./contenders.js";
import { compare, COMPARED, heading, interleaved, inWorld, pause, pssMb, row, stop, time, verdict } from "./measure.js";

export function conversation(turns) {
  return Array.from(
    { length: turns },
    (
      _,
      turn,
    ) => [
      user(`Question ${turn}. ${"Some detail. ".repeat(10)}`),
      assistant(`Answer ${turn}. ${"An explanation. ".repeat(25)}`),
    ],
  ).flat();
}

export async function history(rivals) {
  const all = { ...rivals, v1: DIALECTS.v1, v2: DIALECTS.v2 };
  // It has no list.
  const { "pi-acpinator": _, ...listers } = all;
  const [listed, listedMore] = [await listing(listers, 1000), await listing({ v1: PIER }, 10_000, 3)];
  const [loaded, loadedMore] = [await loading(all, 2000), await loading({ v1: PIER }, 20_000, 3)];
  heading("History", ...COMPARED);
  compare("List 1,000 sessions of 20 turns, ms", listed, "cached", 0.1);
  compare("The same, straight after `initialize`, ms", listed, "atOnce", 0.1);
  compare("The same with no cache, ms", listed, "uncached", 0.5);
  compare("Load 2,000 turns, ms", loaded, "load", 0.5);
  compare("The same, counted from the adapter's spawn, ms", loaded, "fromSpawn", 0.3);
  compare("List 10,000, against our 1,000, ms", listedMore, "cached", 10, listed.v1.cached);
  compare("The same with no cache, ms", listedMore, "uncached", 10, listed.v1.uncached);
  compare("Load 20,000 turns, against our 2,000, ms", loadedMore, "load", 10, loaded.v1.load);
  compare("Memory after that load, against our 2,000, MB", loadedMore, "pss", undefined, loaded.v1.pss);
  const awake = await idleThreads();
  row("pi processes for 20 idle threads", "", awake, "", "", verdict(awake, 3));
}

function listing(contenders, count, rounds) {
  return inWorld({}, (world) => {
    const items = conversation(20);
    for (let index = 0; index < count; index++) storeSession(world, items, { time: Date.UTC(2026, 0, 1, 0, index) });
    const list = async (options, pauseMs) => {
      const editor = await world.connect(options);
      if (pauseMs !== 0) await pause();
      const ms = await time(async () => (await editor.list({ cwd: world.cwd }))[49].title);
      await stop(world, editor);
      return ms;
    };
    return interleaved(contenders, async (options) => {
      remove(join(world.home, ".pi-acp", "cache"));
      return { uncached: await list(options), cached: await list(options), atOnce: await list(options, 0) };
    }, rounds);
  });
}

function loading(contenders, turns, rounds) {
  return interleaved(contenders, (options) =>
    inWorld({}, async (world) => {
      const id = storeSession(world, conversation(turns));
      // As for anyone who has used the adapter before.
      await stop(world, (await world.open(options)).editor);
      const fromSpawn = await time(async () => await (await world.connect(options)).load(id));
      await stop(world, world.editors[1]);
      const editor = await world.connect(options);
      await pause();
      const load = await time(() => editor.load(id));
      if (!editor.thread(id).text.includes(`Answer ${turns - 1}.`)) throw new Error("The history did not all arrive");
      return { fromSpawn, load, pss: pssMb(editor.child.pid) };
    }), rounds);
}

function idleThreads() {
  return inWorld({}, async (world) => {
    const editor = await world.connect({ ...PIER, args: ["--idle-sleep", "0.02"] });
    for (let count = 0; count < 20; count++) await (await editor.newSession()).prompt("Hi");
    const running = () => world.processes().filter(({ command }) => command.includes("--pier-standby")).length;
    await pause(4000);
    await eventually(() => running() <= 3, 5000).catch(() => {});
    return running();
  });
}
