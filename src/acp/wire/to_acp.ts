/** The parts of the wire format that both versions spell alike. @module */
import type * as v1 from "@agentclientprotocol/sdk/unstable";
import { escapeMarkdown, fence, fitsInMessage, oneLine, stripAnsi } from "../../base/text.ts";
import type { TaskRecord, TaskState } from "../../history/records.ts";
import type { PermissionRequest } from "../../session/editor.ts";
import type { Block, Card, Compaction, EventOf, Notice, Options, Outcome, PlanStep } from "../../session/events.ts";
import { addTokens, noTokens } from "../../session/turn/turn.ts";
import type { Json } from "./meta.ts";

/** Longer text in a call's arguments is a file's, which its diff shows. */
const MAX_INPUT_TEXT = 32 * 1024;
const MAX_CARD_TEXT = 1024 * 1024;
const UNFIT_FOR_URI = /[^\w\-.~:/?#@!$&'()*+,;=%]|%(?![\da-f]{2})|(?<=#.*)#/gi;

type V1Update<Kind> = Extract<v1.SessionUpdate, { sessionUpdate: Kind }>;
/** The updates that both versions spell alike. */
export type SharedUpdate = V1Update<
  | "agent_message_chunk"
  | "agent_thought_chunk"
  | "compaction_update"
  | "cursor_update"
  | "notice"
  | "plan"
  | "plan_update"
  | "prompt_suggestions_update"
  | "session_info_update"
  | "session_message"
  | "subagent_update"
  | "usage_update"
>;
export type SelectOption = Extract<v1.SessionConfigOption, { type: "select" }>;
export type CardFields = Omit<v1.ToolCallUpdate, "toolCallId">;

/** The fields of a card that changed, apart from its content. */
export function cardFields({ title, kind, name, locations, input }: Partial<Card>): CardFields {
  const isShort = ([, value]: [string, unknown]): boolean => (JSON.stringify(value) ?? "").length <= MAX_INPUT_TEXT;
  const rawInput = input && Object.fromEntries(Object.entries(input).filter(isShort));
  return { title, kind, name, locations: locations?.length ? locations : undefined, rawInput };
}

/** A card's text and images. Text from tools is fenced, so that it cannot turn into Markdown. */
export function cardContent(card: Pick<Card, "content" | "markdown">): { type: "content"; content: Block }[] {
  const blocks = card.content.map((block): Block => {
    const tooLarge = block.type === "image" && !fitsInMessage(block.data);
    if (tooLarge) return { type: "text", text: "An image that is too large to show" };
    if (block.type !== "text") return block;
    const mark = block.text.length > MAX_CARD_TEXT ? "\n[The rest is not shown]" : "";
    return { type: "text", text: fence(stripAnsi(block.text.slice(0, MAX_CARD_TEXT) + mark)) };
  });
  if (card.markdown) blocks.unshift({ type: "text", text: card.markdown });
  return blocks.map((content) => ({ type: "content", content }));
}

export function textBlock(text: string): { type: "content"; content: Block } {
  return { type: "content", content: { type: "text", text } };
}

/** An editor may send a link that is no proper URI, which a strict one would refuse when it comes back. */
export function withProperLink(block: Block): Block {
  if (block.type !== "resource_link") return block;
  const href = URL.parse(block.uri)?.href.replace(UNFIT_FOR_URI, encodeURIComponent);
  return href && !href.endsWith(":") ? { ...block, uri: href } : { type: "text", text: block.name };
}

export function permissionOptions({ options }: PermissionRequest): v1.PermissionOption[] {
  return options.map(({ id, name, kind }) => ({ optionId: id, name, kind }));
}

export function changesContent(changed: Partial<Card>): boolean {
  return ["content", "changes", "markdown", "editorTerminal", "task"].some((key) => key in changed);
}

export function configOptions({ model, thinking, mode }: Options): SelectOption[] {
  const groups = [...Map.groupBy(model.choices, ({ group }) => group)].map(([group, choices]) => ({
    group,
    name: choices[0].groupName,
    options: choices.map(({ value, name }) => ({ value, name })),
  }));
  return [
    select("mode", "Mode", mode.current, mode.choices),
    select("model", "Model", model.current, groups),
    select("thought_level", "Thinking", thinking.current, thinking.choices),
  ];
}

function select(id: string, name: string, currentValue: string, options: SelectOption["options"]): SelectOption {
  return { id, name, category: id, type: "select", currentValue, options };
}

export function usageUpdate({ used, size, cost }: EventOf<"usage">): SharedUpdate {
  return { sessionUpdate: "usage_update", used, size, cost: { amount: cost, currency: "USD" } };
}

export function turnUsage({ tokens }: Outcome): v1.Usage {
  const { input, output, cacheRead, cacheWrite, reasoning } = [...tokens.values()].reduce(addTokens, noTokens());
  return {
    totalTokens: input + output + cacheRead + cacheWrite,
    inputTokens: input,
    outputTokens: output,
    thoughtTokens: reasoning,
    cachedReadTokens: cacheRead,
    cachedWriteTokens: cacheWrite,
  };
}

/** The `_meta` of a turn's end: its tokens by model, and what features have to add. */
export function outcomeMeta(outcome: Outcome): Json {
  const count = (tokens: Outcome["tokens"]): Json => {
    const { thoughtTokens, cachedReadTokens, cachedWriteTokens, ...totals } = turnUsage({ ...outcome, tokens });
    return {
      ...totals,
      cachedInputTokens: cachedReadTokens,
      cacheWriteInputTokens: cachedWriteTokens,
      reasoningOutputTokens: thoughtTokens,
    };
  };
  const { tokens, facts } = outcome;
  const models = [...tokens].map(([model, used]) => ({ model, token_count: count(new Map([[model, used]])) }));
  return {
    quota: { token_count: tokens.size > 0 ? count(tokens) : null, model_usage: models },
    ...Object.keys(facts).length > 0 && { piAcp: facts },
  };
}

export function compactionUpdate({ id, status, summary, error }: Compaction): SharedUpdate {
  const blocks = summary ? [{ type: "text" as const, text: summary }] : undefined;
  return { sessionUpdate: "compaction_update", compactionId: id, status, summary: blocks, error };
}

export function cursor(messageId: string, usable: boolean): v1.CursorUpdate {
  const anchor = { type: "user_message", messageId, position: "before" } as const;
  return { cursorId: messageId, anchor, capabilities: usable ? { fork: {} } : null };
}

export function planUpdate(entries: PlanStep[], { planUpdates }: { planUpdates: boolean }): SharedUpdate {
  if (!planUpdates) return { sessionUpdate: "plan", entries };
  return { sessionUpdate: "plan_update", plan: { type: "items", planId: "steps", entries } };
}

export function retryNotice({ failure, attempt, maxAttempts, delayMs }: EventOf<"retry">): Notice {
  const title = `Retrying in ${Math.ceil(delayMs / 1000)} s (attempt ${attempt} of ${maxAttempts})`;
  return { severity: "warning", title, description: failure.message };
}

/** Text that is not the model's, set off from the model's own for editors that run messages together. */
export function quoted(markdown: string): string {
  return `\n\n${markdown.trim().replace(/^/gm, "> ")}\n\n`;
}

export function noticeText({ severity, title, description }: Notice): string {
  const label = severity === "info" ? "" : `**${severity === "error" ? "Error" : "Warning"}:** `;
  return quoted(label + escapeMarkdown(title) + (description ? `\n\n${fence(description)}` : ""));
}

/** An extension writes its messages in Markdown, as pi's terminal shows them. */
export function asideBlocks({ source, content }: EventOf<"aside">): Block[] {
  const text = content.flatMap((block) => block.type === "text" ? block.text : []).join("\n\n");
  return [
    { type: "text", text: quoted(`**${escapeMarkdown(oneLine(String(source), 80))}**\n\n${text}`) },
    ...content.filter(({ type }) => type !== "text"),
  ];
}

const SUBAGENT_STATES: Record<TaskState, v1.StateUpdate> = {
  running: { state: "running" },
  completed: { state: "idle", stopReason: "end_turn" },
  failed: { state: "idle", stopReason: "error" },
  stopped: { state: "idle", stopReason: "cancelled" },
  interrupted: { state: "unknown" },
};

export function subagentUpdate(sessionId: string, { name, state }: TaskRecord): SharedUpdate {
  const capabilities = state === "running" ? { cancel: {} } : {};
  return { sessionUpdate: "subagent_update", sessionId, title: name, capabilities, state: SUBAGENT_STATES[state] };
}
