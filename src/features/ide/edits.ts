/** Edits that the IDE makes. Invariant: none starts on a path outside the roots, and each enters the ledger. @module */
import type { CallToolResult } from "@modelcontextprotocol/client";
import { ignore } from "../../base/async.ts";
import { Failure, messageOf } from "../../base/failure.ts";
import type { Input } from "../../channel/protocol.ts";
import { textOf } from "../../history/summary.ts";
import type { ToolRun } from "../../session/tool.ts";
import { changeBetween, type FileChange, type Snapshot } from "../../workspace/changes.ts";
import { lockFiles } from "../../workspace/file_locks.ts";
import { realPath } from "../../workspace/roots.ts";
import { callOptions } from "../mcp/server_tools.ts";
import { pathArguments } from "./catalog.ts";
import { patchPaths } from "./patch_paths.ts";
import { dataOf, type IdeParts, type IdeProject } from "./project.ts";

const RENAME = "rename_refactoring";
const MAX_USAGES = 5000;

/** The paths that a call names, as written. */
export function namedPaths(tool: string, input: Input): string[] {
  const patches = tool === "apply_patch" ? [input.input, input.patch].filter((patch) => typeof patch === "string") : [];
  return [...pathArguments(input), ...patches.flatMap(patchPaths)];
}

export function refuseOutside(parts: IdeParts, paths: string[]): string | undefined {
  const outside = paths.find((path) => !parts.workplace.roots.contains(path));
  return outside && `The IDE may edit only inside the session's folders, and ${outside} is not`;
}

export async function editThroughIde(
  parts: IdeParts,
  project: IdeProject,
  tool: string,
  call: ToolRun,
): Promise<{ result: CallToolResult; changes: FileChange[] }> {
  const named = namedPaths(tool, call.input).map((path) => project.resolve(path));
  const paths = [...named, ...tool === RENAME ? await filesNaming(parts, project, call) : []];
  // Checked again, as a link may have appeared since the gate.
  const refusal = refuseOutside(parts, paths);
  if (refusal) throw new Failure("refused", refusal);
  using _locks = await lockFiles(paths, call.signal);
  if (tool === "create_new_file") {
    for (const path of named) {
      await parts.workplace.files.requireSeen(path, call.signal);
    }
  }
  const before = new Map<string, Snapshot>();
  for (const path of new Set(paths.map((path) => parts.workplace.roots.resolve(path)))) {
    before.set(path, await parts.workplace.files.read(path));
  }
  // The checkpoints find any other file that it changes.
  await using _held = await parts.edits.checkpoints.hold([...before.keys()].map((path) => realPath(path)), {
    byTool: true,
  });

  const changes: FileChange[] = [];
  let result: CallToolResult;
  try {
    result = await project.call(tool, call.input, callOptions(parts, call));
  } finally {
    for (const [path, old] of before) {
      const text = await parts.workplace.files.read(path);
      if (text === old || text === null) continue;
      changes.push(changeBetween(path, old, text));
      parts.workplace.files.changedByUs(path, old, text);
    }
    for (const change of changes) {
      await parts.edits.record(change, call.callId).catch((error) => {
        parts.out.notify("warning", `The IDE's change to ${change.path} cannot be undone`, messageOf(error));
      });
    }
  }
  // The IDE calls a patch a success even when parts of it failed.
  const [, applied, total] = textOf(result.content).match(/(\d+) out of (\d+) operations applied/) ?? [];
  return { result: applied === total ? result : { ...result, isError: true }, changes };
}

async function filesNaming(parts: IdeParts, project: IdeProject, call: ToolRun): Promise<string[]> {
  const { symbolName } = call.input;
  const [tool, input] = project.has("search_text")
    ? ["search_text", { q: symbolName, limit: MAX_USAGES }]
    : ["search_in_files_by_text", { searchText: symbolName }];
  const result = project.has(tool)
    ? await project.call(tool, input, callOptions(parts, call)).catch(ignore)
    : undefined;
  const { items, entries } = (result && dataOf<Record<string, { filePath: string }[]>>(result)) ?? {};
  return (items ?? entries ?? []).map(({ filePath }) => project.resolve(filePath));
}
