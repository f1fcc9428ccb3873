/** What a session is told from outside: by the editor as it opens, and by Pier's settings. @module */
import type { Input } from "../channel/protocol.ts";
import type { Mode } from "../permissions/modes.ts";

export type McpServer =
  & { name: string }
  & (
    | { type: "stdio"; command: string; args: string[]; env: Record<string, string> }
    | { type: "http" | "sse"; url: string; headers: Record<string, string> }
    | { type: "acp"; serverId: string }
  );

export interface Setup {
  cwd: string;
  additionalDirectories: string[];
  mcpServers: McpServer[];
  /** The editor has another project open, so its buffers are not this session's files. */
  elsewhere?: boolean;
  /** Absent: those stored with the session stay. */
  instructions?: string;
  /** The request's `_meta.piAcp`. */
  extras: Input;
}

export type Side = "auto" | "client" | "local";

export interface SessionSettings {
  permissionMode: Mode;
  sandbox: "auto" | "off";
  /** In US dollars; `Infinity` for none. */
  maxCost: number;
  fs: Side;
  terminal: Side;
  /** In minutes; `Infinity` for never. */
  idleSleep: number;
  piArgs: string[];
  piCommand?: string;
}
