/** One writer per session. @module */
import { readJson, remove, statePath } from "../base/disk.ts";
import { Failure } from "../base/failure.ts";
import { tryLock } from "../base/lock.ts";
import { logFailure } from "../base/log.ts";
import { checkedId } from "./folders.ts";

/** @param holder Names this process to whoever is refused. */
export function lockSession(sessionId: string, holder: string): Disposable {
  const stem = statePath("locks", checkedId(sessionId));
  // Windows lets nobody read a locked file, so the holder's name goes beside it.
  const namePath = `${stem}.holder`;
  const held = new DisposableStack();
  try {
    if (held.use(tryLock(`${stem}.lock`))) {
      held.defer(() => remove(namePath));
      Deno.writeTextFileSync(namePath, JSON.stringify(`${holder} (Pier, process ${Deno.pid})`));
      return held;
    }
  } catch (error) {
    // With a read-only or full home, sessions that are kept elsewhere can still work.
    logFailure("lock a session")(error);
    return held;
  }
  const other = readJson<string>(namePath) ?? "another Pier";
  throw new Failure("refused", `Cannot use the session as it is open in ${other}: close it there first`, {
    sessionId,
    reason: "session_locked",
  });
}
