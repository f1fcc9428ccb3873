/** Ends a process of ours if we are killed. @module */
import { ignore } from "./async.ts";

/** The shell's stdin ends when we do. A line before that calls it off. */
const WATCHDOG = 'read -r called_off || kill -s KILL -- "-$0" "$0"';

/** Returns a function that calls it off. On Windows, Deno's job object ends its children with it. */
export function endWithUs(pid: number): () => void {
  if (Deno.build.os === "windows") return ignore;
  const options = { stdin: "piped", stdout: "null", stderr: "null", clearEnv: true, detached: true, cwd: "/" } as const;
  const stdin = new Deno.Command("/bin/sh", { ...options, args: ["-c", WATCHDOG, String(pid)] }).spawn().stdin;
  // If it has gone already, there is nothing to call off.
  return () => void new Blob(["\n"]).stream().pipeTo(stdin).catch(ignore);
}
