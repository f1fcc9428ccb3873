/** The "always" answers of one project. They lie outside it, so that nothing in the project can grant one. @module */
import { readJson, remove, sha256, statePath, writeAtomically } from "../base/disk.ts";
import { folderKey } from "../workspace/roots.ts";

interface Saved {
  v: 1;
  project: string;
  allowed: string[];
}

/** Read afresh each time, as another editor may have changed them. */
export function approvalsOf(cwd: string): string[] {
  const allowed = readJson<Saved>(pathOf(cwd))?.allowed;
  return Array.isArray(allowed) ? allowed : [];
}

export function saveApprovals(cwd: string, keys: string[]): void {
  const saved: Saved = { v: 1, project: cwd, allowed: [...new Set(keys)] };
  if (keys.length === 0) remove(pathOf(cwd));
  else writeAtomically(pathOf(cwd), `${JSON.stringify(saved, null, 2)}\n`);
}

function pathOf(cwd: string): string {
  return statePath("approvals", `${sha256(folderKey(cwd)).slice(0, 32)}.json`);
}
