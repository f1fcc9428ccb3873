/** The editor as a session sees it. Invariant: no wire types and no client names. @module */
import type { Input, ShellLaunch } from "../channel/protocol.ts";
import type { Card, SessionEvent } from "./events.ts";

export interface Abilities {
  /** For people, as in "the session is open in …". */
  name: string;
  files: boolean;
  /** It has a file service that is known to damage files. */
  damagesFiles: boolean;
  runsTerminals: boolean;
  drawsTerminals: boolean;
  forms: boolean;
  urls: boolean;
  notices: boolean;
  childSessions: boolean;
  /** The user has a way to type into a running command. */
  sendsInput: boolean;
  /** It keeps one permission option of each kind. */
  oneOptionPerKind: boolean;
  /** It drops output and questions that come outside a prompt. */
  deafBetweenTurns: boolean;
  /** It loads a session of any project with the folder of its own. */
  loadsInOwnFolder: boolean;
  /** It expects a prompt to stay open while the turn's subagents work. */
  awaitsSubagents: boolean;
}

export interface PermissionOption {
  id: string;
  name: string;
  kind: "allow_once" | "allow_always" | "reject_once" | "reject_always";
}

export interface PermissionRequest {
  title: string;
  description?: string;
  card: Card;
  options: PermissionOption[];
}

export type Elicitation =
  & { message: string; toolCallId?: string }
  & ({ mode: "form"; requestedSchema: Input } | { mode: "url"; url: string; elicitationId: string });

export interface ElicitationAnswer {
  action: "accept" | "decline" | "cancel";
  content?: Input;
}

export interface TerminalRun {
  launch: ShellLaunch;
  signal: AbortSignal;
  onCreated(terminalId: string): void;
}

export interface Editor {
  readonly can: Abilities;
  show(sessionId: string, event: SessionEvent): void;
  /** Whether the editor has been told of this id as a subagent's. */
  isChild(sessionId: string): boolean;
  /** A promise while the editor is behind with reading. */
  backlog(): Promise<void> | undefined;
  /** Gives the id of the chosen option, or `undefined` if none was chosen. */
  ask(sessionId: string, request: PermissionRequest, signal: AbortSignal): Promise<string | undefined>;
  elicit(sessionId: string, request: Elicitation, signal: AbortSignal): Promise<ElicitationAnswer>;
  completeElicitation(elicitationId: string): void;
  /** Gives `undefined` for a missing file. */
  read(sessionId: string, path: string): Promise<string | undefined>;
  write(sessionId: string, path: string, text: string): Promise<void>;
  /** Runs a command in the editor's terminal. The signal kills it, and what it printed is still returned. */
  run(sessionId: string, run: TerminalRun): Promise<{ output: string; exitCode: number }>;
  /** Sends one request to an MCP server that the editor itself provides. */
  mcp(request: McpRequest, signal: AbortSignal): Promise<{ result: Input } | { error: Input }>;
}

export interface McpRequest {
  serverId: string;
  sessionId?: string;
  method: string;
  params?: Input;
  onNotification(method: string, params?: Input): void;
}
