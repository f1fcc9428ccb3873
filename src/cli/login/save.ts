/** Stores a local server where pi looks: its key in `auth.json`, and its models in `models.json`. All else there stays. @module */
import { join } from "node:path";
import type { Credential, Provider } from "@earendil-works/pi-ai";
import { getAgentDir, ModelRuntime } from "@earendil-works/pi-coding-agent";
import { ignore } from "../../base/async.ts";
import { literal } from "../../channel/protocol.ts";
import { COMPATIBLE, LLAMA_ROUTER } from "../../model_servers/kinds.ts";
import { COMPAT, type ModelServer, type toPiModel } from "../../model_servers/server.ts";
import { JsoncFile } from "../editors/jsonc_file.ts";

type Models = ReturnType<typeof toPiModel>[];

/** Gives the provider's id. */
export async function saveServer(server: ModelServer, models: Models): Promise<string> {
  const key = server.access.key ? literal(server.access.key) : undefined;
  if (server.kind === LLAMA_ROUTER) {
    await saveCredential(server.kind.provider, { type: "api_key", key, env: { LLAMA_BASE_URL: server.address } });
    return server.kind.provider;
  }
  const provider = saveModels(server, models);
  if (key) await saveCredential(provider, { type: "api_key", key });
  return provider;
}

function saveModels({ kind, access: { baseUrl } }: ModelServer, models: Models): string {
  const file = new JsoncFile(join(getAgentDir(), "models.json"));
  const { hostname, port, protocol } = new URL(baseUrl);
  // Under another server's name, it would be sent that one's key.
  const stored = file.get(["providers", kind.provider, "baseUrl"]);
  const isFree = kind !== COMPATIBLE && (stored === undefined || isSame(String(stored), baseUrl));
  const provider = isFree
    ? kind.provider
    : `${kind.provider}@${hostname}:${port || (protocol === "https:" ? 443 : 80)}`;

  const keys = ["providers", provider];
  const known = file.get([...keys, "models"]);
  const earlier: Models = Array.isArray(known) ? known : [];
  // pi offers no model without a key. One in `auth.json` goes before this.
  const usual = { name: isFree ? kind.name : hostname, api: "openai-completions", apiKey: "none", compat: COMPAT };
  for (const [name, value] of Object.entries({ ...usual, baseUrl, models: [] }).reverse()) {
    if (name === "baseUrl" || file.get([...keys, name]) === undefined) file.set([...keys, name], value);
  }
  for (const [index, { id, contextWindow }] of earlier.entries()) {
    const served = models.find((model) => model.id === id)?.contextWindow ?? contextWindow;
    if (served !== contextWindow) file.set([...keys, "models", index, "contextWindow"], served);
  }
  for (const model of models.filter(({ id }) => !earlier.some((other) => other.id === id)).reverse()) {
    file.prepend([...keys, "models"], model);
  }
  file.save();
  return provider;
}

function isSame(one: string, other: string): boolean {
  const plain = (url: string): string => url.replace("//localhost", "//127.0.0.1").replace(/\/+$/, "");
  return plain(one) === plain(other);
}

/** pi writes a credential, under its lock, only as the result of a provider's login. */
async function saveCredential(id: string, credential: Credential): Promise<void> {
  const runtime = await ModelRuntime.create({ allowModelNetwork: false });
  const apiKey = { name: id, login: () => Promise.resolve(credential), resolve: () => Promise.resolve(undefined) };
  runtime.registerNativeProvider({ id, name: id, auth: { apiKey }, getModels: () => [] } as unknown as Provider);
  await runtime.login(id, "api_key", { prompt: () => Promise.resolve(""), notify: ignore });
}
