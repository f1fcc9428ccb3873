/** What the changes' commands show and say. @module */
import { dirname } from "node:path";
import { bullets, code, escapeMarkdown, plural } from "../../base/text.ts";
import type { Needs } from "../../session/context.ts";
import { changesCard } from "../../session/transcript/open_cards.ts";
import type { FileChange } from "../../workspace/changes.ts";
import type { StateChange } from "../../workspace/file_state.ts";
import type { Roots } from "../../workspace/roots.ts";

export const MAX_LISTED = 200;

export function showChanges({ out }: Needs<"out">, title: string, changes: FileChange[]): void {
  const card = changesCard(crypto.randomUUID(), title, changes);
  if (changes.length > 0) out.show({ type: "tool", card, changed: card, first: true });
}

export function listOfChanges(roots: Roots, changes: StateChange[]): string {
  // A folder goes without saying if something in it is listed.
  const folders = new Set(changes.map(({ path }) => dirname(path)));
  const named = changes.filter(({ path }) => !folders.has(path));
  return listOf(named, ({ path, after }) => code(roots.display(path)) + (after ? "" : " (removed)"));
}

export function listOfReasons(roots: Roots, reasons: Map<string, string>): string {
  const sorted = [...reasons].sort(([a], [b]) => a < b ? -1 : 1);
  return listOf(sorted, ([path, why]) => `${code(roots.display(path))}: ${escapeMarkdown(why)}`);
}

export function listOf<T>(items: T[], line: (item: T) => string): string {
  const more = items.length > MAX_LISTED ? [`and ${plural(items.length - MAX_LISTED, "other")}`] : [];
  return bullets([...items.slice(0, MAX_LISTED).map(line), ...more]);
}

/** The lists that are not empty, each under its heading. */
export function sections(lists: Record<string, string>): string {
  return Object.entries(lists).flatMap(([heading, list]) => list ? `${heading}:\n\n${list}` : []).join("\n\n");
}
