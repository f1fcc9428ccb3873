/**
 * The task runner role: owns one background command, and outlives the adapter if that is killed.
 * Invariant: memory and disk use are bounded, whatever the command prints and however slowly the adapter reads. @module
 */
import { createServer, type Socket } from "node:net";
import { dirname } from "node:path";
import { ignore, Throttle } from "../../base/async.ts";
import { remove, writeAtomically } from "../../base/disk.ts";
import { messageOf } from "../../base/failure.ts";
import { lineSplitter } from "../../base/lines.ts";
import { isAlive } from "../../base/processes.ts";
import { type RunningCommand, startCommand } from "../../workspace/command.ts";
import { OutputTail } from "./output_tail.ts";
import type { FromRunner, RunnerJob, TaskOutcome, TaskStatus } from "./runner_protocol.ts";

const SEND_EVERY_MS = 30;
const SAVE_EVERY_MS = 1000;
const WATCH_EVERY_MS = 500;

export async function runTask(): Promise<never> {
  try {
    return await runJob(await new Response(Deno.stdin.readable).json());
  } catch (error) {
    // Nobody reads its stderr, as it outlives the adapter.
    await Deno.stdout.write(new TextEncoder().encode(`${messageOf(error)}\n`)).catch(ignore);
    Deno.exit(1);
  }
}

async function runJob(job: RunnerJob): Promise<never> {
  const whole = new OutputTail();
  let unsent = new OutputTail();
  let adapter: Socket | undefined;
  let command: RunningCommand | undefined;
  let stopped: TaskOutcome | undefined;
  let orphanTimer: ReturnType<typeof setTimeout> | undefined;

  const stop = (outcome: TaskOutcome): void => {
    stopped ??= outcome;
    command?.kill();
  };
  const tell = (message: FromRunner): void => void adapter?.write(`${JSON.stringify(message)}\n`);
  // A full disk costs the log, not the command.
  const save = (path: string, text: string): void => void Promise.try(() => writeAtomically(path, text)).catch(ignore);
  const saveStatus = (status: TaskStatus): void => save(job.files.status, JSON.stringify(status));
  const saveLog = (): void => save(job.files.log, whole.marked());
  const sendOutput = (): void => {
    if (!unsent.isEmpty) tell({ output: unsent.marked() });
    unsent = new OutputTail();
  };
  const saving = new Throttle(saveLog, SAVE_EVERY_MS);
  const sending: Throttle = new Throttle(() => adapter?.writableLength ? sending.soon() : sendOutput(), SEND_EVERY_MS);
  const awaitAdapter = (): void => {
    adapter = undefined;
    orphanTimer = setTimeout(() => stop({ state: "stopped", note: "No editor came back for it" }), job.orphanMs);
  };

  const editorHasQuit = (): boolean => !adapter && job.editorPid !== undefined && !isAlive(job.editorPid);
  setInterval(() => editorHasQuit() && stop({ state: "stopped", note: "The editor has quit" }), WATCH_EVERY_MS);

  const server = createServer((socket) => {
    clearTimeout(orphanTimer);
    adapter?.destroy();
    adapter = socket;
    unsent = new OutputTail();
    socket.on("data", lineSplitter(() => stop({ state: "stopped" })));
    socket.on("error", ignore).on("close", () => adapter === socket && awaitAdapter());
    if (command) tell({ pid: command.pid });
    tell({ output: whole.marked() });
  });
  await new Promise<void>((resolve, reject) => server.on("error", reject).listen(job.socket, resolve));
  saveStatus({ v: 1, socket: job.socket });
  awaitAdapter();
  Deno.addSignalListener(Deno.build.os === "windows" ? "SIGBREAK" : "SIGTERM", () => stop({ state: "stopped" }));

  let outcome: TaskOutcome;
  try {
    command = startCommand(job.launch, {
      onOutput(text) {
        whole.add(text);
        unsent.add(text);
        saving.soon();
        sending.soon();
      },
    });
    const { timeoutMs } = job;
    if (timeoutMs) {
      setTimeout(() => stop({ state: "failed", note: `Timed out after ${timeoutMs / 1000} s` }), timeoutMs);
    }
    await Deno.stdout.write(Uint8Array.of(10)).catch(ignore); // The adapter may connect now.
    const exitCode = await command.done;
    outcome = stopped ?? { state: exitCode === 0 ? "completed" : "failed", exitCode };
    // With the runner gone, nobody could end what the command left behind.
    command.kill();
  } catch (error) {
    outcome = { state: "failed", note: messageOf(error) };
  }

  saveLog();
  saveStatus({ v: 1, outcome });
  server.close();
  if (Deno.build.os !== "windows") remove(dirname(job.socket));
  sendOutput();
  tell({ outcome });
  await new Promise<void>((resolve) => adapter ? adapter.on("close", resolve).end() : resolve());
  Deno.exit(0);
}
