/** What known clients get wrong, or do in their own way. Invariant: no other code looks at a client's name. @module */
import type { Implementation } from "@agentclientprotocol/sdk/unstable";
import { objectAt } from "./wire/meta.ts";

/**
 * Seen in Zed 0.226, CodeCompanion 19.22, agent-shell 0.48 and Toad 0.6. `ide` is AI Assistant in any JetBrains IDE, whose
 * ways are those of the Kotlin SDK: to 0.18 in `ide2026.1` and earlier, and to 0.30 in `ideOnV1` and `ideOnV2`.
 */
type Client = "zed" | "codeCompanion" | "agentShell" | "toad" | "air" | "ide" | "ide2026.1" | "ideOnV1" | "ideOnV2";

const QUIRKS = {
  /** Its write adds a blank line to a file that is open. */
  damagesFiles: ["codeCompanion"],
  /** It keeps one permission option of each kind. */
  oneOptionPerKind: ["codeCompanion"],
  /** It sends attachments as further text blocks, before or after what the user typed. */
  attachesAsText: ["codeCompanion"],
  /** It drops output and questions that come outside a prompt. */
  deafBetweenTurns: ["codeCompanion", "agentShell", "ide"],
  /** It misses a list of commands that closely follows a session's loading, and then refuses every slash command. */
  missesCommandsAfterLoad: ["zed"],
  /** The same after a load and, now and then from SDK 0.16.3 to 0.29, after a new session. */
  missesCommandsAfterNew: ["ideOnV1"],
  /** It lists the sessions of all projects, and loads each of them with the folder of the present one. */
  loadsInOwnFolder: ["zed"],
  /** It prints an error's `data` after the message, as JSON. */
  printsErrorData: ["zed"],
  /** It draws the title of every card but a command's as Markdown. */
  markdownTitles: ["zed"],
  /** It draws no text beside a terminal. */
  onlyTerminalText: ["zed"],
  /** It draws the diffs of one card without their files' names. */
  namelessDiffs: ["zed"],
  /** It shows only an error's `data.details`. */
  readsErrorDetails: ["toad"],
  /** SDK 0.13.1 to 0.15.2 throws on a select's options, so no session opens. Modes and models serve instead. */
  throwsOnConfigOptions: ["ide2026.1"],
  /** In SDK 0.7.3 to 0.16.1, an update that comes before the answer to a new or a load blocks the reader for good. */
  freezesWhileOpening: ["ide2026.1"],
  /** To SDK 0.29 it knows only `$/cancelRequest`. Pier takes that name from any client. */
  oldCancelName: ["ide", "air"],
  /** It refuses a second prompt during a turn, so `/stdin` cannot be sent. */
  onePromptAtATime: ["ide"],
  /** The SDK has no way to declare `auth.terminal` on v1. */
  undeclaredTerminalAuth: ["ideOnV1"],
  /** It drops a diff whose patch has no `diff` field. */
  wantsPatchAsDiff: ["ideOnV2"],
  /** It knows no terminal updates, notices or subagents, and discards the error of an idle state. */
  knowsOnlyText: ["ideOnV2"],
} satisfies Record<string, Client[]>;

export type Quirks = Record<keyof typeof QUIRKS, boolean>;

export function quirksOf(info: Implementation | null | undefined, version: 1 | 2, isAir: boolean): Quirks {
  const kinds: Client[] = isAir ? ["air"] : kindsOf(info, version);
  const applies = (clients: Client[]): boolean => clients.some((client) => kinds.includes(client));
  return Object.fromEntries(Object.entries(QUIRKS).map(([quirk, clients]) => [quirk, applies(clients)])) as Quirks;
}

function kindsOf(info: Implementation | null | undefined, version: 1 | 2): Client[] {
  const name = String(info?.name).toLowerCase();
  if (name === "zed" || name === "toad") return [name];
  if (name === "codecompanion.nvim") return ["codeCompanion"];
  if (/^(agent-shell|acp\.el)/.test(name)) return ["agentShell"];
  if (!name.startsWith("jetbrains") && objectAt(info, "_meta")?.platform !== "intellij") return [];
  if (version === 2) return ["ide", "ideOnV2"];
  const release = Number(String(info?.version).match(/^20\d\d\.\d/)?.[0]);
  return release <= 2026.1 ? ["ide", "ideOnV1", "ide2026.1"] : ["ide", "ideOnV1"];
}
