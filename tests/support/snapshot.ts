/** Compares what an editor received with a stored file. `UPDATE_SNAPSHOTS=1` writes the file instead. @module */
import assert from "node:assert/strict";

const UUID = /[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}|(?<=task-)[\da-f]{8}-[\da-f]{4}/g;
const TIME = /\b1\d{12}\b|\d{4}-\d\d-\d\dT[\d:.]+Z/g;

/** @param names Texts that differ from run to run, such as paths, each with what to call it. */
export function assertSnapshot(file: URL, frames: object[], names: Record<string, string>): void {
  let text = `${frames.map((frame) => JSON.stringify(frame, sortKeys)).join("\n")}\n`;
  for (const [value, name] of Object.entries(names)) text = text.replaceAll(value, name);
  const ids = [...new Set(text.match(UUID))];
  text = text.replace(UUID, (id) => `<id ${ids.indexOf(id) + 1}>`).replace(TIME, "<time>");
  if (Deno.env.get("UPDATE_SNAPSHOTS")) Deno.writeTextFileSync(file, text);
  else assert.deepEqual(text.split("\n"), Deno.readTextFileSync(file).split("\n"));
}

function sortKeys(_key: string, value: unknown): unknown {
  if (typeof value !== "object" || value === null || Array.isArray(value)) return value;
  return Object.fromEntries(Object.entries(value).sort(([a], [b]) => a < b ? -1 : 1));
}
