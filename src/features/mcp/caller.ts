/** What the MCP code needs of sessions. @module */
import type { Needs } from "../../session/context.ts";

/** Of the session that owns the connections. */
export type McpParts = Caller & Needs<"editor" | "workplace">;

/** The session whose user is asked, if the server has a question. */
export type Caller = Needs<"asker" | "cards" | "links" | "self">;

export interface CallOptions {
  caller: Caller;
  signal: AbortSignal;
  onProgress?(text: string): void;
}
