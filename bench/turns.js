/** Running turns, beside the other adapters and pi alone. */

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

export async function turns(rivals) {
  const results = await interleaved(
    { ...rivals, v1: DIALECTS.v1, v2: DIALECTS.v2, pi: undefined },
    (options) => inWorld({}, (world) => options ? throughAdapter(world, options) : alone(world)),
  );
  heading("Turns", ...COMPARED);
  compare("Spawn to the first token, against pi alone, ms", results, "firstToken", undefined, results.pi.firstToken);
  compare("One short turn, ms", results, "short", 1);
  compare("One short turn, against pi alone, ms", results, "short", undefined, results.pi.short);
  compare("30,000 deltas, ms", results, "deltas", 0.9);
  compare("30,000 deltas, against pi alone, ms", results, "deltas", 1.1, results.pi.deltas);
  const node = results["pi-acp"];
  compare("30,000 deltas, frames against `pi-acp`", results, "frames", 0.022, node.frames);
  compare("Sent for a 330 KB build log, against `pi-acp`, KB", results, "logKb", 0.33, node.logKb);
  row("The adapter's own memory (PSS), MB", "", results.v1.pss, results.v2.pss, "", verdict(results.v1.pss, 60));
}

async function throughAdapter(world, options) {
  const start = performance.now();
  const thread = await world.open(options);
  const { editor } = thread;
  const turn = thread.prompt("Hi");
  await thread.sees(({ content }) => content?.text === "OK");
  const firstToken = performance.now() - start;
  await turn;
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
    firstToken,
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
