/** The IDE's tools as the model gets them, with their cards and their place in the permission modes. @module */
import type { CallToolResult } from "@modelcontextprotocol/client";
import { ignore } from "../../base/async.ts";
import { oneLine } from "../../base/text.ts";
import type { Input } from "../../channel/protocol.ts";
import { type Action, commandAction } from "../../permissions/action.ts";
import type { Territory } from "../../permissions/territory.ts";
import type { Card } from "../../session/events.ts";
import type { FeatureTool, ToolRun } from "../../session/tool.ts";
import { withHint } from "../../session/transcript/cards.ts";
import { filePath, type Roots } from "../../workspace/roots.ts";
import { MAX_LISTED_TOOLS } from "../mcp/hub.ts";
import { callOptions, declarationOf, modelName, toolResult } from "../mcp/server_tools.ts";
import { effectOf, isHidden, KNOWN_TOOLS } from "./catalog.ts";
import { editThroughIde, namedPaths } from "./edits.ts";
import { dataOf, type IdeParts, type IdeProject, resolveFrom } from "./project.ts";

const FILES_OPENED = 10;
const RESULT_PATH = /^(filePath|declarationFile|activeFilePath|file|files|openFiles)$/;

export interface IdeRules {
  extra: string[];
  /** Changed files open in the editor, and results outside the roots are flagged. */
  drives: boolean;
  /** Results outside the roots are refused. */
  strict: boolean;
}

export type IdeTool = FeatureTool & { original: string };

export function ideTools(parts: IdeParts, project: IdeProject, rules: IdeRules): IdeTool[] {
  const taken = new Set<string>();
  const offered = project.tools.filter(({ name }) => !isHidden(name, rules.extra));
  return offered.map((tool) => {
    const name = modelName(`ide_${project.connection.server.name}_${tool.name}`, taken);
    return {
      ...declarationOf(tool),
      name,
      original: tool.name,
      deferred: offered.length > MAX_LISTED_TOOLS && !KNOWN_TOOLS.has(tool.name),
      action: (input) => actionOf(parts.workplace.territory, project, name, tool.name, input),
      run: async (call) => toolResult(await run(parts, project, tool.name, call, rules)),
    };
  });
}

/** Absolute paths. A library's address, such as `jar://…`, counts as the file that holds it. */
export function pathsOf(project: IdeProject, tool: string, input: Input): string[] {
  return namedPaths(tool, input).map((path) => placeOf(project, path));
}

/** Works from the name alone, so that it serves a replay too. */
export function describeIdeCall(root: string, roots: Roots, name: string, input: Input | undefined): Partial<Card> {
  const [tool, known] = KNOWN_TOOLS.entries().find(([tool]) => name.endsWith(`_${tool}`)) ?? [];
  if (!tool || !known) return { kind: "other", title: withHint(name.slice("ide_".length), input) };
  const paths = input ? namedPaths(tool, input) : [];
  const subject = tool === "rename_refactoring" && input
    ? `${input.symbolName} to ${input.newName}`
    : input?.q ?? input?.searchText ?? input?.regexPattern ?? input?.globPattern ?? input?.nameKeyword ??
      input?.command ?? input?.configurationName ?? input?.symbolFqn ?? paths.join(", ");
  const line = [input?.line, input?.offset, input?.start_line].find((value) =>
    Number.isInteger(value) && Number(value) > 0
  ) as number | undefined;
  const files = paths.filter((path) => !path.includes("://"));
  return {
    kind: known.kind,
    title: `${known.title} ${oneLine(String(subject), 200)}`.trim(),
    locations: files.map((path) => ({ path: roots.resolve(resolveFrom(root, path)), line })),
    mcp: { server: name.slice("ide_".length, -tool.length - 1), tool },
  };
}

function actionOf(territory: Territory, project: IdeProject, name: string, tool: string, input: Input): Action {
  if (tool === "execute_terminal_command" && typeof input.command === "string") {
    return commandAction(territory, "bash", { command: input.command }, { elsewhere: true });
  }
  const effect = effectOf(tool);
  const paths = pathsOf(project, tool, input).map((path) =>
    effect === "edit" ? territory.locateWritten(path) : territory.locate(path)
  );
  const outside = paths.find(({ readable }) => !readable)?.path;
  const scope = outside ? { verb: "read" as const, path: outside, label: `reading ${outside}` } : undefined;
  return { tool: name, effect, paths, scope };
}

async function run(
  parts: IdeParts,
  project: IdeProject,
  tool: string,
  call: ToolRun,
  { drives, strict }: IdeRules,
): Promise<CallToolResult> {
  const options = callOptions(parts, call);
  if (effectOf(tool) === "edit") {
    const { result, changes } = await editThroughIde(parts, project, tool, call);
    for (const { path } of changes.filter(({ kind }) => drives && kind !== "delete").slice(0, FILES_OPENED)) {
      await project.call("open_file_in_editor", { filePath: project.relative(path) }, options).catch(ignore);
    }
    return result;
  }
  const shown = KNOWN_TOOLS.get(tool)?.gives?.includes("read") ? pathsOf(project, tool, call.input) : [];
  for (const path of shown) await parts.workplace.files.readForTool(path, "whole", call.signal);
  const result = await project.call(tool, call.input, options);
  if (!drives || effectOf(tool) !== "read" || result.isError) return result;

  const outside = new Set(
    pathsOf(project, tool, call.input).filter((path) => !parts.workplace.territory.isReadable(path)),
  );
  const isInside = (path: string): boolean => {
    const inside = parts.workplace.roots.contains(placeOf(project, path));
    if (!inside) outside.add(path);
    return inside;
  };
  const data = dataOf(result);
  const inside = typeof data === "object" ? withoutOutside(data, isInside) : undefined;
  if (outside.size === 0) return result;
  if (strict) {
    const refused = `[Results in ${outside.size} file(s) outside the session's folders were refused]`;
    const text = `${JSON.stringify(inside ?? {})}\n${refused}`;
    return { content: [{ type: "text", text }] };
  }
  const flag = `[Outside the session's folders: ${[...outside].slice(0, 20).join(", ")}]`;
  return { ...result, content: [...result.content, { type: "text", text: flag }] };
}

/** Drops each object that names a file outside, and each such name in a list. */
function withoutOutside(value: unknown, isInside: (path: string) => boolean, key = ""): unknown {
  if (typeof value === "string") return !RESULT_PATH.test(key) || isInside(value) ? value : undefined;
  if (Array.isArray(value)) {
    return value.map((item) => withoutOutside(item, isInside, key)).filter((item) => item !== undefined);
  }
  if (typeof value !== "object" || value === null) return value;
  const entries = Object.entries(value).map(([name, inner]) => [name, withoutOutside(inner, isInside, name)] as const);
  return entries.some(([name, inner]) => RESULT_PATH.test(name) && inner === undefined)
    ? undefined
    : Object.fromEntries(entries);
}

function placeOf(project: IdeProject, path: string): string {
  const [, scheme, rest] = path.match(/^(\w{2,}):\/\/(.*)/) ?? [];
  return project.resolve(!scheme ? path : (scheme === "file" && filePath(path)) || `/${rest}`);
}
