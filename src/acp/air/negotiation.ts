/** What Air and Pier agree on at `initialize`. @module */
import type * as acp from "@agentclientprotocol/sdk/unstable";
import type { GoalAction } from "../../features/goal.ts";
import { airOf, withAir } from "./meta.ts";

export const GOAL_METHOD = "_session/goal";
export const GOAL_ACTIONS: GoalAction[] = ["set", "pause", "resume", "clear"];

const BOTH_VERSIONS = ["agentFileChangeReport", "customInstructions", "sessionFailure", "recommendedValue"];
/** v2 has standard forms of these. */
const V1_ONLY = ["diffPatch", "nativeSubagentSessions", "backgroundSubagents", "asyncTasks"];
const WITH_INDEX = [
  "sessionIndex",
  "sessionArchive",
  "sessionRename",
  "sessionListSubscribe",
  "sessionBatchGet",
  "sessionWorktrees",
];

/** How Air's profile differs from what its standard capabilities say. Any other client gets `undefined`. */
export function airTraits(offered: Pick<acp.ClientCapabilities, "_meta" | "subagents">, version: 1 | 2) {
  const block = airOf(offered);
  if (!block) return undefined;
  const wellFormed = Number.isInteger(block.version) && Number(block.version) >= 1 && Array.isArray(block.capabilities);
  const air = new Set<string>(wellFormed ? block.capabilities as string[] : []);
  const childSessions = air.has("nativeSubagentSessions") || Boolean(offered.subagents);
  const capabilities = [
    ...BOTH_VERSIONS,
    ...version === 1 ? V1_ONLY : [],
    ...air.has("sessionIndex") ? WITH_INDEX : [],
    ...air.has("sessionRewind") ? ["sessionRewind"] : [],
  ];
  const goal = { version: 1, controlMethod: GOAL_METHOD, actions: GOAL_ACTIONS };
  return {
    air,
    offer: { meta: withAir({ _meta: {} }, { capabilities, goal })._meta, session: { subagents: {} } },
    loginDropsArgs: true,
    needsPromptIds: false,

    ...air.has("sessionRewind") && { cursors: true },
    ...version === 1 && { childSessions, awaitsSubagents: childSessions && !air.has("backgroundSubagents") },
  };
}
