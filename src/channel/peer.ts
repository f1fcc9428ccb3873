/** One end of the channel: typed calls in both directions, with cancellation. Knows nothing of its transport. @module */
import { onAbort } from "../base/async.ts";
import { Failure, messageOf } from "../base/failure.ts";

export type PeerMessage =
  | { method: string; params: unknown; id?: number }
  | { answer: number; result?: unknown; error?: string; stack?: string }
  | { cancel: number };

export type ParamsOf<F> = F extends (...args: infer A) => unknown ? A[0] : never;
export type ResultOf<F> = F extends (...args: never) => infer R ? R : never;
export type Handlers<Calls> = {
  [M in keyof Calls]: (
    params: ParamsOf<Calls[M]>,
    signal: AbortSignal,
  ) => ResultOf<Calls[M]> | Promise<ResultOf<Calls[M]>>;
};
type Handler = (params: unknown, signal: AbortSignal) => unknown;

export class Peer<Ours, Theirs> {
  readonly #handlers = new Map<string, Handler>();
  readonly #waiting = new Map<number, PromiseWithResolvers<unknown>>();
  readonly #serving = new Map<number, AbortController>();
  #lastId = 0;
  #closed?: Error;

  /** @param onError Sees what a handler throws. */
  constructor(
    private readonly send: (message: PeerMessage) => void,
    private readonly onError?: (error: unknown) => void,
  ) {}

  serve(handlers: Partial<Handlers<Ours>>): void {
    for (const [method, handler] of Object.entries(handlers)) this.#handlers.set(method, handler as Handler);
  }

  async call<M extends keyof Theirs & string>(
    method: M,
    params?: ParamsOf<Theirs[M]>,
    signal?: AbortSignal,
  ): Promise<ResultOf<Theirs[M]>> {
    if (this.#closed) throw this.#closed;
    signal?.throwIfAborted();
    const id = ++this.#lastId;
    const answer = Promise.withResolvers<unknown>();
    this.#waiting.set(id, answer);
    this.send({ method, params, id });
    const stopListening = onAbort(signal, () => {
      this.send({ cancel: id });
      answer.reject(signal?.reason);
    });
    try {
      return await answer.promise as ResultOf<Theirs[M]>;
    } finally {
      stopListening();
      this.#waiting.delete(id);
    }
  }

  notify<M extends keyof Theirs & string>(method: M, params?: ParamsOf<Theirs[M]>): void {
    if (!this.#closed) this.send({ method, params });
  }

  /** Starts a handler before returning, so that messages keep their place among pi's events. */
  receive(message: PeerMessage): void {
    if ("method" in message) void this.#handle(message);
    else if ("cancel" in message) this.#serving.get(message.cancel)?.abort();
    else if (message.error === undefined) this.#waiting.get(message.answer)?.resolve(message.result);
    else {
      const { error, stack } = message;
      const thrown = stack ? Object.assign(new Error(error), { stack }) : new Failure("internal", error);
      this.#waiting.get(message.answer)?.reject(thrown);
    }
  }

  /** Fails every call that waits, and aborts every call being served. */
  close(reason: Error): void {
    this.#closed ??= reason;
    for (const answer of this.#waiting.values()) answer.reject(reason);
    for (const work of this.#serving.values()) work.abort(reason);
  }

  async #handle({ method, params, id = 0 }: Extract<PeerMessage, { method: string }>): Promise<void> {
    const work = new AbortController();
    if (id) this.#serving.set(id, work);
    let outcome: { result: unknown } | { error: string; stack?: string };
    try {
      const handler = this.#handlers.get(method);
      if (!handler) throw new Failure("internal", `Cannot serve "${method}" yet`);
      outcome = { result: await handler(params, work.signal) };
    } catch (error) {
      this.onError?.(error);
      // A mistake in the code keeps its stack, for the log on the other side.
      const isMistake = error instanceof TypeError || error instanceof ReferenceError;
      outcome = { error: messageOf(error), stack: isMistake ? error.stack : undefined };
    }
    this.#serving.delete(id);
    if (id && !this.#closed) this.send({ answer: id, ...outcome });
  }
}
