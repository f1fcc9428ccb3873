/** Finds a server of local models, and learns from it all that pi needs to know. @module */
import { getAgentDir, SettingsManager } from "@earendil-works/pi-coding-agent";
import { openTrialSession } from "../../acp/trial.ts";
import { homeDir } from "../../base/environment.ts";
import { Failure } from "../../base/failure.ts";
import { fetchAsUser } from "../../base/http.ts";
import { plural } from "../../base/text.ts";
import { COMPATIBLE, KINDS, LLAMA_ROUTER, type ServedModel, type ServerKind } from "../../model_servers/kinds.ts";
import { isLoading, ModelServer, toPiModel, wantsKey } from "../../model_servers/server.ts";
import { askSecret, askText, choose } from "./questions.ts";
import { saveServer } from "./save.ts";

const USUAL_WINDOW = "32768";
/** Below this, pi's instructions and tools leave little room for a task. */
const ROOMY_WINDOW = 8192;

/** Those that answer on their usual ports, also if only to ask for a key. */
export async function findServers(): Promise<ModelServer[]> {
  const candidates = KINDS.flatMap((kind) => addressesOf(kind).map((address) => serverAt(kind, address)));
  const answers = await Promise.all(
    candidates.map((server) => server.list().then(() => true, (error) => wantsKey(error) || isLoading(error))),
  );
  const found = candidates.filter((_, index) => answers[index]);
  return found.filter(({ address }, index) => found.findIndex((other) => other.address === address) === index);
}

/** @param takenNames Of the providers that extensions add. */
export async function connect(
  { kind, address }: { kind: ServerKind; address?: string },
  takenNames: string[],
): Promise<void> {
  const problem = (answer: string): string | undefined =>
    baseUrlOf(answer) ? undefined : "Write it as http://host:port";
  address ??= await askText("The server's address", addressesOf(kind)[0], problem);
  const [server, all] = await identify(kind, address).catch(async (error) => {
    if (!wantsKey(error)) throw error;
    return await identify(kind, address, await askSecret("The server's API key"));
  });
  let models = all.filter(({ refusesTools }) => !refusesTools);
  if (models.length === 0) {
    const lack = all.length === 0 ? "it offers no model" : "none of its models takes tools";
    throw new Failure("refused", `Cannot use ${server.name}: ${lack}. Add one, and log in again`);
  }
  for (const { id } of all.filter(({ refusesTools }) => refusesTools)) {
    console.log(`${id} is left out: it takes no tools`);
  }

  const settings = SettingsManager.create(homeDir(), getAgentDir(), { projectTrusted: false });
  const first = await chooseDefault(models, settings);
  if (first && first.state !== "loaded") {
    console.log(`Loading ${first.id}…`);
    models = (await server.load(first.id)).filter(({ refusesTools }) => !refusesTools);
  }
  // A server gives the models that it has yet to load the window that it gave this one.
  const window = server.kind === COMPATIBLE && models.some(({ window }) => !window)
    ? await askWindow()
    : models.find(({ id }) => id === first?.id)?.window;
  const provider = await saveServer(server, { models, guess: window, takenNames });
  if (first) settings.setDefaultModelAndProvider(provider, first.id);
  await settings.flush();
  for (const { error } of settings.drainErrors()) throw error;
  // pi's own provider stores this list, once a session has had it ask.
  if (server.kind === LLAMA_ROUTER) await openTrialSession([], homeDir());

  console.log(`Saved ${plural(models.length, "model")} of ${server.name} as "${provider}".`);
  if (!first) return;
  const size = toPiModel(models.find(({ id }) => id === first.id) ?? first, window).contextWindow;
  const advice = size < ROOMY_WINDOW ? " That is small: give it 16384 or more in the server's settings." : "";
  console.log(`New threads use ${first.id}, with a window of ${size} tokens.${advice}`);
}

/** The user may have named one kind and run another, or given only an address. */
async function identify(named: ServerKind, address: string, key?: string): Promise<[ModelServer, ServedModel[]]> {
  const servers = [...new Set([...named === COMPATIBLE ? [] : [named], ...KINDS])]
    .map((kind) => serverAt(kind, address, key));
  const errors: unknown[] = [];
  for (const server of servers) {
    try {
      return [server, await server.listAndTryKey()];
    } catch (error) {
      // llama.cpp lists its models for anyone, and so would pass for the last kind.
      if (isLoading(error) || (wantsKey(error) && server.kind === LLAMA_ROUTER)) throw error;
      errors.push(error);
    }
  }
  throw errors.find(wantsKey) ?? errors[servers.findIndex(({ kind }) => kind === named)];
}

/** Gives nothing if the user keeps the one that they have. */
async function chooseDefault(models: ServedModel[], settings: SettingsManager): Promise<ServedModel | undefined> {
  const present = settings.getDefaultModel();
  const keep = present && !models.some(({ id }) => id === present) ? [{ id: present, label: `Keep ${present}` }] : [];
  const { id } = await choose("default model", [...models.map(({ id }) => ({ id, label: id })), ...keep]);
  return models.find((model) => model.id === id);
}

async function askWindow(): Promise<number> {
  const problem = (answer: string): string | undefined =>
    /^[1-9]\d{2,}$/.test(answer) ? undefined : "Give it in digits";
  return Number(await askText("The server does not tell its window. How many tokens is it?", USUAL_WINDOW, problem));
}

function addressesOf({ variable, usualAddresses }: ServerKind): string[] {
  const named = variable && Deno.env.get(variable);
  return named && baseUrlOf(named) ? [named] : usualAddresses;
}

function serverAt(kind: ServerKind, address: string, key?: string): ModelServer {
  const baseUrl = baseUrlOf(address, kind.usualAddresses[0]);
  if (!baseUrl) throw new Failure("invalid", `Cannot use "${address}" as an address: write it as http://host:port`);
  return new ModelServer(kind, { baseUrl, key, fetch: fetchAsUser });
}

/** Takes an address as people write it. A bare host has the port of `usual`. */
function baseUrlOf(address: string, usual?: string): string | undefined {
  const isBare = !address.includes("://");
  const url = URL.parse(isBare ? `http://${address.trim()}` : address);
  if (!url || !/^https?:$/.test(url.protocol) || url.username) return undefined;
  if (isBare && usual) url.port ||= new URL(usual).port;
  // That is where a server listens, not where it is reached.
  if (url.hostname === "0.0.0.0") url.hostname = "127.0.0.1";
  return url.origin + (url.pathname.replace(/(\/chat\/completions)?\/*$/, "") || "/v1");
}
