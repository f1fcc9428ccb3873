/** The "always" answers of one project. They lie outside it, so that nothing in the project can grant one. @module */
import { readJson, remove, sha256, statePath, writeAtomically } from "../base/disk.ts";
import { folderKey } from "../workspace/roots.ts";

export interface Approvals {
  allowed: string[];
  /** By path, the fingerprint that each script had when a command that runs it was last approved. */
  scripts: Record<string, string>;
}

/** Read afresh each time, as another editor may have changed them. */
export function approvalsOf(cwd: string): Approvals {
  const { allowed, scripts = {} } = readJson<Partial<Approvals>>(pathOf(cwd)) ?? {};
  return { allowed: Array.isArray(allowed) ? allowed : [], scripts };
}

export function saveApprovals(cwd: string, { allowed, scripts }: Approvals): void {
  const saved = { v: 1, project: cwd, allowed: [...new Set(allowed)], scripts };
  if (allowed.length + Object.keys(scripts).length === 0) remove(pathOf(cwd));
  else writeAtomically(pathOf(cwd), `${JSON.stringify(saved, null, 2)}\n`);
}

/** 0.1.0 remembered `git push …` for any arguments. That now covers what `git push` alone would. */
export function narrowed(key: string): string {
  return key.replace(/^(command .*) …$/s, "$1");
}

function pathOf(cwd: string): string {
  return statePath("approvals", `${sha256(folderKey(cwd)).slice(0, 32)}.json`);
}
