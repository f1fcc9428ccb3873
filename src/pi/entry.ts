/** The pi role: pi's whole CLI, or a standby that loads pi's code and waits to be told where to work. @module */
import "./patches.ts";
import { pathToFileURL } from "node:url";
import * as pi from "@earendil-works/pi-coding-agent";
import pier from "../extension/main.ts";
import { listDir } from "../base/disk.ts";
import { payloadPath, STANDBY_FLAG } from "../base/self.ts";
import { openChannel } from "../extension/channel.ts";
import { guardSessionFiles } from "../extension/patches.ts";
import { putSavingOff, saveCodeAtExit, saveCodeSoon } from "../loader/saving.ts";
import { putPiOnPath } from "./on_path.ts";

/** Extensions take the package that holds the running script for pi's, so ours has a name there too. */
const SCRIPT = payloadPath("pi", "dist", "pier.js");
const COMMON_PROVIDERS = /^(openai-completions|anthropic-messages|openai-responses)-\w+\.js$/;

export async function runPi(given: string[]): Promise<void> {
  // An extension that relaunches a compiled binary may put the script's path first, as it would for Node.
  const args = given.slice(given[0] === SCRIPT ? 1 : 0);
  // `main` leaves these to the executable that calls it.
  Object.assign(process.env, { PI_CODING_AGENT: "true", AI_AGENT: "pi" });
  process.argv.splice(1, Infinity, SCRIPT, ...args);
  process.emitWarning = () => {};
  guardSessionFiles();
  putPiOnPath();
  saveCodeAtExit();
  if (args[0] !== STANDBY_FLAG) return await pi.main(args);

  const launched = new AbortController();
  const launch = await new Promise<{ cwd: string; args: string[] }>((resolve) => {
    openChannel().serve({ launch: resolve });
    void warmUp(launched.signal);
  });
  launched.abort();
  // pi's bundle caches `process.cwd()`, which `Deno.chdir` would leave stale.
  process.chdir(launch.cwd);
  process.argv.splice(2, Infinity, ...launch.args);
  await pi.main(launch.args, {
    extensionFactories: [{ name: "pier", hidden: true, factory: pier }, {
      name: "pier-code",
      hidden: true,
      factory: saveCodeBetweenRuns,
    }],
  });
}

function saveCodeBetweenRuns(api: pi.ExtensionAPI): void {
  let usedTools = false;
  api.on("agent_start", putSavingOff);
  api.on("tool_execution_start", () => void (usedTools = true));
  api.on("agent_settled", () => saveCodeSoon(usedTools ? "usedTools" : "answered"));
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
