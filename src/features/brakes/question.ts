/** The question that every brake ends in. @module */
import type { Asker } from "../../session/output/asker.ts";
import type { Turn } from "../../session/turn/turn.ts";

/** Anything but a yes stops the turn. */
export async function askToGoOn(asker: Asker, turn: Turn, title: string, description: string): Promise<boolean> {
  const answer = await asker.choose({
    title,
    description,
    options: [{ id: "go_on", name: "Go on", kind: "allow_once" }, { id: "stop", name: "Stop", kind: "reject_once" }],
  }, turn.signal);
  if (answer !== "go_on") turn.stop();
  return answer === "go_on";
}
