/** `pier-acp login`: asks for a provider, then hands over to pi's own login, which exits once it has saved one. @module */
import { autocomplete, isCancel } from "@clack/prompts";
import { ModelRuntime } from "@earendil-works/pi-coding-agent";
import { Failure } from "../base/failure.ts";
import { SessionFolders } from "../history/folders.ts";
import { runPiCommand } from "./pi_command.ts";
import type { Settings } from "./settings.ts";

interface Way {
  id: string;
  label: string;
  args: string[];
}

const USUAL = ["anthropic", "openai-codex", "openai", "github-copilot", "google", "openrouter"];
const ROWS = 10;

export async function logIn(provider: string | undefined, { piArgs }: Settings): Promise<void> {
  if (!Deno.stdin.isTerminal()) {
    throw new Failure("invalid", 'Cannot log in without a terminal: run "pier-acp login" in one');
  }
  Deno.env.set("PI_CODING_AGENT_DIR", new SessionFolders(piArgs).agentDir);
  const runtime = await ModelRuntime.create({ allowModelNetwork: false });
  const ways = runtime.getProviders().flatMap(({ id, name, auth }): Way[] => [
    ...auth.oauth ? [{ id, label: `${name}, with an account`, args: [] }] : [],
    ...auth.apiKey?.login ? [{ id, label: `${name}, with an API key`, args: ["--api-key"] }] : [],
  ]).sort((a, b) => rank(a) - rank(b) || a.label.localeCompare(b.label));
  const { id, args } = await choose(provider ? narrow(ways, provider) : ways);
  await runPiCommand(["auth", "login", id, ...args]);
}

function rank({ id }: Way): number {
  return USUAL.includes(id) ? USUAL.indexOf(id) : USUAL.length;
}

async function choose(ways: Way[]): Promise<Way> {
  if (ways.length === 1) return ways[0];
  // An editor takes status 0 for success, and the picker exits with that at the end of its input.
  Deno.exitCode = 1;
  // A terminal that has not been given a size yet says 0.
  for (const [name, value] of Object.entries({ columns: 80, rows: 24 })) {
    if (!Reflect.get(process.stdout, name)) Object.defineProperty(process.stdout, name, { value, writable: true });
  }
  const chosen = await autocomplete({
    message: "Choose a provider: type part of a name, or use the arrows",
    options: ways.map((way) => ({ value: way, label: way.label })),
    filter: (text, { value }) => `${value.id} ${value.label}`.toLowerCase().includes(text.trim().toLowerCase()),
    validate: (way) => way ? undefined : "No provider has such a name",
    maxItems: ROWS,
  });
  return isCancel(chosen) ? Deno.exit(1) : chosen;
}

function narrow(ways: Way[], provider: string): Way[] {
  const exact = ways.filter(({ id }) => id === provider);
  if (exact.length > 0) return exact;
  const similar = ways.filter(({ label }) => label.toLowerCase().includes(provider.toLowerCase()));
  if (similar.length > 0) return similar;
  const ids = [...new Set(ways.map(({ id }) => id))];
  throw new Failure("invalid", `Cannot find the provider "${provider}": choose one of ${ids.join(", ")}`);
}
