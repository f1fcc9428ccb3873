/** `/diff`: the session's changes, or the working tree's. @module */
import { join } from "node:path";
import { parsePatch } from "diff";
import { stat } from "../../base/disk.ts";
import { oneOf, unlessThrown } from "../../base/failure.ts";
import { code, plural } from "../../base/text.ts";
import type { Needs } from "../../session/context.ts";
import type { Feature } from "../../session/feature.ts";
import { changeBetween, type FileChange } from "../../workspace/changes.ts";
import { readFromDisk } from "../../workspace/disk_files.ts";
import { type FileState, isOfFile, sameState, shownChange } from "../../workspace/file_state.ts";
import { gitDiff, placeInRepository, untrackedFiles } from "../../workspace/git.ts";
import { readLedger } from "./ledger.ts";
import { listOf, MAX_LISTED, showChanges } from "./report.ts";
import { placeOf, readStates } from "./reversal.ts";
import type { Step } from "./steps.ts";

const MAX_NEW_FILE_BYTES = 256 * 1024;

type Parts = Needs<"edits" | "journal" | "out" | "workplace">;

/** Only the diffs that are shown are worked out. */
interface Changed {
  path: string;
  diff(): FileChange;
}

export function diffCommand(parts: Parts): Feature {
  const run = async (source: string, signal: AbortSignal): Promise<string> => {
    const ofGit = source && oneOf("the source", source, ["git"]);
    const files = await (ofGit ? workingTree(parts.workplace.roots.cwd, signal) : sessionChanges(parts, signal));
    if (!files) return "This folder is not in a Git repository.";
    if (files.length === 0) return "There are no changes.";
    const title = ofGit ? "Changes in the working tree" : "Changes in this session";
    showChanges(parts, title, files.slice(0, MAX_LISTED).map(({ diff }) => diff()));
    const names = listOf(files, ({ path }) => code(parts.workplace.roots.display(path)));
    return `${plural(files.length, "file")} changed:\n\n${names}`;
  };
  const description = "Show this session's changes, or the working tree's";
  return { commands: [{ name: "diff", description, hint: "git", run: (args, { signal }) => run(args, signal) }] };
}

/** Each file that the agent has touched, as it is now against how it was before that. */
async function sessionChanges(parts: Parts, signal: AbortSignal): Promise<Changed[]> {
  const ledger = await readLedger(parts);
  if (!ledger) return [];
  const steps = Map.groupBy(
    ledger.deeds.filter(({ unsure }) => !unsure).flatMap((deed) => deed.steps(() => true)),
    ({ path }) => path,
  );
  const { states } = await readStates(placeOf(parts, ledger), [...steps.keys()], signal);
  return [...states].flatMap(([path, after]) => {
    const change = { path, before: original(steps.get(path) ?? [], after), after };
    return isOfFile(change) && !sameState(change.before, after) ? { path, diff: () => shownChange(change) } : [];
  });
}

/** Works back from the oldest content that is stored whole, or else from today's, as far as it can. */
function original(steps: Step[], now: FileState): FileState {
  const index = steps.findIndex(({ known }) => known);
  const start = index === -1 ? now : steps[index].known?.before;
  const earlier = index === -1 ? steps : steps.slice(0, index);
  const state = earlier.reduceRight((state, step) => unlessThrown(() => step.takeBack(state)) ?? state, start);
  // A tool's edit says nothing of the mode.
  return state && { ...state, mode: state.mode ?? now?.mode };
}

async function workingTree(cwd: string, signal: AbortSignal): Promise<Changed[] | undefined> {
  if (await placeInRepository(cwd, signal) === undefined) return undefined;
  const patch = await gitDiff(cwd, "all", signal);
  const changes = parsePatch(patch).flatMap(({ oldFileName = "", newFileName = "", hunks }): FileChange[] => {
    const kind = oldFileName === "/dev/null" ? "add" : newFileName === "/dev/null" ? "delete" : "modify";
    const name = (kind === "delete" ? oldFileName : newFileName).slice("a/".length);
    return name ? [{ path: join(cwd, name), kind, hunks }] : [];
  });
  for (const name of await untrackedFiles(cwd, signal)) {
    const path = join(cwd, name);
    const worthReading = changes.length < MAX_LISTED && (stat(path)?.size ?? Infinity) <= MAX_NEW_FILE_BYTES;
    changes.push(changeBetween(path, undefined, (worthReading && readFromDisk(path)) || ""));
  }
  return changes.map((change) => ({ path: change.path, diff: () => change }));
}
