/** The pi role: pi's whole CLI, or a standby that loads pi's code and waits to be told where to work. @module */
import { basename } from "node:path";
import { main } from "@earendil-works/pi-coding-agent";
import { openChannel } from "../../extensions/channel.ts";
import pier from "../../extensions/main.ts";
import { watchSpawns } from "../../extensions/spawns.ts";
import { ROLE_VARIABLE } from "../base/self.ts";
import { restoreEnvironment, STANDBY_FLAG } from "./environment.ts";
import { warmUp } from "./warm_up.ts";

const SHELL = /^(ba|da|z|k|fi)?sh(\.exe)?$|^(pwsh|powershell)(\.exe)?$/i;

// An extension that relaunches a compiled binary may put the script's path first, as it would for Node.
await runPi(Deno.args.slice(Deno.args[0] === process.argv[1] ? 1 : 0));

async function runPi(args: string[]): Promise<void> {
  const userValues = restoreEnvironment();
  // `main` leaves these to the executable that calls it.
  Object.assign(process.env, { PI_CODING_AGENT: "true", AI_AGENT: "pi", [ROLE_VARIABLE]: "pi" });
  process.emitWarning = () => {};
  restoreForShells({ ...userValues, [ROLE_VARIABLE]: null });
  if (args[0] !== STANDBY_FLAG) return await main(args);

  const launched = new AbortController();
  const launch = await new Promise<{ cwd: string; args: string[] }>((resolve) => {
    openChannel().serve({ launch: resolve });
    void warmUp(launched.signal);
  });
  launched.abort();
  // pi's bundle caches `process.cwd()`, which `Deno.chdir` would leave stale.
  process.chdir(launch.cwd);
  await main(launch.args, { extensionFactories: [{ name: "pier", hidden: true, factory: pier }] });
}

/** The variables that pi itself must keep stay out of the user's commands, where `pier-acp` would act as pi. */
function restoreForShells(userValues: Record<string, string | null>): void {
  const restored = (env: Record<string, string | undefined>): [string, string][] =>
    Object.entries(env).flatMap(([name, value]): [string, string][] => {
      const own = name in userValues && value === process.env[name] ? userValues[name] : value;
      return typeof own === "string" ? [[name, own]] : [];
    });
  watchSpawns({
    before(options) {
      const isCommand = options.file !== process.execPath && (options.detached || SHELL.test(basename(options.file)));
      if (!isCommand) return;
      const entries = restored(options.env ?? process.env);
      options.env = Object.fromEntries(entries);
      options.envPairs = entries.map((entry) => entry.join("="));
    },
  });
}
