/** Clocks, gauges and the table that they are printed in. Memory and CPU are read from Linux's `/proc`. */
import { killTree } from "../src/base/processes.ts";
import { eventually, World } from "../tests/support/world.ts";

export const ROUNDS = Number(Deno.env.get("BENCH_ROUNDS") ?? 7);

/** A user's pause, in which a standby gets ready. It is never inside a timed span. */
export const pause = (ms = 800) => new Promise((resolve) => setTimeout(resolve, ms));

export async function time(work) {
  const start = performance.now();
  await work();
  return performance.now() - start;
}

export function median(values) {
  return values.toSorted((a, b) => a - b)[Math.floor(values.length / 2)];
}

export async function medianOf(count, sample) {
  const values = [];
  while (values.length < count) values.push(await sample());
  return median(values);
}

/** Runs each contender once unmeasured, then in turn for each round. Gives the medians, by contender and figure. */
export async function interleaved(contenders, sample, rounds = ROUNDS) {
  const samples = Object.fromEntries(Object.keys(contenders).map((name) => [name, []]));
  for (let round = -1; round < rounds; round++) {
    for (const [name, options] of Object.entries(contenders)) {
      const figures = await sample(options, name);
      if (round >= 0) samples[name].push(figures);
    }
  }
  const medians = (all) =>
    Object.fromEntries(Object.keys(all[0]).map((key) => [key, median(all.map((figures) => figures[key]))]));
  return Object.fromEntries(Object.entries(samples).map(([name, all]) => [name, medians(all)]));
}

export async function inWorld(options, work) {
  await using world = new World(options);
  world.model.keepsRequests = false;
  const result = await work(world);
  for (const editor of world.editors) await stop(world, editor);
  return result;
}

/** Ends an adapter and all that it started. Not every one exits at the end of its input. */
export async function stop(world, editor) {
  editor.end().catch(() => {});
  await eventually(() => world.processes().length === 0, 2000).catch(() => {});
  for (const { pid } of world.processes()) killTree(pid);
}

export function pssMb(pid) {
  return Number(Deno.readTextFileSync(`/proc/${pid}/smaps_rollup`).match(/^Pss:\s+(\d+)/m)[1]) / 1024;
}

export function cpuMs(pid) {
  const tasks = [...Deno.readDirSync(`/proc/${pid}/task`)];
  return tasks.reduce(
    (sum, { name }) => sum + Number(Deno.readTextFileSync(`/proc/${pid}/task/${name}/schedstat`).split(" ")[0]) / 1e6,
    0,
  );
}

export function heading(title, ...columns) {
  console.log(`\n### ${title}\n\n| ${columns.join(" | ")} |\n|${" --- |".repeat(columns.length)}`);
}

export function row(...cells) {
  const shown = (cell) =>
    typeof cell === "number"
      ? cell.toLocaleString("en-US", { maximumFractionDigits: Math.abs(cell) < 10 ? 2 : 0 })
      : cell ?? "";
  console.log(`| ${cells.map(shown).join(" | ")} |`);
}

export function verdict(value, limit, unit = "") {
  return `≤ ${limit}${unit}: ${value <= limit ? "met" : "**missed**"}`;
}

export const COMPARED = ["Figure", "Best other", "Pier v1", "Pier v2", "v1 ÷ other", "Target"];

/** One figure of `interleaved`'s results, against the best of the other adapters or another yardstick. */
export function compare(label, results, key, limit, yardstick = bestOther(results, key)) {
  const { v1, v2 } = results;
  const ratio = v1[key] / yardstick;
  row(label, yardstick, v1[key], v2?.[key], ratio.toPrecision(2), limit && verdict(ratio, limit, "×"));
}

function bestOther(results, key) {
  return Math.min(...["pi-acp", "pi-acpinator"].map((name) => results[name]?.[key] ?? Infinity));
}
