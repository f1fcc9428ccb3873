/** What can be done to a session whether or not it is open: rename, archive, delete and fork. @module */
import { remove, stat } from "../../base/disk.ts";
import { Failure } from "../../base/failure.ts";
import { oneLine } from "../../base/text.ts";
import type { Stored } from "../../history/catalog.ts";
import { copyStore } from "../../history/change_store.ts";
import { isScratch, newScratchFolder, sideFolder } from "../../history/folders.ts";
import { lockSession } from "../../history/lock.ts";
import { lastRecord, type Records, type RecordType, toEntry } from "../../history/records.ts";
import { appendEntries, type Draft, readSessionFile, type SessionFile, writeFork } from "../../history/session_file.ts";
import { moveToTrash } from "../../history/trash.ts";
import { folderKey, Roots } from "../../workspace/roots.ts";
import { Title } from "../../features/title.ts";
import { isMode, stricter } from "../../permissions/modes.ts";
import { Session } from "../session.ts";
import type { Sessions } from "./host.ts";

const MAX_TITLE_LENGTH = 200;

/** Picks the part of a branch that a fork keeps. */
export type ForkPoint = (file: SessionFile) => SessionFile["branch"];

/** Returns the title as stored. */
export function rename(sessions: Sessions, id: string, wanted: string): Promise<string> {
  const title = oneLine(wanted, MAX_TITLE_LENGTH);
  if (!title) throw new Failure("invalid", "Cannot use a blank title");
  return sessions.inOrder(id, async () => {
    const open = sessions.find(id);
    if (open) return await open.feature(Title).rename(title).then(() => title);
    const { path } = sessions.stored(id);
    using _lock = lockSession(id, sessions.editor.can.name);
    appendEntries(path, [{ type: "session_info", name: title }, draft("title", { title, byUser: true })]);
    return title;
  });
}

/** Archiving closes the session. */
export function setArchived(sessions: Sessions, id: string, archived: boolean): Promise<void> {
  if (archived) sessions.find(id)?.turns.cancel();
  return sessions.inOrder(id, async () => {
    const open = sessions.find(id);
    if (archived) await sessions.closeNow(id);
    // A session without a message has no file, and so nothing to hide or show.
    if (open && !open.pi.file) return;
    if (sessions.stored(id, open?.place.setup.cwd).archived === archived) return;
    if (open && !archived) return await open.pi.record("archive", { archived });
    using _lock = lockSession(id, sessions.editor.can.name);
    const stored = sessions.stored(id);
    if (archived) await endLeftovers(sessions, stored);
    appendEntries(stored.path, [draft("archive", { archived })]);
  });
}

export async function moveSessionToTrash(sessions: Sessions, id: string): Promise<void> {
  const cwd = sessions.find(id)?.place.setup.cwd;
  await sessions.close(id);
  await sessions.inOrder(id, async () => {
    const stored = sessions.catalog.find(id, cwd);
    if (!stored) return;
    using _lock = lockSession(id, sessions.editor.can.name);
    await endLeftovers(sessions, stored);
    moveToTrash(stored);
  });
}

/** Writes a copy of a session for the folder `cwd`. The source is only read. */
export function writeCopy(
  sessions: Sessions,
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
    return record ? [draft(type, record)] : [];
  });
  const name = entries.findLast((entry) => entry.type === "session_info");
  const stored = lastRecord("mode", entries)?.mode;
  const inProject = [header.cwd, cwd].some((folder) => new Roots(folder).contains(source.path));
  if (name) drafts.push({ type: "session_info", name: name.name });
  if (isMode(stored)) {
    drafts.push(draft("mode", { mode: inProject ? stricter(stored, sessions.settings.permissionMode) : stored }));
  }
  if (lastRecord("archive", entries)) drafts.push(draft("archive", { archived: false }));
  if (inScratch) drafts.push(draft("workspace", workspace));
  const folder = sessions.catalog.folders.forProject(cwd);
  const fork = writeFork(source, { branch: point(source), drafts, cwd: inScratch ? newScratchFolder() : cwd, folder });
  try {
    copyStore(source, fork);
  } catch (error) {
    removeCopy(fork);
    throw error;
  }
  return fork;
}

export function removeCopy({ id, path }: { id: string; path: string }): void {
  [path, sideFolder(path, id)].forEach(remove);
}

/** A session's file as it stands once its running turn has ended. One with no message yet has an empty one. */
export async function readSettled(sessions: Sessions, id: string, cwd?: string): Promise<SessionFile> {
  const open = sessions.find(id);
  if (!open) return readSessionFile(sessions.stored(id, cwd).path);
  return await open.turns.inOrder(() => open.read()) ?? {
    path: open.pi.info.sessionFile ?? "",
    header: { type: "session", version: 3, id, timestamp: "", cwd: open.roots.cwd },
    entries: [],
    branch: [],
  };
}

/** A stored session that can be looked at without a pi. */
export function unopened(sessions: Sessions, stored: Stored): { session: Session; file: SessionFile } {
  const file = readSessionFile(stored.path);
  const setup = { cwd: stored.cwd, additionalDirectories: [], mcpServers: [], extras: {} };
  return { session: new Session(sessions, { setup, editor: sessions.editor, file }), file };
}

/** Ends the background work that an adapter which was killed has left running. */
async function endLeftovers(sessions: Sessions, stored: Stored): Promise<void> {
  if (!stat(sideFolder(stored.path, stored.id))) return;
  await Promise.all(unopened(sessions, stored).session.features.map((feature) => feature.endLeftovers?.()));
}

function draft<T extends RecordType>(type: T, data: Records[T]): Draft {
  return { type: "custom", ...toEntry(type, data) };
}
