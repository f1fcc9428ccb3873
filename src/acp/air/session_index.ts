/** Air's richer listing of sessions. @module */
import { basename, resolve } from "node:path";
import type * as acp from "@agentclientprotocol/sdk/unstable";
import { oneOf } from "../../base/failure.ts";
import { logFailure } from "../../base/log.ts";
import type { Features } from "../../features/list.ts";
import type { Stored } from "../../history/catalog.ts";
import type { Host } from "../../session/host/host.ts";
import { git, placeInRepository } from "../../workspace/git.ts";
import { folderKey } from "../../workspace/roots.ts";
import type { ArchiveFilter, Listing } from "../dialect.ts";
import { sessionRow } from "../methods/listing.ts";
import { invalid } from "../wire/errors.ts";
import { isObject, type WithMeta } from "../wire/meta.ts";
import { airOf, withAir } from "./meta.ts";

const LIMITS = { usual: 50, most: 200 };
const FILTERS: Record<string, ArchiveFilter> = { unarchived: "exclude", archived: "only", all: "include" };

export function indexListing(host: Host<Features>, request: WithMeta): Listing {
  const options = airOf(request)?.list ?? {};
  if (!isObject(options)) throw invalid('Cannot list sessions as "list" is not an object');
  const [limit, includeWorktrees, archived] = [
    options.limit ?? LIMITS.usual,
    options.includeWorktrees ?? false,
    options.archived ?? undefined,
  ];
  if (!Number.isInteger(limit) || Number(limit) < 1) {
    throw invalid('Cannot list sessions as "limit" is not a positive integer');
  }
  if (typeof includeWorktrees !== "boolean") {
    throw invalid('Cannot list sessions as "includeWorktrees" is not a boolean');
  }
  return {
    limit: Math.min(Number(limit), LIMITS.most),
    archived: archived === undefined ? undefined : FILTERS[oneOf("the archive filter", archived, Object.keys(FILTERS))],
    relatives: includeWorktrees ? otherWorktrees : undefined,
    timeOf: ({ lastPromptAt, updatedAt }) => lastPromptAt || updatedAt,
    row: (stored) => indexedRow(host, stored),
  };
}

/** The same subfolder in each of its repository's other worktrees. */
export async function otherWorktrees(cwd: string): Promise<string[]> {
  const prefix = await placeInRepository(cwd).catch(logFailure("find a project's worktrees"));
  if (prefix === undefined) return [];
  const list = await git(cwd, ["worktree", "list", "--porcelain"]);
  const twins = [...list.matchAll(/^worktree (.+)$/gm)].map(([, top]) => resolve(top, prefix));
  return twins.filter((twin) => folderKey(twin) !== folderKey(cwd));
}

export function indexedRow(host: Host<Features>, stored: Stored): acp.SessionInfo {
  const iso = (time?: number): string | undefined => time ? new Date(time).toISOString() : undefined;
  const phase = host.find(stored.id)?.turns.state.phase ?? "idle";
  return withAir(sessionRow(stored), {
    archived: stored.archived,
    lastPromptAt: iso(stored.lastPromptAt),
    lastTurnEndedAt: iso(stored.lastTurnEndedAt),
    model: stored.model && host.providers.publicId(stored.model),
    forkedFrom: stored.parentFile && basename(stored.parentFile).match(/_(.+)\.jsonl$/)?.[1],
    state: phase === "idle" && stored.failed ? "error" : phase,
    cost: stored.cost > 0 ? { amount: stored.cost, currency: "USD" } : undefined,
  });
}
