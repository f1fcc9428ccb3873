/** `session/list`: newest first, in pages whose cursor names a place in that order and so survives changes. @module */
import type * as acp from "@agentclientprotocol/sdk/unstable";
import { checksum } from "../../base/disk.ts";
import { oneOf } from "../../base/failure.ts";
import type { Stored } from "../../history/catalog.ts";
import type { Sessions } from "../../session/host/host.ts";
import { folderKey } from "../../workspace/roots.ts";
import type { Agent } from "../adapter.ts";
import { indexedRow, listOptions, withWorktrees } from "../air/session_index.ts";
import { invalid } from "../wire/errors.ts";
import { absolutePath } from "../wire/from_acp.ts";

const PAGE_SIZE = 100;

export type ArchiveFilter = "exclude" | "only" | "include";
type Place = [time: number, id: string];

export async function listSessions(
  { sessions, profile }: Agent,
  params: acp.ListSessionsRequest,
): Promise<acp.ListSessionsResponse> {
  const cwd = params.cwd === undefined || params.cwd === null ? undefined : absolutePath("cwd", params.cwd);
  const indexed = profile.air?.has("sessionIndex") ? listOptions(params) : undefined;
  const archived = indexed?.archived ??
    oneOf("the archive filter", params.archived ?? "exclude", ["exclude", "only", "include"] as const);
  const query = JSON.stringify([cwd && folderKey(cwd), archived, indexed?.includeWorktrees ?? false]);
  const after = params.cursor === undefined || params.cursor === null ? undefined : placeIn(params.cursor, query);

  const placeOf = ({ id, updatedAt, lastPromptAt }: Stored): Place => [(indexed && lastPromptAt) || updatedAt, id];
  const projects = cwd ? (indexed?.includeWorktrees ? await withWorktrees(cwd) : [cwd]) : undefined;
  const matches = storedSessions(sessions, projects)
    .filter((stored) => archived === "include" || stored.archived === (archived === "only"))
    .filter((stored) => !after || compare(placeOf(stored), after) > 0)
    .sort((a, b) => compare(placeOf(a), placeOf(b)));
  const page = matches.slice(0, indexed?.limit ?? PAGE_SIZE);
  // An editor looks for the folder as it spelled it.
  const respelled = (stored: Stored): Stored => cwd && projects?.length === 1 ? { ...stored, cwd } : stored;
  return {
    sessions: page.map(respelled).map((stored) => indexed ? indexedRow(sessions, stored) : sessionRow(stored)),
    nextCursor: page.length < matches.length ? cursorAt(placeOf(page.at(-1)!), query) : undefined,
  };
}

export function sessionRow({ id, cwd, title, updatedAt, archived }: Stored): acp.SessionInfo {
  return { sessionId: id, cwd, title, updatedAt: new Date(updatedAt).toISOString(), archived: archived || undefined };
}

/** Each id once, with the open sessions that have a title but no file yet. */
export function storedSessions(sessions: Sessions, projects?: string[]): Stored[] {
  const keys = projects?.map(folderKey);
  const unwritten = sessions.open
    .filter(({ title, pi, place }) => title && !pi.file && (!keys || keys.includes(folderKey(place.setup.cwd))))
    .map(({ id, title, place, openedAt }): Stored => ({
      id,
      title,
      cwd: place.setup.cwd,
      path: "",
      updatedAt: openedAt,
      archived: false,
      failed: false,
      cost: 0,
    }));
  return [...new Map([...unwritten, ...sessions.catalog.list(projects)].map((stored) => [stored.id, stored])).values()];
}

function compare([timeA, idA]: Place, [timeB, idB]: Place): number {
  return timeB - timeA || (idA < idB ? 1 : idA > idB ? -1 : 0);
}

function cursorAt([time, id]: Place, query: string): string {
  return `${time}~${id}~${checksum(`${time} ${id} ${query}`)}`;
}

function placeIn(cursor: string, query: string): Place {
  const [time, id] = cursor.split("~");
  if (cursorAt([Number(time), id], query) !== cursor) {
    throw invalid("Cannot use a cursor that did not come from this listing");
  }
  return [Number(time), id];
}
