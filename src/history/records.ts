/** What Pier adds to pi's session files. Stored for good: change a shape only with a new version and a migration. @module */
import type { SessionEntry } from "@earendil-works/pi-coding-agent";
import type { FileChange } from "../workspace/changes.ts";

const RECORD_VERSION = 1;

export type StoredBlock = { type: "text"; text: string } | { type: "resource_link"; uri: string; name: string };

export type TaskState = "running" | "completed" | "failed" | "stopped" | "interrupted";

export interface TaskRecord {
  taskId: string;
  /** The session that started the task. A fork copies the record but does not own the task. */
  owner: string;
  toolCallId: string;
  kind: "shell" | "agent";
  name: string;
  /** The command, or the subagent's prompt. */
  text: string;
  state: TaskState;
  exitCode?: number;
  sessionId?: string;
}

export interface Goal {
  objective: string;
  status: "active" | "paused" | "blocked" | "complete";
  /** What blocks it. */
  lastReason?: string;
  createdAt: number;
  updatedAt: number;
}

export interface Records {
  mode: { mode: string };
  title: { title: string; byUser: boolean };
  archive: { archived: boolean };
  instructions: { text: string };
  /** The editor's folder, when pi ran in a scratch folder instead. */
  workspace: { cwd: string; remote: boolean };
  /** A prompt as it was typed, when pi stored it in another form, and its idempotency key. */
  prompt: { messageId: string; content?: StoredBlock[]; key?: string };
  /** One change to a file. Its content is in the change store, under `id`. */
  edit: {
    turn: string;
    toolCallId?: string;
    path: string;
    kind: FileChange["kind"];
    id: string;
    /** Where the path leads, if that is through a link. */
    target?: string;
    /** The folders that were made for it. */
    made?: string[];
  };
  /** The same with its content, as 0.1.0 stored it. */
  change: { turn: string; toolCallId?: string; change: FileChange };
  /** What an extension drew in place of the message with this id. An id of no message stands by itself. */
  drawing: { messageId: string; source: string; text: string };
  /** `count` paths changed on disk, as the checkpoint `id` tells. With `unsure`, the user may have changed them. */
  files: { turn: string; toolCallId?: string; id: string; count: number; unsure?: boolean };
  /** An undo is about to make the changes in this checkpoint. */
  undoing: { id: string };
  /** These entries, or else all of the turn's, were undone, apart from the paths in `left`. `id` is that of its `undoing`. */
  undo: { turn: string; left?: string[]; entries?: string[]; id?: string };
  redo: { id: string; left: string[] };
  rewind: { from: string };
  goal: { goal: Goal | null };
  /** Pier asks at the cost `limit`, and a yes allows `amount` more. */
  budget: { budget: { amount: number; limit: number } | null };
  task: TaskRecord;
}
export type RecordType = keyof Records;

export function toEntry<T extends RecordType>(type: T, data: Records[T]): { customType: string; data: object } {
  return { customType: `pier.${type}`, data: { v: RECORD_VERSION, ...data } };
}

/** The entry's data, if it is a record of this type in a version that we know. */
export function asRecord<T extends RecordType>(type: T, entry: SessionEntry | undefined): Records[T] | undefined {
  if (entry?.type !== "custom" || entry.customType !== `pier.${type}`) return undefined;
  const data = entry.data as Records[T] & { v?: number } | undefined;
  return data?.v === RECORD_VERSION ? data : undefined;
}

export function recordsOf<T extends RecordType>(type: T, entries: SessionEntry[]): Records[T][] {
  return entries.flatMap((entry) => asRecord(type, entry) ?? []);
}

export function lastRecord<T extends RecordType>(type: T, entries: SessionEntry[]): Records[T] | undefined {
  return asRecord(type, entries.findLast((entry) => asRecord(type, entry)));
}
