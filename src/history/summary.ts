/** What a list shows of a session file. It searches the bytes and parses only the few lines that matter. @module */
import type { SessionEntry, SessionHeader } from "@earendil-works/pi-coding-agent";
import { oneLine } from "../base/text.ts";
import type { AgentMessage } from "../channel/pi_types.ts";
import { isScratch } from "./folders.ts";
import { asRecord, type Records, type RecordType } from "./records.ts";
import { isHeader, parseEntry } from "./session_file.ts";

export interface Summary {
  id: string;
  cwd: string;
  title?: string;
  archived: boolean;
  /** Times are in Unix milliseconds. Only messages move them. */
  updatedAt: number;
  lastPromptAt?: number;
  lastTurnEndedAt?: number;
  model?: string;
  failed: boolean;
  cost: number;
  parentFile?: string;
  /** Whether Pier has written to it. */
  ours?: boolean;
}

export const TITLE_LENGTH = 80;

const COST = /"cost":\{"input":[^{}]*"total":([\d.e+-]+)/g;

export function summarize(bytes: Uint8Array): Summary | undefined {
  // One character per byte, so that a place in the text is a place in the bytes.
  const text = process.getBuiltinModule("node:buffer").Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length)
    .toString("latin1");
  const entryAt = (index: number): SessionEntry | undefined => {
    const end = text.indexOf("\n", index);
    const line = bytes.subarray(text.lastIndexOf("\n", index) + 1, end === -1 ? undefined : end);
    return parseEntry(decoder.decode(line));
  };
  /** Inside a JSON string every quote is escaped, so a needle with bare quotes finds only structure. */
  const search = <T>(from: "first" | "last", needle: string, pick: (entry?: SessionEntry) => T | undefined) => {
    const next = (index: number): number =>
      from === "first" ? text.indexOf(needle, index + 1) : text.lastIndexOf(needle, index - 1);
    // A forward search is much the faster way to learn that there is nothing to find.
    if (!text.includes(needle)) return undefined;
    for (let index = next(from === "first" ? 0 : text.length); index > 0; index = next(index)) {
      const found = pick(entryAt(index));
      if (found !== undefined) return found;
    }
  };
  const record = <T extends RecordType>(type: T): Records[T] | undefined =>
    search("last", `pier.${type}"`, (entry) => asRecord(type, entry));
  const message = <R extends "user" | "assistant">(from: "first" | "last", role: R) =>
    search(from, `"${role}"`, (entry) => {
      if (entry?.type !== "message" || entry.message.role !== role) return undefined;
      return { ...entry.message as Extract<AgentMessage, { role: R }>, at: Date.parse(entry.timestamp) || undefined };
    });

  const header = entryAt(0) as SessionHeader | undefined;
  if (!isHeader(header)) return undefined;
  const nameIn = (entry?: SessionEntry) => entry?.type === "session_info" ? entry.name ?? "" : undefined;
  const name = search("last", 'session_info"', nameIn);
  const prompt = message("last", "user");
  const answer = message("last", "assistant");
  const createdAt = header.parentSession || !prompt ? Date.parse(header.timestamp) || 0 : 0;
  return {
    id: header.id,
    cwd: (isScratch(header.cwd) && asText(record("workspace")?.cwd)) || header.cwd,
    title: asText(name) ?? asText(record("title")?.title) ??
      asText(oneLine(asTyped(textOf(message("first", "user")?.content)), TITLE_LENGTH)),
    archived: record("archive")?.archived === true,
    updatedAt: Math.max(prompt?.at ?? 0, answer?.at ?? 0, createdAt),
    lastPromptAt: prompt?.at,
    lastTurnEndedAt: answer?.stopReason === "toolUse" ? undefined : answer?.at,
    model: answer && `${answer.provider}/${answer.model}`,
    failed: answer?.stopReason === "error",
    cost: text.matchAll(COST).reduce((sum, [, total]) => sum + Number(total), 0),
    parentFile: asText(header.parentSession),
    ours: text.includes('"customType":"pier.'),
  };
}

/** One damaged value would make an editor refuse the whole list. */
function asText(value: unknown): string | undefined {
  return typeof value === "string" && value !== "" ? value : undefined;
}

const decoder = new TextDecoder();

/** The text of a stored message's content. */
export function textOf(content: string | readonly { type: string; text?: string }[] | undefined): string {
  if (typeof content === "string") return content;
  return Array.isArray(content) ? content.map((block) => block?.type === "text" ? block.text : "").join("") : "";
}

/** pi stores `/skill:name` as the whole text of the skill. */
export function asTyped(text: string): string {
  const [skill, name] = text.match(/^<skill name="([^"]+)" location="[^"]+">\n[^]*?\n<\/skill>\s*/) ?? [];
  return skill ? `/skill:${name} ${text.slice(skill.length)}`.trimEnd() : text;
}
