/** `/diff`: the session's changes, or the working tree's. @module */
import { join } from "node:path";
import { parsePatch } from "diff";
import { stat } from "../../base/disk.ts";
import { oneOf } from "../../base/failure.ts";
import { bullets, code, plural } from "../../base/text.ts";
import type { Needs } from "../../session/context.ts";
import type { Feature } from "../../session/feature.ts";
import { changeBetween, type FileChange } from "../../workspace/changes.ts";
import { readFromDisk } from "../../workspace/disk_files.ts";
import { gitDiff, placeInRepository, untrackedFiles } from "../../workspace/git.ts";
import { byFile, showChanges, standingChanges, unwind } from "./ledger.ts";

const MAX_FILES_SHOWN = 200;
const MAX_NEW_FILE_BYTES = 256 * 1024;

type Parts = Needs<"journal" | "out" | "workplace">;

export function diffCommand(parts: Parts): Feature {
  const run = async (source: string, signal: AbortSignal): Promise<string> => {
    const ofGit = source && oneOf("the source", source, ["git"]);
    const changes = await (ofGit ? workingTree(parts.workplace.roots.cwd, signal) : sessionChanges(parts));
    if (!changes) return "This folder is not in a Git repository.";
    if (changes.length === 0) return "There are no changes.";
    const title = ofGit ? "Changes in the working tree" : "Changes in this session";
    showChanges(parts, title, changes.slice(0, MAX_FILES_SHOWN));
    const cut = changes.length > MAX_FILES_SHOWN ? `; the first ${MAX_FILES_SHOWN} are shown` : "";
    const paths = [...new Set(changes.map(({ path }) => path))];
    const names = paths.slice(0, MAX_FILES_SHOWN).map((path) => code(parts.workplace.roots.display(path)));
    return `${plural(paths.length, "file")} changed${cut}:\n\n${bullets(names)}`;
  };
  const description = "Show this session's changes, or the working tree's";
  return { commands: [{ name: "diff", description, hint: "git", run: (args, { signal }) => run(args, signal) }] };
}

async function sessionChanges(parts: Parts): Promise<FileChange[]> {
  const merged: FileChange[] = [];
  for (const [path, changes] of byFile(await standingChanges(parts))) {
    const whole = await unwind(parts.workplace.files, changes).catch(() => undefined);
    if (!whole) merged.push(...changes);
    else if (whole.before !== whole.after) merged.push(changeBetween(path, whole.before, whole.after));
  }
  return merged;
}

async function workingTree(cwd: string, signal: AbortSignal): Promise<FileChange[] | undefined> {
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
