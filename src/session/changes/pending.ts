/** The note that lies on disk while a call may change files, from which the next Pier learns what a kill cut short. @module */
import { MAX_TIMER_MS } from "../../base/async.ts";
import { readJson, remove, stat, writeAtomically } from "../../base/disk.ts";
import { unlessThrown } from "../../base/failure.ts";
import { lstat } from "../../workspace/file_state.ts";

export interface Pending {
  turn: string;
  toolCallId?: string;
  /** When the turn first looked at the roots. */
  since: number;
  /** Only a background command was running. */
  unsure: boolean;
}

const HEARTBEAT_MS = 1000;

export class PendingNote {
  #heartbeat?: ReturnType<typeof setInterval>;

  constructor(private readonly path: () => string) {}

  /** Its time is kept fresh, and so says when Pier was last alive. */
  write(pending: Pending): void {
    const path = this.path();
    clearInterval(this.#heartbeat);
    writeAtomically(path, JSON.stringify({ v: 1, ...pending }));
    const beat = (): void => unlessThrown(() => Deno.utimeSync(path, new Date(), new Date()));
    this.#heartbeat = setInterval(beat, pending.unsure ? MAX_TIMER_MS : HEARTBEAT_MS);
  }

  clear(): void {
    if (this.#heartbeat === undefined) return;
    clearInterval(this.#heartbeat);
    this.#heartbeat = undefined;
    remove(this.path());
  }

  /** `isCalls` says whether a path's change is surely the call's. One that came after Pier's death may be the user's. */
  read(): Pending & { isCalls(path: string): boolean } | undefined {
    const pending = readJson<Pending>(this.path());
    const diedBy = (stat(this.path())?.mtime?.getTime() ?? 0) + 2 * HEARTBEAT_MS;
    // Nothing tells when a file was removed, and to bring one back loses nothing.
    const changedAt = (path: string): number => unlessThrown(() => lstat(path)?.ctime?.getTime()) ?? 0;
    return pending && { ...pending, isCalls: (path) => !pending.unsure && changedAt(path) <= diedBy };
  }
}
