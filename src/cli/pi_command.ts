/** Runs pi's own command line, in a new process because Deno reads its certificate settings only as it starts. @module */
import { ignore } from "../base/async.ts";
import { piEnvironment } from "../base/environment.ts";
import { selfCommand } from "../base/self.ts";

export async function runPiCommand(args: string[]): Promise<never> {
  const [file, ...rest] = selfCommand(args);
  const child = new Deno.Command(file, { args: rest, clearEnv: true, env: piEnvironment() }).spawn();
  // The terminal sends Ctrl-C to pi as well.
  Deno.addSignalListener("SIGINT", ignore);
  if (Deno.build.os !== "windows") {
    for (const signal of ["SIGTERM", "SIGHUP"] as const) Deno.addSignalListener(signal, () => child.kill(signal));
  }
  Deno.exit((await child.status).code);
}
