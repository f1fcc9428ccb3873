/** Reads pi's session files, and writes to one that no pi has open. @module */
import { join } from "node:path";
import type { SessionEntry, SessionHeader } from "@earendil-works/pi-coding-agent";
import { appendText, writeAtomically } from "../base/disk.ts";
import { Failure, unlessThrown } from "../base/failure.ts";
import { lineSplitter } from "../base/lines.ts";
import { realPath } from "../workspace/roots.ts";
import { type Records, type RecordType, toEntry } from "./records.ts";

export interface SessionFile {
  path: string;
  header: SessionHeader;
  /** In the order written, on every branch. */
  entries: SessionEntry[];
  /** From the root to the current position, which is the last entry written. */
  branch: SessionEntry[];
}

/** An entry without its place in the tree. */
export type Draft = { type: SessionEntry["type"] } & Record<string, unknown>;

const CHUNK_BYTES = 1024 * 1024;

export function readSessionFile(path: string): SessionFile {
  const [header, ...entries] = readEntries(path, 0).entries as [SessionHeader?, ...SessionEntry[]];
  if (!isHeader(header)) throw new Failure("invalid", `Cannot read "${path}" as it is not a pi session`);
  // The first format was a plain list.
  if ((header.version ?? 1) < 2) {
    entries.forEach((entry, index) =>
      Object.assign(entry, { id: `${index}`, parentId: index ? `${index - 1}` : null })
    );
  }
  return { path, header, entries, branch: branchTo(entries, entries.at(-1)?.id) };
}

export function isHeader(value: SessionHeader | undefined): value is SessionHeader {
  return value?.type === "session" && typeof value.id === "string" && typeof value.cwd === "string";
}

/** The entries from a byte offset on. Like pi, it skips a line that does not parse. */
export function readEntries(path: string, offset: number): { entries: SessionEntry[]; torn: boolean } {
  using file = Deno.openSync(path);
  file.seekSync(offset, Deno.SeekMode.Start);
  const entries: SessionEntry[] = [];
  const feed = lineSplitter((line) => {
    const entry = parseEntry(line);
    if (entry) entries.push(entry);
  });
  const buffer = new Uint8Array(Math.min(CHUNK_BYTES, Math.max(1, file.statSync().size - offset)));
  let torn = false;
  for (let count = file.readSync(buffer); count; count = file.readSync(buffer)) {
    feed(buffer.subarray(0, count));
    torn = buffer[count - 1] !== 0x0a;
  }
  feed();
  return { entries, torn };
}

export function parseEntry(line: string): SessionEntry | undefined {
  const entry = unlessThrown(() => JSON.parse(line));
  const kind = entry?.type === "message" ? entry.message?.role : entry?.type;
  return typeof kind === "string" ? entry : undefined;
}

export function branchTo(entries: SessionEntry[], leafId: string | null | undefined): SessionEntry[] {
  const unvisited = new Map(entries.map((entry) => [entry.id, entry]));
  const branch: SessionEntry[] = [];
  for (let entry = unvisited.get(leafId ?? ""); entry; entry = unvisited.get(entry.parentId ?? "")) {
    unvisited.delete(entry.id);
    branch.push(entry);
  }
  return branch.reverse();
}

/** Appends at the current position. The caller holds the session's lock. */
export function appendEntries(path: string, drafts: Draft[]): void {
  const { entries } = readEntries(path, 0);
  const last = entries.at(-1) as SessionEntry | SessionHeader | undefined;
  appendText(path, toLines(placed(drafts, last?.type === "session" ? null : last?.id ?? null)));
}

/** Writes a new session that holds `branch`, followed by `drafts`. Returns its id and path. */
export function writeFork(
  source: SessionFile,
  fork: { branch: SessionEntry[]; drafts: Draft[]; cwd: string; folder: string },
): { id: string; path: string } {
  const id = crypto.randomUUID();
  const timestamp = new Date().toISOString();
  const header = { ...source.header, id, timestamp, cwd: realPath(fork.cwd), parentSession: source.path };
  const path = join(fork.folder, `${timestamp.replace(/[:.]/g, "-")}_${id}.jsonl`);
  const entries = [header, ...fork.branch, ...placed(fork.drafts, fork.branch.at(-1)?.id ?? null)];
  writeAtomically(path, toLines(entries));
  return { id, path };
}

export function writeSession(path: string, { id, cwd }: { id: string; cwd: string }, drafts: Draft[]): void {
  const header = { type: "session", version: 3, id, timestamp: new Date().toISOString(), cwd: realPath(cwd) };
  writeAtomically(path, toLines([header, ...placed(drafts, null)]));
}

function placed(drafts: Draft[], parentId: string | null): object[] {
  return drafts.map((draft) => {
    const entry = { ...draft, id: crypto.randomUUID(), parentId, timestamp: new Date().toISOString() };
    parentId = entry.id;
    return entry;
  });
}

function toLines(entries: object[]): string {
  return entries.map((entry) => `${JSON.stringify(entry)}\n`).join("");
}

export function draftOf<T extends RecordType>(type: T, data: Records[T]): Draft {
  return { type: "custom", ...toEntry(type, data) };
}
