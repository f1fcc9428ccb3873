/** One change to one file: small enough to store, exact enough to show and to undo. @module */
import {
  applyPatch,
  diffChars,
  reversePatch,
  type StructuredPatch,
  structuredPatch,
  type StructuredPatchHunk,
} from "diff";
import { sha256 } from "../base/disk.ts";
import { Failure } from "../base/failure.ts";
import { linesOf } from "./merge.ts";

export interface FileChange {
  path: string;
  kind: "add" | "modify" | "delete";
  hunks: StructuredPatchHunk[];
  /** The old text of a small file, so that editors can show all of it. */
  before?: string;
  /** The hash of the new text. An undo checks it, so as not to overwrite later work. */
  afterHash?: string;
  /** The old content was not text, so it can be neither shown nor restored. */
  binary?: true;
  /** Set on a stored change to very long lines. These undo it, and its hunks are only excerpts. */
  splices?: Splice[];
  /** Its content is missing from the store. */
  lost?: true;
}

/** In the new text, `length` code units at `offset` from the start of `line` were once `text`. */
interface Splice {
  line: number;
  offset: number;
  length: number;
  text: string;
}

/** A file's text; `undefined` if it is missing, and `null` if it is not text. */
export type Snapshot = string | undefined | null;

const WHOLE_FILE_LENGTH = 32 * 1024;
/** Finding the shortest diff costs the square of its length, so a longer one is given as a single hunk. */
const MAX_EDIT_LENGTH = 2000;
const CONTEXT = 3;
const LONG_LINE = 2000;
/** Past this many changed characters in a hunk, one splice covers them all. */
const MAX_SPLICED = 500;
const EXCERPT_CONTEXT = 40;
const NO_NEWLINE = "\\ No newline at end of file";

export function changeBetween(path: string, before: Snapshot, after: string | undefined): FileChange {
  return {
    path,
    kind: before === undefined ? "add" : after === undefined ? "delete" : "modify",
    hunks: hunksBetween(before ?? "", after ?? ""),
    before: typeof before === "string" && before.length <= WHOLE_FILE_LENGTH ? before : undefined,
    afterHash: after === undefined ? undefined : sha256(after),
    binary: before === null || undefined,
  };
}

/** The file as it was before the change, given the file as the change left it. */
export function revert({ splices, hunks }: FileChange, after: string): string {
  return splices ? spliced(after, splices) : patched(after, reversePatch(asPatch(hunks)));
}

/** The change at about the size of what changed, however long the lines around it are. */
export function compacted(change: FileChange): FileChange {
  const hasLongLines = change.hunks.some(({ lines }) => lines.some((line) => line.length > LONG_LINE));
  if (change.kind !== "modify" || !hasLongLines) return change;
  const splices: Splice[] = [];
  const hunks = change.hunks.flatMap(({ lines, oldStart, newStart }) => {
    const after = side(lines, "-");
    return splicesBetween(side(lines, "+"), after).map(({ offset, length, text }) => {
      splices.push({ line: newStart, offset, length, text });
      const [start, end] = [Math.max(0, offset - EXCERPT_CONTEXT), offset + length];
      const excerpt = (middle: string): string[] =>
        linesOf(`…${after.slice(start, offset)}${middle}${after.slice(end, end + EXCERPT_CONTEXT)}…\n`);
      return { ...wholeHunk(excerpt(text), excerpt(after.slice(offset, end)), 0, 0), oldStart, newStart };
    });
  });
  return { ...change, hunks, splices, before: undefined };
}

/** Old and new text: of the whole file if it is small, else of each hunk. */
export function textPairs(change: FileChange): { oldText: string; newText: string }[] {
  const { before, hunks } = change;
  if (before !== undefined) return [{ oldText: before, newText: patched(before, asPatch(hunks)) }];
  if (hunks.length === 0) return [{ oldText: "", newText: "" }];
  return hunks.map(({ lines }) => ({ oldText: side(lines, "+"), newText: side(lines, "-") }));
}

export function firstChangedLine({ hunks: [hunk] }: FileChange): number | undefined {
  return hunk && Math.max(1, hunk.newStart + hunk.lines.findIndex((line) => line[0] !== " "));
}

function hunksBetween(before: string, after: string): StructuredPatchHunk[] {
  const [from, to] = [linesOf(before), linesOf(after)];
  // Most edits touch little of a file, so only what lies between the equal ends is compared.
  const shortest = Math.min(from.length, to.length);
  let head = 0;
  while (head < shortest && from[head] === to[head]) head++;
  let foot = 0;
  while (head + foot < shortest && from.at(-1 - foot) === to.at(-1 - foot)) foot++;
  if (from.length === to.length && head === shortest) return [];
  const skipped = Math.max(0, head - CONTEXT);
  const middle = (lines: string[]): string[] => lines.slice(skipped, lines.length - Math.max(0, foot - CONTEXT));
  const [old, next] = [middle(from), middle(to)];
  const options = { context: CONTEXT, maxEditLength: MAX_EDIT_LENGTH };
  const hunks = structuredPatch("", "", old.join(""), next.join(""), "", "", options)?.hunks ??
    [wholeHunk(old, next, head - skipped, Math.min(foot, CONTEXT))];
  return hunks.map((hunk) => ({ ...hunk, oldStart: hunk.oldStart + skipped, newStart: hunk.newStart + skipped }));
}

function splicesBetween(before: string, after: string): Omit<Splice, "line">[] {
  const shortest = Math.min(before.length, after.length);
  let head = 0;
  while (head < shortest && before[head] === after[head]) head++;
  let foot = 0;
  while (head + foot < shortest && before.at(-1 - foot) === after.at(-1 - foot)) foot++;
  const [old, next] = [before, after].map((text) => text.slice(head, text.length - foot));
  const parts = old.length > LONG_LINE ? diffChars(old, next, { maxEditLength: MAX_SPLICED, timeout: 500 }) : undefined;
  if (!parts) return [{ offset: head, length: next.length, text: old }];

  const splices: Omit<Splice, "line">[] = [];
  let offset = head;
  for (const { added, removed, value } of parts) {
    const last = splices.at(-1);
    const joins = last && last.offset + last.length === offset;
    if ((added || removed) && !joins) splices.push({ offset, length: 0, text: "" });
    if (added) splices[splices.length - 1].length += value.length;
    if (removed) splices[splices.length - 1].text += value;
    else offset += value.length;
  }
  return splices;
}

function spliced(after: string, splices: Splice[]): string {
  const lineStarts = [0, ...after.matchAll(/\n/g).map(({ index }) => index + 1)];
  let result = "";
  let done = 0;
  for (const { line, offset, length, text } of splices) {
    const start = lineStarts[line - 1] + offset;
    result += after.slice(done, start) + text;
    done = start + length;
  }
  return result + after.slice(done);
}

function wholeHunk(old: string[], next: string[], head: number, foot: number): StructuredPatchHunk {
  const marked = (mark: string, lines: string[]): string[] =>
    lines.flatMap((line) => line.endsWith("\n") ? [mark + line.slice(0, -1)] : [mark + line, NO_NEWLINE]);
  const lines = [
    marked(" ", old.slice(0, head)),
    marked("-", old.slice(head, old.length - foot)),
    marked("+", next.slice(head, next.length - foot)),
    marked(" ", old.slice(old.length - foot)),
  ].flat();
  return { oldStart: 1, oldLines: old.length, newStart: 1, newLines: next.length, lines };
}

function side(lines: string[], otherMark: string): string {
  return lines
    .map((line, index) =>
      line[0] === otherMark || line[0] === "\\" ? "" : line.slice(1) + (lines[index + 1]?.[0] === "\\" ? "" : "\n")
    )
    .join("");
}

export function asPatch(hunks: StructuredPatchHunk[]): StructuredPatch {
  return { oldFileName: "", newFileName: "", oldHeader: "", newHeader: "", hunks };
}

function patched(text: string, patch: StructuredPatch): string {
  const result = applyPatch(text, patch, { autoConvertLineEndings: false });
  if (result === false) throw new Failure("refused", "Cannot apply a stored change to its own file");
  return result;
}
