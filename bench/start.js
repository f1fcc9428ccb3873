/** Opening a thread, with no extension and with six popular packages. Each contender keeps its home, and so its caches. */
import { World } from "../tests/support/world.ts";
import { DIALECTS, popularPackages } from "./contenders.js";
import { compare, COMPARED, heading, interleaved, pause, pssMb, stop, time } from "./measure.js";

export async function start(rivals) {
  const contenders = { ...rivals, v1: DIALECTS.v1, v2: DIALECTS.v2 };
  const plain = await inOwnWorlds(contenders, {});
  const packed = await inOwnWorlds(contenders, { packages: await popularPackages() });
  heading("Opening a thread", ...COMPARED);
  compare("Spawn to the initialize reply, against `pi-acp`, ms", plain, "initialize", 0.33, plain["pi-acp"].initialize);
  compare("Spawn to a ready session, ms", plain, "ready", 0.2);
  compare("The same, with six packages, ms", packed, "ready", 0.1);
  compare("Spawn to the first answer, prompting at once, ms", plain, "answer", 0.5);
  compare("The same, with six packages, ms", packed, "answer", 0.5);
  compare("A third session and a turn, ms", plain, "further", 0.2);
  compare("The same, with six packages, ms", packed, "further", 0.2);
  compare("Memory of all processes, one thread in Zed, MB", plain, "memory", 0.9);
  compare("The same, with six packages, MB", packed, "memory");

  const first = await interleaved({ v1: DIALECTS.v1 }, async (options) => {
    await using world = new World();
    return { ready: await time(() => world.open({ ...options, env: { DENO_DIR: world.path("../empty") } })) };
  });
  compare("Pier's first start ever, to a ready session, ms", { ...plain, v2: undefined, ...first }, "ready", 1);
}

async function inOwnWorlds(contenders, settings) {
  await using worlds = new AsyncDisposableStack();
  const homes = new Map(Object.keys(contenders).map((name) => [name, worlds.use(new World({ settings }))]));
  // pi's first start with packages takes longer than pi-acpinator waits.
  for (const [name, { env }] of Object.entries(contenders)) {
    if (env.PI_ACPINATOR_PI_BIN) {
      await homes.get(name).run(["--list-models"], { command: env.PI_ACPINATOR_PI_BIN, env });
    }
  }
  return await interleaved(contenders, (options, name) => openThreads(homes.get(name), options));
}

async function openThreads(world, options) {
  const start = performance.now();
  const editor = await world.connect({ ...options, mayWriteStderr: true });
  const initialize = performance.now() - start;
  const first = await editor.newSession();
  const ready = performance.now() - start;
  if (!(await first.ask("Hi")).endsWith("OK")) throw new Error("The answer did not arrive");
  const answer = performance.now() - start;
  await pause(1500);
  const memory = world.processes().reduce((sum, { pid }) => sum + pssMb(pid), 0);

  const another = async () => await (await editor.newSession()).prompt("Hi");
  await another();
  await pause(2000);
  const further = await time(another);
  await stop(world, editor);
  return { initialize, ready, answer, memory, further };
}
