/**
 * The content behind a session's edits, for `/undo` and for diffs on replay. It lies in a private file beside the session,
 * as it holds text that the conversation never showed. @module
 */
import { dirname, join } from "node:path";
import type { SessionEntry } from "@earendil-works/pi-coding-agent";
import { appendText, ifExists, makePrivateDir, sha256, stat, writeAtomically } from "../base/disk.ts";
import { unlessThrown } from "../base/failure.ts";
import { compacted, type FileChange, textPairs } from "../workspace/changes.ts";
import { sideFolder } from "./folders.ts";
import { asRecord, type Records } from "./records.ts";
import type { SessionFile } from "./session_file.ts";

/** `follows` names the line whose result is this change's `before`. A later line corrects an earlier one with its id. */
type Line = { v: 1; id: string; change: FileChange | null; follows?: string };

const STORE = "changes.ndjson";

export class ChangeWriter {
  /** By path, the last change whose whole result can be worked out from the store. */
  readonly #last = new Map<string, { id: string; hash?: string }>();

  /** Keeps it in a session's side folder. `undefined` says that the change with this id was never made. */
  keep(folder: string, id: string, whole: FileChange | undefined): void {
    for (const [path, last] of this.#last) if (last.id === id) this.#last.delete(path);
    const change = whole ? compacted(whole) : null;
    const last = change && this.#last.get(change.path);
    const follows = change?.before !== undefined && sha256(change.before) === last?.hash ? last.id : undefined;
    const line: Line = { v: 1, id, change: change && follows ? { ...change, before: undefined } : change, follows };
    appendText(prepared(join(folder, STORE)), `${JSON.stringify(line)}\n`);
    if (change?.before !== undefined) this.#last.set(change.path, { id, hash: change.afterHash });
  }
}

/** Returns a function that gives the change which an entry records. One whose content is lost is marked so. */
export function changeReader({ path, header }: SessionFile): (entry: SessionEntry) => Records["change"] | undefined {
  let stored: Map<string, FileChange | null> | undefined;
  return (entry) => {
    const edit = asRecord("edit", entry);
    if (!edit) return asRecord("change", entry);
    stored ??= readStore(storePath(path, header.id));
    if (stored.get(edit.id) === null) return undefined;
    const change = stored.get(edit.id) ?? { path: edit.path, kind: edit.kind, hunks: [], lost: true };
    return { turn: edit.turn, toolCallId: edit.toolCallId, change };
  };
}

/** A fork gets a store of its own, so that it outlives its source. */
export function copyStore({ path, header }: SessionFile, fork: { id: string; path: string }): void {
  const content = ifExists(() => Deno.readFileSync(storePath(path, header.id)));
  if (content) writeAtomically(prepared(storePath(fork.path, fork.id)), content);
}

function readStore(path: string): Map<string, FileChange | null> {
  const changes = new Map<string, FileChange | null>();
  for (const text of (ifExists(() => Deno.readTextFileSync(path)) ?? "").split("\n")) {
    // A crash may have cut a line short.
    const { v, id, change, follows }: Partial<Line> = unlessThrown(() => JSON.parse(text)) ?? {};
    if (v !== 1 || !id || change === undefined) continue;
    const previous = follows && changes.get(follows);
    // Without `before`, the hunks still show the change and undo it.
    if (change && previous && previous.before !== undefined) {
      change.before = unlessThrown(() => textPairs(previous)[0].newText);
    }
    changes.set(id, change);
  }
  return changes;
}

function storePath(sessionFile: string, sessionId: string): string {
  return join(sideFolder(sessionFile, sessionId), STORE);
}

/** pi's settings may put sessions inside the project, where the store must not be committed. */
export function prepared(path: string): string {
  const ignore = join(makePrivateDir(dirname(path)), ".gitignore");
  if (!stat(ignore)) writeAtomically(ignore, "*\n");
  return path;
}
