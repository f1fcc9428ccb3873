/** The locks of a connection's sessions. An idle session gives its lock to a Pier that asks, and asks for it back. @module */
import { logFailure } from "../../base/log.ts";
import { answerRequests, lockSession } from "../../history/lock.ts";

export class Leases {
  readonly #held = new Map<string, Disposable>();
  #listening?: Disposable;

  /** @param offer Has the session call `release` if it is idle. */
  constructor(
    private readonly editor: { can: { name: string } },
    private readonly offer: (id: string) => Promise<void>,
  ) {}

  has(id: string): boolean {
    return this.#held.has(id);
  }

  async take(id: string): Promise<void> {
    if (this.has(id)) return;
    try {
      this.#listening ??= answerRequests((id) => this.has(id) ? this.offer(id) : undefined);
    } catch (error) {
      logFailure("listen for other Piers")(error);
    }
    this.#held.set(id, await lockSession(id, this.editor.can.name));
  }

  release(id: string): void {
    using _lock = this.#held.get(id);
    this.#held.delete(id);
  }
}
