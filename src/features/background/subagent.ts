/** Runs a subagent: a full session of its own, which takes over its parent's set-up. @module */
import { join } from "node:path";
import { abortable, onAbort } from "../../base/async.ts";
import { listDir } from "../../base/disk.ts";
import { logFailure } from "../../base/log.ts";
import type { TaskRecord } from "../../history/records.ts";
import { readSessionFile, type SessionFile } from "../../history/session_file.ts";
import type { Editor } from "../../session/editor.ts";
import type { Outcome } from "../../session/events.ts";
import { Instructions } from "../instructions.ts";
import { textPrompt } from "../../session/turn/prompt.ts";
import { Session } from "../../session/session.ts";
import type { Sessions } from "../../session/host/host.ts";
import { addTokens, noTokens } from "../../session/turn/turn.ts";
import type { TaskOutcome } from "./runner_protocol.ts";
import type { TaskRun } from "./task.ts";

export const MAX_DEPTH = 3;
/** At each depth by itself, so that parents waiting for their children cannot starve them. */
const MAX_RUNNING = 8;

const waitingRooms = new WeakMap<Sessions, { running: number; waiting: (() => void)[] }[]>();

export function depthOf({ parent }: Session): number {
  return parent ? depthOf(parent) + 1 : 0;
}

export async function runSubagent(
  parent: Session,
  task: TaskRecord,
  place: { folder: string; editor: Editor },
  run: TaskRun,
): Promise<TaskOutcome> {
  const child = childOf(parent, task.sessionId!, place);
  child.choices.inherit(parent.pi.info);
  parent.host.children.set(child.id, child);
  const stopListening = onAbort(run.signal, () => void child.close());
  using slot = new DisposableStack();
  try {
    slot.defer(await takeSlot(parent, run.signal));
    await child.setUp();
    run.signal.throwIfAborted();
    child.announce();
    const turn = child.turns.prompt(textPrompt(task.text), { prompted: true });
    const outcome = await turn.ended.promise;
    run.output(turn.answer);
    return outcomeOf(outcome);
  } finally {
    stopListening();
    await child.close();
    parent.host.children.delete(child.id);
    await charge(parent, child).catch(logFailure("add a subagent's cost to its parent"));
  }
}

export function childOf(
  parent: Session,
  id: string,
  { folder, editor }: { folder: string; editor: Editor },
  file?: SessionFile,
): Session {
  const setup = { ...parent.place.setup, instructions: parent.feature(Instructions).text };
  return new Session(parent.host, { setup, editor, file, child: { parent, id, folder } });
}

export function readChildFile(folder: string, sessionId: string): SessionFile | undefined {
  const name = listDir(folder).find(({ name }) => name.endsWith(`_${sessionId}.jsonl`))?.name;
  try {
    return name ? readSessionFile(join(folder, name)) : undefined;
  } catch (error) {
    return logFailure("read a subagent's session")(error);
  }
}

function outcomeOf(outcome: Outcome): TaskOutcome {
  if (outcome.reason === "end_turn") return { state: "completed" };
  if (outcome.reason === "cancelled") return { state: "stopped" };
  return {
    state: "failed",
    note: outcome.reason === "error" ? outcome.failure.message : `It stopped with ${outcome.reason}`,
  };
}

/** Adds all that the child's file records, its own subagents and a cut-off turn included, to the parent's totals. */
async function charge(parent: Session, child: Session): Promise<void> {
  const used = (child.read()?.entries ?? []).flatMap((entry) => {
    const carrier = entry.type === "message" ? entry.message : entry;
    return ("usage" in carrier && carrier.usage) || [];
  });
  if (used.length === 0) return;
  const tokens = used.reduce(addTokens, noTokens());
  const cost = { input: 0, output: 0, cacheRead: 0, cacheWrite: 0, total: 0 };
  for (const usage of used) for (const key of Object.keys(cost) as (keyof typeof cost)[]) cost[key] += usage.cost[key];
  const totalTokens = used.reduce((sum, usage) => sum + usage.totalTokens, 0);
  const { provider = "", id: model = "" } = child.pi.info.model ?? {};
  await parent.pi.call("appendUsage", { kind: "subagent", provider, model, usage: { ...tokens, totalTokens, cost } });
}

/** Waits until fewer than the most subagents run. Returns the function that gives the place up. */
async function takeSlot(parent: Session, signal: AbortSignal): Promise<() => void> {
  const rooms = waitingRooms.get(parent.host) ?? waitingRooms.set(parent.host, []).get(parent.host)!;
  const room = rooms[depthOf(parent)] ??= { running: 0, waiting: [] };
  while (room.running >= MAX_RUNNING) {
    await abortable(new Promise<void>((resolve) => room.waiting.push(resolve)), signal);
  }
  room.running++;
  return () => {
    room.running--;
    for (const wake of room.waiting.splice(0)) wake();
  };
}
