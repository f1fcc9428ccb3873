/**
 * How a family of editors departs from the protocol. Each member takes the standard form of a thing and may change it.
 * Invariant: code outside `air/` calls these, and never asks which dialect it has. @module
 */
import type * as acp from "@agentclientprotocol/sdk/unstable";
import type { Failure } from "../base/failure.ts";
import type { Features } from "../features/list.ts";
import type { Stored } from "../history/catalog.ts";
import type { Elicitation, PermissionRequest } from "../session/editor.ts";
import type { Card, CommandInfo, Compaction, Options, SessionEvent } from "../session/events.ts";
import type { SessionHandle } from "../session/handle.ts";
import type { ForkPoint } from "../session/transcript/branches.ts";
import type { TurnHooks } from "../session/turn/turn.ts";
import type { FileChange } from "../workspace/changes.ts";
import type { Json, WithMeta } from "./wire/meta.ts";
import type { SelectOption } from "./wire/to_acp.ts";

export type OpenSession = SessionHandle<Features>;
export type CustomMethod = (params: unknown) => Json | void | Promise<Json | void>;

export interface Dialect {
  /** Whether `session/delete` means "done", and so archives. */
  deleteArchives: boolean;
  /** Whether it draws what the user types into a command, unasked. */
  echoesInput: boolean;
  /** Whether subagents are announced as the protocol says. */
  standardSubagents: boolean;
  /** The exit code of a command that ended without one. */
  unknownExitCode: number | null;

  method(name: string): CustomMethod | undefined;
  instructions(request: WithMeta): string | undefined;
  typedText(text: string): string;
  forkPoint(request: WithMeta & { cursorId?: string | null }): ForkPoint | undefined;
  listing(standard: Listing, request: WithMeta): Listing;

  mode(mode: acp.SessionMode): acp.SessionMode;
  configOption(option: SelectOption, options: Options): SelectOption;
  command<T extends object>(entry: T, command: CommandInfo): T;
  permission<T extends object>(params: T, request: PermissionRequest): T;
  elicitation(request: Elicitation): Elicitation;
  card<T extends { toolCallId: string; rawInput?: unknown }>(update: T, card: Card): T;
  /** A form of its own for a diff on v1. */
  diff(change: FileChange): acp.ToolCallContent | undefined;
  compaction<T extends { sessionUpdate: string }>(update: T, compaction: Compaction): T;
  cursor(update: acp.CursorUpdate): acp.CursorUpdate;
  terminalText(text: string): string;

  /** @param notify Sends an update of the session's. */
  forSession(notify: (update: object) => void): SessionDialect;
}

/** The part that keeps state for each session. */
export interface SessionDialect {
  /** Sees each event first, and says whether it has shown all that there is to show. */
  takes(event: SessionEvent): boolean;
  /** Whether it keeps such a failure in the transcript by itself. */
  records(failure: Failure): boolean;
  /** The end of a turn with its failure recorded, unless that has to be an ordinary error. */
  withFailure<T extends object>(end: T, failure: Failure): T | undefined;
  turnHooks(session: OpenSession, prompt: WithMeta): TurnHooks | undefined;
  replayEnded(): void;
  /** Stops what it was still to send. */
  restart(): void;
}

/** How `session/list` picks, orders and spells sessions. */
export interface Listing {
  limit: number;
  archived?: "exclude" | "only" | "include";
  /** The other folders whose sessions belong with this one's. */
  relatives?(cwd: string): Promise<string[]>;
  timeOf(stored: Stored): number;
  row(stored: Stored): acp.SessionInfo;
}

const same = <T>(value: T): T => value;
const nothing = (): undefined => undefined;

export const STANDARD: Dialect = {
  deleteArchives: false,
  echoesInput: false,
  standardSubagents: true,
  unknownExitCode: null,
  method: nothing,
  instructions: nothing,
  typedText: same,
  forkPoint: nothing,
  listing: same,
  mode: same,
  configOption: same,
  command: same,
  permission: same,
  elicitation: same,
  card: same,
  diff: nothing,
  compaction: same,
  cursor: same,
  terminalText: same,
  forSession: () => ({
    takes: () => false,
    records: () => false,
    withFailure: nothing,
    turnHooks: nothing,
    replayEnded() {},
    restart() {},
  }),
};
