/** Places in a session's history, and going back to one. @module */
import type { SessionEntry } from "@earendil-works/pi-coding-agent";
import { Failure } from "../../base/failure.ts";
import { toEntry } from "../../history/records.ts";
import { textOf } from "../../history/summary.ts";
import type { ForkPoint } from "../host/library.ts";
import { MessageIds } from "./message_ids.ts";
import type { Session } from "../session.ts";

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
    const id = ids.ofEntry(entry)!;
    if (entry.type !== "message" || (entry.message.role !== "user" && entry.message.role !== "assistant")) return [];
    return [{ id, role: entry.message.role, text: textOf(entry.message.content), entryId: entry.id, index }];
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

/** Moves to an entry, or to just before it if it is the user's message. What is left stays in pi's tree. */
export async function moveTo(session: Session, entryId: string): Promise<void> {
  await session.pi.get();
  const before = session.read()?.branch ?? [];
  await session.pi.call("moveTo", { entryId, record: toEntry("rewind", { from: before.at(-1)?.id ?? "" }) });
  const kept = new Set(session.read()?.branch.map(({ id }) => id));
  session.show({
    type: "rewound",
    messageIds: turnsOf(before).filter(({ entryId }) => !kept.has(entryId)).map(({ id }) => id),
  });
}
