/** One server of local models. Every failure names it, and its kind says whether a key would help. @module */
import { setTimeout as pause } from "node:timers/promises";
import type { Api, Model } from "@earendil-works/pi-ai";
import { Failure, messageOf, unlessThrown } from "../base/failure.ts";
import { oneLine } from "../base/text.ts";
import { type Ask, COMPATIBLE, type ServedModel, type ServerKind } from "./kinds.ts";

export interface Access {
  /** The address of its OpenAI-compatible API. */
  baseUrl: string;
  key?: string;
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

  /** Has the server load a model, and waits for as long as it is at that. Gives the list as it then is. */
  async load(id: string): Promise<ServedModel[]> {
    for (let isAsked = false;; await pause(POLL_MS)) {
      // A machine that is loading a model may be slow to answer anything.
      const models = await this.#list().catch((error) => isLoading(error) ? undefined : Promise.reject(error));
      const state = models?.find((model) => model.id === id)?.state ?? "loaded";
      if (models && state === "loaded") return models;
      if (!models || state === "loading") continue;
      if (isAsked) throw this.#failure("service", `it failed to load "${id}", and its log says why`);
      await this.kind.load?.(this.#asker(), id);
      isAsked = true;
    }
  }

  #asker(signal?: AbortSignal): Ask {
    const { fetch, key } = this.access;
    const headers = { "content-type": "application/json", ...key && { authorization: `Bearer ${key}` } };
    return async (path, body) => {
      const init = { method: body ? "POST" : "GET", body: body && JSON.stringify(body), headers, signal };
      const [{ ok, status }, text] = await fetch(this.address + path, init)
        .then(async (response) => [response, await response.text()] as const)
        .catch((error) => {
          const cause = signal?.aborted ? ` in ${LIST_MS / 1000} s` : ` (${messageOf(error.cause ?? error)})`;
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
