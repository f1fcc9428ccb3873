/** Reports the context in use and the cost, after each turn and when a session opens. @module */
import { ignore } from "../../base/async.ts";
import type { Feature } from "../feature.ts";
import type { Session } from "../session.ts";

export function usage(session: Session): Feature {
  /** Right after a compaction pi has only this estimate. */
  let afterCompaction = 0;
  const report = async (): Promise<void> => {
    const stats = await session.pi.running?.extension.call("stats").catch(ignore);
    if (!stats?.contextUsage) return;
    const { tokens, contextWindow } = stats.contextUsage;
    session.show({ type: "usage", used: Math.round(tokens ?? afterCompaction), size: contextWindow, cost: stats.cost });
  };
  return {
    afterTurn: report,
    opened: () => void (session.pi.file && report()),
    piEvent(event) {
      if (event.type === "compaction_end") afterCompaction = event.result?.estimatedTokensAfter ?? afterCompaction;
    },
  };
}
