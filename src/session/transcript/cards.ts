/** How a call to one of pi's tools is shown: its title, kind, place and result. Invariant: pure. @module */
import { parsePatch } from "diff";
import type { ToolResultMessage } from "@earendil-works/pi-ai";
import { unlessThrown } from "../../base/failure.ts";
import { oneLine } from "../../base/text.ts";
import { type Input, SHELL_TOOLS } from "../../channel/protocol.ts";
import { changeBetween, type FileChange } from "../../workspace/changes.ts";
import type { Roots } from "../../workspace/roots.ts";
import type { Card, CardKind } from "../events.ts";

export type ToolOutcome = Pick<ToolResultMessage, "content" | "details" | "isError">;

interface Look {
  kind: CardKind;
  verb: string;
  /** What follows the verb, given the call's path. */
  object(path: string, input: Input): string;
}

const inPath = (path: string, { pattern }: Input): string =>
  `${JSON.stringify(oneLine(String(pattern ?? ""), 80))}${path === "." ? "" : ` in ${path}`}`;

const LOOKS = new Map<string, Look>([
  ["read", { kind: "read", verb: "Read", object: (path, input) => path + lineRange(input) }],
  ["edit", { kind: "edit", verb: "Edit", object: (path) => path }],
  ["write", { kind: "edit", verb: "Write", object: (path) => path }],
  ["ls", { kind: "read", verb: "List", object: (path) => path }],
  ["grep", { kind: "search", verb: "Search", object: (path, input) => `for ${inPath(path, input)}` }],
  ["find", { kind: "search", verb: "Find", object: inPath }],
]);

/** How pi's shell tools end their text when a command did not succeed. */
const COMMAND_STATUS =
  /(?:^|\n\n)(Command (?:exited with code (\d+)|aborted|timed out after [^\n]*|terminated [^\n]*))$/;

/** @param input Absent while the arguments are still streaming. */
export function describeCall(roots: Roots, name: string, input: Input | undefined): Partial<Card> {
  if (SHELL_TOOLS.includes(name)) return describeCommand(roots, input);
  const look = LOOKS.get(name);
  if (!look) return { kind: "other", title: withHint(name, input) };
  const { kind, verb, object } = look;
  if (!input) return { kind, title: verb };
  const path = roots.resolve(typeof input.path === "string" ? input.path : ".");
  const line = name === "read" ? positive(input.offset) ?? 1 : undefined;
  return { kind, title: `${verb} ${object(roots.display(path), input)}`, locations: [{ path, line }] };
}

/** For a tool that we know nothing of: its first text argument, and any command that it is given. */
export function withHint(title: string, input: Input = {}): string {
  const texts = Object.entries(input).filter(([, value]) => typeof value === "string" && value.trim());
  const shown = texts.filter(([name], index) => index === 0 || /^(command|cmd|script|code)$/i.test(name));
  const hints = shown.map(([, value], index) => oneLine(String(value), index === 0 && shown.length > 1 ? 40 : 200));
  return hints.length > 0 ? `${title}: ${hints.join(" ")}` : title;
}

export function describeCommand(roots: Roots, input: Input | undefined): Partial<Card> {
  const title = typeof input?.command === "string" && input.command.trim() ? input.command : "Run a command";
  return { kind: "execute", title, terminal: { cwd: roots.cwd } };
}

/** Parts the text of a command's result into what it printed and how it ended. */
export function commandResult(text: string, isError: boolean): { output: string; exitCode?: number; note?: string } {
  const printed = (output: string): string => output === "(no output)" ? "" : output;
  if (!isError) return { output: printed(text), exitCode: 0 };
  const status = text.match(COMMAND_STATUS);
  if (!status) return { output: "", note: text };
  const output = printed(text.slice(0, status.index));
  return status[2] ? { output, exitCode: Number(status[2]) } : { output, note: status[1] };
}

/** The changes of an edit that Pier did not see being made, as in a session from terminal pi. */
export function reportedChanges({ name, input, locations: [location] }: Card, details: unknown): FileChange[] {
  if (!input || !location) return [];
  const { patch } = (details ?? {}) as { patch?: unknown };
  // An extension's own edit tool may mean something else by `patch`.
  const hunks = name === "edit" && typeof patch === "string"
    ? unlessThrown(() => parsePatch(patch)[0].hunks)
    : undefined;
  if (hunks?.length) return [{ path: location.path, kind: "modify", hunks }];
  return requestedChanges(name, input, location.path);
}

/** What the arguments alone say about an edit or a write. */
export function requestedChanges(name: string, input: Input, path: string): FileChange[] {
  if (name === "write" && typeof input.content === "string") return [changeBetween(path, undefined, input.content)];
  const edits: Input[] = name !== "edit" ? [] : Array.isArray(input.edits) ? input.edits : [input];
  const hunks = edits.flatMap((edit) =>
    typeof edit?.oldText === "string" && typeof edit.newText === "string"
      ? changeBetween(path, `${edit.oldText}\n`, `${edit.newText}\n`).hunks
      : []
  );
  return hunks.length > 0 ? [{ path, kind: "modify", hunks }] : [];
}

function lineRange({ offset, limit }: Input): string {
  const [first, count] = [positive(offset), positive(limit)];
  if (count) return ` (lines ${first ?? 1}–${(first ?? 1) + count - 1})`;
  return first && first > 1 ? ` (from line ${first})` : "";
}

function positive(value: unknown): number | undefined {
  return Number.isInteger(value) && (value as number) > 0 && (value as number) < 2 ** 31 ? value as number : undefined;
}
