/**
 * When an editor's buffer and the disk differ, works out which of them has changed. A buffer follows the disk late, and
 * not at all while it has unsaved text. Invariant: neither side's change is dropped. @module
 */
import { diffChars } from "diff";
import { stat } from "../base/disk.ts";
import { unlessThrown } from "../base/failure.ts";
import { readFromDisk } from "./disk_files.ts";
import { inFormOf } from "./line_ends.ts";
import { merge } from "./merge.ts";

/** `stale`: the buffer has nothing of its own. `conflict`: both have changed, and cannot be joined. */
export type Reconciled = { text: string | undefined } | "stale" | "conflict";

const CATCH_UP_MS = 2000;
const POLL_MS = 100;
const MAX_BASES = 200;
const MAX_BASE_BYTES = 1024 * 1024;
/** A file's time comes from a coarser clock than ours. */
const CLOCK_SLACK_MS = 20;

export class Buffers {
  /** The editor has damaged a file, so it is given no more. */
  distrusted = false;
  /** By path, the text on disk that the buffer was last known to start from. */
  readonly #bases = new Map<string, string>();
  /** When the agent's commands and other tools ran, any of which may have changed the disk. */
  readonly #work: { from: number; to: number }[] = [];

  noteBase(path: string, text: string): void {
    this.#bases.delete(path);
    if (text.length <= MAX_BASE_BYTES) this.#bases.set(path, text);
    if (this.#bases.size > MAX_BASES) this.#bases.delete(this.#bases.keys().next().value ?? "");
  }

  /** Before something other than the editor may change these files, or any others. Call the result afterwards. */
  expectChanges(paths: string[]): () => void {
    for (const path of paths.filter((path) => !this.#bases.has(path))) {
      const text = unlessThrown(() => Deno.statSync(path).size <= MAX_BASE_BYTES && readFromDisk(path));
      if (typeof text === "string") this.noteBase(path, text);
    }
    const span = { from: Date.now() - CLOCK_SLACK_MS, to: Infinity };
    this.#work.push(span);
    return () => span.to = Date.now();
  }

  /** @param read Asks the editor for the buffer. */
  async reconcile(
    path: string,
    saved: string | undefined,
    read: () => Promise<string | undefined>,
  ): Promise<Reconciled> {
    const base = this.#bases.get(path);
    const changedAt = stat(path)?.mtime?.getTime() ?? 0;
    const byAgent = this.#work.some(({ from, to }) => from <= changedAt && changedAt <= to);
    for (const deadline = Math.min(changedAt, Date.now()) + CATCH_UP_MS;; await pause()) {
      const held = await read();
      if (held === undefined) return { text: held };
      const text = inFormOf(saved ?? "", held);
      if (text !== saved && base !== undefined && inFormOf(base, held) === base) return "stale";
      if (saved === undefined) return { text };
      const onlyTyped = text === saved || saved === base;
      if (!onlyTyped && Date.now() < deadline) continue;
      // The user may have saved, and typed on.
      const follows = onlyTyped || (base === undefined ? !byAgent : distance(saved, text) < distance(base, text));
      if (follows) this.noteBase(path, saved);
      const joined = follows ? text : base === undefined ? undefined : merge(base, inFormOf(base, held), saved);
      return joined === undefined ? "conflict" : { text: joined };
    }
  }
}

/** What no formatter does: add blank lines at the end, cut the text short or garble its characters. */
export function isDamaged(sent: string, result: string): boolean {
  const padded = sent.endsWith("\n") && result.startsWith(sent) && /^\n+$/.test(result.slice(sent.length));
  const cut = sent.startsWith(result) && /\w/.test(sent.slice(result.length));
  const beyondAscii = /[^\0-\x7f\s]/;
  const garbled = result.includes("\uFFFD")
    ? !sent.includes("\uFFFD")
    : beyondAscii.test(sent) && !beyondAscii.test(result);
  return padded || cut || garbled;
}

function distance(from: string, to: string): number {
  const parts = diffChars(from, to, { timeout: 200 });
  return parts?.reduce((sum, { added, removed, count }) => sum + (added || removed ? count : 0), 0) ?? Infinity;
}

function pause(): Promise<void> {
  return new Promise((resolve) => setTimeout(resolve, POLL_MS));
}
