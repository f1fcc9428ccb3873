/** How a feature plugs into a session. The session knows this shape and no feature by name. @module */
import type { BusEvent, Input, Loadout, ToolDeclaration, ToolResult } from "../channel/protocol.ts";
import type { TaskRecord } from "../history/records.ts";
import type { SessionFile } from "../history/session_file.ts";
import type { PiEvent, PiProcess } from "../pi/process.ts";

import type { Card, CommandInfo, Ending, SessionEvent } from "./events.ts";
import type { Access } from "../permissions/modes.ts";
import type { Prompt } from "./turn/prompt.ts";
import type { Session } from "./session.ts";
import type { Turn } from "./turn/turn.ts";

export type FeatureFactory = (session: Session) => Feature;

export interface TurnHooks {
  /** Before a prompt goes to pi. An error fails the turn. */
  beforeTurn?(turn: Turn): void | Promise<void>;
  /** When pi has settled, however it did. It may add to `turn.followUps`, which makes the turn go on. */
  afterTurn?(turn: Turn, ending: Ending): void | Promise<void>;
  /** Exactly once, just before the editor hears of the end, also for a turn that never began. */
  turnOver?(turn: Turn, ending: Ending): void;
}

export interface Feature extends TurnHooks {
  commands?: Command[];
  tools?(): HostedTool[];
  loadout?(): Partial<Pick<Loadout, "withdrawn" | "sections" | "contextFiles">>;

  /** May refuse a call, by giving the reason, before the mode is consulted. */
  veto?(name: string, input: Input): string | undefined;
  /** The title and kind of a call to one of its tools, also one that is not on offer now. */
  describe?(name: string, input: Input | undefined): Partial<Card> | undefined;
  bus?: Partial<Record<BusEvent, (params: unknown, toolCallId: string | undefined) => unknown>>;

  /** Reads its own records, when a stored session is opened. */
  restore?(file: SessionFile): void;
  /** The editor has given the session's set-up, for the first time or again. It may add to how pi is launched. */
  setUp?(): void | LaunchNeeds | Promise<void | LaunchNeeds>;
  /** Whether the project has something of this feature's that waits for the user's trust. */
  needsTrust?(): boolean;
  /** A pi has started and takes commands. */
  piStarted?(pi: PiProcess): void | Promise<void>;
  piEvent?(event: PiEvent, pi: PiProcess): void;
  /** The editor has the session's id and history, so its current state may be shown. */
  opened?(): void;
  /** Adds to a replay, after the card of each finished call. */
  replay?(card: Card, file: SessionFile, show: (event: SessionEvent) => void): void | Promise<void>;
  /** Takes input that is meant for it, not for the model, in the middle of a turn. */
  intercept?(prompt: Prompt): boolean;

  modeChanged?(): void;
  /** Work that goes on outside turns. */
  tasks?(): TaskRecord[];
  /** The same, each with the end of its output. */
  taskReports?(): object[];
  /** Stops a task, by its own id or its card's, and says whether there was one to stop. */
  stop?(id: string): boolean;
  /** Lines of Markdown for `/mcp`. */
  servers?(): string[];
  reload?(): void | Promise<void>;
  sleep?(): void;
  close?(): void | Promise<void>;
  /** The session is being archived or deleted without having been opened. */
  endLeftovers?(): Promise<void>;
}

export interface LaunchNeeds {
  args?: string[];
  /** pi is to work in a scratch folder. */
  scratch?: boolean;
}

export interface Command extends CommandInfo {
  /** Returns the answer, in Markdown. */
  run(args: string, turn: Turn): string | void | Promise<string | void>;
}

export interface HostedTool extends ToolDeclaration {
  access(input: Input): Access;
  run(call: HostedCall): ToolResult | Promise<ToolResult>;
}

export interface HostedCall {
  /** pi's id for the call. */
  callId: string;
  card: Card;
  input: Input;
  signal: AbortSignal;
}

export function textResult(text: string, structuredContent?: unknown): ToolResult {
  return { content: [{ type: "text", text }], structuredContent };
}

/** The JSON schema of a tool's arguments. */
export function parameters(properties: Record<string, Input>, required: string[] = []): Input {
  return { type: "object", properties, required };
}
