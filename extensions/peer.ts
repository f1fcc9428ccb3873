/** One end of the channel: typed calls in both directions, with cancellation. Knows nothing of its transport. @module */
import { onAbort } from "../src/base/async.ts";
import { messageOf } from "../src/base/failure.ts";

export type PeerMessage =
  | { method: string; params: unknown; id?: number }
  | { answer: number; result?: unknown; error?: string }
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
  readonly #send: (message: PeerMessage) => void;
  readonly #handlers = new Map<string, Handler>();
  readonly #waiting = new Map<number, PromiseWithResolvers<unknown>>();
  readonly #serving = new Map<number, AbortController>();
  #lastId = 0;
  #closed?: Error;

  constructor(send: (message: PeerMessage) => void) {
    this.#send = send;
  }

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
    this.#send({ method, params, id });
    const stopListening = onAbort(signal, () => {
      this.#send({ cancel: id });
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
    if (!this.#closed) this.#send({ method, params });
  }

  /** Starts a handler before returning, so that messages keep their place among pi's events. */
  receive(message: PeerMessage): void {
    if ("method" in message) void this.#handle(message);
    else if ("cancel" in message) this.#serving.get(message.cancel)?.abort();
    else if (message.error === undefined) this.#waiting.get(message.answer)?.resolve(message.result);
    else this.#waiting.get(message.answer)?.reject(new Error(message.error));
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
    let outcome: { result: unknown } | { error: string };
    try {
      const handler = this.#handlers.get(method);
      if (!handler) throw new Error(`Cannot serve "${method}" yet`);
      outcome = { result: await handler(params, work.signal) };
    } catch (error) {
      outcome = { error: messageOf(error) };
    }
    this.#serving.delete(id);
    if (id && !this.#closed) this.#send({ answer: id, ...outcome });
  }
}
