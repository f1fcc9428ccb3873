/** Air's richer listing of sessions. @module */
import * as z from "zod";
import { basename, resolve } from "node:path";
import type * as acp from "@agentclientprotocol/sdk/unstable";
import { logFailure } from "../../base/log.ts";
import type { Features } from "../../features/list.ts";
import type { Stored } from "../../history/catalog.ts";
import type { Host } from "../../session/host/host.ts";
import { checked } from "../../session/tool.ts";
import { git, placeInRepository } from "../../workspace/git.ts";
import { folderKey } from "../../workspace/roots.ts";
import type { Listing } from "../dialect.ts";
import { sessionRow } from "../methods/listing.ts";
import type { WithMeta } from "../wire/meta.ts";
import { airOf, withAir } from "./meta.ts";

const MOST_ROWS = 200;
const FILTERS = { unarchived: "exclude", archived: "only", all: "include" } as const;
const OPTIONS = z.object({
  limit: z.int().positive().nullish(),
  includeWorktrees: z.boolean().nullish(),
  archived: z.enum(["unarchived", "archived", "all"]).nullish(),
});

export function indexListing(host: Host<Features>, request: WithMeta): Listing {
  const { limit, includeWorktrees, archived } = checked(OPTIONS, airOf(request)?.list);
  return {
    limit: Math.min(limit ?? 50, MOST_ROWS),
    archived: archived ? FILTERS[archived] : undefined,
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
