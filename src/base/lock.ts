/** Locks that the system holds, so that each ends with the process that took it. @module */
import { dirname } from "node:path";
import { makePrivateDir, remove, stat } from "./disk.ts";

/** Gives `undefined` while another holds it, in this process or any other. */
export function tryLock(path: string): Disposable | undefined {
  makePrivateDir(dirname(path));
  const file = Deno.openSync(path, { write: true, create: true });
  // The last holder may have removed the file after we opened it.
  const taken = file.tryLockSync(true);
  if (!taken || stat(path)?.ino !== file.statSync().ino) {
    file.close();
    return taken ? tryLock(path) : undefined;
  }
  return {
    [Symbol.dispose](): void {
      using _unlock = file;
      remove(path);
    },
  };
}
