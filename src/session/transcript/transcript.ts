/** Turns pi's messages into session events. A stored message takes the path of a live one that streamed nothing. @module */
import type { AssistantMessage } from "@earendil-works/pi-ai";
import type { SessionEntry } from "@earendil-works/pi-coding-agent";
import { fence } from "../../base/text.ts";
import type { ParamsOf } from "../../channel/peer.ts";
import type { AdapterCalls } from "../../channel/protocol.ts";
import type { Records } from "../../history/records.ts";
import { providerFailure } from "../../pi/failures.ts";
import type { PiEvent } from "../../pi/records.ts";
import type { Compaction, SessionEvent } from "../events.ts";
import { MessageIds } from "./message_ids.ts";
import { blocksOf, type Describer, OpenCards } from "./open_cards.ts";

type Update = Extract<PiEvent, { type: "message_update" }>["assistantMessageEvent"];

export const LOOSE_DRAWING = "drawing-";

export class Transcript {
  readonly cards: OpenCards;
  ids = new MessageIds();
  /** The message being streamed, and how much of each of its blocks has been shown. */
  #streaming?: { id: string; shown: number[] };
  #compaction?: Compaction;
  #userCommand = { id: "", streamed: false };

  #nextDrawing?: string;

  constructor(
    private readonly show: (event: SessionEvent) => void,
    describer: Describer,
    private readonly keep?: (drawing: Records["drawing"]) => void,
  ) {
    this.cards = new OpenCards(show, describer);
  }

  get compacting(): boolean {
    return this.#compaction !== undefined;
  }

  /** Takes up the ids of a stored branch, so that new ones follow on from it. */
  continueFrom(branch: SessionEntry[]): void {
    this.ids = new MessageIds();
    this.cards.forgetIds();
    for (const entry of branch) {
      this.ids.ofEntry(entry);
      if (entry.type !== "message" || entry.message.role !== "assistant") continue;
      for (const block of contentOf(entry.message)) if (block.type === "toolCall") this.cards.claimId(block.id);
    }
  }

  /** Handles everything but the user's messages, which the turn matches with what the editor sent. */
  live(event: PiEvent): void {
    switch (event.type) {
      case "message_update":
        return this.#update(event.assistantMessageEvent);
      case "message_start":
        if (event.message.role !== "assistant") return;
        this.#streaming = { id: this.ids.next("assistant", event.message.timestamp), shown: [] };
        return;
      case "message_end": {
        const { message } = event;
        if (message.role === "custom" && message.display) {
          const [id, text] = [this.ids.following("aside"), this.#nextDrawing];
          this.#nextDrawing = undefined;
          if (text) this.drawing({ messageId: id, source: message.customType, text });
          else this.aside(id, message.customType, message.content);
        }
        if (message.role !== "assistant") return;
        const { id, shown } = this.#streaming ?? { id: this.ids.next("assistant", message.timestamp), shown: [] };
        this.#streaming = undefined;
        return this.assistant(id, message, shown);
      }
      case "tool_execution_start":
        return void this.cards.describe({ id: event.toolCallId, name: event.toolName, input: event.args ?? {} });
      case "tool_execution_update":
        return this.cards.progress(event.toolCallId, event.partialResult ?? {});
      case "tool_execution_end":
        return void this.cards.finish(event.toolCallId, { ...event.result, isError: event.isError });
      case "bash_execution_update":
        this.#userCommand.streamed = true;
        return this.cards.output(this.#userCommand.id, event.delta);
      case "compaction_start": {
        const id = this.ids.following("compaction");
        this.#compaction = { id, status: "in_progress", first: true, manual: event.reason === "manual" };
        return this.show({ type: "compaction", compaction: this.#compaction });
      }
      case "compaction_end":
        return this.#endCompaction({
          status: event.result ? "completed" : event.aborted ? "cancelled" : "failed",
          summary: event.result?.summary,
          tokensBefore: event.result?.tokensBefore,
          tokensAfter: event.result?.estimatedTokensAfter,
          error: event.errorMessage,
        });
      case "auto_retry_start":
      case "summarization_retry_scheduled": {
        const { attempt, maxAttempts, delayMs, errorMessage } = event;
        return this.show({ type: "retry", failure: providerFailure(errorMessage), attempt, maxAttempts, delayMs });
      }
    }
  }

  assistant(id: string, message: AssistantMessage, shown: number[] = []): void {
    contentOf(message).forEach((block, index) => {
      if (block.type === "toolCall") {
        return this.cards.describe({ id: block.id, name: block.name, input: block.arguments ?? {} });
      }
      const text = String((block.type === "text" ? block.text : block.thinking) ?? "").slice(shown[index] ?? 0);
      const role = block.type === "text" ? "agent" : "thought";
      if (text) this.show({ type: "text", role, id, text, whole: shown.length === 0 });
    });
    if (message.stopReason === "aborted") this.cards.markCancelled();
    if (["aborted", "error"].includes(message.stopReason)) {
      this.cards.abandon("The model's message ended before this call ran");
    }
  }

  aside(id: string, source: string, content: unknown): void {
    const blocks = blocksOf(content);
    if (blocks.length > 0) this.show({ type: "aside", id, source: source ?? "Extension", content: blocks });
  }

  drawn({ source, text, ofNextMessage }: ParamsOf<AdapterCalls["drawn"]>): void {
    if (ofNextMessage) this.#nextDrawing = text;
    else this.drawing({ messageId: `${LOOSE_DRAWING}${crypto.randomUUID()}`, source, text });
  }

  drawing(drawing: Records["drawing"]): void {
    this.keep?.(drawing);
    this.aside(drawing.messageId, drawing.source, fence(drawing.text));
  }

  /** A `!command` has the card that the model's own command would have. */
  startUserCommand(id: string, command: string): void {
    this.#userCommand = { id, streamed: false };
    this.cards.update(this.cards.describe({ id, name: "bash", input: { command } }), { status: "in_progress" });
  }

  endUserCommand({ output, exitCode, cancelled }: { output: string; exitCode?: number; cancelled: boolean }): void {
    const { id, streamed } = this.#userCommand;
    this.cards.output(id, streamed ? "" : output);
    if (cancelled) this.cards.markCancelled(id);
    const text = cancelled || exitCode === undefined ? "Command aborted" : `Command exited with code ${exitCode}`;
    this.cards.finish(id, { content: [{ type: "text", text }], isError: cancelled || exitCode !== 0 });
  }

  /** Ends whatever is still open, when no more events will come for it. */
  cutOff(reason: string): void {
    this.#streaming = undefined;
    this.cards.abandon(reason);
    this.#endCompaction({ status: "failed", error: reason });
  }

  #update(update: Update): void {
    if (update.type === "text_delta" || update.type === "thinking_delta") {
      if (!this.#streaming || !update.delta) return;
      const { id, shown } = this.#streaming;
      shown[update.contentIndex] = (shown[update.contentIndex] ?? 0) + update.delta.length;
      this.show({ type: "text", role: update.type === "text_delta" ? "agent" : "thought", id, text: update.delta });
    } else if (update.type === "toolcall_start" && update.id && update.toolName) {
      this.cards.describe({ id: update.id, name: update.toolName });
    }
  }

  #endCompaction(end: Partial<Compaction>): void {
    if (!this.#compaction) return;
    this.show({ type: "compaction", compaction: { ...this.#compaction, ...end, first: false } });
    this.#compaction = undefined;
  }
}

function contentOf({ content }: AssistantMessage): AssistantMessage["content"] {
  return Array.isArray(content) ? content.filter(Boolean) : blocksOf(content) as AssistantMessage["content"];
}
