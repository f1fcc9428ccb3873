/** What happens in a session. Live runs and stored history both become these, and every dialect renders them. @module */
import type { ImageContent } from "@earendil-works/pi-ai";
import type { Failure } from "../base/failure.ts";
import type { Input } from "../channel/protocol.ts";
import type { Goal, StoredBlock, TaskRecord } from "../history/records.ts";
import type { FileChange } from "../workspace/changes.ts";

export type Block = StoredBlock | ImageContent;

export type SessionEvent =
  /** Appends to the agent's message or thought. `whole` marks a block that was not streamed. */
  | { type: "text"; role: "agent" | "thought"; id: string; text: string; whole?: boolean }
  /** `typed` is set when this editor sent the message just now, and so already shows it. */
  | { type: "user"; id: string; content: Block[]; typed: boolean }
  /** A visible message that is neither the user's nor the model's, such as an extension's. */
  | { type: "aside"; id: string; source: string; content: Block[] }
  | { type: "tool"; card: Card; changed: Partial<Card>; first: boolean }
  /** Appends to a command's output. */
  | { type: "output"; card: Card; text: string }
  /** What the user typed into a command. */
  | { type: "input"; card: Card; text: string }
  | { type: "compaction"; compaction: Compaction }
  | { type: "notice"; notice: Notice }
  | { type: "retry"; failure: Failure; attempt: number; maxAttempts: number; delayMs: number }
  /** A turn that failed in the past. */
  | { type: "failure"; id: string; failure: Failure }
  | { type: "state"; state: WorkState; background: TaskRecord[] }
  | { type: "usage"; used: number; size: number; cost: number }
  | { type: "title"; title: string }
  /** A prompt that the user may want to send next. */
  | { type: "suggestion"; text: string }
  | { type: "options"; options: Options }
  | { type: "commands"; commands: CommandInfo[] }
  | { type: "plan"; steps: PlanStep[] }
  /** A plan in prose, offered for review. */
  | { type: "proposal"; id: string; text: string }
  | { type: "goal"; goal: Goal | null }
  | { type: "task"; task: TaskRecord; first: boolean }
  /** The user messages before which the session can no longer be forked or rewound. */
  | { type: "rewound"; messageIds: string[] };

export type EventOf<T extends SessionEvent["type"]> = Extract<SessionEvent, { type: T }>;

export type WorkState =
  /** `prompted` is false for a run that an extension, or steering, started. */
  | { phase: "running" | "requires_action"; prompted: boolean }
  | { phase: "idle"; outcome?: Outcome; prompted?: boolean };

export type StopReason = "end_turn" | "max_tokens" | "max_turn_requests" | "refusal" | "cancelled";
export type Ending = { reason: StopReason } | { reason: "error"; failure: Failure };

export type Outcome = Ending & {
  /** By model. */
  tokens: Map<string, Tokens>;
  /** What features add to the response, under `_meta.piAcp`. */
  facts: Record<string, unknown>;
};

export interface Tokens {
  input: number;
  output: number;
  cacheRead: number;
  cacheWrite: number;
  reasoning: number;
}

export type CardKind =
  | "read"
  | "edit"
  | "delete"
  | "move"
  | "search"
  | "execute"
  | "think"
  | "fetch"
  | "switch_mode"
  | "other";

export interface Card {
  id: string;
  name: string;
  title: string;
  kind: CardKind;
  status: "pending" | "in_progress" | "completed" | "failed" | "cancelled";
  input?: Input;
  locations: { path: string; line?: number }[];
  /** Text here is shown as it is, never as Markdown. */
  content: Block[];
  /** The model's own words, such as a subagent's. */
  markdown?: string;
  changes: FileChange[];
  /** Set from the start on a call that runs a command. */
  terminal?: { cwd: string };
  /** The editor's own terminal, when the command runs there. */
  editorTerminal?: string;
  takesInput?: boolean;
  exitCode?: number;
  cancellable?: boolean;
  /** The task that this call started, which keeps the card open after the call has returned. */
  task?: TaskRecord;
  mcp?: { server: string; tool: string };
}

export interface Compaction {
  id: string;
  status: "in_progress" | "completed" | "failed" | "cancelled";
  /** Whether this is the first report of it. */
  first: boolean;
  manual?: boolean;
  summary?: string;
  error?: string;
  tokensBefore?: number;
  tokensAfter?: number;
}

export interface Notice {
  severity: "info" | "warning" | "error";
  title: string;
  description?: string;
}

export interface Choice {
  value: string;
  name: string;
  description?: string;
}

export interface Options {
  model: { current: string; choices: (Choice & { group: string; groupName: string; levels: string[] })[] };
  thinking: { current: string; choices: Choice[] };
  mode: { current: string; choices: Choice[] };
  /** What the session started with, which is what pi's settings ask for. */
  defaults: { model: string; thinking: string };
}

export interface CommandInfo {
  name: string;
  description: string;
  hint?: string;
  skillPath?: string;
}

export interface PlanStep {
  content: string;
  status: "pending" | "in_progress" | "completed";
  priority: "high" | "medium" | "low";
}

export function isOver(card: Card): boolean {
  return card.status !== "pending" && card.status !== "in_progress";
}
