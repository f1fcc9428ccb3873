/** One writer per session. Whoever wants a session that another Pier holds asks for it, by making a file. @module */
import { basename } from "node:path";
import { makePrivateDir, readJson, remove, stat, statePath } from "../base/disk.ts";
import { Failure } from "../base/failure.ts";
import { tryLock } from "../base/lock.ts";
import { logFailure } from "../base/log.ts";
import { checkedId } from "./folders.ts";

/** Enough for the holder to stop its pi. One that is frozen, or from 0.1.0, never answers. */
const PATIENCE_MS = 4000;
const POLL_MS = 10;

/** @param holder Names this process to whoever is refused. */
export async function lockSession(sessionId: string, holder: string): Promise<Disposable> {
  const stem = statePath("locks", checkedId(sessionId));
  const lock = take(stem, holder) ?? await askFor(sessionId).then(() => take(stem, holder));
  if (lock) return lock;
  const other = readJson<string>(`${stem}.holder`) ?? "another Pier";
  const message = `Cannot use the session as it is open in ${other} and busy there: let it finish, or close it there`;
  throw new Failure("refused", message, { sessionId, reason: "session_locked" });
}

/** @param answer Lets go of the session if it can. It gives `undefined` for one that is not this process's. */
export function answerRequests(answer: (sessionId: string) => Promise<void> | undefined): Disposable {
  const watcher = Deno.watchFs(makePrivateDir(requestPath()), { recursive: false });
  const listen = async (): Promise<void> => {
    for await (const { paths: [path] } of watcher) {
      if (stat(path)?.isFile) {
        answer(basename(path))?.finally(() => remove(path)).catch(logFailure("hand a session over"));
      }
    }
  };
  listen().catch(logFailure("listen for other Piers"));
  return watcher;
}

function take(stem: string, holder: string): Disposable | undefined {
  // Windows lets nobody read a locked file, so the holder's name goes beside it.
  const namePath = `${stem}.holder`;
  const held = new DisposableStack();
  try {
    if (!held.use(tryLock(`${stem}.lock`))) return undefined;
    held.defer(() => remove(namePath));
    Deno.writeTextFileSync(namePath, JSON.stringify(`${holder} (Pier, process ${Deno.pid})`));
  } catch (error) {
    // With a read-only or full home, sessions that are kept elsewhere can still work.
    logFailure("lock a session")(error);
  }
  return held;
}

/** The holder removes the request once it has let go, or has decided not to. */
async function askFor(sessionId: string): Promise<void> {
  const path = requestPath(sessionId);
  makePrivateDir(requestPath());
  Deno.writeTextFileSync(path, "");
  for (const deadline = performance.now() + PATIENCE_MS; stat(path) && performance.now() < deadline;) {
    await new Promise((resolve) => setTimeout(resolve, POLL_MS));
  }
  remove(path);
}

function requestPath(sessionId = ""): string {
  return statePath("locks", "wanted", sessionId);
}
