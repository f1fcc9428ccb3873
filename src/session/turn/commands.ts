/** Decides who answers a slash command: one of Pier's features, or pi. @module */
import type { CommandInfo } from "../events.ts";
import type { Command, Feature } from "../feature.ts";
import type { Conversation } from "../pi/conversation.ts";
import type { PiLink } from "../pi/link.ts";
import type { Transcript } from "../transcript/transcript.ts";
import type { Workplace } from "../workplace.ts";
import type { Prompt } from "./prompt.ts";

interface Parts {
  conversation: Conversation;
  depth: number;
  hooks: Feature[];
  pi: PiLink;
  transcript: Transcript;
  workplace: Workplace;
}

/** pi's terminal keeps these names for itself, so no extension or template has them there either. */
const PI_BUILT_INS = new Set(
  ("settings model tree thinking scoped-models export import share bug copy name session changelog hotkeys fork " +
    "clone trust login logout new compact resume reload quit").split(" "),
);
/** `![text](url)` is a Markdown image, while the shell's `[` has a space after it. */
const SHELL_COMMAND = /^(?!!\[(?!\[?\s))!!?\s*[^\s!]/;

export class Commands {
  constructor(private readonly parts: Parts) {}

  get advertised(): CommandInfo[] {
    const theirs = this.parts.pi.info.commands.filter(({ name }) => !PI_BUILT_INS.has(name) && /^\S+$/.test(name))
      // It works only in pi's terminal.
      .filter(({ name, sourceInfo }) => name !== "llama" || sourceInfo.source !== "builtin")
      .map(({ name, description, source, sourceInfo }): CommandInfo => ({
        name,
        description: description || `A pi ${source}`,
        hint: "arguments",
        skillPath: source === "skill" ? sourceInfo.path : undefined,
      }));
    const ours = this.#ours().map(({ name, description, hint }) => ({ name, description, hint }));
    return [...Map.groupBy([...ours, ...theirs], ({ name }) => name).values()].map(([first]) => first);
  }

  /** The command of ours that answers this prompt, if pi is not to see it. */
  find({ command, typed }: Prompt): { kind: "command" | "shell"; run: Command["run"] } | undefined {
    if (this.parts.depth > 0) return undefined;
    if (SHELL_COMMAND.test(typed)) return { kind: "shell", run: (_args, { signal }) => this.#runShell(typed, signal) };
    if (!command) return undefined;
    const ours = this.#ours().find(({ name }) => name === command.name);
    if (ours) return { kind: "command", run: ours.run };
    if (!PI_BUILT_INS.has(command.name)) return undefined;
    const advice = `\`/${command.name}\` needs pi's terminal. \`/session\` shows how to continue there.`;
    return { kind: "command", run: () => advice };
  }

  /** Whether pi itself runs or expands this name. */
  isPis(name: string): boolean {
    return this.parts.pi.info.commands.some((command) => command.name === name);
  }

  isExtensions({ command }: Prompt): boolean {
    return this.parts.pi.info.commands.find(({ name }) => name === command?.name)?.source === "extension";
  }

  /** A command that the user has installed goes before ours of the same name. */
  #ours(): Command[] {
    const installed = this.parts.pi.info.commands.filter(({ sourceInfo }) => sourceInfo.source !== "builtin");
    return this.parts.hooks.flatMap((feature) => feature.commands ?? []).filter(({ name }) =>
      PI_BUILT_INS.has(name) || name === "mcp" || !installed.some((other) => other.name === name)
    );
  }

  /** The user's own `!command`, whose output the model does not see after `!!`. */
  async #runShell(typed: string, signal: AbortSignal): Promise<void> {
    const { conversation, transcript, workplace } = this.parts;
    const command = typed.replace(/^!!?/, "").trim();
    const pi = await conversation.ready();
    signal.throwIfAborted();
    const id = transcript.ids.following("shell");
    transcript.startUserCommand(id, command);
    workplace.expectChanges(id, workplace.filesIn(command));
    const running = pi.rpc.runShell(command, { hidden: typed.startsWith("!!"), signal });
    transcript.endUserCommand(await running.finally(() => workplace.callEnded(id)));
  }
}
