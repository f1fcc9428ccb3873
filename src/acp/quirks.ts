/** What known clients get wrong, or do in their own way. Invariant: no other code looks at a client's name. @module */
import type { Implementation } from "@agentclientprotocol/sdk/unstable";
import { objectAt } from "./wire/meta.ts";

type Client = "zed" | "codeCompanion" | "agentShell" | "aiAssistant";

/** Seen in Zed 0.226, CodeCompanion 19.22, agent-shell 0.48, and reports of JetBrains' AI Assistant. */
const QUIRKS = {
  /** Its write adds a blank line to a file that is open. */
  damagesFiles: ["codeCompanion"],
  /** It keeps one permission option of each kind. */
  oneOptionPerKind: ["codeCompanion"],
  /** It sends attachments as further text blocks, before or after what the user typed. */
  attachesAsText: ["codeCompanion"],
  /** It drops output and questions that come outside a prompt. */
  deafBetweenTurns: ["codeCompanion", "agentShell", "aiAssistant"],
  /** It misses a list of commands that closely follows a session's loading, and then refuses every slash command. */
  missesEarlyCommands: ["zed"],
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
} satisfies Record<string, Client[]>;

export type Quirks = Record<keyof typeof QUIRKS, boolean>;

export function quirksOf(info: Implementation | null | undefined): Quirks {
  const client = clientOf(String(info?.name), objectAt(info, "_meta")?.platform);
  const rows = Object.entries<Client[]>(QUIRKS).map(([quirk, clients]) => [quirk, clients.some((c) => c === client)]);
  return Object.fromEntries(rows);
}

function clientOf(name: string, platform: unknown): Client | undefined {
  if (name.toLowerCase() === "zed") return "zed";
  if (name === "CodeCompanion.nvim") return "codeCompanion";
  if (/^(agent-shell|acp\.el)/.test(name)) return "agentShell";
  if (name.startsWith("JetBrains") || platform === "intellij") return "aiAssistant";
}
