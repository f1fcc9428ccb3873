/** The list of sessions and their titles. It is newest first, in pages whose cursor names a position in that order and so survives changes. @module */
import type * as acp from "@agentclientprotocol/sdk/unstable";
import { checksum } from "../../base/text.ts";
import { oneOf } from "../../base/failure.ts";
import type { Features } from "../../features/list.ts";
import type { Stored } from "../../history/catalog.ts";
import type { Host } from "../../session/host/host.ts";
import { exists, folderKey } from "../../workspace/roots.ts";
import type { Dialect, Listing } from "../dialect.ts";
import { invalid } from "../wire/errors.ts";
import { absolutePath } from "../wire/from_acp.ts";

const PAGE_SIZE = 100;

const STANDARD_LISTING: Listing = { limit: PAGE_SIZE, timeOf: ({ updatedAt }) => updatedAt, row: sessionRow };

type Position = [time: number, id: string];

export async function listSessions(
  host: Host<Features>,
  dialect: Dialect,
  params: acp.ListSessionsRequest,
): Promise<acp.ListSessionsResponse> {
  const cwd = params.cwd === undefined || params.cwd === null ? undefined : absolutePath("cwd", params.cwd);
  const listing = dialect.listing(STANDARD_LISTING, params);
  const archived = listing.archived ??
    oneOf("the archive filter", params.archived ?? "exclude", ["exclude", "only", "include"] as const);
  const query = JSON.stringify([cwd && folderKey(cwd), archived, Boolean(listing.relatives)]);
  const after = params.cursor === undefined || params.cursor === null ? undefined : positionIn(params.cursor, query);

  const positionOf = (stored: Stored): Position => [listing.timeOf(stored), stored.id];
  const projects = cwd ? [cwd, ...await listing.relatives?.(cwd) ?? []] : undefined;
  // Such an editor offers every row, and can open none whose folder is gone.
  const inUse = new Set(host.open.map(({ workplace }) => workplace.project));
  const canOpen = (folder: string): boolean =>
    !host.editor.can.loadsInOwnFolder || Boolean(cwd) || inUse.has(folder) || exists(folder);
  const matches = storedSessions(host, projects)
    .filter((stored) => canOpen(stored.cwd))
    .filter((stored) => archived === "include" || stored.archived === (archived === "only"))
    .filter((stored) => !after || compare(positionOf(stored), after) > 0)
    .sort((a, b) => compare(positionOf(a), positionOf(b)));
  const page = matches.slice(0, listing.limit);
  // An editor looks for the folder as it spelled it.
  const respelled = (stored: Stored): Stored => cwd && projects?.length === 1 ? { ...stored, cwd } : stored;
  return {
    sessions: page.map(respelled).map(listing.row),
    nextCursor: page.length < matches.length ? cursorAt(positionOf(page[page.length - 1]), query) : undefined,
  };
}

export function sessionRow({ id, cwd, title, updatedAt, archived }: Stored): acp.SessionInfo {
  return { sessionId: id, cwd, title, updatedAt: new Date(updatedAt).toISOString(), archived };
}

/** Each id once, with the open sessions that have a title but no file yet. */
export function storedSessions(host: Host<Features>, projects?: string[]): Stored[] {
  const keys = projects?.map(folderKey);
  const unwritten = host.open
    .filter(({ features, pi, workplace }) =>
      features.title.text && !pi.file && (!keys || keys.includes(folderKey(workplace.project)))
    )
    .map(({ id, features, workplace, openedAt }): Stored => ({
      id,
      title: features.title.text,
      cwd: workplace.project,
      path: "",
      updatedAt: openedAt,
      archived: false,
      failed: false,
      cost: 0,
    }));
  return [...new Map([...unwritten, ...host.catalog.list(projects)].map((stored) => [stored.id, stored])).values()];
}

function compare([timeA, idA]: Position, [timeB, idB]: Position): number {
  return timeB - timeA || (idA < idB ? 1 : idA > idB ? -1 : 0);
}

function cursorAt([time, id]: Position, query: string): string {
  return `${time}~${id}~${checksum(`${time} ${id} ${query}`)}`;
}

function positionIn(cursor: string, query: string): Position {
  const [time, id] = cursor.split("~");
  if (cursorAt([Number(time), id], query) !== cursor) {
    throw invalid("Cannot use a cursor that did not come from this listing");
  }
  return [Number(time), id];
}
