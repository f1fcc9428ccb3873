/** `pier-acp login`: asks for a provider, then sets a local server up or hands over to pi's own login. It runs in pi's role. @module */
import {
  createAgentSessionServices,
  getAgentDir,
  main,
  ModelRuntime,
  SettingsManager,
} from "@earendil-works/pi-coding-agent";
import { homeDir } from "../../base/environment.ts";
import { Failure } from "../../base/failure.ts";
import { COMPATIBLE, kindOf, KINDS, LLAMA_SERVER } from "../../model_servers/kinds.ts";
import { connect, findServers } from "./local_server.ts";
import { choose } from "./questions.ts";

interface Way {
  id: string;
  label: string;
  take(): Promise<void>;
}

const USUAL = ["anthropic", "openai-codex", "openai", "github-copilot", "google", "openrouter"];

export async function logIn(provider: string | undefined): Promise<never> {
  if (!Deno.stdin.isTerminal()) {
    throw new Failure("invalid", 'Cannot log in without a terminal: run "pier-acp login" in one');
  }
  const [running, runtime] = await Promise.all([findServers(), withExtensions()]);
  const taken = [...runtime.getRegisteredProviderIds()];
  if (provider && /^https?:\/\//.test(provider)) {
    await connect({ kind: COMPATIBLE, address: provider }, taken);
    process.exit();
  }
  const found = running.map((server): Way => ({
    id: server.kind === LLAMA_SERVER ? server.kind.name : server.kind.provider,
    label: `${server.kind.name}, running at ${server.address}`,
    take: () => connect({ kind: server.kind, address: server.address }, taken),
  }));
  const local = KINDS.filter((kind) => kind !== LLAMA_SERVER).map((kind): Way => ({
    id: kind.provider,
    label: kind === COMPATIBLE ? "Any OpenAI-compatible address" : `${kind.name}, at an address that you give`,
    take: () => connect({ kind }, taken),
  }));
  const hosted = waysOfPi(runtime).sort((a, b) => rank(a) - rank(b) || a.label.localeCompare(b.label));
  const usual = hosted.filter(({ id }) => USUAL.includes(id));
  const ways = [...found, ...usual, ...local, ...hosted.slice(usual.length)];
  await (await choose("provider", provider ? narrow(ways, provider) : ways)).take();
  // An extension may have left something running.
  process.exit();
}

/** pi's own login loads no extension, and so does not know their providers. A project's are not the user's to vouch for here. */
async function withExtensions(): Promise<ModelRuntime> {
  const cwd = homeDir();
  const settingsManager = SettingsManager.create(cwd, getAgentDir(), { projectTrusted: false });
  const { modelRuntime, resourceLoader } = await createAgentSessionServices({ cwd, settingsManager });
  for (const { path, error } of resourceLoader.getExtensions().errors) console.error(`Cannot load ${path}: ${error}`);
  return modelRuntime;
}

function waysOfPi(runtime: ModelRuntime): Way[] {
  const inPi = (...args: string[]): Promise<void> => {
    ModelRuntime.create = () => Promise.resolve(runtime);
    return main(["auth", "login", ...args]);
  };
  const isOurs = (id: string): boolean => kindOf(id) !== undefined && !runtime.getRegisteredProviderIds().includes(id);
  return runtime.getProviders().filter(({ id }) => !isOurs(id)).flatMap(({ id, name, auth }): Way[] => [
    ...auth.oauth ? [{ id, label: `${name}, with an account`, take: () => inPi(id) }] : [],
    ...auth.apiKey?.login ? [{ id, label: `${name}, with an API key`, take: () => inPi(id, "--api-key") }] : [],
  ]);
}

function rank({ id }: Way): number {
  return USUAL.includes(id) ? USUAL.indexOf(id) : USUAL.length;
}

function narrow(ways: Way[], provider: string): Way[] {
  const exact = ways.filter(({ id }) => id === provider);
  if (exact.length > 0) return exact;
  const similar = ways.filter(({ label }) => label.toLowerCase().includes(provider.toLowerCase()));
  if (similar.length > 0) return similar;
  const ids = [...new Set(ways.map(({ id }) => id))];
  throw new Failure("invalid", `Cannot find the provider "${provider}": choose one of ${ids.join(", ")}`);
}
