/** Shows a stored branch again. It renders as it goes and waits for the editor, so nothing piles up. @module */
import type { SessionEntry } from "@earendil-works/pi-coding-agent";
import type { AgentMessage } from "../../channel/pi_types.ts";
import { changeReader } from "../../history/change_store.ts";
import { sideFolder } from "../../history/folders.ts";
import { asRecord, recordsOf, type TaskRecord } from "../../history/records.ts";
import type { SessionFile } from "../../history/session_file.ts";
import { asTyped } from "../../history/summary.ts";
import { answerFailure, isRefusal } from "../../pi/failures.ts";
import type { Card, SessionEvent } from "../events.ts";
import { shownFiles } from "./changed_files.ts";
import { blocksOf, type Describer, type OpenCards } from "./open_cards.ts";
import { LOOSE_DRAWING, Transcript } from "./transcript.ts";

export interface ReplayOptions {
  show?(event: SessionEvent): void;
  /** Shows only the entries from the first one that this accepts. */
  from?(entry: SessionEntry): boolean;
}

interface Replay extends ReplayOptions {
  show(event: SessionEvent): void;
  backlog(): Promise<void> | undefined;
  describer: Describer;
  /** Called with each call's card when its result has been shown. */
  afterCall(card: Card): Promise<void>;
}

export async function replay(file: SessionFile, { show, backlog, describer, afterCall, from }: Replay): Promise<void> {
  const { branch } = file;
  const changeOf = changeReader(file);
  let showing = !from;
  const transcript = new Transcript((event) => showing && show(event), describer);
  const { cards } = transcript;
  const typed = new Map(recordsOf("prompt", branch).map(({ messageId, content }) => [messageId, content]));
  const drawings = new Map(recordsOf("drawing", branch).map((drawing) => [drawing.messageId, drawing]));
  separateCalls(branch);
  let failure: SessionEvent | undefined;
  const endCalls = async (ended: (Card | undefined)[]): Promise<void> => {
    for (const card of ended) if (card && showing) await afterCall(card);
  };
  const endTurn = async (): Promise<void> => {
    await endCalls(cards.abandon("pi stopped before this call finished"));
    if (failure && showing) show(failure);
    failure = undefined;
  };

  for (const entry of branch) {
    const id = transcript.ids.ofEntry(entry) ?? "";
    const message = entry.type === "message" ? entry.message : undefined;
    if (message?.role === "user") await endTurn();
    showing ||= from?.(entry) ?? true;

    if (message?.role === "user") {
      const stored = blocksOf(message.content).map((block) =>
        "text" in block ? { ...block, text: asTyped(block.text) } : block
      );
      const content = typed.get(id)?.concat() ?? [];
      const images = stored.filter(({ type }) => type === "image");
      if (showing) show({ type: "user", id, content: content.length ? [...content, ...images] : stored, typed: false });
    } else if (message?.role === "assistant") {
      await endCalls(cards.abandon("pi stopped before this call finished"));
      transcript.assistant(id, message);
      // An error that a retry got past is no failure of the turn.
      const failed = message.stopReason === "error" && !isRefusal(message);
      failure = failed ? { type: "failure", id, failure: answerFailure(message) } : undefined;
    } else if (message?.role === "toolResult") {
      await endCalls([cards.finish(message.toolCallId, message)]);
    } else if (message?.role === "bashExecution") {
      transcript.startUserCommand(id, message.command);
      transcript.endUserCommand(message);
    } else if (entry.type === "compaction" && showing) {
      const { summary, tokensBefore } = entry;
      show({ type: "compaction", compaction: { id, status: "completed", first: true, summary, tokensBefore } });
    } else if (entry.type === "branch_summary") {
      transcript.aside(id, "Branch summary", entry.summary);
    } else if (id && entry.type !== "compaction") {
      const { customType, content } = (message ?? entry) as Extract<AgentMessage, { role: "custom" }>;
      const drawing = drawings.get(id);
      if (drawing) transcript.drawing(drawing);
      else transcript.aside(id, customType, content);
    } else {
      const edit = showing ? changeOf(entry) : undefined;
      if (edit?.toolCallId && !edit.change.lost) cards.addChange(edit.toolCallId, edit.change);
      const files = showing ? asRecord("files", entry) : undefined;
      if (files?.toolCallId) {
        cards.addFiles(files.toolCallId, shownFiles(sideFolder(file.path, file.header.id), files.id));
      }
      const drawing = asRecord("drawing", entry);
      if (drawing?.messageId.startsWith(LOOSE_DRAWING)) transcript.drawing(drawing);
      const task = asRecord("task", entry);
      if (task?.state === "running" && showing) await endCalls([attachTask(cards, task)]);
    }
    const wait = backlog();
    if (wait) await wait;
  }
  await endTurn();
}

/** pi in a terminal stores calls that share an id as they came. Their results follow in the same order. */
function separateCalls(branch: SessionEntry[]): void {
  let calls: { block: { id: string }; given: string }[] = [];
  for (const entry of branch) {
    const message = entry.type === "message" ? entry.message : undefined;
    if (message?.role === "assistant" && Array.isArray(message.content)) {
      calls = message.content.filter((block) => block?.type === "toolCall").map((block) => ({
        block,
        given: block.id,
      }));
      for (const [given, sharers] of Map.groupBy(calls, ({ given }) => given)) {
        sharers.slice(1).forEach(({ block }, index) => block.id = `${given}+${index + 1}`);
      }
    } else if (message?.role === "toolResult") {
      const index = calls.findIndex(({ given }) => given === message.toolCallId);
      if (index >= 0) message.toolCallId = calls.splice(index, 1)[0].block.id;
    }
  }
}

/** Hands a call's card over to the task that it started. One that an extension started gets a new card. */
function attachTask(cards: OpenCards, task: TaskRecord): Card {
  const { toolCallId, kind, name, text } = task;
  const callId = cards.callIdOf(toolCallId);
  const [tool, input] = kind === "agent"
    ? ["spawn_agent", { prompt: text, name }]
    : ["background_shell", { command: text }];
  const card = (callId === undefined ? undefined : cards.get(callId)) ?? cards.openLoose(toolCallId, tool, input);
  card.task = task;
  if (callId !== undefined) cards.finish(callId, { content: [], isError: false });
  return card;
}
