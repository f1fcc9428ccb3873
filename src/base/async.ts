/** Small tools for waiting. @module */

/** A timer that is set for longer fires at once. */
export const MAX_TIMER_MS: number = 2 ** 31 - 1;

/** Waits for `work`, but rejects with the signal's reason as soon as it aborts. */
export function abortable<T>(work: Promise<T>, signal: AbortSignal | undefined): Promise<T> {
  return new Promise((resolve, reject) => {
    const stopListening = onAbort(signal, () => reject(signal?.reason));
    work.then(resolve, reject).finally(stopListening);
  });
}

/** Runs `listener` when the signal aborts, or now if it has. Returns a function that stops listening. */
export function onAbort(signal: AbortSignal | undefined, listener: () => void): () => void {
  if (signal?.aborted) listener();
  else signal?.addEventListener("abort", listener, { once: true });
  return () => signal?.removeEventListener("abort", listener);
}

/** A signal that aborts a while after this one does. */
export function abortsAfter(signal: AbortSignal, ms: number): AbortSignal {
  const later = new AbortController();
  onAbort(signal, () => setTimeout(() => later.abort(signal.reason), ms));
  return later.signal;
}

/** Waits for `work`, giving `undefined` if it takes longer than `ms`. */
export function within<T>(ms: number, work: Promise<T>): Promise<T | undefined> {
  return new Promise((resolve, reject) => {
    const timer = setTimeout(() => resolve(undefined), ms);
    work.then(resolve, reject).finally(() => clearTimeout(timer));
  });
}

/** A promise with its resolvers, which nobody is obliged to await. */
export function deferred<T = void>(): PromiseWithResolvers<T> {
  const result = Promise.withResolvers<T>();
  result.promise.catch(ignore);
  return result;
}

export function ignore(): undefined {}

/** Runs jobs one at a time, in arrival order. */
export class Lane {
  #tail: Promise<unknown> = Promise.resolve();
  #size = 0;

  get idle(): boolean {
    return this.#size === 0;
  }

  run<T>(job: () => T | Promise<T>): Promise<T> {
    this.#size++;
    const result = this.#tail.then(job).finally(() => this.#size--);
    this.#tail = result.then(ignore, ignore);
    return result;
  }
}

/** Runs an action a while after it is first asked for, once for all the asking in between. */
export class Throttle {
  #timer?: ReturnType<typeof setTimeout>;
  #lastRun = -Infinity;

  /** @param gapMs The least time between two runs. */
  constructor(private readonly action: () => void, private readonly delayMs: number, private readonly gapMs = 0) {}

  soon(): void {
    this.#timer ??= setTimeout(
      () => this.now(),
      Math.max(this.delayMs, this.#lastRun + this.gapMs - performance.now()),
    );
  }

  now(): void {
    this.cancel();
    this.#lastRun = performance.now();
    this.action();
  }

  cancel(): void {
    clearTimeout(this.#timer);
    this.#timer = undefined;
  }
}
