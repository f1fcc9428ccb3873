/** The servers that people run models on themselves, and how each lists and loads them. @module */
import { ignore } from "../base/async.ts";
import { LLAMA } from "../channel/protocol.ts";

export interface ServedModel {
  id: string;
  state: "loaded" | "loading" | "unloaded" | "failed";
  /** The window that it runs with. Some servers decide that only as they load it. */
  window?: number;
  /** The window that it was trained for. */
  largestWindow?: number;
  seesImages?: boolean;
  thinks?: boolean;
  /** Every request of pi's offers tools. */
  refusesTools?: boolean;
}

/** Sends a POST if there is a body. */
export type Ask = <Answer>(path: string, body?: object) => Promise<Answer>;

export interface ServerKind {
  name: string;
  /** The id of its provider in pi. A second server's has its address added. */
  provider: string;
  usualAddresses: string[];
  /** Where its users may have named another. */
  variable?: string;
  /** Gives `undefined` if the answer is another kind of server's. */
  list(ask: Ask): Promise<ServedModel[] | undefined>;
  load?(ask: Ask, id: string): Promise<unknown>;
}

interface LlamaEntry {
  id: string;
  owned_by?: string;
  status?: { value: string; args?: string[]; failed?: boolean };
  meta?: { n_ctx?: number };
  architecture?: { input_modalities?: string[]; output_modalities?: string[] };
}

interface LlamaProps {
  role?: string;
  default_generation_settings?: { n_ctx: number };
  modalities?: { vision?: boolean };
}

interface OllamaEntry {
  name: string;
  digest: string;
  context_length?: number;
  /** Set for a model that runs in Ollama's cloud. */
  remote_host?: string;
}

interface OllamaDetails {
  capabilities?: string[];
  parameters?: string;
  model_info?: Record<string, unknown>;
}

interface StudioEntry {
  key: string;
  type: string;
  max_context_length: number;
  loaded_instances: { config: { context_length: number } }[];
  capabilities?: { vision?: boolean };
}

/** Started with a folder of models. pi has a provider for it. */
export const LLAMA_ROUTER: ServerKind = {
  name: "llama.cpp",
  provider: LLAMA,
  usualAddresses: ["http://127.0.0.1:9931", "http://127.0.0.1:8080"],
  variable: "LLAMA_BASE_URL",
  async list(ask) {
    const { data, props } = await askLlama(ask);
    if (props?.role !== "router") return undefined;
    const talks = ({ architecture }: LlamaEntry): boolean => architecture?.output_modalities?.includes("text") ?? true;
    return data.filter(talks).map(({ id, status, meta, architecture }) => ({
      id,
      state: status?.failed ? "failed" : LLAMA_STATES.get(status?.value) ?? "loading",
      window: meta?.n_ctx ?? numberAfter(/(?:--ctx-size|-c) (\d+)/, status?.args?.join(" ")),
      seesImages: architecture?.input_modalities?.includes("image"),
    }));
  },
  load: (ask, model) => ask("/models/load", { model }),
};

/** A sleeping model wakes at its next request. */
const LLAMA_STATES = new Map<unknown, ServedModel["state"]>([
  ["loaded", "loaded"],
  ["sleeping", "loaded"],
  ["unloaded", "unloaded"],
]);

/** Started with one model, which pi's provider refuses. */
export const LLAMA_SERVER: ServerKind = {
  ...LLAMA_ROUTER,
  provider: "llama-server",
  async list(ask) {
    const { data, props } = await askLlama(ask);
    const window = props?.default_generation_settings?.n_ctx;
    if (!window) return undefined;
    return data.map(({ id }) => ({ id, state: "loaded", window, seesImages: props.modalities?.vision }));
  },
};

/** By digest. Ollama reads a model's file for each answer, and the list is wanted before every prompt. */
const ollamaDetails = new Map<string, OllamaDetails>();

const OLLAMA: ServerKind = {
  name: "Ollama",
  provider: "ollama",
  usualAddresses: ["http://127.0.0.1:11434"],
  variable: "OLLAMA_HOST",
  async list(ask) {
    const [stored, running] = await Promise.all(
      ["/api/tags", "/api/ps"].map(async (path) => (await ask<{ models?: OllamaEntry[] }>(path)).models),
    );
    if (!stored || !running) return undefined;
    const models = await Promise.all(
      stored.map(async ({ name: id, digest, remote_host: isRemote }): Promise<ServedModel[]> => {
        const details = ollamaDetails.get(digest) ?? await ask<OllamaDetails>("/api/show", { model: id }).catch(ignore);
        // One damaged model must not hide the others. Ollama says what is wrong when it is loaded.
        if (!details) return [{ id, state: "unloaded" }];
        ollamaDetails.set(digest, details);
        const { capabilities = ["completion", "tools"], model_info: facts = {} } = details;
        if (!capabilities.includes("completion")) return [];
        const largestWindow = Number(facts[`${facts["general.architecture"]}.context_length`]) || undefined;
        const loaded = running.find(({ name }) => name === id);
        return [{
          id,
          state: loaded || isRemote ? "loaded" : "unloaded",
          window: isRemote
            ? largestWindow
            : loaded?.context_length ?? numberAfter(/num_ctx +(\d+)/, details.parameters),
          largestWindow,
          seesImages: capabilities.includes("vision"),
          thinks: capabilities.includes("thinking"),
          refusesTools: !capabilities.includes("tools"),
        }];
      }),
    );
    return models.flat();
  },
  // A request without a prompt only loads.
  load: (ask, model) => ask("/api/generate", { model, stream: false }),
};

const LM_STUDIO: ServerKind = {
  name: "LM Studio",
  provider: "lmstudio",
  usualAddresses: ["http://127.0.0.1:1234"],
  async list(ask) {
    const { models } = await ask<{ models?: StudioEntry[] }>("/api/v1/models");
    return models?.filter(({ type }) => type === "llm").map(({ key, loaded_instances: [loaded], ...model }) => ({
      id: key,
      state: loaded ? "loaded" : "unloaded",
      window: loaded?.config.context_length,
      largestWindow: model.max_context_length,
      seesImages: model.capabilities?.vision,
    }));
  },
  load: (ask, model) => ask("/api/v1/models/load", { model }),
};

/** Its `ask` is relative to the base URL as given. vLLM and SGLang name the window `max_model_len`. */
export const COMPATIBLE: ServerKind = {
  name: "OpenAI-compatible",
  provider: "server",
  usualAddresses: [],
  async list(ask) {
    const { data } = await ask<{ data?: { id: string; max_model_len?: number; context_length?: number }[] }>("/models");
    return data?.map((model) => ({
      id: model.id,
      state: "loaded",
      window: model.max_model_len ?? model.context_length,
    }));
  },
};

/** In the order to try them, as every one of them is also of the last kind. */
export const KINDS: ServerKind[] = [LLAMA_ROUTER, LLAMA_SERVER, OLLAMA, LM_STUDIO, COMPATIBLE];

/** `login` names a provider after its kind, and adds a host and a port where that is not enough. */
export function kindOf(provider: string): ServerKind | undefined {
  const name = provider.replace(/@.+:\d+$/, "");
  return KINDS.find((kind) => kind.provider === name);
}

async function askLlama(ask: Ask): Promise<{ data: LlamaEntry[]; props?: LlamaProps }> {
  const { data = [] } = await ask<{ data?: LlamaEntry[] }>("/v1/models");
  // Unlike the list, its properties take a key.
  return data.every(({ owned_by }) => owned_by === "llamacpp") ? { data, props: await ask("/props") } : { data };
}

function numberAfter(pattern: RegExp, text = ""): number | undefined {
  return Number(text.match(pattern)?.[1]) || undefined;
}
