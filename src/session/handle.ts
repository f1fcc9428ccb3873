/** What the editor's requests may do with a session. @module */
import type { TaskRecord } from "../history/records.ts";
import type { SessionFile } from "../history/session_file.ts";
import type { Edits } from "./changes/edits.ts";
import type { Output } from "./output/output.ts";
import type { Choices } from "./pi/choices.ts";
import type { Conversation } from "./pi/conversation.ts";
import type { Journal } from "./pi/journal.ts";
import type { PiLink } from "./pi/link.ts";
import type { Shell } from "./shell.ts";
import type { ReplayOptions } from "./transcript/replay.ts";
import type { Commands } from "./turn/commands.ts";
import type { TurnQueue } from "./turn/queue.ts";
import type { Workplace } from "./workplace.ts";

export interface SessionHandle<F> {
  readonly id: string;
  readonly openedAt: number;
  readonly closed: boolean;
  readonly features: F;
  /** The background work that is running. */
  readonly tasks: TaskRecord[];
  readonly turns: Omit<TurnQueue, "observe" | "piExited" | "setBlocked" | "rememberKey">;
  readonly choices: Pick<Choices, "options" | "model" | "setMode" | "setModel" | "setThinking" | "show">;
  readonly commands: Pick<Commands, "advertised" | "isPis">;
  readonly conversation: Pick<Conversation, "moveTo" | "sync">;
  readonly edits: Pick<Edits, "checkpoints">;
  readonly journal: Pick<Journal, "read" | "readFresh" | "append">;
  readonly out: Pick<Output, "notify">;
  readonly pi: Pick<PiLink, "info" | "file" | "asleep" | "saveEmpty" | "sleep">;
  readonly shell: Pick<Shell, "input">;
  readonly workplace: Pick<Workplace, "project" | "roots">;
  announce(): void;
  repeatCommands(): void;
  showState(): void;
  replay(file: SessionFile, options?: ReplayOptions): Promise<void>;
  cancelCall(cardId: string): boolean;
}
