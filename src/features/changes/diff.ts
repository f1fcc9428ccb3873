/** `/diff`: the session's changes, or the working tree's. @module */
import { join } from "node:path";
import { parsePatch } from "diff";
import { stat } from "../../base/disk.ts";
import { oneOf } from "../../base/failure.ts";
import { plural } from "../../base/text.ts";
import { changeBetween, type FileChange } from "../../workspace/changes.ts";
import { readFromDisk } from "../../workspace/disk_files.ts";
import { gitDiff, placeInRepository, untrackedFiles } from "../../workspace/git.ts";
import type { Feature } from "../../session/feature.ts";
import { byFile, showChanges, standingChanges, unwind } from "./ledger.ts";
import type { Session } from "../../session/session.ts";

const MAX_FILES_SHOWN = 200;
const MAX_NEW_FILE_BYTES = 256 * 1024;

export function diffCommand(session: Session): Feature {
  const run = async (source: string, signal: AbortSignal): Promise<string> => {
    const ofGit = source && oneOf("the source", source, ["git"]);
    const changes = await (ofGit ? workingTree(session, signal) : sessionChanges(session));
    if (!changes) return "This folder is not in a Git repository.";
    if (changes.length === 0) return "There are no changes.";
    const title = ofGit ? "Changes in the working tree" : "Changes in this session";
    showChanges(session, title, changes.slice(0, MAX_FILES_SHOWN));
    const cut = changes.length > MAX_FILES_SHOWN ? `; the first ${MAX_FILES_SHOWN} are shown` : "";
    return `${plural(new Set(changes.map(({ path }) => path)).size, "file")} changed${cut}.`;
  };
  const description = "Show this session's changes, or the working tree's";
  return { commands: [{ name: "diff", description, hint: "git", run: (args, { signal }) => run(args, signal) }] };
}

async function sessionChanges(session: Session): Promise<FileChange[]> {
  const merged: FileChange[] = [];
  for (const [path, changes] of byFile(await standingChanges(session))) {
    const whole = await unwind(session, changes).catch(() => undefined);
    if (!whole) merged.push(...changes);
    else if (whole.before !== whole.after) merged.push(changeBetween(path, whole.before, whole.after));
  }
  return merged;
}

async function workingTree({ roots: { cwd } }: Session, signal: AbortSignal): Promise<FileChange[] | undefined> {
  if (await placeInRepository(cwd, signal) === undefined) return undefined;
  const patch = await gitDiff(cwd, "all", signal);
  const changes = parsePatch(patch).flatMap(({ oldFileName = "", newFileName = "", hunks }): FileChange[] => {
    const kind = oldFileName === "/dev/null" ? "add" : newFileName === "/dev/null" ? "delete" : "modify";
    const name = (kind === "delete" ? oldFileName : newFileName).slice("a/".length);
    return name ? [{ path: join(cwd, name), kind, hunks }] : [];
  });
  for (const name of await untrackedFiles(cwd, signal)) {
    const path = join(cwd, name);
    const worthReading = changes.length < MAX_FILES_SHOWN && (stat(path)?.size ?? Infinity) <= MAX_NEW_FILE_BYTES;
    changes.push(changeBetween(path, undefined, (worthReading && readFromDisk(path)) || ""));
  }
  return changes;
}
