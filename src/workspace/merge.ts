/** Joins two lines of change to one text. @module */
import { diffArrays } from "diff";

/** The lines from `start` up to `end` of the base become `lines`. */
interface Replacement {
  start: number;
  end: number;
  lines: string[];
}

/** Finding the shortest diff costs the square of its length. */
const MAX_EDIT_LENGTH = 2000;

/** Gives `undefined` if both sides have changed the same lines, in different ways. */
export function merge(base: string, ours: string, theirs: string): string | undefined {
  const lines = linesOf(base);
  const all = [ours, theirs].flatMap((side) => replacements(lines, linesOf(side)));
  const distinct = new Map(all.map((replacement) => [JSON.stringify(replacement), replacement]));
  let merged = "";
  let last = { start: -1, end: 0 };
  for (const next of [...distinct.values()].sort((a, b) => a.start - b.start)) {
    if (next.start < last.end || next.start === last.start) return undefined;
    // One side has left the last line open, and the other goes on after it.
    if (merged && !merged.endsWith("\n")) return undefined;
    merged += lines.slice(last.end, next.start).join("") + next.lines.join("");
    last = next;
  }
  return merged + lines.slice(last.end).join("");
}

export function linesOf(text: string): string[] {
  return text.match(/[^\n]*\n|[^\n]+/g) ?? [];
}

function replacements(base: string[], side: string[]): Replacement[] {
  const runs = diffArrays(base, side, { maxEditLength: MAX_EDIT_LENGTH });
  if (!runs) return [{ start: 0, end: base.length, lines: side }];
  const found: Replacement[] = [];
  let at = 0;
  for (const { added, removed, value } of runs) {
    if ((added || removed) && found.at(-1)?.end !== at) found.push({ start: at, end: at, lines: [] });
    if (!added) at += value.length;
    if (added) found[found.length - 1].lines = value;
    if (removed) found[found.length - 1].end = at;
  }
  return found;
}
