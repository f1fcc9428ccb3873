/** Says what a tool call would do, as facts for `judge`. @module */
import { dirname } from "node:path";
import { type GatedCall, type Input, SHELL_TOOLS } from "../channel/protocol.ts";
import { exists, spellings } from "../workspace/roots.ts";
import { type CommandLine, commandLineOf } from "./commands/parts.ts";
import type { Target, Territory } from "./territory.ts";

export interface Action {
  tool: string;
  /** `none` is for Pier's own book-keeping, such as the plan, and `unknown` for a tool that says nothing of itself. */
  effect: "none" | "read" | "edit" | "unknown" | "other";
  paths: Target[];
  commands?: CommandLine;
  /** The host that a command in the sandbox wants to reach. */
  host?: string;
  /** The addresses among its arguments. */
  urls?: string[];
  /** It may reach further than its paths say. */
  unbounded?: boolean;
  /** It only starts a subagent, whose calls are judged by themselves. */
  delegates?: boolean;
  /** What "always" covers, if this is a read that leaves the territory. */
  scope?: { verb: "read" | "search"; path: string; label: string };
}

export const READING_TOOLS: readonly string[] = ["read", "grep", "find", "ls"];
export const EDITING_TOOLS: readonly string[] = ["edit", "write"];

/** Each call that these make is judged by itself. */
const DISPATCHING_TOOLS = ["tool_search", "codemode"];

/** For a call to one of pi's tools, or an extension's. */
export function actionOf(territory: Territory, { name, input, builtin, readOnlyHint }: GatedCall): Action {
  if (SHELL_TOOLS.includes(name) && typeof input.command === "string") {
    // Another extension's shell tool starts its commands by itself.
    return commandAction(territory, name, input, { confinable: builtin });
  }
  if (READING_TOOLS.includes(name)) return readAction(territory, name, input);
  if (EDITING_TOOLS.includes(name) && typeof input.path === "string") {
    return {
      tool: name,
      effect: "edit",
      paths: meanings(territory, input.path).map((path) => territory.locateWritten(path)),
    };
  }
  const reads = readOnlyHint || (builtin && DISPATCHING_TOOLS.includes(name));
  return plainAction(name, reads ? "read" : "unknown");
}

/** For a tool whose arguments tell us nothing. */
export function plainAction(tool: string, effect: Action["effect"]): Action {
  return { tool, effect, paths: [] };
}

export function readAction(territory: Territory, tool: string, input: Input): Action {
  const shows = tool === "grep" ? "tree" : tool === "ls" || tool === "find" ? "names" : "content";
  const paths = meanings(territory, typeof input.path === "string" ? input.path : ".").map((path) =>
    territory.locate(path, shows)
  );
  // A pattern can name a folder too.
  const unbounded = [input.glob, tool === "find" && input.pattern].some((glob) =>
    typeof glob === "string" && /(^|[\\/])\.\.([\\/]|$)/.test(glob)
  );
  const { real } = paths[0];
  const folder = tool === "read" ? dirname(real) : real;
  // A search also reads every folder below.
  const verb = ["grep", "find"].includes(tool) ? "search" : "read";
  return { tool, effect: "read", paths, unbounded, scope: { verb, path: folder, label: `${verb}ing in ${folder}` } };
}

/** @param options.elsewhere It runs in a terminal that may be in any folder. */
export function commandAction(
  territory: Territory,
  shell: string,
  { command, outside }: Input,
  { confinable = true, elsewhere = false } = {},
): Action {
  const line = commandLineOf(territory, shell, String(command), elsewhere);
  const request = typeof outside === "string" ? outside.trim() : outside === true ? "it gave no reason" : "";
  const commands = { ...line, confinable: confinable && line.confinable, request: request || undefined };
  return { tool: shell, effect: "other", paths: [], commands };
}

/** Every file that pi might take a path to mean. A look-alike counts only once it exists. */
function meanings({ roots }: Territory, path: string): string[] {
  const forms = spellings(path.startsWith("file://") ? roots.resolve(path) : path);
  const [written, ...others] = forms.map((form) => roots.resolve(form));
  return [written, ...others.filter((other) => path.startsWith("@") || exists(other))];
}
