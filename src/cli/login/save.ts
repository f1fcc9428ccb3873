/** Stores a local server where pi looks: its key in `auth.json`, and its models in `models.json`. All else there stays. @module */
import { join } from "node:path";
import type { Credential, Provider } from "@earendil-works/pi-ai";
import { getAgentDir, ModelRuntime, readStoredCredential } from "@earendil-works/pi-coding-agent";
import { ignore } from "../../base/async.ts";
import { Failure } from "../../base/failure.ts";
import { literal, LLAMA } from "../../channel/protocol.ts";
import { COMPATIBLE, LLAMA_ROUTER, type ServedModel } from "../../model_servers/kinds.ts";
import { COMPAT, type ModelServer, servedAs, toPiModel } from "../../model_servers/server.ts";
import { JsoncFile } from "../editors/jsonc_file.ts";
import { choose } from "./questions.ts";

interface Found {
  models: ServedModel[];
  /** The window of those whose own is not known. */
  guess?: number;
  takenNames: string[];
}

/** Gives the provider's id. */
export async function saveServer(server: ModelServer, found: Found): Promise<string> {
  const key = server.access.key ? literal(server.access.key) : undefined;
  if (server.kind === LLAMA_ROUTER) {
    await confirmReplacing(server.address);
    await saveCredential(LLAMA, { type: "api_key", key, env: { LLAMA_BASE_URL: server.address } });
    return LLAMA;
  }
  const provider = saveModels(server, found);
  if (key) await saveCredential(provider, { type: "api_key", key });
  const problem = (await ModelRuntime.create({ allowModelNetwork: false })).getError();
  if (problem) throw new Failure("invalid", `The server is saved, but pi refuses another part of the file. ${problem}`);
  return provider;
}

/** pi's provider has room for one address. */
async function confirmReplacing(address: string): Promise<void> {
  const stored = readStoredCredential(LLAMA);
  const earlier = stored?.type === "api_key" ? stored.env?.LLAMA_BASE_URL : undefined;
  if (!earlier || isSame(earlier, address)) return;
  const choices = [{ id: "keep", label: `Keep ${earlier}` }, { id: "replace", label: `Replace it by ${address}` }];
  if ((await choose("llama.cpp server", choices)).id === "keep") throw new Failure("cancelled", "Nothing was saved");
}

function saveModels({ kind, access: { baseUrl } }: ModelServer, { models, guess, takenNames }: Found): string {
  const file = new JsoncFile(join(getAgentDir(), "models.json"));
  const { hostname, port, protocol } = new URL(baseUrl);
  // Under another server's name, it would be sent that one's key.
  const stored = file.get(["providers", kind.provider, "baseUrl"]);
  const isUnused = !takenNames.includes(kind.provider) && !readStoredCredential(kind.provider);
  const isFree = kind !== COMPATIBLE && (stored === undefined ? isUnused : isSame(String(stored), baseUrl));
  const provider = isFree
    ? kind.provider
    : `${kind.provider}@${hostname}:${port || (protocol === "https:" ? 443 : 80)}`;

  const keys = ["providers", provider];
  const known = file.get([...keys, "models"]);
  const earlier: { id: string; contextWindow?: number }[] = Array.isArray(known) ? known : [];
  // pi offers no model without a key. One in `auth.json` goes before this.
  const usual = { name: isFree ? kind.name : hostname, api: "openai-completions", apiKey: "none", compat: COMPAT };
  for (const [name, value] of Object.entries({ ...usual, baseUrl, models: [] }).reverse()) {
    if (name === "baseUrl" || file.get([...keys, name]) === undefined) file.set([...keys, name], value);
  }
  for (const [index, { id, contextWindow }] of earlier.entries()) {
    const served = servedAs(models, id)?.window ?? contextWindow;
    if (served !== contextWindow) file.set([...keys, "models", index, "contextWindow"], served);
  }
  const listed = new Set(earlier.map(({ id }) => servedAs(models, id)));
  for (const model of models.filter((model) => !listed.has(model)).reverse()) {
    file.prepend([...keys, "models"], toPiModel(model, guess));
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
