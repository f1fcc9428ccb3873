/** Air's presentation hints. Each function takes the standard form of a thing and adds to it. @module */
import { basename, dirname } from "node:path";
import type * as acp from "@agentclientprotocol/sdk/unstable";
import { fence } from "../../base/text.ts";
import { EDITING_TOOLS } from "../../permissions/action.ts";
import type { Elicitation, PermissionRequest } from "../../session/editor.ts";
import type { Card, CommandInfo, Compaction, Options } from "../../session/events.ts";
import type { FileChange } from "../../workspace/changes.ts";
import { gitPatch, prefixedNames } from "../../workspace/git_patch.ts";
import type { Profile } from "../profile.ts";
import { isObject, objectAt, withMeta } from "../wire/meta.ts";
import type { SelectOption } from "../wire/to_acp.ts";
import { withAir } from "./meta.ts";

const MAX_PATCH_LENGTH = 1024 * 1024;
const MODE_KINDS = new Map([["plan", "plan"], ["full-access", "full_access"]]);

export function mode<T extends object>(entry: T, id: string): T {
  return withAir(entry, { kind: MODE_KINDS.get(id) ?? "standard" });
}

export function configOption(option: SelectOption, all: Options, air: Set<string>): SelectOption {
  const { model, thinking, defaults } = all;
  if (option.id === "mode") {
    const entries = option.options as acp.SessionConfigSelectOption[];
    return { ...option, options: entries.map((entry) => mode(entry, entry.value)) };
  }
  const [{ choices }, value] = option.id === "model" ? [model, defaults.model] : [thinking, defaults.thinking];
  const recommends = air.has("recommendedValue") && choices.some((choice) => choice.value === value);
  const hinted = recommends ? withAir(option, { recommendedValue: value }) : option;
  if (option.id !== "model") return hinted;
  const levels = new Map(model.choices.map((choice) => [choice.value, choice.levels]));
  const withEfforts = (entry: acp.SessionConfigSelectOption): acp.SessionConfigSelectOption => {
    const values = levels.get(entry.value) ?? [];
    const recommended = values.find((level) => level === defaults.thinking);
    return withAir(entry, { reasoningEfforts: { values, recommended } });
  };
  const groups = option.options as acp.SessionConfigSelectGroup[];
  return { ...hinted, options: groups.map((group) => ({ ...group, options: group.options.map(withEfforts) })) };
}

export function command<T extends object>(standard: T, { name, hint, skillPath }: CommandInfo, version: 1 | 2): T {
  const entry = version === 1 && hint ? { ...standard, input: { type: "unstructured", hint } } : standard;
  if (skillPath) return withAir(entry, { kind: "skill", skillPath });
  return name === "goal" ? withAir(entry, { commandAction: { kind: "prefixPrompt", presentation: "state" } }) : entry;
}

export function compaction<T extends { sessionUpdate: string }>(update: T, compaction: Compaction): T {
  const { manual, tokensBefore: preTokens, tokensAfter: postTokens } = compaction;
  const trigger = manual === undefined ? undefined : manual ? "manual" : "automatic";
  const error = update.sessionUpdate.startsWith("tool_call") ? compaction.error : undefined;
  return withAir(update, { contextCompaction: { version: 1, trigger, preTokens, postTokens, error } });
}

export function rewindable(cursor: acp.CursorUpdate): acp.CursorUpdate {
  const capabilities = cursor.capabilities && { ...cursor.capabilities, rewind: {} };
  return { ...cursor, capabilities };
}

export function permission<T extends object>(params: T, { title, description, card }: PermissionRequest): T {
  const heading = card.terminal ? "Run this command?" : title;
  const hinted = withAir(params, { permission: { version: 1, title: heading, description } });
  return card.mcp ? withMeta(hinted, { is_mcp_tool_approval: true }) : hinted;
}

export function card<T extends { rawInput?: unknown }>(update: T, card: Card, { childSessions }: Profile): T {
  const { name, mcp, locations: [location], task } = card;
  // Air wants a file's text only in its diff.
  if (EDITING_TOOLS.includes(name) && isObject(update.rawInput)) {
    return { ...update, rawInput: { path: update.rawInput.path } };
  }
  if (mcp) return withMeta(withAir(update, { mcp }), { is_mcp_tool_call: true });
  if (name === "spawn_agent" && !childSessions) return withAir(update, { subagent: true });
  if (task && !task.sessionId) return withAir(update, { commandTitle: task.name });
  if (name !== "read" || !location || basename(location.path) !== "SKILL.md") return update;
  return withAir(update, { skill: { name: basename(dirname(location.path)), path: location.path } });
}

/** Gives `undefined` for a change that Air takes only as a standard diff. */
export function diffPatch(change: FileChange): acp.ToolCallContent | undefined {
  const text = gitPatch(change, prefixedNames(change.path));
  const suits = change.hunks.length > 0 && !change.binary && text.length <= MAX_PATCH_LENGTH && !text.includes("\0");
  if (!suits) return undefined;
  const _meta = { kind: change.kind === "modify" ? "update" : change.kind };
  const placeholder = { type: "diff" as const, path: change.path, oldText: null, newText: "", _meta };
  return withAir(placeholder, { diffPatch: { version: 1, format: "git_patch", text } });
}

/** Air numbers a form's options itself, and reads its message as Markdown. */
export function elicitation(request: Elicitation): Elicitation {
  const [heading, ...rest] = request.message.split("\n");
  const body = rest.join("\n").replace(/^\n+/, "");
  const message = /^[ \t]|\t| {3}/m.test(body) ? `${heading}\n\n${fence(body)}` : request.message;
  if (request.mode === "url") return { ...request, message };
  const requestedSchema = structuredClone(request.requestedSchema);
  for (const { oneOf } of Object.values(objectAt(requestedSchema, "properties") ?? {}).filter(isObject)) {
    for (const option of Array.isArray(oneOf) ? oneOf : []) option.title = String(option.title).replace(/^\d+\. /, "");
  }
  return { ...request, message, requestedSchema };
}
