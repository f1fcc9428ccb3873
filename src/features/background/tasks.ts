/** A session's background work: starts it, shows it, records it, and picks it up again after a restart. @module */
import { ignore, within } from "../../base/async.ts";
import { makePrivateDir } from "../../base/disk.ts";
import { Failure } from "../../base/failure.ts";
import { logFailure } from "../../base/log.ts";
import { oneLine } from "../../base/text.ts";
import type { Input } from "../../channel/protocol.ts";
import { isSessionId, sideFolder } from "../../history/folders.ts";
import { recordsOf, type TaskRecord } from "../../history/records.ts";
import type { SessionFile } from "../../history/session_file.ts";
import type { PiEvent } from "../../pi/records.ts";
import type { Needs } from "../../session/context.ts";
import type { Card, SessionEvent } from "../../session/events.ts";
import type { Feature } from "../../session/feature.ts";
import type { FeatureTool } from "../../session/tool.ts";
import { messagesOf } from "../../session/transcript/branches.ts";
import type { Repeats } from "../brakes/repeats.ts";
import type { Instructions } from "../instructions.ts";
import type { Usage } from "../usage.ts";
import { childEditor } from "./child_editor.ts";
import { taskFiles, type TaskOutcome } from "./runner_protocol.ts";
import { followRunner, startRunner, storedOutput } from "./shell_task.ts";
import { MAX_DEPTH, readChildFile, runSubagent, type SubagentSlots, usageOf } from "./subagent.ts";
import { endOfCard, Task, type TaskRun } from "./task.ts";
import type { Roles } from "./roles.ts";
import type { Wakeups } from "./wakeups.ts";
import {
  type AgentJob,
  describeTaskCall,
  type ShellJob,
  taskBus,
  taskCommand,
  type TaskControl,
  taskTools,
} from "./task_tools.ts";

const MAX_TASKS = 64;
const STOP_WAIT_MS = 3000;

type Parts = Needs<
  | "asker"
  | "cards"
  | "choices"
  | "confinement"
  | "editor"
  | "edits"
  | "hider"
  | "journal"
  | "out"
  | "pi"
  | "self"
  | "shell"
  | "turns"
  | "workplace"
>;

interface Others {
  instructions: Pick<Instructions, "text">;
  repeats: Pick<Repeats, "afterTask">;
  roles: Pick<Roles, "get" | "summary">;
  slots: SubagentSlots;
  wakeups: Pick<Wakeups, "expect" | "ended">;
  usage: Pick<Usage, "takeOver">;
}

export class Tasks implements Feature, TaskControl {
  readonly commands: Feature["commands"] = [taskCommand(this)];
  readonly bus: Feature["bus"];

  readonly #tasks = new Map<string, Task>();
  /** By the id of the call that started each, until that call has ended. */
  readonly #starting = new Map<string, Task>();
  /** Stored tasks that have not been looked into yet. */
  #restored: Task[] = [];

  constructor(private readonly parts: Parts, private readonly others: Others) {
    this.bus = taskBus(this, parts, others.roles);
  }

  get all(): Task[] {
    return [...this.#tasks.values()];
  }

  get(taskId: string): Task {
    const task = this.#tasks.get(taskId);
    if (!task) throw new Failure("invalid", `Cannot find the task ${JSON.stringify(taskId)} in this session`);
    // Finished output stays on disk until somebody asks for it.
    if (!task.running && task.output.isEmpty) task.output.add(this.#storedOutput(task.record));
    return task;
  }

  spawnAgent(card: Card, { prompt, name, agent }: AgentJob): Task {
    const { journal, self } = this.parts;
    if (self.depth >= MAX_DEPTH) {
      throw new Failure("refused", `Cannot start a subagent more than ${MAX_DEPTH} levels deep`);
    }
    const role = this.others.roles.get(agent);
    const id = crypto.randomUUID();

    const task = this.#open(card, { kind: "agent", name: oneLine(name || prompt, 80), text: prompt, sessionId: id });
    const look = { id, name: task.record.name, asSession: this.parts.editor.can.childSessions };
    const { editor, finish } = childEditor(this.parts, look, (fields) => this.#updateCard(task, fields));
    this.others.wakeups.expect(task);
    this.#follow(task, async (run) => {
      const child = self.spawn({
        id,
        folder: journal.sideFolder,
        editor,
        instructions: this.others.instructions.text,
        role,
      });
      if (look.asSession) task.child = child;
      try {
        return await runSubagent(child, prompt, this.others.slots.take(self.depth, run.signal), run);
      } finally {
        await this.others.usage.takeOver(id, usageOf(child)).catch(logFailure("add a subagent's cost to its parent"));

        finish(run.signal.aborted);
        task.child = undefined;
      }
    });
    return task;
  }

  async startShell(card: Card, { command, timeout, wake }: ShellJob, signal: AbortSignal): Promise<Task> {
    const { cards, journal, pi, shell } = this.parts;
    const callId = cards.callIdOf(card.id) ?? "";
    const { launch } = await shell.prepare(callId, await pi.call("shellLaunch", { command }, signal), "background");
    signal.throwIfAborted();
    const task = this.#open(card, { kind: "shell", name: oneLine(command, 80), text: command });
    const files = taskFiles(makePrivateDir(journal.sideFolder), task.record.taskId);
    if (wake) this.others.wakeups.expect(task);
    const started = startRunner(launch, files, timeout);
    this.#follow(task, (run) => this.#watching(task, () => started.then(() => followRunner(files, run)), callId));
    await started;
    return task;
  }

  tools(): FeatureTool[] {
    return taskTools(this, this.parts, this.others.roles);
  }

  describe(name: string, input: Input | undefined): Partial<Card> | undefined {
    return describeTaskCall(this.parts.workplace.roots, name, input);
  }

  /** A cancel may overtake the answer of a call that has started a task. The model is then told that none was started. */
  piEvent(event: PiEvent): void {
    if (event.type !== "tool_execution_end") return;
    if (event.isError) this.#starting.get(event.toolCallId)?.stop();
    this.#starting.delete(event.toolCallId);
  }

  tasks(): TaskRecord[] {
    return this.all.map(({ record }) => record);
  }

  /** Each task, with the end of its output. */
  reports(): object[] {
    return this.all.map(({ record }) => this.get(record.taskId).report());
  }

  stop(id: string): boolean {
    const task = this.all.find(({ record, running }) =>
      running && [record.taskId, record.toolCallId, record.sessionId].includes(id)
    );
    task?.stop();
    return task !== undefined;
  }

  restore({ entries, header }: SessionFile): void {
    const own = recordsOf("task", entries).filter(({ owner, taskId }) => owner === header.id && isSessionId(taskId));
    for (const record of own) this.#tasks.set(record.taskId, new Task(record));
    // A subagent ends with the adapter that ran it, and is never run again.
    for (const task of this.all) {
      if (task.running && task.record.kind === "agent") task.record = { ...task.record, state: "interrupted" };
    }
    this.#restored = this.all.filter(({ running }) => running);
  }

  handOver(): void {
    for (const task of this.all) task.handOver.abort();
    this.#tasks.clear();
  }

  opened(): void {
    // An editor that opens the session again has to be told of what is still running.
    for (const task of this.all.filter((task) => task.running && !this.#restored.includes(task))) {
      this.parts.out.show({ type: "task", task: task.record, first: false });
      this.#updateCard(task, { title: task.card?.title, cancellable: true });
      task.child?.announce();
      task.child?.showState();
    }
    for (const task of this.#restored.splice(0)) {
      const { toolCallId, text: command } = task.record;
      // After a resume without a replay, the editor may not have the card.
      if (!task.card) this.#announce(task, this.parts.cards.openLoose(toolCallId, "background_shell", { command }));
      this.#follow(task, (run) => this.#watching(task, () => this.#followRunner(task, run)));
    }
  }

  async replay(card: Card, file: SessionFile, show: (event: SessionEvent) => void): Promise<void> {
    if (!card.task) return;
    const { editor, self } = this.parts;
    const { taskId } = card.task;
    const task = this.#tasks.get(taskId);
    const stored = task?.record ?? recordsOf("task", file.entries).findLast((other) => other.taskId === taskId) ??
      card.task;
    // What a fork's source left running is not ours to follow.
    const record: TaskRecord = task || stored.state !== "running" ? stored : { ...stored, state: "interrupted" };
    const update = (changed: Partial<Card>): void =>
      show({ type: "tool", card: Object.assign(card, changed), changed, first: false });
    const { sessionId: id } = record;
    // A child has one parent, so a fork shows its source's subagents only inside their cards.
    const isForeign = id !== undefined && record.owner !== self.id;

    if (!isForeign) show({ type: "task", task: { ...record, state: "running" }, first: true });
    update({
      status: "in_progress",
      task: isForeign ? { ...record, sessionId: undefined } : record,
      cancellable: record.state === "running",
    });
    const folder = sideFolder(file.path, record.owner);
    const output = record.kind === "shell" &&
      (task?.running ? task.output.marked() : this.#storedOutput(record, folder));
    if (output) show({ type: "output", card, text: output });
    const childFile = id && !task?.child && readChildFile(folder, id);
    await task?.child?.showAgain(ignore);
    if (childFile) {
      const look = { id, name: record.name, asSession: editor.can.childSessions && !isForeign };
      const own = childEditor(this.parts, look, update);
      await self.spawn({ id, folder, editor: own.editor, instructions: "", file: childFile }).replay(childFile);
      own.finish(false);
    }
    if (task?.running) return void (task.card = card);
    if (!isForeign) show({ type: "task", task: record, first: false });
    update(endOfCard(record, task?.note));
  }

  async close(forGood: boolean): Promise<void> {
    const stopping = { signal: AbortSignal.abort(), output: ignore, backlog: ignore };
    // An adapter that was killed may have left these running.
    const leftovers = forGood ? this.#restored.splice(0).map((task) => this.#followRunner(task, stopping)) : [];
    await within(STOP_WAIT_MS, Promise.all([...leftovers, ...this.all.map((task) => task.stop())]));
  }

  /** What changed is surely the command's doing only if it ends by itself, in the turn that started it. */
  async #watching(task: Task, follow: () => Promise<TaskOutcome>, callId = ""): Promise<TaskOutcome> {
    const { confinement, edits, turns } = this.parts;
    const [work, turn] = [edits.work(task.record.toolCallId, { callId }), turns.current];
    void edits.checkpoints.beginBackground(work);
    const outcome = await follow().catch((error) => task.outcomeOf(error));
    await edits.checkpoints.endBackground(work, {
      unsure: !turn || turn !== turns.current || outcome.exitCode === undefined,
    });
    const note = await confinement.ended(callId, {
      failed: outcome.state === "failed",
      output: task.output.read().output,
    }, true);
    return note ? { ...outcome, note: [outcome.note, note].join("\n").trim() } : outcome;
  }

  #followRunner({ record }: Task, run: TaskRun): Promise<TaskOutcome> {
    return followRunner(taskFiles(this.parts.journal.sideFolder, record.taskId), run);
  }

  #open(card: Card, what: Pick<TaskRecord, "kind" | "name" | "text" | "sessionId">): Task {
    const { cards, journal, self } = this.parts;
    if (self.closed) throw new Failure("cancelled", "The session is closing");
    if (this.all.filter(({ running }) => running).length >= MAX_TASKS) {
      throw new Failure("refused", `Cannot start a task as ${MAX_TASKS} are already running`);
    }
    const task = new Task({
      ...what,
      taskId: `task-${crypto.randomUUID().slice(0, 13)}`,
      owner: self.id,
      toolCallId: card.id,
      state: "running",
    });
    this.#tasks.set(task.record.taskId, task);
    const callId = cards.callIdOf(card.id);
    if (callId !== undefined) this.#starting.set(callId, task);
    journal.appendOrWarn("task", task.record);
    this.#announce(task, card);
    self.showState();
    return task;
  }

  #announce(task: Task, card: Card): void {
    task.card = card;
    this.parts.out.show({ type: "task", task: task.record, first: true });
    this.#updateCard(task, { status: "in_progress", task: task.record, cancellable: true });
  }

  #follow(task: Task, work: (run: TaskRun) => Promise<TaskOutcome>): void {
    const { editor, journal, out, self } = this.parts;
    const output = (printed: string): void => {
      const text = this.parts.hider.hide(printed);
      task.output.add(text);
      if (text && task.card?.terminal) out.show({ type: "output", card: task.card, text });
    };
    task.follow(
      work({ signal: task.signal, handedOver: task.handOver.signal, output, backlog: () => editor.backlog() }),
      () => {
        journal.appendOrWarn("task", task.record);
        out.show({ type: "task", task: task.record, first: false });
        this.#updateCard(task, endOfCard(task.record, task.note));
        if (self.closed) return;
        self.showState();
        this.others.repeats.afterTask(task).catch(logFailure("count a task's failure"));
        this.others.wakeups.ended(task);
      },
    );
  }

  #updateCard({ card }: Task, fields: Partial<Card>): void {
    if (card) this.parts.cards.update(card, fields);
  }

  #storedOutput({ taskId, sessionId }: TaskRecord, folder = this.parts.journal.sideFolder): string {
    if (!sessionId) return storedOutput(taskFiles(folder, taskId));
    return messagesOf(readChildFile(folder, sessionId)?.branch ?? []).findLast(({ role }) => role === "assistant")
      ?.text ?? "";
  }
}
