/** What Pier tells Air that it supports. @module */
import type { GoalAction } from "../../features/goal.ts";
import type { Json } from "../wire/meta.ts";
import type { Profile } from "../profile.ts";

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

export function airCapabilities({ air, version }: Profile): Json {
  return {
    capabilities: [
      ...BOTH_VERSIONS,
      ...version === 1 ? V1_ONLY : [],
      ...air?.has("sessionIndex") ? WITH_INDEX : [],
      ...air?.has("sessionRewind") ? ["sessionRewind"] : [],
    ],
    goal: { version: 1, controlMethod: GOAL_METHOD, actions: GOAL_ACTIONS },
  };
}
