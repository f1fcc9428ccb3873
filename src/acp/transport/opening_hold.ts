/** For an editor that freezes on an update while it opens a session: keeps such messages until it has its answer. @module */

const OPENING_METHODS = ["session/new", "session/load", "session/resume", "session/fork"];
/** The editor registers a session a moment after the answer, and may lose what comes before that. */
const SETTLE_MS = 100;

export class OpeningHold {
  readonly #unanswered = new Set<unknown>();
  #holds = 0;
  #kept: object[] = [];

  constructor(private readonly write: (message: object) => void) {}

  receive({ id, method }: { id?: unknown; method?: unknown }): void {
    if (id === undefined || !OPENING_METHODS.includes(String(method)) || this.#unanswered.has(id)) return;
    this.#unanswered.add(id);
    this.#holds++;
  }

  send(message: { id?: unknown; method?: unknown }): void {
    const answersOpening = !message.method && this.#unanswered.delete(message.id);
    if (answersOpening) setTimeout(() => this.#release(), SETTLE_MS);
    // An opening may wait for a turn, and that turn for the answer to a request of ours.
    const isRequest = message.method && message.id !== undefined;
    if (this.#holds === 0 || answersOpening || isRequest) this.write(message);
    else this.#kept.push(message);
  }

  #release(): void {
    if (--this.#holds === 0) this.#kept.splice(0).forEach(this.write);
  }
}
