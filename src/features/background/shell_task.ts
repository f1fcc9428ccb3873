/** The adapter's side of a background command. Invariant: only a live connection, never a stored pid, stops anything. @module */
import { dirname, join } from "node:path";
import { ignore, MAX_TIMER_MS, onAbort } from "../../base/async.ts";
import { ifExists, readJson, remove, shortTemporaryFolder } from "../../base/disk.ts";
import { ownEnvironment } from "../../base/environment.ts";
import { Failure } from "../../base/failure.ts";
import { lineSplitter } from "../../base/lines.ts";
import { killTree } from "../../base/processes.ts";
import { RUNNER_FLAG, selfCommand } from "../../base/self.ts";
import type { ShellLaunch } from "../../channel/protocol.ts";
import { editorProcess } from "./editor_process.ts";
import type { FromRunner, RunnerJob, TaskFiles, TaskOutcome, TaskStatus } from "./runner_protocol.ts";
import type { TaskRun } from "./task.ts";

const ORPHAN_MS = 60 * 60_000;

export async function startRunner(launch: ShellLaunch, files: TaskFiles, timeoutSeconds?: number): Promise<void> {
  const socket = newSocket();
  const timeoutMs = timeoutSeconds && Math.min(timeoutSeconds * 1000, MAX_TIMER_MS);
  const job: RunnerJob = { launch, socket, files, timeoutMs, orphanMs: ORPHAN_MS, editorPid: editorProcess() };
  const [file, ...args] = selfCommand([RUNNER_FLAG]);
  const options = { args, cwd: launch.cwd, clearEnv: true, env: ownEnvironment(), detached: true };
  const runner = new Deno.Command(file, { ...options, stdin: "piped", stdout: "piped", stderr: "null" }).spawn();
  runner.unref();
  await new Blob([JSON.stringify(job)]).stream().pipeTo(runner.stdin);
  // It prints an empty line once the command runs or has failed to, and else what stopped it.
  for await (const chunk of runner.stdout) {
    const problem = new TextDecoder().decode(chunk).trim();
    if (!problem) return;
    if (Deno.build.os !== "windows") remove(dirname(socket));
    throw new Failure("refused", `Cannot start the background command's runner: ${problem}`);
  }
}

/** Its path has to be short, so it can lie neither beside the log nor in every temporary folder. */
function newSocket(): string {
  if (Deno.build.os === "windows") return `\\\\.\\pipe\\pier-${crypto.randomUUID()}`;
  return join(shortTemporaryFolder("pier-task-"), "s");
}

/** Follows a command, from the start of its kept output, until it has an outcome. */
export function followRunner(files: TaskFiles, run: TaskRun): Promise<TaskOutcome> {
  const status = readJson<TaskStatus>(files.status);
  const stored = (shown: boolean): TaskOutcome => {
    if (!shown) run.output(storedOutput(files));
    const last = readJson<TaskStatus>(files.status);
    return last && "outcome" in last ? last.outcome : { state: "interrupted", note: "Its runner has gone" };
  };
  if (!status || !("socket" in status)) return Promise.resolve(stored(false));

  return new Promise((resolve) => {
    const socket = process.getBuiltinModule("node:net").connect({ path: status.socket });
    let pid: number | undefined;
    let outcome: TaskOutcome | undefined;
    const stop = (): void => void socket.resume().write("stop\n");
    const receive = (message: FromRunner): void => {
      if ("pid" in message) pid = message.pid;
      else if ("output" in message) run.output(message.output);
      else {
        outcome = message.outcome;
        // The end of a named pipe may never be seen.
        return void socket.destroy();
      }
      const backlog = !run.signal.aborted && run.backlog();
      if (!backlog) return;
      socket.pause();
      void backlog.then(() => socket.resume());
    };
    socket.on("data", lineSplitter((line) => receive(JSON.parse(line))));
    socket.on("connect", () => run.signal.aborted ? stop() : run.signal.addEventListener("abort", stop));
    onAbort(run.handedOver, () => socket.destroy());
    socket.on("error", ignore).on("close", () => {
      if (run.handedOver?.aborted) return;
      outcome ??= stored(pid !== undefined);
      // The runner died a moment ago, so the group that it named is still the command's.
      if (pid && outcome.state === "interrupted") killTree(pid);
      resolve(outcome);
    });
  });
}

export function storedOutput({ log }: TaskFiles): string {
  return ifExists(() => Deno.readTextFileSync(log)) ?? "";
}
