/** Reads one line of pi's stdout. @module */
import type { JsonAgentSessionEvent, RpcExtensionUIRequest, RpcResponse } from "@earendil-works/pi-coding-agent";
import { unlessThrown } from "../base/failure.ts";
import { log } from "../base/log.ts";
import type { SessionStats } from "../channel/pi_types.ts";
import type { Waiting } from "../channel/protocol.ts";

export type PiEvent =
  | JsonAgentSessionEvent
  | RpcExtensionUIRequest
  | { type: "extension_error"; extensionPath: string; event: string; error: string }
  /** From our extension, just before a run's `agent_settled`. */
  | { type: "stats"; stats: SessionStats }
  | { type: "waiting" } & Waiting;

/** These repeat whole messages that pi has already sent, and we need nothing else from them. */
const REPEATS = /^\{"type":"(?:agent|turn)_end"/;
const RECORD_START = /\{"(?:type|id)":"/g;
const MAX_ATTEMPTS = 8;

/** Finds the record even behind stray bytes, which an extension or its child may write without a newline. */
export function parseRecord(line: string): PiEvent | RpcResponse | undefined {
  if (REPEATS.test(line)) return undefined;
  const record = parse(line);
  if (record) return record;
  // The text itself could be a secret.
  log("warn", `Skipped stray output from pi in a line of ${line.length} characters`);
  for (const { index } of line.matchAll(RECORD_START).take(MAX_ATTEMPTS)) {
    const found = parse(line.slice(index));
    if (found) return found;
  }
}

function parse(text: string): PiEvent | RpcResponse | undefined {
  const value = unlessThrown(() => JSON.parse(text));
  return typeof value?.type === "string" ? value : undefined;
}
