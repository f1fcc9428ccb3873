/** Ids that come out the same from live events and from the stored file. pi's events carry none of their own. @module */
import type { SessionEntry } from "@earendil-works/pi-coding-agent";

export class MessageIds {
  readonly #uses = new Map<string, number>();
  #last = "start";

  /** From the message's role, its time and its place among equals. */
  next(role: string, timestamp: number | undefined): string {
    return this.#last = this.#numbered(`${role}-${timestamp ?? 0}`);
  }

  /** For things that pi stores under another time than it announces: from the message that they follow. */
  following(kind: "aside" | "compaction" | "shell"): string {
    return this.#numbered(`${kind}-after-${this.#last}`);
  }

  /** The id of a stored entry, for those that have one. Call it for each entry of a branch, in order. */
  ofEntry(entry: SessionEntry): string | undefined {
    if (entry.type === "compaction") return this.following("compaction");
    if (entry.type === "branch_summary" || (entry.type === "custom_message" && entry.display)) {
      return this.following("aside");
    }
    if (entry.type !== "message") return undefined;
    const { message } = entry;
    if (message.role === "user" || message.role === "assistant") return this.next(message.role, message.timestamp);
    if (message.role === "bashExecution") return this.following("shell");
    // Older formats kept extensions' messages among the others.
    return "display" in message && message.display ? this.following("aside") : undefined;
  }

  #numbered(stem: string): string {
    const uses = (this.#uses.get(stem) ?? 0) + 1;
    this.#uses.set(stem, uses);
    // Equals come close together, so old stems can go.
    if (this.#uses.size > 256) this.#uses.delete(this.#uses.keys().next().value ?? "");
    return uses === 1 ? stem : `${stem}-${uses}`;
  }
}
