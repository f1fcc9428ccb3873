/** Edits that the IDE makes. Invariant: none starts on a path outside the roots, and each enters the ledger. @module */
import { Failure, messageOf } from "../../base/failure.ts";
import type { CallToolResult } from "@modelcontextprotocol/client";
import type { Input } from "../../channel/protocol.ts";
import { ignore } from "../../base/async.ts";
import { textOf } from "../../history/summary.ts";
import { callOptions } from "../mcp/server_tools.ts";
import type { HostedCall } from "../../session/feature.ts";
import type { Session } from "../../session/session.ts";
import { changeBetween, type FileChange, type Snapshot } from "../../workspace/changes.ts";
import { lockFiles } from "../../workspace/file_locks.ts";
import { watchChanges } from "../../workspace/scan.ts";
import { pathArguments } from "./catalog.ts";
import { patchPaths } from "./patch_paths.ts";
import { dataOf, type IdeProject } from "./project.ts";

const RENAME = "rename_refactoring";
const MAX_USAGES = 5000;

/** The paths that a call names, as written. */
export function namedPaths(tool: string, input: Input): string[] {
  const patches = tool === "apply_patch" ? [input.input, input.patch].filter((patch) => typeof patch === "string") : [];
  return [...pathArguments(input), ...patches.flatMap(patchPaths)];
}

export function refuseOutside(session: Session, paths: string[]): string | undefined {
  const outside = paths.find((path) => !session.roots.contains(path));
  return outside && `The IDE may edit only inside the session's folders, and ${outside} is not`;
}

export async function editThroughIde(
  session: Session,
  project: IdeProject,
  tool: string,
  call: HostedCall,
): Promise<{ result: CallToolResult; changes: FileChange[] }> {
  const named = namedPaths(tool, call.input).map((path) => project.resolve(path));
  const paths = [...named, ...tool === RENAME ? await filesNaming(session, project, call) : []];
  // Checked again, as a link may have appeared since the gate.
  const refusal = refuseOutside(session, paths);
  if (refusal) throw new Failure("refused", refusal);
  using _locks = await lockFiles(paths, call.signal);
  if (tool === "create_new_file") { for (const path of named) await session.files.requireSeen(path, call.signal); }
  const before = new Map<string, Snapshot>();
  for (const path of new Set(paths.map((path) => session.roots.resolve(path)))) {
    before.set(path, await session.files.read(path));
  }
  // A rename does not say which files it changed, and may rename one.
  const others = tool === RENAME ? await watchChanges(session.roots.folders) : undefined;

  const changes: FileChange[] = [];
  let result: CallToolResult;
  try {
    result = await project.call(tool, call.input, callOptions(session, call));
  } finally {
    for (const { path, isNew } of await others?.() ?? []) {
      if (!before.has(path)) before.set(path, isNew ? undefined : null);
    }
    for (const [path, old] of before) {
      const text = await session.files.read(path);
      if (text === old || text === null) continue;
      changes.push(changeBetween(path, old, text));
      session.files.changedByUs(path, old, text);
    }
    for (const change of changes) {
      await session.fileChanged(change, call.callId).catch((error) => {
        session.notify("warning", `The IDE's change to ${change.path} cannot be undone`, messageOf(error));
      });
    }
  }
  // The IDE calls a patch a success even when parts of it failed.
  const [, applied, total] = textOf(result.content).match(/(\d+) out of (\d+) operations applied/) ?? [];
  return { result: applied === total ? result : { ...result, isError: true }, changes };
}

async function filesNaming(session: Session, project: IdeProject, call: HostedCall): Promise<string[]> {
  const { symbolName } = call.input;
  const [tool, input] = project.has("search_text")
    ? ["search_text", { q: symbolName, limit: MAX_USAGES }]
    : ["search_in_files_by_text", { searchText: symbolName }];
  const result = project.has(tool)
    ? await project.call(tool, input, callOptions(session, call)).catch(ignore)
    : undefined;
  const { items, entries } = (result && dataOf<Record<string, { filePath: string }[]>>(result)) ?? {};
  return (items ?? entries ?? []).map(({ filePath }) => project.resolve(filePath));
}
