/** What can be done to a session whether or not it is open: rename, archive, delete and read. @module */
import { stat } from "../../base/disk.ts";
import { Failure } from "../../base/failure.ts";
import { oneLine } from "../../base/text.ts";
import type { Stored } from "../../history/catalog.ts";
import { sideFolder } from "../../history/folders.ts";
import { lockSession } from "../../history/lock.ts";
import { appendEntries, draftOf, readSessionFile, type SessionFile } from "../../history/session_file.ts";
import { moveToTrash } from "../../history/trash.ts";
import type { FeatureSet } from "../feature.ts";
import type { Host } from "./host.ts";

type Titled = FeatureSet & { title: { rename(title: string): Promise<void> } };

const MAX_TITLE_LENGTH = 200;

/** Returns the title as stored. */
export function renameSession<F extends Titled>(host: Host<F>, id: string, wanted: string): Promise<string> {
  const title = oneLine(wanted, MAX_TITLE_LENGTH);
  if (!title) throw new Failure("invalid", "Cannot use a blank title");
  return host.inOrder(id, async () => {
    const open = host.find(id);
    if (open) return await open.features.title.rename(title).then(() => title);
    const { path } = host.stored(id);
    using _lock = await lockSession(id, host.editor.can.name);
    appendEntries(path, [{ type: "session_info", name: title }, draftOf("title", { title, byUser: true })]);
    return title;
  });
}

/** Archiving closes the session. */
export function setArchived<F extends FeatureSet>(host: Host<F>, id: string, archived: boolean): Promise<void> {
  if (archived) host.find(id)?.turns.cancel();
  return host.inOrder(id, async () => {
    const open = host.find(id);
    if (archived) await host.closeNow(id);
    // A session without a message has no file yet.
    if (open && !open.pi.file && !(archived && open.pi.info.sessionFile)) return;
    if (open && !open.pi.file) open.pi.saveEmpty(open.workplace.roots.cwd);
    if (host.stored(id, open?.workplace.project).archived === archived) return;
    if (open && !archived) return await open.journal.append("archive", { archived });
    using _lock = await lockSession(id, host.editor.can.name);
    const stored = host.stored(id);
    if (archived) await endLeftovers(host, stored);
    appendEntries(stored.path, [draftOf("archive", { archived })]);
  });
}

export async function moveSessionToTrash<F extends FeatureSet>(host: Host<F>, id: string): Promise<void> {
  const cwd = host.find(id)?.workplace.project;
  await host.close(id);
  await host.inOrder(id, async () => {
    const stored = host.catalog.find(id, cwd);
    if (!stored) return;
    using _lock = await lockSession(id, host.editor.can.name);
    await endLeftovers(host, stored);
    moveToTrash(stored);
  });
}

/** A session's file as it stands once its running turn has ended. One with no message yet has an empty one. */
export async function readSettled<F extends FeatureSet>(host: Host<F>, id: string, cwd?: string): Promise<SessionFile> {
  const open = host.find(id);
  if (!open) return readSessionFile(host.stored(id, cwd).path);
  return await open.turns.inOrder(() => open.journal.read()) ?? {
    path: open.pi.info.sessionFile ?? "",
    header: { type: "session", version: 3, id, timestamp: "", cwd: open.workplace.roots.cwd },
    entries: [],
    branch: [],
  };
}

/** Ends the background work that an adapter which was killed has left running. */
async function endLeftovers<F extends FeatureSet>(host: Host<F>, stored: Stored): Promise<void> {
  if (!stat(sideFolder(stored.path, stored.id))) return;
  await host.unopened(stored).session.closeFeatures(true);
}
