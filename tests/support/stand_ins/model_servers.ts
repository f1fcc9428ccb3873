/**
 * Servers of local models. The scripted model does their talking. The shapes are those that llama.cpp build 9222 and
 * Ollama 0.24 answer in, and those of LM Studio's manual.
 */
import type { World } from "../world.ts";

type Body = { model: string; return_progress?: boolean };

const refusal = (code: number, type: string, message: string, more = {}) =>
  Response.json({ error: { code, message, type, ...more } }, { status: code });

abstract class LocalServer {
  /** By id, each model's window. */
  models: Record<string, number> = { small: 8192 };
  loaded = new Set<string>();
  /** A load ends only after this. */
  loading?: Promise<unknown>;
  key?: string;
  readonly url: string;
  readonly #stop = new AbortController();

  constructor(private readonly world: World) {
    const options = { hostname: "127.0.0.1", port: 0, signal: this.#stop.signal, onListen() {} };
    const { addr } = Deno.serve(options, async (request) => {
      const [path, text] = [new URL(request.url).pathname, await request.text()];
      const isAllowed = !this.key || request.headers.get("authorization") === `Bearer ${this.key}`;
      if (!isAllowed && !this.isPublic(path)) return refusal(401, "authentication_error", "Invalid API Key");
      const body = JSON.parse(text || "{}");
      const answer = await (path === "/v1/chat/completions" ? this.chat(body) : this.answer(path, body));
      if (answer instanceof Response) return answer;
      return answer ? Response.json(answer) : new Response("404 page not found", { status: 404 });
    });
    this.url = `http://127.0.0.1:${addr.port}`;
    world.cleanUps.push(() => this.stop());
  }

  stop(): void {
    this.#stop.abort();
  }

  protected abstract answer(path: string, body: Body): unknown;

  protected isPublic(_path: string): boolean {
    return false;
  }

  protected chat(body: Body): Promise<Response> {
    if (!body.model) return Promise.resolve(refusal(400, "invalid_request_error", "model is required"));
    return fetch(`${this.world.model.url}/chat/completions`, { method: "POST", body: JSON.stringify(body) });
  }

  protected async load(id: string): Promise<object> {
    await this.loading;
    this.loaded.add(id);
    return { done: true };
  }
}

/** A router, or with `single` a server of one model. */
export class LlamaServer extends LocalServer {
  single = false;
  autoload = true;
  failing = new Set<string>();
  /** Someone else asks for each load just before. */
  isBeaten = false;
  /** Set if the list overstates it. */
  trueWindow?: number;
  overflows = 0;
  /** Nothing is answered before this. */
  ready?: Promise<unknown>;
  /** Half of the prompt is read before this. */
  reading?: Promise<unknown>;
  readonly #asked = new Set<string>();

  protected override isPublic(path: string): boolean {
    return path.endsWith("/models");
  }

  protected async answer(path: string, { model }: Body): Promise<unknown> {
    await this.ready;
    if (path === "/props") {
      const n_ctx = this.single ? Object.values(this.models)[0] : 0;
      return {
        default_generation_settings: { n_ctx },
        ...!this.single && { role: "router", models_autoload: this.autoload },
      };
    }
    if (path === "/models/load") {
      if (this.isBeaten) this.#startLoading(model);
      if (this.#statusOf(model).value !== "unloaded") {
        return refusal(400, "invalid_request_error", "model is already running");
      }
      this.#startLoading(model);
      return { success: true };
    }
    if (!this.isPublic(path)) return undefined;
    const data = Object.entries(this.models).map(([id, window]) => ({
      id,
      owned_by: "llamacpp",
      ...!this.single && { status: { ...this.#statusOf(id), args: ["llama-server", "--ctx-size", String(window)] } },
    }));
    return { data, object: "list" };
  }

  protected override async chat(body: Body): Promise<Response> {
    if (!this.autoload && !this.loaded.has(body.model)) {
      return refusal(400, "invalid_request_error", "model is not loaded");
    }
    const [tokens, window] = [Math.ceil(JSON.stringify(body).length / 4), this.trueWindow ?? this.models[body.model]];
    if (tokens >= window) {
      this.overflows++;
      const message =
        `request (${tokens} tokens) exceeds the available context size (${window} tokens), try increasing it`;
      return refusal(400, "exceed_context_size_error", message, { n_prompt_tokens: tokens, n_ctx: window });
    }
    const [answer, reading] = [await super.chat(body), this.reading];
    if (!body.return_progress || !answer.ok) return answer;
    const choices = [{ index: 0, finish_reason: null, delta: { role: "assistant", content: null } }];
    const progress = { choices, prompt_progress: { total: 2000, cache: 0, processed: 1000, time_ms: 1 } };
    async function* chunks() {
      yield new TextEncoder().encode(`data: ${JSON.stringify(progress)}\n\n`);
      await reading;
      yield* answer.body!;
    }
    return new Response(ReadableStream.from(chunks()), answer);
  }

  #startLoading(id: string): void {
    this.#asked.add(id);
    void this.load(id).then(() => this.#asked.delete(id));
  }

  #statusOf(id: string): { value: string; failed?: boolean } {
    if (this.#asked.has(id)) return { value: "loading" };
    if (this.failing.has(id)) return { value: "unloaded", failed: true };
    return { value: this.loaded.has(id) ? "loaded" : "unloaded" };
  }
}

/** It tells a model's window only while that is loaded. */
export class OllamaServer extends LocalServer {
  /** Off under `OLLAMA_KEEP_ALIVE=0`. */
  keepsLoaded = true;
  damaged: string[] = [];

  protected answer(path: string, { model }: Body): unknown {
    const entry = (name: string) => ({ name, model: name, digest: `digest of ${name}` });
    if (path === "/api/tags") {
      return { models: [...Object.keys(this.models), "embedder", "toolless", ...this.damaged].map(entry) };
    }
    if (path === "/api/ps") {
      return { models: [...this.loaded].map((id) => ({ ...entry(id), context_length: this.models[id] })) };
    }
    if (path === "/api/generate") return this.keepsLoaded ? this.load(model) : { done: true };
    if (this.damaged.includes(model)) return Response.json({ error: "no such file" }, { status: 500 });
    if (path !== "/api/show") return undefined;
    const capabilities = { embedder: ["embedding"], toolless: ["completion"] }[model] ?? ["completion", "tools"];
    return { capabilities, model_info: { "general.architecture": "llama", "llama.context_length": 131_072 } };
  }
}

export class StudioServer extends LocalServer {
  protected answer(path: string, { model }: Body): unknown {
    if (path === "/api/v1/models/load") return this.load(model);
    // It answers every other path with 200.
    if (path !== "/api/v1/models") return { error: `Unexpected endpoint or method. (GET ${path})` };
    const models = Object.entries(this.models).map(([key, context_length]) => ({
      key,
      type: "llm",
      max_context_length: 131_072,
      loaded_instances: this.loaded.has(key) ? [{ id: key, config: { context_length } }] : [],
    }));
    return { models: [...models, { key: "embedder", type: "embedding", loaded_instances: [] }] };
  }
}

/** Tells only its models' names, and those to anyone. */
export class PlainServer extends LocalServer {
  protected override isPublic(path: string): boolean {
    return path !== "/v1/chat/completions";
  }

  protected answer(path: string): unknown {
    return path === "/v1/models" && { data: Object.keys(this.models).map((id) => ({ id })) };
  }
}
