/** Says what a tool call would do, as facts for `judge`. @module */
import { dirname, isAbsolute, sep } from "node:path";
import { type GatedCall, type Input, SHELL_TOOLS } from "../channel/protocol.ts";
import { exists, nativeDrive, realPath, spellings } from "../workspace/roots.ts";
import { pathsIn, pipelinesOf } from "./command_line.ts";
import type { Target, Territory } from "./territory.ts";

export interface Action {
  tool: string;
  /** `none` is for Pier's own book-keeping, such as the plan. */
  effect: "none" | "read" | "edit" | "other";
  paths: Target[];
  commands?: CommandLine;
  /** It may reach further than its paths say. */
  unbounded?: boolean;
  /** It only starts a subagent, whose calls are judged by themselves. */
  delegates?: boolean;
  /** What "always" covers, if this is a read that leaves the territory. */
  scope?: { verb: "read" | "search"; path: string; label: string };
}

export interface CommandLine {
  line: string;
  /** Absent if the line does more than its words say. */
  pipelines?: Invocation[][];
}

export interface Invocation {
  words: string[];
  paths: Target[];
}

export const READING_TOOLS: readonly string[] = ["read", "grep", "find", "ls"];
export const EDITING_TOOLS: readonly string[] = ["edit", "write"];

/** Each call that these make is judged by itself. */
const DISPATCHING_TOOLS = ["tool_search", "codemode"];

/** For a call to one of pi's tools, or an extension's. */
export function actionOf(territory: Territory, { name, input, builtin, readOnlyHint }: GatedCall): Action {
  if (SHELL_TOOLS.includes(name) && typeof input.command === "string") {
    return commandAction(territory, name, input.command);
  }
  if (READING_TOOLS.includes(name)) return readAction(territory, name, input);
  if (EDITING_TOOLS.includes(name) && typeof input.path === "string") {
    return { tool: name, effect: "edit", paths: meanings(territory, input.path) };
  }
  const reads = (builtin && DISPATCHING_TOOLS.includes(name)) ||
    (readOnlyHint && (builtin || name.startsWith("mcp__")));
  return plainAction(name, reads ? "read" : "other");
}

/** For a tool whose arguments tell us nothing. */
export function plainAction(tool: string, effect: Action["effect"]): Action {
  return { tool, effect, paths: [] };
}

export function readAction(territory: Territory, tool: string, input: Input): Action {
  const paths = meanings(territory, typeof input.path === "string" ? input.path : ".");
  // A pattern can name a folder too.
  const unbounded = [input.glob, tool === "find" && input.pattern].some((glob) =>
    typeof glob === "string" && /(^|[\\/])\.\.([\\/]|$)/.test(glob)
  );
  const real = realPath(paths[0].path);
  const folder = tool === "read" ? dirname(real) : real;
  // A search also reads every folder below.
  const verb = ["grep", "find"].includes(tool) ? "search" : "read";
  return { tool, effect: "read", paths, unbounded, scope: { verb, path: folder, label: `${verb}ing in ${folder}` } };
}

export function commandAction(territory: Territory, shell: string, line: string): Action {
  const locate = (spelled: string): Target => {
    const word = shell === "bash" ? nativeDrive(spelled) : spelled;
    // Not normalised, since the system takes `..` from where a link leads.
    return territory.locate(realPath(isAbsolute(word) ? word : `${territory.roots.cwd}${sep}${word}`));
  };
  const pipelines = pipelinesOf(shell, line)?.map((commands) =>
    commands.map((words) => ({ words, paths: words.slice(1).flatMap(pathsIn).map(locate) }))
  );
  const paths = pipelines?.flat().flatMap(({ paths }) => paths) ?? [];
  return { tool: shell, effect: "other", paths, commands: { line, pipelines } };
}

/** Every file that pi might take a path to mean. A look-alike counts only once it exists. */
function meanings(territory: Territory, path: string): Target[] {
  const { roots } = territory;
  const forms = spellings(path.startsWith("file://") ? roots.resolve(path) : path);
  const [written, ...others] = forms.map((form) => roots.resolve(form));
  return [written, ...others.filter((other) => path.startsWith("@") || exists(other))].map((path) =>
    territory.locate(path)
  );
}
