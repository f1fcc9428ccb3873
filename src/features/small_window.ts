/** Leaves out the tools of Pier's that a small window cannot afford. @module */
import type { Needs } from "../session/context.ts";
import type { Feature } from "../session/feature.ts";

const AFFORDABLE_FROM = 16_384;
const LUXURIES = ["spawn_agent", "background_shell", "task_status", "stop_task", "update_plan"];

export function smallWindow({ choices }: Needs<"choices">): Feature {
  return {
    loadout: () => ({ withdrawn: (choices.model?.contextWindow || Infinity) < AFFORDABLE_FROM ? LUXURIES : [] }),
  };
}
