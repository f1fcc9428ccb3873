/** Starting up and running turns, beside `pi-acp` and pi alone. */
import { join } from "node:path";
import { calls } from "../tasks/scripted_model.ts";
import { barePi, DIALECTS } from "./contenders.js";
import {
  compare,
  COMPARED,
  heading,
  interleaved,
  inWorld,
  medianOf,
  pause,
  pssMb,
  row,
  time,
  verdict,
} from "./measure.js";

const DELTAS = { text: Array.from({ length: 30_000 }, (_, index) => `w${index} `) };
/** 330 KB over about two seconds. */
const BUILD =
  'for step in $(seq 100); do seq -f "[$step] compiling module %05g of the sample project, please wait" 52; sleep 0.02; done';

export async function turns(rival) {
  const results = await interleaved(
    { rival, v1: DIALECTS.v1, v2: DIALECTS.v2, pi: undefined },
    (options) => inWorld({}, (world) => options ? throughAdapter(world, options) : alone(world)),
  );
  heading("Turns", ...COMPARED);
  compare("Spawn to the initialize reply, ms", results, "initialize", 0.33);
  compare("Spawn to a ready session, ms", results, "ready", 0.5);
  compare("Spawn to the first token, ms", results, "firstToken", 0.5);
  compare("The same, against pi alone, ms", results, "firstToken", undefined, results.pi.firstToken);
  compare("A further session, with one turn, ms", results, "further", 0.2);
  compare("One short turn, ms", results, "short", 1);
  compare("One short turn, against pi alone, ms", results, "short", undefined, results.pi.short);
  compare("30,000 deltas, ms", results, "deltas");
  compare("30,000 deltas, against pi alone, ms", results, "deltas", 1.1, results.pi.deltas);
  compare("30,000 deltas, frames", results, "frames", 0.022);
  compare("Sent for a 330 KB build log, KB", results, "logKb", 0.33);
  row(
    "The adapter's own memory (PSS), MB",
    results.rival.pss,
    results.v1.pss,
    results.v2.pss,
    "",
    verdict(results.v1.pss, 60),
  );

  const cold = await interleaved(
    { v1: DIALECTS.v1 },
    (options) =>
      inWorld({}, async (world) => ({
        ready: await time(() => world.open({ ...options, env: { DENO_DIR: join(world.dir, "empty-cache") } })),
      })),
  );
  compare(
    "First start ever, to a ready session, against a warm start, ms",
    { ...cold, rival: results.rival },
    "ready",
    1,
  );
}

async function throughAdapter(world, options) {
  const start = performance.now();
  const editor = await world.connect(options);
  const initialize = performance.now() - start;
  const first = await editor.newSession();
  const ready = performance.now() - start;
  const turn = first.prompt("Hi");
  await first.sees(({ content }) => content?.text === "OK");
  const firstToken = performance.now() - start;
  await turn;
  await pause();

  let thread;
  const further = await time(async () => await (thread = await editor.newSession()).prompt("Hi"));
  await pause();
  const short = await medianOf(15, () => time(() => thread.prompt("Hi")));

  world.model.says(DELTAS);
  editor.frames.length = 0;
  const deltas = await time(() => thread.prompt("Talk"));
  const frames = editor.frames.length;
  if (!thread.text.endsWith(DELTAS.text.join(""))) throw new Error("The deltas did not all arrive");

  world.model.says(calls("bash", { command: BUILD }));
  editor.frames.length = editor.bytes = 0;
  await thread.prompt("Build");
  return {
    initialize,
    ready,
    firstToken,
    further,
    short,
    deltas,
    frames,
    logKb: editor.bytes / 1000,
    pss: pssMb(editor.child.pid),
  };
}

async function alone(world) {
  const start = performance.now();
  let firstToken;
  const pi = barePi(
    world,
    undefined,
    ({ assistantMessageEvent }) => assistantMessageEvent?.delta && (firstToken ??= performance.now() - start),
  );
  await pi.prompt("Hi");
  await pause();
  const short = await medianOf(15, () => time(() => pi.prompt("Hi")));
  world.model.says(DELTAS);
  return { firstToken, short, deltas: await time(() => pi.prompt("Talk")) };
}
