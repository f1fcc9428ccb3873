/** Tells the checkpoints of the work that is no tool call, and of the session's own comings and goings. @module */
import { EXTENSIONS_AT_WORK } from "../../channel/protocol.ts";
import type { Needs } from "../../session/context.ts";
import type { Feature } from "../../session/feature.ts";

export function watchChanges({ commands, edits, pi, self }: Needs<"commands" | "edits" | "pi" | "self">): Feature {
  const { checkpoints } = edits;
  return {
    opened() {
      if (self.depth === 0 && pi.info.sessionFile) {
        void checkpoints.recover(({ turn, toolCallId }) => edits.work(toolCallId, { turn }));
      }
    },
    async beforeTurn({ submission }, kind) {
      if (kind === "prompt" && submission && commands.isExtensions(submission.prompt)) {
        await edits.callBegins(EXTENSIONS_AT_WORK);
      }
    },
    piEvent(event) {
      if (event.type === "message_start" && event.message.role === "assistant") {
        void edits.callEnded(EXTENSIONS_AT_WORK);
      }
    },
    // Also the calls of a pi that has died.
    afterTurn: async () => void await edits.callEnded(),
    sleep: () => void checkpoints.release(),
  };
}
