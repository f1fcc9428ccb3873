/** Decides who answers a slash command: one of Pier's features, or pi. @module */
import type { CommandInfo } from "../events.ts";
import type { Command } from "../feature.ts";
import type { Prompt } from "./prompt.ts";
import type { Session } from "../session.ts";
import { userCommand } from "../../features/commands/user_command.ts";

/** pi's terminal keeps these names for itself, so no extension or template has them there either. */
const PI_BUILT_INS = new Set(
  ("settings model tree thinking scoped-models export import share bug copy name session changelog hotkeys fork " +
    "clone trust login logout new compact resume reload quit").split(" "),
);

/** The command of ours that answers this prompt, if pi is not to see it. */
export function findCommand(session: Session, { command, typed }: Prompt): Pick<Command, "run"> | undefined {
  if (session.parent) return undefined;
  // `![text](url)` is a Markdown image, while the shell's `[` has a space after it.
  if (/^(?!!\[(?!\[?\s))!!?\s*[^\s!]/.test(typed)) return userCommand(session, typed);
  if (!command) return undefined;
  const ours = ourCommands(session).find(({ name }) => name === command.name);
  if (ours || !PI_BUILT_INS.has(command.name)) return ours;
  return { run: () => `\`/${command.name}\` needs pi's terminal. \`/session\` shows how to continue there.` };
}

/** The names that pi itself runs or expands. */
export function commandNames(session: Session): string[] {
  return session.pi.info.commands.map(({ name }) => name);
}

export function advertisedCommands(session: Session): CommandInfo[] {
  const theirs = session.pi.info.commands.filter(({ name }) => !PI_BUILT_INS.has(name) && /^\S+$/.test(name))
    .map(({ name, description, source, sourceInfo }): CommandInfo => ({
      name,
      description: description || `A pi ${source}`,
      hint: "arguments",
      skillPath: source === "skill" ? sourceInfo.path : undefined,
    }));
  const ours = ourCommands(session).map(({ name, description, hint }) => ({ name, description, hint }));
  return [...Map.groupBy([...ours, ...theirs], ({ name }) => name).values()].map(([first]) => first);
}

/** A command that the user has installed goes before ours of the same name. */
function ourCommands(session: Session): Command[] {
  const installed = session.pi.info.commands.filter(({ sourceInfo }) => sourceInfo.source !== "builtin");
  return session.features.flatMap((feature) => feature.commands ?? [])
    .filter(({ name }) => PI_BUILT_INS.has(name) || name === "mcp" || !installed.some((other) => other.name === name));
}
