/** One writer per session. The system holds the lock, so it ends with the process that took it. @module */
import { join } from "node:path";
import { makePrivateDir, readJson, remove, stat, statePath } from "../base/disk.ts";
import { Failure } from "../base/failure.ts";
import { logFailure } from "../base/log.ts";
import { checkedId } from "./folders.ts";

/** @param holder Names this process to whoever is refused. */
export function lockSession(sessionId: string, holder: string): Disposable {
  try {
    return lock(join(makePrivateDir(statePath("locks")), checkedId(sessionId)), sessionId, holder);
  } catch (error) {
    if (error instanceof Failure) throw error;
    // With a read-only home there can be no locks, but sessions kept elsewhere can still work.
    logFailure("lock a session")(error);
    return { [Symbol.dispose]() {} };
  }
}

function lock(stem: string, sessionId: string, holder: string): Disposable {
  // Windows lets nobody read a locked file, so the holder's name goes beside it.
  const [lockPath, namePath] = [`${stem}.lock`, `${stem}.holder`];
  const file = Deno.openSync(lockPath, { write: true, create: true });
  if (!file.tryLockSync(true)) {
    file.close();
    const other = readJson<string>(namePath) ?? "another Pier";
    throw new Failure("refused", `Cannot use the session as it is open in ${other}: close it there first`, {
      sessionId,
      reason: "session_locked",
    });
  }
  // The last holder may have removed the file after we opened it.
  if (stat(lockPath)?.ino !== file.statSync().ino) return file.close(), lock(stem, sessionId, holder);
  Deno.writeTextFileSync(namePath, JSON.stringify(`${holder} (Pier, process ${Deno.pid})`));
  return {
    [Symbol.dispose](): void {
      using _unlock = file;
      [namePath, lockPath].forEach(remove);
    },
  };
}
