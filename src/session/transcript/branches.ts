/** Places in a session's history. @module */
import type { SessionEntry } from "@earendil-works/pi-coding-agent";
import { Failure } from "../../base/failure.ts";
import type { Input } from "../../channel/protocol.ts";
import { asRecord } from "../../history/records.ts";
import type { SessionFile } from "../../history/session_file.ts";
import { asTyped, textOf } from "../../history/summary.ts";
import { attachedPath } from "../../workspace/roots.ts";
import { namesIn } from "../../workspace/sightings.ts";
import { MessageIds } from "./message_ids.ts";

/** Picks the part of a branch that a fork keeps. */
export type ForkPoint = (file: SessionFile) => SessionFile["branch"];

export interface StoredMessage {
  id: string;
  role: "user" | "assistant";
  text: string;
  entryId: string;
  /** Its place on the branch. */
  index: number;
}

export function messagesOf(branch: SessionEntry[]): StoredMessage[] {
  const ids = new MessageIds();
  return branch.flatMap((entry, index) => {
    const id = ids.ofEntry(entry) ?? "";
    if (entry.type !== "message" || (entry.message.role !== "user" && entry.message.role !== "assistant")) return [];
    return [{ id, role: entry.message.role, text: asTyped(textOf(entry.message.content)), entryId: entry.id, index }];
  });
}

/** The user's messages, each of which opens a turn. */
export function turnsOf(branch: SessionEntry[]): StoredMessage[] {
  return messagesOf(branch).filter(({ role }) => role === "user");
}

export function findTurn(branch: SessionEntry[], messageId: string): StoredMessage {
  const turn = turnsOf(branch).find(({ id }) => id === messageId);
  if (turn) return turn;
  throw new Failure("invalid", `Cannot find the cursor ${JSON.stringify(messageId)} in this session`, {
    reason: "invalid_cursor",
  });
}

export function beforeTurn(messageId: string): ForkPoint {
  return ({ branch }) => branch.slice(0, findTurn(branch, messageId).index);
}

/** Keeps the whole turn that holds the message, so that no call is left without its result. */
export function throughMessage(pick: (answers: StoredMessage[]) => StoredMessage | undefined): ForkPoint {
  return ({ branch }) => {
    const messages = messagesOf(branch);
    const chosen = pick(messages.filter(({ role }) => role === "assistant"));
    if (!chosen) throw new Failure("invalid", "Cannot fork as the session has no such message");
    return branch.slice(0, messages.find(({ role, index }) => role === "user" && index > chosen.index)?.index);
  };
}

/** By path as the model gave it, when the model last saw each file whole, or else when it first met it. */
export function filesSeenIn(branch: SessionEntry[]): Map<string, number> {
  const inputs = new Map<string, Input>();
  const times = new Map<string, number>();
  for (const entry of branch) {
    const message = entry.type === "message" ? entry.message : undefined;
    if (message?.role === "assistant" && Array.isArray(message.content)) {
      for (const block of message.content) if (block?.type === "toolCall") inputs.set(block.id, block.arguments);
    }
    const result = message?.role === "toolResult" && !message.isError ? message : undefined;
    const { path, command, offset, limit } = (result && inputs.get(result.toolCallId)) ?? {};
    const attached = asRecord("prompt", entry)?.content?.map((block) => "uri" in block && attachedPath(block.uri)) ??
      [];
    const whole = result?.toolName === "write" || (result?.toolName === "read" && !limit && Number(offset ?? 1) <= 1);
    for (const name of [path, ...attached, ...typeof command === "string" ? namesIn(command) : []]) {
      if (typeof name !== "string" || (times.has(name) && !whole)) continue;
      times.delete(name);
      times.set(name, Date.parse(entry.timestamp));
    }
  }
  return times;
}
