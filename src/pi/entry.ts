/** The pi role: pi's whole CLI, or a standby that loads pi's code and waits to be told where to work. @module */
import "./patches.ts";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import * as pi from "@earendil-works/pi-coding-agent";
import { listDir } from "../base/disk.ts";
import { unlessThrown } from "../base/failure.ts";
import { payloadPath, STANDBY_FLAG } from "../base/self.ts";
import type { Ahead } from "../channel/protocol.ts";
import { openChannel } from "../extension/channel.ts";
import pier from "../extension/main.ts";
import { guardSessionFiles, skipSessionSearch } from "../extension/patches.ts";
import { putSavingOff, saveCodeAtExit, saveCodeSoon } from "../loader/saving.ts";
import type * as Importer from "./extensions/importer.ts";
import { putPiOnPath } from "./on_path.ts";

/** Extensions take the package that holds the running script for pi's, so ours has a name there too. */
const SCRIPT = payloadPath("pi", "dist", "pier.js");
const CHUNKS = payloadPath("pi", "dist", "bundle", "chunks");
const COMMON_PROVIDERS = ["openai-completions", "anthropic-messages", "openai-responses"];

export async function runPi(args: string[]): Promise<void> {
  // `main` leaves these to the executable that calls it.
  Object.assign(process.env, { PI_CODING_AGENT: "true", AI_AGENT: "pi" });
  process.argv.splice(1, Infinity, SCRIPT, ...args);
  process.emitWarning = () => {};
  guardSessionFiles();
  putPiOnPath();
  saveCodeAtExit();
  if (args[0] !== STANDBY_FLAG) return await pi.main(args);

  const launch = await standBy(args[1] ? JSON.parse(args[1]) : undefined);
  // pi's bundle caches `process.cwd()`, which `Deno.chdir` would leave stale.
  process.chdir(launch.cwd);
  process.argv.splice(2, Infinity, ...launch.args);
  if (launch.args.includes("--session-id")) skipSessionSearch();
  const factories = { pier, "pier-code": saveCodeBetweenRuns };
  const extensionFactories = Object.entries(factories).map(([name, factory]) => ({ name, hidden: true, factory }));
  await pi.main(launch.args, { extensionFactories });
}

/** Uses the wait to load what the first prompt would otherwise wait for. A login made meanwhile still counts. */
async function standBy(ahead: Ahead | undefined): Promise<{ cwd: string; args: string[] }> {
  const importer = ahead && await importChunk<typeof Importer>("jiti-static-loader");
  const launched = Promise.withResolvers<{ cwd: string; args: string[] }>();
  let isLaunched = false;
  openChannel().serve({
    launch(launch) {
      isLaunched = true;
      const fits = importer?.ahead.launch() ?? true;
      if (fits) launched.resolve(launch);
      return fits;
    },
  });
  const warmUp = async (): Promise<void> => {
    for (const name of COMMON_PROVIDERS) {
      // A launch that is already waiting on stdin goes first.
      await new Promise((resolve) => setTimeout(resolve, 5));
      if (isLaunched) return;
      await importChunk(name);
    }
    if (!ahead || !importer) return;
    const { VIRTUAL_MODULES: virtualModules } = await importChunk<{ VIRTUAL_MODULES: object }>("virtual-modules");
    // An extension may look at its folder as it is imported.
    if (isLaunched || !unlessThrown(() => process.chdir(ahead.cwd) ?? true)) return;
    const options = { moduleCache: false, virtualModules, tryNative: false };
    const load = (path: string): Promise<unknown> =>
      importer.createJiti(SCRIPT, options).import(path, { default: true });
    const importing = importer.ahead.run(
      ahead.extensions.map((path) => unlessThrown(() => Deno.realPathSync(path)) ?? path),
      load,
    );
    importer.ahead.note(join(pi.getAgentDir(), "settings.json"));
    await importing;
    // On Windows, nobody could remove the folder.
    if (!isLaunched) process.chdir(CHUNKS);
  };
  void warmUp();
  return await launched.promise;
}

/** The rest of a chunk's name is a hash. */
function importChunk<Exports>(start: string): Promise<Exports> {
  const chunk = listDir(CHUNKS).find(({ name }) => name.startsWith(`${start}-`) && name.endsWith(".js"));
  return import(pathToFileURL(join(CHUNKS, chunk?.name ?? start)).href);
}

function saveCodeBetweenRuns(api: pi.ExtensionAPI): void {
  let usedTools = false;
  api.on("agent_start", putSavingOff);
  api.on("tool_execution_start", () => void (usedTools = true));
  api.on("agent_settled", () => saveCodeSoon(usedTools ? "usedTools" : "answered"));
}
