/** Many editors hide a file's BOM and line ends from us, and not all put them back as they save. @module */
import { diffArrays } from "diff";

const BOM = "\uFEFF";
/** Past this many changed lines, lines are no longer matched one by one. */
const MAX_EDIT_LENGTH = 2000;

/** The text without a BOM, and with LF for every line end. */
export function plainForm(text: string): string {
  return text.replace(/^\uFEFF/, "").replace(/\r\n?/g, "\n");
}

/** `text` without whichever of the two an editor hid when it showed `whole` as `shown`. */
export function asEditorShows(text: string, { whole, shown }: { whole: string; shown: string }): string {
  const bare = whole.startsWith(BOM) && !shown.startsWith(BOM) ? text.replace(/^\uFEFF/, "") : text;
  const hidesEnds = whole.split("\r").length > shown.split("\r").length;
  return hidesEnds ? bare.replace(/\r\n?/g, "\n") : bare;
}

/** `text`, with the BOM and the line ends that it has lost of `original`'s. A changed line ends like the one before. */
export function inFormOf(original: string, text: string): string {
  if (original === text || plainForm(original) === text) return original;
  const bom = original.startsWith(BOM) && !text.startsWith(BOM) ? BOM : "";
  if (!original.includes("\r") || text.includes("\r\n")) return bom + text;

  const [old, next] = [linesOf(bom ? original.slice(1) : original), linesOf(text)];
  const words = (lines: Line[]): string[] => lines.map(({ body }) => body);
  const runs = diffArrays(words(old), words(next), { maxEditLength: MAX_EDIT_LENGTH }) ??
    [{ added: true, removed: false, count: next.length }];
  let [from, to] = [0, 0];
  for (const { added, removed, count } of runs) {
    for (let index = 0; index < count && !removed; index++) {
      const model = added ? old[Math.max(0, from - 1)] : old[from + index];
      // The last line may have no end, and a lone CR is more likely a character than the way that lines end.
      const end = model.end === "" || (added && model.end === "\r") ? usualEnd(original) : model.end;
      if (next[to].end === "\n") next[to].end = end;
      to++;
    }
    if (!added) from += count;
  }
  return bom + next.map(({ body, end }) => body + end).join("");
}

interface Line {
  body: string;
  end: string;
}

function linesOf(text: string): Line[] {
  return [...text.matchAll(/([^\r\n]*)(\r\n?|\n|$)/g)].filter(([all]) => all).map(([, body, end]) => ({ body, end }));
}

function usualEnd(text: string): string {
  return text.match(/\r?\n/)?.[0] ?? "\r";
}
