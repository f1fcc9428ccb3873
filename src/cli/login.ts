/** `pier-acp login`: asks for a provider, then hands over to pi's own login, which exits once it has saved one. @module */
import { createInterface } from "node:readline/promises";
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

export async function logIn(provider: string | undefined, { piArgs }: Settings): Promise<void> {
  if (!Deno.stdin.isTerminal()) {
    throw new Failure("invalid", 'Cannot log in without a terminal: run "pier-acp login" in one');
  }
  Deno.env.set("PI_CODING_AGENT_DIR", new SessionFolders(piArgs).agentDir);
  const runtime = await ModelRuntime.create({ allowModelNetwork: false });
  const ways = runtime.getProviders().flatMap(({ id, name, auth }): Way[] => [
    ...auth.oauth ? [{ id, label: `${name}, with an account`, args: [] }] : [],
    ...auth.apiKey?.login ? [{ id, label: `${name}, with an API key`, args: ["--api-key"] }] : [],
  ]).sort((a, b) => a.label.localeCompare(b.label));
  const { id, args } = await choose(provider ? narrow(ways, provider) : ways);
  await runPiCommand(["auth", "login", id, ...args]);
}

async function choose(all: Way[]): Promise<Way> {
  const terminal = createInterface({ input: process.stdin, output: process.stdout });
  // An editor takes status 0 for success.
  const giveUp = (): never => Deno.exit(1);
  terminal.once("close", giveUp);
  let ways = all;
  while (ways.length > 1) {
    console.log(`\n${ways.map(({ label }, index) => `${String(index + 1).padStart(3)}. ${label}`).join("\n")}\n`);
    const answer = (await terminal.question("Type a number, or part of a name: ")).trim();
    const picked = ways[Number(answer) - 1];
    ways = picked ? [picked] : matching(ways, answer).length > 0 ? matching(ways, answer) : ways;
  }
  terminal.off("close", giveUp).close();
  return ways[0];
}

function matching(ways: Way[], text: string): Way[] {
  const exact = ways.filter(({ id }) => id === text);
  return exact.length > 0 ? exact : ways.filter(({ label }) => label.toLowerCase().includes(text.toLowerCase()));
}

function narrow(ways: Way[], provider: string): Way[] {
  const found = matching(ways, provider);
  if (found.length > 0) return found;
  throw new Failure(
    "invalid",
    `Cannot find the provider "${provider}": choose one of ${[...new Set(ways.map(({ id }) => id))].join(", ")}`,
  );
}
