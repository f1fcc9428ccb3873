/** What a session last saw of each file, so that it cannot write a whole file over work that it has not seen. @module */
import { stat } from "../base/disk.ts";
import { Failure } from "../base/failure.ts";
import { folderKey } from "./roots.ts";

/** The content's version, or only the time when that is not known. */
type Sighting = string | number;

const MAX_NAMES = 50;

export class Sightings {
  readonly #seen = new Map<string, Sighting>();
  /** Reads whose results the model has yet to get. A write in the same message was made without them. */
  readonly #coming = new Map<string, Sighting>();

  willSee(path: string, sighting: Sighting): void {
    this.#coming.set(folderKey(path), sighting);
  }

  /** The model begins a message, knowing the results of all its calls. */
  catchUp(): void {
    for (const [key, sighting] of this.#coming) this.#seen.set(key, sighting);
    this.#coming.clear();
  }

  /** For a file that the model may have seen a part of, as through `cat` or an attachment. Only a first sight counts. */
  glimpse(path: string): void {
    if (!this.#seen.has(folderKey(path))) this.#seen.set(folderKey(path), Date.now());
  }

  /** A change of the session's own shows the model nothing of what others have changed in the file. */
  changed(path: string, { from, to, wasCurrent }: { from: string; to: string; wasCurrent: boolean }): void {
    if (wasCurrent) this.#seen.set(folderKey(path), to);
    if (this.#coming.get(folderKey(path)) === from) this.willSee(path, to);
  }

  /** Starts again from a stored conversation's reads. */
  reset(times: Iterable<[path: string, time: number]>): void {
    this.#coming.clear();
    this.#seen.clear();
    for (const [path, time] of times) this.#seen.set(folderKey(path), time);
  }

  /** A file that the session has never seen counts as current. A time says nothing of unsaved text. */
  isCurrent(path: string, version: string, hasUnsavedText = false): boolean {
    const seen = this.#seen.get(folderKey(path)) ?? version;
    return typeof seen === "string" ? seen === version : !hasUnsavedText && (stat(path)?.mtime?.getTime() ?? 0) <= seen;
  }
}

/** The words of a command line that could name a file. A word too many costs only a read. */
export function namesIn(line: string): string[] {
  const words = line.slice(0, 10_000).matchAll(/"([^"\n]*)"|'([^'\n]*)'|[^\s;|&<>()`"']+/g);
  const names = words.map(([bare, double, single]) => double ?? single ?? bare);
  return [...names.filter((name) => /^[^-\0][^\0]{0,200}$/.test(name)).take(MAX_NAMES)];
}

export function changedSinceSeen(path: string): Failure {
  const remedy = "read it again, without a limit, and keep what has changed";
  return new Failure("refused", `Cannot write over "${path}" as it has changed since you last saw it: ${remedy}`);
}
