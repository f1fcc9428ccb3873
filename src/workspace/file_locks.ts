/** Lets one session at a time change a file, across all of the user's Pier processes. @module */
import { statePath } from "../base/disk.ts";
import { checksum } from "../base/text.ts";
import { Failure } from "../base/failure.ts";
import { tryLock } from "../base/lock.ts";
import { logFailure } from "../base/log.ts";
import { folderKey } from "./roots.ts";

const PATIENCE_MS = 30_000;
/** A wait inside the system could not be cancelled. */
const RETRY_MS = 4;

export async function lockFiles(paths: string[], signal?: AbortSignal): Promise<Disposable> {
  using held = new DisposableStack();
  const deadline = performance.now() + PATIENCE_MS;
  // In one order for all, so that no two wait for each other.
  for (const path of [...new Set(paths.map(folderKey))].sort()) {
    while (!take(path, held)) {
      if (performance.now() > deadline) {
        throw new Failure("refused", `Cannot change "${path}" as another thread is still changing it: try again`);
      }
      await new Promise((resolve) => setTimeout(resolve, RETRY_MS));
      signal?.throwIfAborted();
    }
  }
  return held.move();
}

function take(path: string, held: DisposableStack): boolean {
  try {
    return held.use(tryLock(statePath("locks", `file-${checksum(path)}.lock`))) !== undefined;
  } catch (error) {
    // A read-only home must not stop all edits. Each write still checks that its file is as it was read.
    logFailure("lock a file")(error);
    return true;
  }
}
