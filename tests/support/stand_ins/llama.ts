/** A llama.cpp router in the shapes that build 9222 answers in. The scripted model does its talking. */
import type { World } from "../world.ts";

export class LlamaServer {
  /** By id, each model's window. */
  models: Record<string, number> = { small: 8192 };
  /** Set if the list overstates it. */
  trueWindow?: number;
  overflows = 0;
  /** The list is given only after this. */
  ready?: Promise<unknown>;
  readonly url: string;

  constructor(private readonly world: World) {
    const stop = new AbortController();
    const options = { hostname: "127.0.0.1", port: 0, signal: stop.signal, onListen() {} };
    this.url = `http://127.0.0.1:${Deno.serve(options, (request) => this.#answer(request)).addr.port}`;
    world.cleanUps.push(() => stop.abort());
  }

  async #answer(request: Request): Promise<Response> {
    const { pathname } = new URL(request.url);
    if (pathname === "/props") return Response.json({ models_autoload: true });
    if (pathname === "/models") {
      await this.ready;
      const data = Object.entries(this.models).map(([id, window]) => ({
        id,
        status: { value: "unloaded", args: ["llama-server", "--ctx-size", String(window)] },
      }));
      return Response.json({ data, object: "list" });
    }
    const body = await request.text();
    const [tokens, window] = [Math.ceil(body.length / 4), this.trueWindow ?? this.models[JSON.parse(body).model]];
    if (tokens < window) return await fetch(`${this.world.model.url}/chat/completions`, { method: "POST", body });
    this.overflows++;
    const message =
      `request (${tokens} tokens) exceeds the available context size (${window} tokens), try increasing it`;
    const error = { code: 400, message, type: "exceed_context_size_error", n_prompt_tokens: tokens, n_ctx: window };
    return Response.json({ error }, { status: 400 });
  }
}
