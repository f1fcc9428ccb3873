/** What the adapter's process changes in its runtime and its libraries. @module */
import type { ChildProcess } from "node:child_process";
import { log } from "./log.ts";

/** The ACP SDK reports a client's mistakes on the console, and some editors show each line of stderr as an error. */
export function sendConsoleErrorsToLog(): void {
  console.error = (message) => log("warn", String(message));
}

/** Only the MCP SDK spawns this way, and it has no such option. As a group, a server behind `npx` can be ended whole. */
export function spawnInGroups(): void {
  const { prototype } = process.getBuiltinModule("node:child_process").ChildProcess;
  const spawning = prototype as ChildProcess & { spawn(options: object): unknown };
  const { spawn } = spawning;
  spawning.spawn = function (options) {
    return spawn.call(this, { ...options, detached: Deno.build.os !== "windows" });
  };
}

/** Deno's HTTP client has no way to bypass the proxy but this variable, which it reads as it is made. */
export function withoutProxyFor<T>(hostname: string, createClient: () => T): T {
  const own = Deno.env.get("NO_PROXY");
  Deno.env.set("NO_PROXY", hostname);
  try {
    return createClient();
  } finally {
    if (own === undefined) Deno.env.delete("NO_PROXY");
    else Deno.env.set("NO_PROXY", own);
  }
}
