import type { Reply } from "../../tasks/scripted_model.ts";
import type { Thread } from "./editor.ts";

/** A picture of one pixel. */
export const PNG = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8BQDwAEhQGAhKmMIQAAAABJRU5ErkJggg==";

/** A command that prints its shell's and its child's process ids, then waits. */
export const LINGER = "sleep 600 & echo pids $$ $!; wait";

export async function lingering(thread: Thread): Promise<number[]> {
  const [, ...pids] = JSON.stringify(await thread.sees(/pids \d+ \d+/)).match(/pids (\d+) (\d+)/)!;
  return pids.map(Number);
}

/** An extension whose `/pid` tells pi's process id. */
export const PID_COMMAND =
  `(pi) => pi.registerCommand("pid", { handler: async (_, ctx) => ctx.ui.notify("pid " + process.pid) })`;

export async function piPid(thread: Thread): Promise<number> {
  await thread.prompt("/pid");
  return Number([...JSON.stringify(thread.updates()).matchAll(/pid (\d+)/g)].at(-1)![1]);
}

/** The model's reply that makes one replacement in a file. */
export function edit(path: string, oldText: string, newText: string): Reply {
  return { calls: [{ name: "edit", input: { path, edits: [{ oldText, newText }] } }] };
}
