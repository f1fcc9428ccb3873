/** Decides when to keep a standby pi: only for a connection that has shown that it starts more than one session. @module */
import type { Ahead } from "../../channel/protocol.ts";
import type { Launch, PiLauncher } from "../../pi/launcher.ts";
import type { PiListener, PiProcess } from "../../pi/process.ts";

/** An editor that has opened a session often prompts at once, and a starting standby would slow that down. */
const DELAY_MS = { idle: 40, busy: 1000 };
/** pi turns these into variables only as it starts, and an extension may read those as it is imported. */
const LATE_OPTIONS = /^--(agent-dir|offline)/;

export class Standbys {
  /** The last session whose pi started. */
  #last?: { id: string; cwd: string };
  #pays = false;
  #ahead?: Ahead;
  #timer?: ReturnType<typeof setTimeout>;

  constructor(
    private readonly launcher: PiLauncher,
    private readonly piArgs: string[],
    private readonly isBusy: () => boolean,
  ) {}

  launch(launch: Launch, listener: PiListener): Promise<PiProcess> {
    clearTimeout(this.#timer);
    return this.launcher.launch(launch, listener);
  }

  /** A subagent is a session too. */
  sessionStarted(id: string, ahead: Ahead): void {
    const last = this.#last;
    this.#last = { id, cwd: ahead.cwd };
    this.#pays ||= last !== undefined && last.id !== id;
    // What is imported serves only one folder, and some editors make a new one for each thread.
    const mayImport = last?.cwd === ahead.cwd && !this.piArgs.some((arg) => LATE_OPTIONS.test(arg));
    this.#ahead = mayImport && ahead.extensions.length > 0 ? ahead : undefined;
    if (this.#pays) this.#startAfter(DELAY_MS.idle);
  }

  /** A probe may have taken the one that was meant for the first session. */
  probed(): void {
    if (this.#pays || !this.#last) this.#startAfter(DELAY_MS.idle);
  }

  turnEnded(): void {
    if (this.#timer) this.#startAfter(0);
  }

  close(): void {
    clearTimeout(this.#timer);
    this.launcher.close();
  }

  #startAfter(ms: number): void {
    clearTimeout(this.#timer);
    this.#timer = setTimeout(() => {
      this.#timer = undefined;
      if (this.isBusy() && ms < DELAY_MS.busy) this.#startAfter(DELAY_MS.busy);
      else if (this.#pays || !this.#last) this.launcher.replenish(this.#ahead);
    }, ms);
  }
}
