/** What the editor can do, read once at `initialize`.  @module */
import type * as v2 from "@agentclientprotocol/sdk/experimental/v2/unstable";
import type * as v1 from "@agentclientprotocol/sdk/unstable";
import type { Abilities } from "../session/editor.ts";
import { airTraits } from "./air/negotiation.ts";
import { type Quirks, quirksOf } from "./quirks.ts";
import type { Json } from "./wire/meta.ts";

/** What both versions' connections offer. */
export interface Client {
  request<Response = unknown>(method: string, params?: unknown, options?: v1.SendRequestOptions): Promise<Response>;
}

export interface Profile extends Abilities, Quirks {
  version: 1 | 2;
  /** The capabilities that Air has switched on, for its dialect alone. */
  air?: Set<string>;
  /** What a dialect adds to the answer to `initialize`. */
  offer?: { meta: Json; session: Json };
  /** It runs the login command without the arguments that it starts us with. */
  loginDropsArgs?: boolean;
  /** The v1 `_meta` key under which it takes a command's output. */
  terminalOutputKey?: "terminal_output" | "terminal_output_delta";
  terminalInput: boolean;
  terminalAuth: boolean;
  /** It wants the whole login command in the method's `_meta`. */
  terminalAuthCommand: boolean;
  compaction: boolean;
  planUpdates: boolean;
  cursors: boolean;
  /** On v1 it has to be sent its own prompts, since cursors name them by ids that it would not know. */
  needsPromptIds?: boolean;
  suggestions: boolean;
  skills: boolean;
}

export function v1Profile({ clientCapabilities: offered = {}, clientInfo }: v1.InitializeRequest): Profile {
  const { fs, session, _meta: flags } = offered;
  const outputKeys = ["terminal_output_delta", "terminal_output"] as const;
  const terminalOutputKey = outputKeys.find((key) => flags?.[key] === true);
  return {
    ...sharedProfile(offered, clientInfo, 1),
    files: fs?.readTextFile === true && fs.writeTextFile === true,
    runsTerminals: offered.terminal === true,
    drawsTerminals: terminalOutputKey !== undefined,
    terminalOutputKey,
    terminalAuth: offered.auth?.terminal === true || flags?.["terminal-auth"] === true,
    terminalAuthCommand: flags?.["terminal-auth"] === true,
    notices: Boolean(session?.notices),
    compaction: Boolean(session?.compaction),
    planUpdates: Boolean(offered.plan),
    cursors: Boolean(session?.cursors),
    needsPromptIds: Boolean(session?.cursors),
    skills: false,
    childSessions: Boolean(offered.subagents),
    ...airTraits(offered, 1),
  };
}

export function v2Profile({ capabilities: offered = {}, info }: v2.InitializeRequest): Profile {
  const shared = sharedProfile(offered, info, 2);
  return {
    ...shared,
    files: false,
    runsTerminals: false,
    drawsTerminals: true,
    terminalAuth: Boolean(offered.auth?.terminal),
    terminalAuthCommand: false,
    notices: !shared.knowsOnlyText,
    compaction: true,
    planUpdates: true,
    cursors: true,
    skills: Boolean(offered.session?.commands?.skill),
    childSessions: !shared.knowsOnlyText,
    deafBetweenTurns: false,
    ...airTraits(offered, 2),
  };
}

function sharedProfile(
  offered: v1.ClientCapabilities | v2.ClientCapabilities,
  info: v1.Implementation | null | undefined,
  version: 1 | 2,
) {
  const name = typeof info?.name === "string" ? info.name : "";

  const quirks = quirksOf(info, version, airTraits(offered, version) !== undefined);
  const terminalInput = offered._meta?.terminal_input === true;
  return {
    version,
    name: info?.title || name || "another editor",
    forms: Boolean(offered.elicitation?.form),
    urls: Boolean(offered.elicitation?.url),
    suggestions: Boolean(offered.session?.promptSuggestions),
    terminalInput,
    sendsInput: terminalInput || !quirks.onePromptAtATime,
    awaitsSubagents: false,
    ...quirks,
  };
}
