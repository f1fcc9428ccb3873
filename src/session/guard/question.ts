/** What the user is shown when a call asks. @module */
import { ignore } from "../../base/async.ts";
import { EDITING_TOOLS } from "../../permissions/action.ts";
import type { Judgement } from "../../permissions/judge.ts";
import { changeBetween, type FileChange } from "../../workspace/changes.ts";
import type { Needs } from "../context.ts";
import type { PermissionOption, PermissionRequest } from "../editor.ts";
import type { Card } from "../events.ts";
import { requestedChanges } from "../transcript/cards.ts";
import { blocksOf } from "../transcript/open_cards.ts";

type Parts = Needs<"cards" | "pi" | "workplace">;

export async function questionAbout(parts: Parts, card: Card, judgement: Judgement): Promise<PermissionRequest> {
  const { caution } = judgement;
  const content = [...blocksOf(caution), ...argumentsOf(card)];
  const changes = await proposedChanges(parts, card);
  // Beside a terminal, some editors show only what is on the card already.
  if (caution && card.terminal) parts.cards.update(card, { content });
  return {
    title: card.title,
    description: caution,
    card: { ...card, changes, content },
    options: optionsFor(judgement, card),
  };
}

export function optionsFor({ approval }: Judgement, card?: Card): PermissionOption[] {
  const { name, mcp } = card ?? {};
  const label = name && mcp ? approval?.label.replace(name, () => `${mcp.tool} (${mcp.server})`) : approval?.label;
  return [
    { id: "allow_once", name: "Allow", kind: "allow_once" },
    ...label ? [{ id: "allow_always", name: `Always allow ${label}`, kind: "allow_always" as const }] : [],
    { id: "reject_once", name: "Reject", kind: "reject_once" },
  ];
}

/** A title has room for little, and not every editor shows a call's raw input. */
function argumentsOf({ kind, terminal, input = {}, title }: Card): Card["content"] {
  const asText = (value: unknown): string => typeof value === "string" ? value : JSON.stringify(value);
  const texts = Object.entries(input).map(([name, value]) => [name, asText(value)]);
  if (terminal || kind === "edit" || kind === "read" || texts.every(([, text]) => title.includes(text))) return [];
  return blocksOf(texts.map((pair) => pair.join(": ")).join("\n"));
}

async function proposedChanges({ pi, workplace }: Parts, card: Card): Promise<FileChange[]> {
  const { name, input, locations, changes } = card;
  if (!EDITING_TOOLS.includes(name) || !input || !locations[0]) return changes;
  const { path } = locations[0];
  const exact = async (): Promise<FileChange[]> => {
    const text = await workplace.files.read(path);
    const after = name === "write" ? String(input.content) : await pi.call("preview", { input, text: text ?? "" });
    return [changeBetween(path, text, after)];
  };
  // An edit may build on an earlier one that has been approved but has not run yet.
  return await exact().catch(ignore) ?? requestedChanges(name, input, path);
}
