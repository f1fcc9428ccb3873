/** The adapter by itself, fed by a fake pi. */
import { deltaLine, wallClock } from "../tests/support/stand_ins/fake_pi.ts";
import { barePi, fakePi, PIER } from "./contenders.js";
import { cpuMs, heading, inWorld, median, medianOf, pause, pssMb, ROUNDS, row, time, verdict } from "./measure.js";

const FLOOD = 500_000;

export async function adapter() {
  heading("The adapter alone", "Figure", "Pier", "Target");
  await inWorld({}, async (world) => {
    const thread = await world.open({ ...PIER, args: ["--pi-command", fakePi(world)] });
    const { editor } = thread;
    const turn = async (text) => {
      await thread.prompt(text);
      editor.frames.length = 0;
    };

    const added = await delays(world, thread);
    row("Delay added to the first token, ms", added.first, verdict(added.first, 1));
    row("Delay added to any token at 100 a second, ms", added.worst, verdict(added.worst, 20));

    for (let count = 0; count < 1000; count++) await turn("none 0");
    const early = pssMb(editor.child.pid);
    for (let count = 1000; count < 5000; count++) await turn("none 0");
    row(
      "Memory after 1,000 turns; after 5,000, MB",
      `${Math.round(early)}; ${Math.round(pssMb(editor.child.pid))}`,
      "flat",
    );

    const lines = deltaLine("word ").repeat(FLOOD).split("\n").slice(0, -1);
    const rates = [];
    for (let round = 0; round < ROUNDS; round++) {
      rates.push([
        await time(() => lines.forEach((line) => JSON.parse(line))),
        await time(() => turn(`flood ${FLOOD}`)),
      ]);
    }
    const [parsing, ours] = [0, 1].map((index) => FLOOD / median(rates.map((pair) => pair[index])) * 1000);
    row("Deltas a second", ours, "");
    row(
      `Time for them, against bare JSON.parse (${Math.round(parsing).toLocaleString("en-US")} a second)`,
      parsing / ours,
      verdict(parsing / ours, 2, "×"),
    );

    const reading = Promise.withResolvers();
    editor.stalled = reading.promise;
    const flooding = turn("flood 10000000");
    const sizes = [];
    for (const _sample of [1, 2]) sizes.push(await pause(4000).then(() => Math.round(pssMb(editor.child.pid))));
    row("Memory behind a client that has not read for 4 s; for 8 s, MB", sizes.join("; "), "flat");
    reading.resolve();
    await flooding;
  });

  await inWorld({}, async (world) => {
    const editor = await world.connect(PIER);
    for (let count = 0; count < 10; count++) await (await editor.newSession()).prompt("Hi");
    // V8 tidies its heap for up to a minute after the last work.
    await pause(70_000);
    const total = () => [cpuMs(editor.child.pid), world.processes().reduce((sum, { pid }) => sum + cpuMs(pid), 0)];
    const before = total();
    await pause(10_000);
    row(
      "CPU in 10 idle seconds with ten sessions: adapter; with every pi, ms",
      total().map((ms, index) => (ms - before[index]).toFixed(1)).join("; "),
      "none",
    );
  });
}

/** How much later a token reaches a client through the adapter than straight from the same pi. */
async function delays(world, thread) {
  let late = [];
  const note = (text = "") =>
    late.push(...text.split(" ").filter(Boolean).map((written) => wallClock() - Number(written)));
  const pi = barePi(world, [fakePi(world)], (record) => note(record.assistantMessageEvent?.delta));
  thread.editor.onFrame = ({ params }) =>
    params?.update?.sessionUpdate === "agent_message_chunk" && note(params.update.content.text);
  const run = async (driver, count) => {
    late = [];
    await driver.prompt(`paced ${count}`);
    return late;
  };
  const first = await medianOf(21, async () => (await run(thread, 1))[0] - (await run(pi, 1))[0]);
  const worst = await medianOf(ROUNDS, async () => Math.max(...await run(thread, 100)) - median(await run(pi, 100)));
  thread.editor.onFrame = () => {};
  return { first, worst };
}
