/** Runs a command that pi has prepared, for the cases that pi's own shell code does not cover. @module */
import { ignore, within } from "../base/async.ts";
import { userEnvironment } from "../base/environment.ts";
import { HAS_PROCESS_GROUPS, killTree } from "../base/processes.ts";
import type { ShellLaunch } from "../channel/protocol.ts";

export interface RunningCommand {
  pid: number;
  /** The exit code, after the last of the output. */
  done: Promise<number>;
  write(text: string, eof: boolean): void;
  kill(): void;
}

/** Something that the command left running can hold its output open for ever. */
const LAST_OUTPUT_MS = 200;

export function startCommand(
  { file, args, cwd, env, script }: ShellLaunch,
  options: { interactive?: boolean; onOutput(text: string): void | Promise<void> },
): RunningCommand {
  const piped = options.interactive || script !== undefined;
  const child = new Deno.Command(file, {
    args,
    cwd,
    clearEnv: true,
    env: { ...userEnvironment(), ...env },
    detached: HAS_PROCESS_GROUPS,
    stdin: piped ? "piped" : "null",
    stdout: "piped",
    stderr: "piped",
  }).spawn();
  const stdin = piped ? child.stdin.getWriter() : undefined;
  const write = (text: string, eof: boolean): void => {
    if (text) stdin?.write(new TextEncoder().encode(text)).catch(ignore);
    if (eof) stdin?.close().catch(ignore);
  };
  if (script !== undefined) write(`${script}\n`, !options.interactive);

  const finished = new AbortController();
  let delivering: Promise<void> | void;
  const reading = Promise.allSettled([child.stdout, child.stderr].map((stream) => {
    const decoder = new TextDecoder();
    const deliver = (chunk: Uint8Array): Promise<void> | void =>
      delivering = options.onOutput(decoder.decode(chunk, { stream: true }));
    return stream.pipeTo(new WritableStream({ write: deliver }), { signal: finished.signal });
  }));
  const done = child.status.then(async ({ code }) => {
    await delivering;
    await within(LAST_OUTPUT_MS, reading);
    finished.abort();
    write("", true);
    return code;
  });
  return { pid: child.pid, done, write, kill: () => killTree(child.pid) };
}
