/** The contract between the adapter and its extension inside pi. Both ride on pi's stdio. @module */
import type { Api, ImageContent, Model, ModelThinkingLevel, TextContent } from "@earendil-works/pi-ai";
import type { SessionStats, SlashCommandInfo, UsageRecord } from "./pi_types.ts";

/** The status key of our records on pi's stdout, and the dialog id of ours on its stdin. */
export const CHANNEL = "pier-acp";

/** pi ignores an answer to a dialog that it never opened, so the adapter's messages pose as one. */
export const INBOUND_PREFIX = `{"type":"extension_ui_response","id":"${CHANNEL}","message":`;

export const SHELL_TOOLS: readonly string[] = ["bash", "powershell"];

/** Stands for a call's id while extensions run their own commands, or their hooks at the end of a run. */
export const EXTENSIONS_AT_WORK = "pier:extensions";

/** The id of pi's provider for a llama.cpp server. */
export const LLAMA = "llama.cpp";

export const HIDDEN = "[secret hidden by Pier]";

export function withoutSecrets(text: string, secrets: string[]): string {
  return secrets.reduce((rest, secret) => rest.replaceAll(secret, HIDDEN), text);
}

/** pi runs a key or a header that starts with `!`, and expands `$NAME` in one. */
export function literal(value: string): string {
  return value.replace(/\$|^!/g, "$$$&");
}

/** The model's way to ask that a command run outside the sandbox. */
export const OUTSIDE = "Only if the sandbox stops this command: why it must run outside. The user is asked";

/** The events on pi's bus that other extensions may send to the adapter. */
export const BUS_EVENTS = [
  "acp:elicitation:url",
  "acp:elicitation:complete",
  "acp:agent:spawn",
  "acp:task:status",
  "acp:task:stop",
] as const;
export type BusEvent = typeof BUS_EVENTS[number];

export type Input = Record<string, unknown>;

export interface ToolCall {
  id: string;
  name: string;
  input: Input;
}

/** `ours` tells a tool of the adapter's from a user's own of the same name. */
export type GatedCall = ToolCall & { builtin: boolean; ours: boolean; readOnlyHint: boolean };

/** What the extension asks of the adapter. */
export interface AdapterCalls {
  /** pi reads commands from now on. */
  listening(): void;
  /** Every extension's `session_start` has run, so prompts are safe. */
  started(): void;
  /** `describe` would now give another answer. */
  changed(): void;
  /** Says whether the run may ask the model again. */
  beforeStep(): boolean;
  gate(call: GatedCall): Verdict;
  /** A call is about to run that may change files behind the adapter's back. pi waits for the answer. */
  callBegins(params: { id: string }): void;
  /** Asked after every call. The answer says what to hide in its result, and what to add. */
  callEnded(params: { id: string; failed: boolean; output: string }): Afterword;

  readFile(params: { path: string; shown: Shown }): FileRead;
  /** `basis` is the SHA-256 of the content that an edit was made from. Nothing is written if that is stale. */
  writeFile(params: { id: string; path: string; text: string; basis?: string }): "written" | "reformatted" | "stale";
  /** Another extension's tool is about to change a file. The adapter lets it run with `runHeld`. */
  changeOnDisk(params: { id: string; path: string; whole: boolean }): void;
  /** What an extension draws in pi's terminal: in place of the message that comes next, or by itself. */
  drawn(drawing: { source: string; text: string; ofNextMessage: boolean }): void;
  /** Asked before every command. pi runs it, or what is given `instead`, or else the output comes back through `commandOutput`. */
  runCommand(request: CommandRequest): CommandEnd | { inPi: ShellLaunch["env"]; instead?: string };
  /** Output of a command that pi runs itself. The answer paces the command. */
  output(params: { id: string; text: string }): void;
  callTool(call: ToolCall): ToolResult;
  bus(params: { event: BusEvent; toolCallId?: string; params: unknown }): unknown;
  process(params: { pid: number; alive: boolean }): void;
  switchRefused(): void;
  /** Comes after each step, and just before a run's `agent_settled`. */
  stats(stats: SessionStats): void;
  waiting(wait: Waiting): void;
}

/** What the adapter asks of the extension. */
export interface PiCalls {
  /** Tells a standby pi what to become. It refuses if what it has imported is out of date. */
  launch(params: { cwd: string; args: string[] }): boolean;
  describe(): Description;
  configure(loadout: Loadout): void;
  /** The text that an edit would leave, by pi's own matching rules. */
  preview(params: { input: Input; text: string }): string;
  /** While it is active, pi drops the input that it was still preparing. */
  cancelling(params: { active: boolean }): void;
  runHeld(params: { id: string }): void;
  /** Adds these to the next message of the user's, once pi has expanded it. */
  attach(params: { attachments: string[] }): void;
  cancelTool(params: { id: string }): void;
  commandOutput(params: { id: string; text: string }): void;
  shellLaunch(params: { command: string }): ShellLaunch;
  /** Answers when no run or compaction is under way, with the attachments that have found no message. */
  idle(): string[];
  stats(): SessionStats;
  append(params: { customType: string; data: unknown }): void;
  appendUsage(record: UsageRecord): SessionStats;
  /** Gives the model a message at its next step, without starting a run. */
  tell(params: { text: string; shownAs?: string }): void;
  hasEntries(params: { ids: string[] }): boolean;
  /** Moves in the tree, and writes `record` there. If that cannot be written, it moves back. */
  moveTo(params: { entryId: string; record: { customType: string; data: unknown } }): void;
  reload(): void;
  saveTrust(params: { cwd: string; trusted: boolean }): void;
  /** Asks the session's model something outside the conversation. */
  askModel(params: { instructions: string; text: string }): string;
  /** Asks one local server for its models, or all that are set up. */
  askServers(params: { provider?: string }): ServerProblem | undefined;
  /** pi's own command takes only the models of its catalog. */
  setModel(model: ModelRef): void;
  /** Answers once a local server has the model ready. */
  loadModel(model: ModelRef): ServerProblem | undefined;
  providers(): ProviderInfo[];
  routeProviders(routes: ProviderRoute[]): void;
  logout(params: { provider: string }): void;
}

/** The extensions for a standby to import, and the folder of the session that it is likely to get. */
export interface Ahead {
  cwd: string;
  extensions: string[];
}

/** The editor's text of a file, or else why pi should read the disk: `conflict` if the editor has other text. */
export type FileRead = { text: string } | "missing" | "disk" | "conflict";

/** How much of a file that is being read the model will see. */
export type Shown = "whole" | "part" | "nothing";

/** `writes` says that the call may change files. */
export type Verdict = { allow: true; writes: boolean } | { allow: false; reason: string };

export interface Afterword {
  secrets: string[];
  note?: string;
}

/** How pi would start a shell command. */
export interface ShellLaunch {
  file: string;
  args: string[];
  cwd: string;
  /** Only what pi adds to the environment. */
  env: Record<string, string>;
  /** Set for a shell that takes its command on stdin. */
  script?: string;
}

export interface CommandRequest {
  id: string;
  launch: ShellLaunch;
  /** `typed` is the user's own `!command`. */
  use: "tool" | "interactive" | "typed";
  /** In seconds. */
  timeout?: number;
}

export type CommandEnd = { exitCode: number } | { timedOut: true };

export interface ToolDeclaration {
  name: string;
  description: string;
  /** A JSON schema. */
  parameters: Input;
  /** Found through pi's tool search, not listed in each request. */
  deferred?: boolean;
}

export interface ToolResult {
  content: (TextContent | ImageContent)[];
  structuredContent?: unknown;
  isError?: boolean;
}

/** All that the adapter adds to a session, or takes from it. */
export interface Loadout {
  tools: ToolDeclaration[];
  withdrawn: string[];
  /** Set if the model is to have these tools and no others. */
  onlyTools?: string[];
  /** Sections of the system prompt, by name. A change to one costs the provider's cache of the whole conversation. */
  sections: Record<string, string>;
  notes: Note[];
  /** `beforeStep` is asked before a run's first step too. */
  holdsFirstStep: boolean;
  contextFiles: { path: string; content: string }[];
  editorFiles: boolean;
  /** The project's folder, when it exists only on the editor's side. */
  remoteCwd?: string;
}

/** Something that holds for now. When it changes, the model gets it as a message, so nothing that was sent is rewritten. */
export interface Note {
  name: string;
  text: string;
  /** It need be said only to replace an earlier one. */
  implied: boolean;
}

export interface ModelRef {
  provider: string;
  id: string;
}

export interface ServerProblem {
  message: string;
  needsKey: boolean;
}

/** What a local server is busy with. */
export interface Waiting {
  id: string;
  title: string;
  isOver: boolean;
}

export type ModelInfo =
  & Pick<Model<Api>, "provider" | "id" | "name" | "reasoning" | "thinkingLevelMap" | "input" | "contextWindow">
  & {
    providerName: string;
    /** Whether `enabledModels` lets it into the picker. */
    enabled: boolean;
  };

export interface Description {
  version: string;
  sessionId: string;
  sessionFile?: string;
  name?: string;
  /** Every model that has a credential. */
  models: ModelInfo[];
  /** Why pi could not read `models.json`. */
  modelsProblem?: string;
  model?: ModelRef;
  /** Set when pi started without the chosen model: which that is, and what pi would have used instead. */
  withheld?: { wanted: ModelRef; substitute: ModelRef };
  thinkingLevel: ModelThinkingLevel;
  commands: SlashCommandInfo[];
  trust: "trusted" | "untrusted" | "undecided";
  resources: { extensions: string[]; skills: string[]; prompts: string[]; contextFiles: string[] };
  /** The extensions that every project has. */
  globalExtensions: string[];
  /** pi's own folder, with its docs and changelog. */
  packageDir: string;
  quietStartup: boolean;
  /** The shell tool that runs a background command. */
  shell: string;
}

export interface ProviderInfo {
  id: string;
  name: string;
  api: Api;
  baseUrl: string;
  /** Where its credential comes from, if it has one. */
  credential?: string;
}

/** Serves the models of `provider` from another address, under the private id `alias`. */
export interface ProviderRoute {
  provider: string;
  alias: string;
  api: Api;
  baseUrl: string;
  headers: Record<string, string>;
}
