/** The pi role: pi's whole CLI, or a standby that loads pi's code and waits to be told where to work. @module */
import "./patches.ts";
import { pathToFileURL } from "node:url";
import { main } from "@earendil-works/pi-coding-agent";
import pier from "../extension/main.ts";
import { listDir } from "../base/disk.ts";
import { payloadPath, STANDBY_FLAG } from "../base/self.ts";
import { openChannel } from "../extension/channel.ts";
import { guardSessionFiles } from "../extension/patches.ts";
import { putPiOnPath } from "./on_path.ts";

/** Extensions take the package that holds the running script for pi's, so ours has a name there too. */
const SCRIPT = payloadPath("pi", "dist", "pier.js");
const COMMON_PROVIDERS = /^(openai-completions|anthropic-messages|openai-responses)-\w+\.js$/;

// An extension that relaunches a compiled binary may put the script's path first, as it would for Node.
await runPi(Deno.args.slice(Deno.args[0] === SCRIPT ? 1 : 0));

async function runPi(args: string[]): Promise<void> {
  // `main` leaves these to the executable that calls it.
  Object.assign(process.env, { PI_CODING_AGENT: "true", AI_AGENT: "pi" });
  process.argv.splice(1, Infinity, SCRIPT, ...args);
  process.emitWarning = () => {};
  guardSessionFiles();
  putPiOnPath();
  if (args[0] !== STANDBY_FLAG) return await main(args);

  const launched = new AbortController();
  const launch = await new Promise<{ cwd: string; args: string[] }>((resolve) => {
    openChannel().serve({ launch: resolve });
    void warmUp(launched.signal);
  });
  launched.abort();
  // pi's bundle caches `process.cwd()`, which `Deno.chdir` would leave stale.
  process.chdir(launch.cwd);
  process.argv.splice(2, Infinity, ...launch.args);
  await main(launch.args, { extensionFactories: [{ name: "pier", hidden: true, factory: pier }] });
}

/**
 * Uses a standby's idle time to load what its first prompt would otherwise wait for.
 * Reads nothing of the user's, so a login made while the standby waits still counts.
 */
async function warmUp(launched: AbortSignal): Promise<void> {
  const chunks = payloadPath("pi", "dist", "bundle", "chunks");
  for (const { name } of listDir(chunks)) {
    if (!COMMON_PROVIDERS.test(name)) continue;
    // A launch that is already waiting on stdin goes first.
    await new Promise((resolve) => setTimeout(resolve, 5));
    if (launched.aborted) return;
    await import(pathToFileURL(`${chunks}/${name}`).href);
  }
}
