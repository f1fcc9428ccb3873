/** Runs a subagent: a full session of its own, which takes over its parent's set-up. @module */
import { join } from "node:path";
import { abortable, onAbort } from "../../base/async.ts";
import { listDir } from "../../base/disk.ts";
import { logFailure } from "../../base/log.ts";
import type { UsageRecord } from "../../channel/pi_types.ts";
import { readSessionFile, type SessionFile } from "../../history/session_file.ts";
import type { Subagent } from "../../session/context.ts";
import type { Outcome } from "../../session/events.ts";
import { addTokens, noTokens } from "../../session/turn/turn.ts";
import type { TaskOutcome } from "./runner_protocol.ts";
import type { TaskRun } from "./task.ts";

export const MAX_DEPTH = 3;
const MAX_RUNNING = 8;

/** Limits how many subagents run at each depth by itself, so that parents waiting for their children cannot starve them. */
export class SubagentSlots {
  readonly #depths: { running: number; waiting: (() => void)[] }[] = [];

  async take(depth: number, signal: AbortSignal): Promise<Disposable> {
    const slots = this.#depths[depth] ??= { running: 0, waiting: [] };
    while (slots.running >= MAX_RUNNING) {
      await abortable(new Promise<void>((resolve) => slots.waiting.push(resolve)), signal);
    }
    slots.running++;
    return {
      [Symbol.dispose](): void {
        slots.running--;
        for (const wake of slots.waiting.splice(0)) wake();
      },
    };
  }
}

export async function runSubagent(
  child: Subagent,
  task: string,
  slot: Promise<Disposable>,
  run: TaskRun,
): Promise<TaskOutcome> {
  const stopListening = onAbort(run.signal, () => void child.close());
  using held = new DisposableStack();
  try {
    held.use(await slot);
    const turn = await child.start(task, run.signal);
    const outcome = await turn.ended;
    run.output(turn.answer);
    return outcomeOf(outcome);
  } finally {
    stopListening();
    await child.close();
  }
}

export function readChildFile(folder: string, sessionId: string): SessionFile | undefined {
  const name = listDir(folder).find(({ name }) => name.endsWith(`_${sessionId}.jsonl`))?.name;
  try {
    return name ? readSessionFile(join(folder, name)) : undefined;
  } catch (error) {
    return logFailure("read a subagent's session")(error);
  }
}

/** All that the child's file records, its own subagents and a cut-off turn included. */
export function usageOf(child: Subagent): UsageRecord | undefined {
  const used = (child.journal.read()?.entries ?? []).flatMap((entry) => {
    const carrier = entry.type === "message" ? entry.message : entry;
    return ("usage" in carrier && carrier.usage) || [];
  });
  if (used.length === 0) return undefined;
  const tokens = used.reduce(addTokens, noTokens());
  const cost = { input: 0, output: 0, cacheRead: 0, cacheWrite: 0, total: 0 };
  for (const usage of used) for (const key of Object.keys(cost) as (keyof typeof cost)[]) cost[key] += usage.cost[key];
  const totalTokens = used.reduce((sum, usage) => sum + usage.totalTokens, 0);
  const { provider = "", id: model = "" } = child.model ?? {};
  return { kind: "subagent", provider, model, usage: { ...tokens, totalTokens, cost } };
}

function outcomeOf(outcome: Outcome): TaskOutcome {
  if (outcome.reason === "end_turn") return { state: "completed" };
  if (outcome.reason === "cancelled" || outcome.reason === "max_turn_requests") return { state: "stopped" };
  const note = outcome.reason === "error" ? outcome.failure.message : `It stopped with ${outcome.reason}`;
  return { state: "failed", note };
}
