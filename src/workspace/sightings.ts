/** What a session last saw of each file, so that it cannot write a whole file over work that it has not seen. @module */
import { stat } from "../base/disk.ts";
import { Failure } from "../base/failure.ts";
import { folderKey } from "./roots.ts";

export class Sightings {
  /** The content's version, or only the time when that is not known. */
  readonly #seen = new Map<string, string | number>();

  saw(path: string, versionOrTime: string | number): void {
    this.#seen.set(folderKey(path), versionOrTime);
  }

  has(path: string): boolean {
    return this.#seen.has(folderKey(path));
  }

  /** A file that the session has never seen counts as current. */
  isCurrent(path: string, version: string): boolean {
    const seen = this.#seen.get(folderKey(path)) ?? version;
    return typeof seen === "string" ? seen === version : (stat(path)?.mtime?.getTime() ?? 0) <= seen;
  }
}

export function changedSinceSeen(path: string): Failure {
  return new Failure(
    "refused",
    `Cannot write over "${path}" as it has changed since you last saw it: read it again, and keep what has changed`,
  );
}
