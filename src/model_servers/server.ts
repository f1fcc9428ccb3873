/** One server of local models. Every failure names it, and its kind says whether a key would help. @module */
import { setTimeout as pause } from "node:timers/promises";
import type { Api, Model } from "@earendil-works/pi-ai";
import { abortable } from "../base/async.ts";
import { Failure, messageOf, unlessThrown } from "../base/failure.ts";
import { oneLine } from "../base/text.ts";
import { type Ask, COMPATIBLE, type ServedModel, type ServerKind } from "./kinds.ts";

export interface Access {
  /** The address of its OpenAI-compatible API. */
  baseUrl: string;
  key?: string;
  headers?: Record<string, string | null>;
  /** pi's process and the adapter's each have their own way through proxies. */
  fetch(url: string, init: RequestInit): Promise<Response>;
}

const LIST_MS = 3000;
const POLL_MS = 250;
/** What Ollama and LM Studio give a model on a small machine. */
const SMALLEST_USUAL_WINDOW = 4096;

/** What every one of these servers takes. */
export const COMPAT = {
  supportsStore: false,
  supportsDeveloperRole: false,
  supportsStrictMode: false,
  maxTokensField: "max_tokens",
} as const;

/** By server and model. Asked twice, LM Studio would load it twice. */
const loads = new Map<string, Promise<unknown>>();

export class ModelServer {
  readonly address: string;

  constructor(readonly kind: ServerKind, readonly access: Access) {
    const baseUrl = access.baseUrl.replace(/\/+$/, "");
    this.address = kind === COMPATIBLE ? baseUrl : baseUrl.replace(/\/v1$/, "");
  }

  get name(): string {
    return `the ${this.kind.name} server at ${new URL(this.address).origin}`;
  }

  list(): Promise<ServedModel[]> {
    return this.#list(AbortSignal.timeout(LIST_MS));
  }

  async #list(signal?: AbortSignal): Promise<ServedModel[]> {
    const models = await this.kind.list(this.#asker(signal));
    if (!models) throw this.#failure("not_found", "it is another kind of server");
    return models;
  }

  /** The same, but it also tries the key where the list needs none. An empty request costs nothing. */
  async listAndTryKey(): Promise<ServedModel[]> {
    const models = await this.list();
    if (this.kind !== COMPATIBLE) return models;
    await this.#asker(AbortSignal.timeout(LIST_MS))("/chat/completions", {}).catch((error) =>
      wantsKey(error) && Promise.reject(error)
    );
    return models;
  }

  /** Has the server load a model, and waits for as long as it is at that. Gives the list as it then is. */
  async load(id: string, signal?: AbortSignal): Promise<ServedModel[]> {
    for (let isAsked = false;; await pause(POLL_MS, undefined, { signal })) {
      // A machine that is loading a model may be slow to answer anything, so only the user ends this wait.
      const models = await this.#list(signal).catch((error) => isLoading(error) ? undefined : Promise.reject(error));
      const model = models && servedAs(models, id);
      if (!models || model?.state === "loading") continue;
      if (isAsked && model?.state === "failed") {
        throw this.#failure("service", `it failed to load "${id}", and its log says why`);
      }
      // A server may be set to unload a model at once.
      if (!model || model.state === "loaded" || isAsked) return models;
      await abortable(this.#askToLoad(model.id), signal).catch(async (error) => {
        // llama.cpp refuses if another has asked since the list was made.
        const state = servedAs(await this.#list(signal), id)?.state;
        if (state !== "loading" && state !== "loaded") throw error;
      });
      isAsked = true;
    }
  }

  /** A cancel leaves it running, as the next prompt will want the model too. */
  #askToLoad(id: string): Promise<unknown> {
    const key = `${this.address} ${id}`;
    const loading = loads.get(key) ??
      Promise.resolve(this.kind.load?.(this.#asker(), id)).finally(() => loads.delete(key));
    loads.set(key, loading);
    return loading;
  }

  #asker(signal?: AbortSignal): Ask {
    const { fetch, key } = this.access;
    const headers = new Headers({ "content-type": "application/json", ...key && { authorization: `Bearer ${key}` } });
    for (const [name, value] of Object.entries(this.access.headers ?? {})) if (value) headers.set(name, value);
    return async (path, body) => {
      const init = { method: body ? "POST" : "GET", body: body && JSON.stringify(body), headers, signal };
      const [{ ok, status }, text] = await fetch(this.address + path, init)
        .then(async (response) => [response, await response.text()] as const)
        .catch((error) => {
          const cause = signal?.reason?.name === "TimeoutError"
            ? ` in ${LIST_MS / 1000} s`
            : ` (${messageOf(error.cause ?? error)})`;
          throw this.#failure("service", `it does not answer${cause}`);
        });
      if (status === 401 || status === 403) throw this.#failure("auth", "the key is missing or wrong");
      const answer = unlessThrown(() => JSON.parse(text));
      if (ok && answer) return answer;
      const words = oneLine(String(answer?.error?.message ?? answer?.error ?? text), 200);
      throw this.#failure(status >= 500 ? "service" : "not_found", `it answers ${status}: ${words}`, status);
    };
  }

  #failure(kind: Failure["kind"], cause: string, status?: number): Failure {
    return new Failure(kind, `Cannot use ${this.name}: ${cause}`, status === undefined ? undefined : { status });
  }
}

/** Ollama takes a name without its usual tag. */
export function servedAs(models: ServedModel[], id: string): ServedModel | undefined {
  return models.find((model) => model.id === id) ?? models.find((model) => model.id === `${id}:latest`);
}

export function wantsKey(error: unknown): boolean {
  return error instanceof Failure && error.kind === "auth";
}

/** A llama.cpp with one model answers everything so until that is loaded. */
export function isLoading(error: unknown): boolean {
  return error instanceof Failure && error.data?.status === 503 && /loading/i.test(error.message);
}

/** As pi describes a model. `guess` stands for a window that the server has yet to decide. */
export function toPiModel(
  { id, window, largestWindow = Infinity, seesImages, thinks = false }: ServedModel,
  guess: number = SMALLEST_USUAL_WINDOW,
): Pick<Model<Api>, "id" | "reasoning" | "input" | "contextWindow"> {
  const contextWindow = window ?? Math.min(guess, largestWindow);
  return { id, reasoning: thinks, input: seesImages ? ["text", "image"] : ["text"], contextWindow };
}
