/** One recorded change to one path, and how to take it back from what the path holds now. Invariant: pure. @module */
import { Buffer } from "node:buffer";
import { sha256 } from "../../base/disk.ts";
import { NO_LONGER_STORED } from "../../history/checkpoint_store.ts";
import { type FileChange, revert, type Snapshot, textPairs } from "../../workspace/changes.ts";
import { looksBinary } from "../../workspace/disk_files.ts";
import {
  fileOf,
  type FileState,
  isExecutable,
  sameBytes,
  sameState,
  textIn,
  withExecutable,
} from "../../workspace/file_state.ts";
import { merge } from "../../workspace/merge.ts";
import type { Observed, Uncovered } from "../../workspace/snapshot/differences.ts";
import { GAPS } from "../../workspace/snapshot/walk.ts";

export interface Step {
  path: string;
  /** What the path held before, if all of that is stored. */
  known?: { before: FileState };
  /** Its old content cannot be had, and may live on in a file that the same call made. */
  mayBeRenamed?: boolean;
  relinked?: boolean;
  /** Keeps any later change. Throws, with the reason, if it cannot. */
  takeBack(now: FileState): FileState;
}

const CHANGED_SINCE = "it has changed since";

export function stepOf(change: Observed | Uncovered): Step {
  const { path } = change;
  if ("why" in change) return { ...impossible(path, change.why), mayBeRenamed: change.why === GAPS.dropped };
  if (change.movedIn) {
    return { ...impossible(path, "it was moved here from a place that is not covered"), known: change };
  }
  return { path, known: change, relinked: change.relinked, takeBack: (now) => withoutChange(change, now) };
}

/** An edit by a tool is stored as lines, with the whole old text only if that is short. */
export function stepOfEdit(path: string, change: FileChange): Step {
  const why = change.lost ? NO_LONGER_STORED : change.binary && "its old content was not text";
  if (why) return { ...impossible(path, why), mayBeRenamed: true };
  if (change.kind === "modify" && change.before === undefined) {
    return { path, takeBack: (now) => fileOf(withoutLines(change, textIn(now)), now?.mode) };
  }
  const [{ oldText, newText }] = textPairs(change);
  const sides = (mode?: number): Pick<Observed, "before" | "after"> => ({
    before: change.kind === "add" ? undefined : fileOf(oldText, mode),
    after: change.kind === "delete" ? undefined : fileOf(newText, mode),
  });
  return { path, known: sides(), takeBack: (now) => withoutChange(sides(now?.mode), now) };
}

function impossible(path: string, why: string): Step {
  return {
    path,
    takeBack() {
      throw new Error(why);
    },
  };
}

function withoutChange({ before, after }: Pick<Observed, "before" | "after">, now: FileState): FileState {
  if (sameState(now, before)) return now;
  if (before?.type !== "file" || after?.type !== "file" || now?.type !== "file") {
    if (sameBytes(now, after)) return before;
    throw new Error(CHANGED_SINCE);
  }
  const wasFlipped = isExecutable(before) !== isExecutable(after);
  const mode = wasFlipped && now.mode !== undefined ? withExecutable(now.mode, isExecutable(before)) : now.mode;
  if (sameBytes(now, after)) return { ...before, mode };
  if (sameBytes(before, after) || sameBytes(before, now)) return { ...now, mode };

  // Read as Latin-1, any bytes are text, and come back the same.
  const [base, ours, theirs] = [after, now, before].map(({ bytes }) => Buffer.from(bytes).toString("latin1"));
  const merged = [after, now, before].some(({ bytes }) => looksBinary(bytes)) ? undefined : merge(base, ours, theirs);
  if (merged === undefined) throw new Error(CHANGED_SINCE);
  return { type: "file", bytes: Buffer.from(merged, "latin1"), mode };
}

function withoutLines(change: FileChange, now: Snapshot): string {
  if (typeof now !== "string") throw new Error(CHANGED_SINCE);
  if (sha256(now) === change.afterHash) return revert(change, now);
  if (change.splices) throw new Error(CHANGED_SINCE);
  // Each hunk must be there once, with the lines around it, either as it was left or as it was before.
  return textPairs(change).reduce((text, { oldText, newText }) => {
    const around = `\n${text}`.split(`\n${newText}`);
    if (around.length === 2) return around.join(`\n${oldText}`).slice(1);
    if (around.length === 1 && text.includes(oldText)) return text;
    throw new Error(CHANGED_SINCE);
  }, now);
}
