/** What the adapter and a background command's runner say to each other, as JSON lines on a private socket. @module */
import { join } from "node:path";
import type { ShellLaunch } from "../../channel/protocol.ts";
import { checkedId } from "../../history/folders.ts";
import type { TaskState } from "../../history/records.ts";

/** How much of a task's output is kept, from its end. */
export const OUTPUT_BYTES = 256 * 1024;

/** Given on the runner's stdin, since a command line is public. */
export interface RunnerJob {
  launch: ShellLaunch;
  socket: string;
  files: TaskFiles;
  timeoutMs?: number;
  /** How long the command may go on with no adapter attached. */
  orphanMs: number;
  /** With no adapter attached, the command ends when this process does. */
  editorPid?: number;
}

export interface TaskOutcome {
  state: Exclude<TaskState, "running">;
  exitCode?: number;
  note?: string;
}

export type FromRunner = { pid: number } | { output: string } | { outcome: TaskOutcome };

export interface TaskFiles {
  log: string;
  /** The socket's address while the task runs, and its outcome afterwards. */
  status: string;
}

export type TaskStatus = { v: 1 } & ({ socket: string } | { outcome: TaskOutcome });

export function taskFiles(folder: string, taskId: string): TaskFiles {
  const stem = join(folder, checkedId(taskId));
  return { log: `${stem}.log`, status: `${stem}.json` };
}
