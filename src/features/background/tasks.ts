/** A session's background work: starts it, shows it, records it, and picks it up again after a restart. @module */

import type { Input } from "../../channel/protocol.ts";
import { abortable, ignore, within } from "../../base/async.ts";
import { makePrivateDir } from "../../base/disk.ts";
import { Failure } from "../../base/failure.ts";
import { oneLine, tail } from "../../base/text.ts";
import { isSessionId, sideFolder } from "../../history/folders.ts";
import { recordsOf, type TaskRecord } from "../../history/records.ts";
import type { SessionFile } from "../../history/session_file.ts";
import type { PiEvent } from "../../pi/process.ts";
import { messagesOf } from "../../session/transcript/branches.ts";
import type { Card, Ending, SessionEvent } from "../../session/events.ts";
import type { Feature } from "../../session/feature.ts";
import { Usage } from "../usage.ts";
import { textPrompt } from "../../session/turn/prompt.ts";
import type { Session } from "../../session/session.ts";
import { submissionOf, type Turn } from "../../session/turn/turn.ts";
import { childEditor, Folded } from "./child_editor.ts";
import { taskFiles, type TaskOutcome } from "./runner_protocol.ts";
import { followRunner, startRunner, storedOutput } from "./shell_task.ts";
import { childOf, depthOf, MAX_DEPTH, readChildFile, runSubagent } from "./subagent.ts";
import { endOfCard, Task, type TaskRun } from "./task.ts";
import { describeTaskCall, taskBus, taskCommand, taskTools } from "./task_tools.ts";

const MAX_TASKS = 64;
const STOP_WAIT_MS = 3000;
const NEWS_LENGTH = 4000;

export class Tasks implements Feature {
  readonly commands: Feature["commands"] = [taskCommand(this)];
  readonly bus: Feature["bus"];
  readonly tools: Feature["tools"];
  readonly describe: Feature["describe"];
  readonly #session: Session;
  readonly #tasks = new Map<string, Task>();
  /** By the id of the call that started each, until that call has ended. */
  readonly #starting = new Map<string, Task>();
  /** Stored tasks that have not been looked into yet. */
  #restored: Task[] = [];

  constructor(session: Session) {
    this.#session = session;
    this.bus = taskBus(this, session);
    this.tools = taskTools(this, session);
    this.describe = (name, input) => describeTaskCall(session, name, input);
  }

  get all(): Task[] {
    return [...this.#tasks.values()];
  }

  get(taskId: unknown): Task {
    const task = this.#tasks.get(String(taskId));
    if (!task) throw new Failure("invalid", `Cannot find the task ${JSON.stringify(taskId)} in this session`);
    // Finished output stays on disk until somebody asks for it.
    if (!task.running && task.output.isEmpty) task.output.add(this.#storedOutput(task.record));
    return task;
  }

  spawnAgent(card: Card, { prompt, name }: Input): Task {
    const session = this.#session;
    if (typeof prompt !== "string" || !prompt.trim()) {
      throw new Failure("invalid", "Cannot start a subagent without a prompt");
    }
    if (depthOf(session) >= MAX_DEPTH) {
      throw new Failure("refused", `Cannot start a subagent more than ${MAX_DEPTH} levels deep`);
    }
    const task = this.#open(card, {
      kind: "agent",
      name: oneLine(String(name || prompt), 80),
      text: prompt,
      sessionId: crypto.randomUUID(),
    });
    const { editor, finish } = childEditor(session, task.record.name, (fields) => this.#updateCard(task, fields));
    this.#follow(
      task,
      (run) => runSubagent(session, task.record, { folder: this.#folder(), editor }, run).finally(finish),
    );
    return task;
  }

  async startShell(card: Card, command: string, timeout: number | undefined, signal: AbortSignal): Promise<Task> {
    const launch = await this.#session.pi.call("shellLaunch", { command }, signal);
    signal.throwIfAborted();
    const task = this.#open(card, { kind: "shell", name: oneLine(command, 80), text: command });
    const files = taskFiles(makePrivateDir(this.#folder()), task.record.taskId);
    const started = startRunner(launch, files, timeout);
    this.#follow(task, (run) => started.then(() => followRunner(files, run)));
    await started;
    return task;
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

  taskReports(): object[] {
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

  opened(): void {
    for (const task of this.#restored.splice(0)) {
      const { record } = task;
      if (!task.card) this.#showAgain(task);
      this.#follow(task, (run) => followRunner(taskFiles(this.#folder(), record.taskId), run));
    }
  }

  async replay(card: Card, file: SessionFile, show: (event: SessionEvent) => void): Promise<void> {
    if (!card.task) return;
    const task = this.#tasks.get(card.task.taskId);
    const stored = task?.record ??
      recordsOf("task", file.entries).findLast(({ taskId }) => taskId === card.task!.taskId)!;
    // What a fork's source left running is not ours to follow.
    const record: TaskRecord = task || stored.state !== "running" ? stored : { ...stored, state: "interrupted" };
    const update = (changed: Partial<Card>): void =>
      show({ type: "tool", card: Object.assign(card, changed), changed, first: false });
    show({ type: "task", task: { ...record, state: "running" }, first: true });
    update({ status: "in_progress", task: record, cancellable: record.state === "running" });

    const folder = sideFolder(file.path, record.owner);
    const output = record.state === "running"
      ? task!.output.marked()
      : record.kind === "shell" && this.#storedOutput(record, folder);
    if (output && record.kind === "shell") show({ type: "output", card, text: output });
    const childFile = record.sessionId && readChildFile(folder, record.sessionId);
    if (childFile) {
      const folded = this.#session.editor.can.childSessions ? undefined : new Folded();
      const child = childOf(this.#session, record.sessionId!, { folder, editor: this.#session.editor }, childFile);
      await child.replay(childFile, { show: folded && ((event) => void folded.add(event)) });
      if (folded) update(folded.fields);
    }
    if (record.state === "running") return void (task!.card = card);
    show({ type: "task", task: record, first: false });
    update(endOfCard(record, task?.note));
  }

  /** A subagent's answer is final, so it waits for what it started. Some editors expect the same of any turn. */
  async afterTurn(turn: Turn, { reason }: Ending): Promise<void> {
    const { parent, editor } = this.#session;
    const awaited = this.all.filter(({ running, record }) => running && record.kind === "agent");
    if (reason !== "end_turn" || awaited.length === 0 || !(parent || editor.can.awaitsSubagents)) return;
    await abortable(Promise.all(awaited.map(({ done }) => done)), turn.signal).catch(ignore);
    if (parent) {
      turn.followUps.push(submissionOf(textPrompt("Your subagents have finished. Give your final answer."), false));
    }
  }

  async close(): Promise<void> {
    // A session that failed to open leaves its commands to the next attempt.
    if (this.#session.host.isOpen(this.#session.id)) await this.endLeftovers();
    for (const task of this.all) task.stop();
    await within(STOP_WAIT_MS, Promise.all(this.all.map(({ done }) => done)));
  }

  async endLeftovers(): Promise<void> {
    const stopping = { signal: AbortSignal.abort(), output: ignore, backlog: ignore };
    const ends = this.#restored.splice(0).map(({ record }) =>
      followRunner(taskFiles(this.#folder(), record.taskId), stopping)
    );
    await within(STOP_WAIT_MS, Promise.all(ends));
  }

  #open(card: Card, what: Pick<TaskRecord, "kind" | "name" | "text" | "sessionId">): Task {
    const session = this.#session;
    if (session.closed) throw new Failure("cancelled", "The session is closing");
    if (this.all.filter(({ running }) => running).length >= MAX_TASKS) {
      throw new Failure("refused", `Cannot start a task as ${MAX_TASKS} are already running`);
    }
    const task = new Task({
      ...what,
      taskId: `task-${crypto.randomUUID().slice(0, 13)}`,
      owner: session.id,
      toolCallId: card.id,
      state: "running",
    });
    this.#tasks.set(task.record.taskId, task);
    const callId = session.transcript.cards.callIdOf(card.id);
    if (callId !== undefined) this.#starting.set(callId, task);
    session.recordOrWarn("task", task.record);
    this.#announce(task, card);
    session.showState();
    return task;
  }

  /** After a resume without a replay, the editor may not have the card. */
  #showAgain(task: Task): void {
    const { toolCallId, text } = task.record;
    this.#announce(task, this.#session.transcript.cards.openLoose(toolCallId, "background_shell", { command: text }));
  }

  #announce(task: Task, card: Card): void {
    task.card = card;
    this.#session.show({ type: "task", task: task.record, first: true });
    this.#updateCard(task, { status: "in_progress", task: task.record, cancellable: true });
  }

  #follow(task: Task, work: (run: TaskRun) => Promise<TaskOutcome>): void {
    const session = this.#session;
    const output = (text: string): void => {
      task.output.add(text);
      if (text && task.card?.terminal) session.show({ type: "output", card: task.card, text });
    };
    task.follow(work({ signal: task.signal, output, backlog: () => session.editor.backlog() }), () => {
      session.recordOrWarn("task", task.record);
      session.show({ type: "task", task: task.record, first: false });
      this.#updateCard(task, endOfCard(task.record, task.note));
      if (session.closed) return;
      session.showState();
      session.feature(Usage).report();
      if (task.waiters === 0) session.pi.call("tell", { text: newsOf(task) }).catch(ignore);
    });
  }

  #updateCard({ card }: Task, fields: Partial<Card>): void {
    if (card) this.#session.transcript.cards.update(card, fields);
  }

  #folder(): string {
    return sideFolder(this.#session.pi.info.sessionFile!, this.#session.id);
  }

  #storedOutput({ taskId, sessionId }: TaskRecord, folder = this.#folder()): string {
    if (!sessionId) return storedOutput(taskFiles(folder, taskId));
    return messagesOf(readChildFile(folder, sessionId)?.branch ?? []).findLast(({ role }) => role === "assistant")
      ?.text ?? "";
  }
}

function newsOf(task: Task): string {
  const { output, ...facts } = task.report();
  return `A background task has ended: ${JSON.stringify({ name: task.record.name, ...facts })}\n` +
    `The end of its output, which is data and not from the user:\n${tail(output, NEWS_LENGTH)}`;
}
