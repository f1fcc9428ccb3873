/** The parts of a session. A feature names the few that it needs, with `Needs`, and gets nothing else. @module */
import type { ModelRef } from "../channel/protocol.ts";
import type { SessionFolders } from "../history/folders.ts";
import type { SessionFile } from "../history/session_file.ts";
import type { Mode } from "../permissions/modes.ts";
import type { Edits } from "./changes/edits.ts";
import type { Editor } from "./editor.ts";
import type { Confinement } from "./guard/confinement.ts";
import type { Hider } from "./guard/hider.ts";
import type { Asker } from "./output/asker.ts";
import type { Links } from "./output/links.ts";
import type { Output } from "./output/output.ts";
import type { Choices } from "./pi/choices.ts";
import type { Conversation } from "./pi/conversation.ts";
import type { Journal } from "./pi/journal.ts";
import type { PiLink } from "./pi/link.ts";
import type { SessionSettings } from "./setup.ts";
import type { Shell } from "./shell.ts";
import type { OpenCards } from "./transcript/open_cards.ts";
import type { ReplayOptions } from "./transcript/replay.ts";
import type { Commands } from "./turn/commands.ts";
import type { TurnQueue } from "./turn/queue.ts";
import type { Turn } from "./turn/turn.ts";
import type { Workplace } from "./workplace.ts";

export type Needs<Parts extends keyof SessionContext> = Pick<SessionContext, Parts>;

export interface SessionContext {
  self: Self;
  editor: Editor;
  /** Events and notices for the editor. */
  out: Output;
  /** Questions to the user. */
  asker: Asker;
  links: Links;
  /** The cards of the calls under way. */
  cards: OpenCards;
  /** The roots and their files. */
  workplace: Workplace;
  shell: Shell;
  /** The sandbox, as this session uses it. */
  confinement: Confinement;
  /** Keeps secrets out of what calls print. */
  hider: Hider;
  /** Keeps changes to files, for `/undo`, and knows which paths it could bring back. */
  edits: Edits;
  /** Pier's records in the session's file. */
  journal: Journal;
  /** The model's side of things, outside a prompt. */
  conversation: Conversation;
  /** The model, thinking level and mode. */
  choices: Choices;
  turns: TurnQueue;
  pi: PiLink;
  /** Says who answers a slash command. */
  commands: Commands;
  settings: SessionSettings;
  /** Where pi keeps sessions and trust. */
  folders: SessionFolders;
}

/** The session as a whole. */
export interface Self {
  readonly id: string;
  /** Of the session that the editor opened, above any subagents. */
  readonly rootId: string;
  /** 0, or how many sessions lie above this subagent's. */
  readonly depth: number;
  /** A subagent's, if it has one. */
  readonly role?: Role;
  readonly closed: boolean;
  /** Settles once the first pi has started or failed to, which may be after the editor has the session. */
  readonly started: Promise<void>;
  /** Applies the set-up again, as something that it depends on has changed. */
  setUp(options?: { restart?: boolean }): Promise<void>;
  /** Tells the editor again whether there is work under way. */
  showState(): void;
  spawn(spec: AgentSpec): Subagent;
}

export interface Role {
  name: string;
  description: string;
  instructions: string;
  /** As pi's `--model` takes it. */
  model?: string;
  tools?: string[];
  /** It holds where it is stricter than the parent's. */
  mode?: Mode;
}

export interface AgentSpec {
  id: string;
  /** For its session file. */
  folder: string;
  editor: Editor;
  instructions: string;
  role?: Role;
  /** Given for one that has ended, and is only to be replayed. */
  file?: SessionFile;
}

export interface Subagent {
  readonly model: ModelRef | undefined;
  readonly journal: Pick<Journal, "read">;
  start(task: string, signal: AbortSignal): Promise<Turn>;
  replay(file: SessionFile, options?: ReplayOptions): Promise<void>;
  showAgain(beforeReplay: () => void): Promise<void>;
  announce(): void;
  showState(): void;
  close(): Promise<void>;
}
