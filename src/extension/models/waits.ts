/** Tells the adapter what a local server is busy with, once that takes long enough to notice. @module */
import type { AgentSession } from "@earendil-works/pi-coding-agent";
import { kindOf, LLAMA_ROUTER, LLAMA_SERVER } from "../../model_servers/kinds.ts";
import type { Channel } from "../channel.ts";
import { aroundRequests } from "../patches.ts";

const NOTICED_MS = 700;

export class Wait implements Disposable {
  readonly #id = crypto.randomUUID();
  readonly #timer = setTimeout(() => {
    this.#isShown = true;
    this.update(this.title);
  }, NOTICED_MS);
  #isShown = false;

  constructor(private readonly channel: Channel, private title: string) {}

  update(title: string): void {
    this.title = title;
    if (this.#isShown) this.channel.notify("waiting", { id: this.#id, title, isOver: false });
  }

  [Symbol.dispose](): void {
    clearTimeout(this.#timer);
    if (this.#isShown) this.channel.notify("waiting", { id: this.#id, title: this.title, isOver: true });
    this.#isShown = false;
  }
}

export function showWaits(session: AgentSession, channel: Channel): void {
  aroundRequests(session, (send, model, options) => {
    const kind = kindOf(model.provider);
    if (!kind) return send(model, options);
    const wait = new Wait(channel, `Waiting for ${model.id}`);
    // These reports also keep pi's idle timeout away.
    const progress = (kind === LLAMA_ROUTER || kind === LLAMA_SERVER) && { return_progress: true };
    const stream = send(model, {
      ...options,
      onPayload: async (payload, model) => ({
        ...Object(await options?.onPayload?.(payload, model) ?? payload),
        ...progress,
      }),
      onProviderStreamEvent(chunk, model) {
        const read: { processed: number; total: number } | undefined = Object(chunk).prompt_progress;
        if (read) wait.update(`Reading the prompt: ${count(read.processed)} of ${count(read.total)} tokens`);
        else wait[Symbol.dispose]();
        return options?.onProviderStreamEvent?.(chunk, model);
      },
    });
    void stream.result().finally(() => wait[Symbol.dispose]());
    return stream;
  });
}

function count(tokens: number): string {
  return tokens.toLocaleString("en-US");
}
