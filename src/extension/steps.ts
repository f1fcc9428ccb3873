/** What happens between the model's steps: the adapter hears of the cost and may hold the run, and notes are added. @module */
import type { AgentSession } from "@earendil-works/pi-coding-agent";
import type { Note } from "../channel/protocol.ts";
import { statsOf } from "./session_calls.ts";
import type { State } from "./state.ts";

const STANDING = "pier.standing";

export function watchSteps(state: State): void {
  const { pi, channel } = state;
  let isReported = true;
  const report = (): void => {
    if (!isReported) channel.notify("stats", statsOf(state));
    isReported = true;
  };

  pi.on("message_end", ({ message }) => void (isReported &&= message.role !== "assistant"));
  // By now the message is stored, and its calls may take long.
  pi.on("tool_execution_start", report);
  pi.on("agent_settled", () => channel.notify("stats", statsOf(state)));

  pi.on("turn_start", async ({ turnIndex }, context) => {
    if (turnIndex > 0 || state.loadout.holdsFirstStep) {
      report();
      // Without an answer the run must not go on, and a cancel is the usual cause of none.
      if (!await channel.call("beforeStep", undefined, context.signal).catch(() => false)) return context.abort();
    }
    addNotes(state.session, state.loadout.notes);
  });
}

/** Compares with what the context holds, so a note that a compaction or a rewind has taken away is given again. */
function addNotes(session: AgentSession, notes: Note[]): void {
  const earlier = session.messages.filter((message) => message.role === "custom" && message.customType === STANDING);
  const told: Record<string, string> = Object.assign({}, ...earlier.map((message) => Object(message).details));
  const news = notes.filter(({ name, text, implied }) => name in told ? told[name] !== text : !implied);
  if (news.length === 0) return;
  const content = news.map(({ name, text }) => `<${name}>\n${text}\n</${name}>`).join("\n\n");
  const details = Object.fromEntries(news.map(({ name, text }) => [name, text]));
  session.sessionManager.appendCustomMessageEntry(STANDING, content, false, details);
  session.refreshContext();
}
