/** `/tree`, `/rewind` and `/fork`: moving about in a session's history. @module */
import { Failure } from "../../base/failure.ts";
import { bullets, code, escapeMarkdown, fence, oneLine } from "../../base/text.ts";
import { branchTo, type SessionFile } from "../../history/session_file.ts";
import type { Needs } from "../../session/context.ts";
import type { Command, Feature } from "../../session/feature.ts";
import { writeCopy } from "../../session/host/copies.ts";
import { beforeTurn, type StoredMessage, turnsOf } from "../../session/transcript/branches.ts";

const TURNS_LISTED = 100;
const BRANCHES_LISTED = 20;

export function treeCommands(parts: Needs<"conversation" | "folders" | "journal" | "settings" | "workplace">): Feature {
  const { conversation, journal, workplace } = parts;
  const withHistory =
    (run: (file: SessionFile, args: string) => string | Promise<string>): Command["run"] => async (args) => {
      const file = await journal.readFresh();
      return file ? await run(file, args) : "The session has no turns yet.";
    };
  return {
    commands: [
      {
        name: "tree",
        description: "List the turns and the other branches, or switch to a branch",
        hint: "branch id",
        run: withHistory(async (file, args) => {
          const others = otherBranches(file);
          if (!args) return describeTree(file, others);
          if (!others.some(({ id }) => id === args)) {
            throw new Failure("invalid", `Cannot find the branch "${args}": /tree lists them`);
          }
          await conversation.moveTo(args);
          return "Switched. Reopen the session to see this branch from its start. Files are as they were.";
        }),
      },
      {
        name: "rewind",
        description: "Go back to before a turn; the last one by default",
        hint: "turn number",
        run: withHistory(async (file, args) => {
          const turn = numberedTurn(file, args);
          await conversation.moveTo(turn.entryId);
          return `${rewoundTo(turn)}\n\nFiles are as they were, and \`/tree\` can bring the turns back.`;
        }),
      },
      {
        name: "fork",
        description: "Copy the session, whole or up to just before a turn",
        hint: "turn number",
        run: withHistory((file, args) => {
          const point = args ? beforeTurn(numberedTurn(file, args).id) : undefined;
          const { id } = writeCopy(parts, file, workplace.project, point);
          return `The copy is ${code(id)}. Open it from the editor's history.`;
        }),
      },
    ],
  };
}

export function rewoundTo({ text }: StoredMessage): string {
  return `The model no longer sees this turn or those after it:\n\n${fence(oneLine(text, 500))}`;
}

export function numberedTurn({ branch }: SessionFile, args: string): StoredMessage {
  const turns = turnsOf(branch);
  const turn = args ? turns[Number(args) - 1] : turns.at(-1);
  if (turn) return turn;
  if (turns.length === 0) throw new Failure("invalid", "Cannot go back from the start of the session");
  throw new Failure("invalid", `Cannot find turn "${args}": give a number from 1 to ${turns.length}`);
}

/** The ends of the branches that hold a turn which the present one lacks, the newest first. */
function otherBranches({ entries, branch }: SessionFile): { id: string; lastPrompt: string }[] {
  const parents = new Set(entries.map(({ parentId }) => parentId));
  const present = new Set(branch.map(({ id }) => id));
  return entries.filter(({ id }) => !parents.has(id) && !present.has(id)).reverse().slice(0, BRANCHES_LISTED).flatMap(
    ({ id }) => {
      const last = turnsOf(branchTo(entries, id)).at(-1);
      return last && !present.has(last.entryId) ? [{ id, lastPrompt: last.text }] : [];
    },
  );
}

function describeTree({ branch }: SessionFile, others: ReturnType<typeof otherBranches>): string {
  const short = (text: string): string => escapeMarkdown(oneLine(text, 80));
  const turns = turnsOf(branch).map(({ text }, index) => `${index + 1}. ${short(text)}`).slice(-TURNS_LISTED);
  const rest = bullets(others.map(({ id, lastPrompt }) => `${code(`/tree ${id}`)}: ${short(lastPrompt)}`));
  return (turns.join("\n") || "This branch has no turns.") + (rest && `\n\nOther branches:\n\n${rest}`);
}
