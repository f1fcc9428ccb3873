/**
 * When an editor's buffer and the disk differ, works out which of them has changed. A buffer follows the disk late, and
 * not at all while it has unsaved text. Invariant: in doubt it says "conflict", so neither side's change is dropped. @module
 */
import { type ChangeObject, diffChars, diffLines } from "diff";
import { stat } from "../base/disk.ts";
import { unlessThrown } from "../base/failure.ts";
import { readFromDisk } from "./disk_files.ts";
import { inFormOf, plainForm } from "./line_ends.ts";
import { merge } from "./merge.ts";
import { stampOf } from "./file_state.ts";

/** `stale`: the buffer has nothing of its own. `conflict`: both have changed, and cannot be joined. */
export type Reconciled = { text: string | undefined } | "stale" | "conflict";

const CATCH_UP_MS = 2000;
const POLL_MS = 100;
const MAX = { files: 100, versions: 8, bytes: 1024 * 1024 };
const DIFF_LIMIT = { timeout: 200 };
/** A file's time comes from a coarser clock than ours. */
const CLOCK_SLACK_MS = 20;

export class Buffers {
  /** The editor has damaged a file, so it is given no more. */
  distrusted = false;
  /** By path, the texts that the disk has had since the buffer was last known to follow it. It started from one of them. */
  readonly #versions = new Map<string, { texts: string[]; stamp?: string }>();
  /** When the agent's commands and other tools ran, any of which may have changed the disk. */
  readonly #work: { from: number; to: number }[] = [];

  /** The buffer has, or starts from, this text of the disk's. */
  noteBase(path: string, text: string): void {
    this.#versions.delete(path);
    this.#noteVersion(path, text);
  }

  /** Before something other than the editor may change these files, or any others. Call the result afterwards. */
  expectChanges(named: string[]): () => void {
    for (const path of new Set([...this.#versions.keys(), ...named])) {
      const stamp = stampOf(path);
      if (stamp === this.#versions.get(path)?.stamp) continue;
      const text = unlessThrown(() => Deno.statSync(path).size <= MAX.bytes && readFromDisk(path));
      if (typeof text === "string") this.#noteVersion(path, text, stamp);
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
    const known = this.#versions.get(path)?.texts ?? [];
    const older = known.filter((text) => text !== saved);
    const changedAt = stat(path)?.mtime?.getTime() ?? 0;
    const byAgent = this.#work.some(({ from, to }) => from <= changedAt && changedAt <= to);
    for (const deadline = Math.min(changedAt, Date.now()) + CATCH_UP_MS;; await pause()) {
      const held = await read();
      if (held === undefined) return { text: held };
      const text = inFormOf(saved ?? "", held);
      if (text !== saved && older.some((version) => inFormOf(version, held) === version)) {
        // The buffer may get as far as this, and no further.
        if (saved !== undefined) this.#noteVersion(path, saved);
        return "stale";
      }
      if (saved === undefined) return { text };
      const isSettled = text === saved || (known.length > 0 && older.length === 0);
      if (!isSettled && Date.now() < deadline) continue;

      const base = isSettled ? saved : baseOf(held, { saved, older, byAgent });
      if (base === saved) {
        this.noteBase(path, saved);
        return { text };
      }
      // A change that is not the agent's may be the user's own save, which they have taken back since.
      const joined = byAgent && base !== undefined ? merge(base, inFormOf(base, held), saved) : undefined;
      return joined === undefined ? "conflict" : { text: joined };
    }
  }

  #noteVersion(path: string, text: string, stamp?: string): void {
    const others = this.#versions.get(path)?.texts.filter((other) => other !== text) ?? [];
    const texts = [...others, text].slice(-MAX.versions);
    if (text.length <= MAX.bytes) this.#versions.set(path, { texts, stamp });
    if (this.#versions.size > MAX.files) this.#versions.delete(this.#versions.keys().next().value ?? "");
  }
}

/** What no formatter does: add blank lines at the end, stop in the middle of a line, or garble characters. */
export function isDamaged(sent: string, result: string): boolean {
  const padded = sent.endsWith("\n") && result.startsWith(sent) && /^\n+$/.test(result.slice(sent.length));
  const cut = sent.startsWith(result) && !result.endsWith("\n") && /\w/.test(sent.slice(result.length));
  const beyondAscii = /[^\0-\x7f\s]/;
  const garbled = result.includes("\uFFFD")
    ? !sent.includes("\uFFFD")
    : beyondAscii.test(sent) && !beyondAscii.test(result);
  return padded || cut || garbled;
}

/** The text of the disk's that an unsaved buffer was made from: the one that differs from it in the fewest lines. */
function baseOf(held: string, disk: { saved: string; older: string[]; byAgent: boolean }): string | undefined {
  const { saved, older, byAgent } = disk;
  if (older.length === 0) return byAgent ? undefined : saved;
  const lines = (text: string): number => sizeOf(diffLines(plainForm(text), plainForm(held), DIFF_LIMIT));
  const characters = (text: string): number => sizeOf(diffChars(plainForm(text), plainForm(held), DIFF_LIMIT));
  const [nearest] = older.map((text) => ({ text, distance: lines(text) })).sort((a, b) => a.distance - b.distance);
  const distance = lines(saved);
  // The user may have saved, and typed on in the same line.
  const typedOn = !byAgent && distance === nearest.distance && characters(saved) < characters(nearest.text);
  return distance < nearest.distance || typedOn ? saved : nearest.text;
}

function sizeOf(diff: ChangeObject<string>[] | undefined): number {
  return diff?.reduce((sum, { added, removed, count }) => sum + (added || removed ? count : 0), 0) ?? Infinity;
}

function pause(): Promise<void> {
  return new Promise((resolve) => setTimeout(resolve, POLL_MS));
}
