/** Forks: copies of a session, whole or up to a point. @module */
import { remove, stat } from "../../base/disk.ts";
import { Failure } from "../../base/failure.ts";
import { copyStore } from "../../history/change_store.ts";
import { copyCheckpoints } from "../../history/checkpoint_store.ts";
import { isScratch, newScratchFolder, type SessionFolders, sideFolder } from "../../history/folders.ts";
import { lastRecord } from "../../history/records.ts";
import { draftOf, type SessionFile, writeFork } from "../../history/session_file.ts";
import { isMode, stricter } from "../../permissions/modes.ts";
import { folderKey, Roots } from "../../workspace/roots.ts";
import type { SessionSettings } from "../setup.ts";
import type { ForkPoint } from "../transcript/branches.ts";

/** Writes a copy of a session for the folder `cwd`. The source is only read. */
export function writeCopy(
  { folders, settings }: { folders: SessionFolders; settings: SessionSettings },
  source: SessionFile,
  cwd: string,
  point: ForkPoint = ({ branch }) => branch,
): { id: string; path: string } {
  const { entries, header } = source;
  const workspace = isScratch(header.cwd) ? lastRecord("workspace", entries) : undefined;
  const inScratch = workspace && folderKey(workspace.cwd) === folderKey(cwd);
  if (!inScratch && !stat(cwd)?.isDirectory) {
    throw new Failure("invalid", `Cannot fork into "${cwd}" as the folder does not exist`);
  }

  // These belong to the session, not to a branch, so the copy gets their latest values.
  const drafts = (["title", "instructions", "goal"] as const).flatMap((type) => {
    const record = lastRecord(type, entries);
    return record ? [draftOf(type, record)] : [];
  });
  const name = entries.findLast((entry) => entry.type === "session_info");
  const stored = lastRecord("mode", entries)?.mode;
  const inProject = [header.cwd, cwd].some((folder) => new Roots(folder).contains(source.path));
  if (name) drafts.push({ type: "session_info", name: name.name });
  if (isMode(stored)) {
    drafts.push(draftOf("mode", { mode: inProject ? stricter(stored, settings.permissionMode) : stored }));
  }
  if (lastRecord("archive", entries)) drafts.push(draftOf("archive", { archived: false }));
  if (inScratch) drafts.push(draftOf("workspace", workspace));
  const folder = folders.forProject(cwd);
  const fork = writeFork(source, { branch: point(source), drafts, cwd: inScratch ? newScratchFolder() : cwd, folder });
  try {
    copyStore(source, fork);
    copyCheckpoints(sideFolder(source.path, header.id), sideFolder(fork.path, fork.id));
  } catch (error) {
    removeCopy(fork);
    throw error;
  }
  return fork;
}

export function removeCopy({ id, path }: { id: string; path: string }): void {
  [path, sideFolder(path, id)].forEach(remove);
}
