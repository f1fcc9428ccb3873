/** The adapter role. @module */
import { serve } from "../acp/transport/stdio.ts";
import { log, setLogLevel } from "../base/log.ts";
import { sendConsoleErrorsToLog } from "../base/patches.ts";
import { VERSION } from "../base/self.ts";
import { startTrace } from "../base/trace.ts";
import { spawnStandby } from "../pi/child.ts";
import type { Settings } from "./settings.ts";

export async function runAdapter(settings: Settings, early?: Deno.ChildProcess): Promise<never> {
  setLogLevel(settings.logLevel);
  log("info", `Pier ${VERSION} started on ${Deno.build.target}`);
  if (settings.trace) startTrace(settings.trace);
  if (settings.shellEnv) await (await import("./shell_env.ts")).adoptShellEnvironment();
  const standby = settings.piCommand ? undefined : early ?? spawnStandby();
  // One session's fault must not end the others.
  addEventListener("unhandledrejection", (event) => survive(event, event.reason));
  addEventListener("error", (event) => survive(event, event.error));
  sendConsoleErrorsToLog();
  await serve(async () => (await import("./runtime.ts")).createRuntime(settings, standby));
  Deno.exit(0);
}

function survive(event: Event, error: unknown): void {
  event.preventDefault();
  log("error", `Unexpected: ${error instanceof Error ? error.stack : error}`);
}
