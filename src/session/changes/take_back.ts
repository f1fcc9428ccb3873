/** Removes what a command in the sandbox has created and may not. It is moved aside, as it may hold the user's work. @module */
import { basename, dirname, join } from "node:path";
import { moveAll } from "../../history/trash.ts";
import { writeState } from "../../workspace/file_state.ts";
import { contentOf } from "../../workspace/snapshot/differences.ts";
import type { Difference, Snapshot } from "../../workspace/snapshot/snapshot.ts";

/** Watches over a command in the sandbox, which can guard only the paths that exist as it starts. */
export interface Warden {
  forbids(path: string): boolean;
  tookBack(paths: string[], place: string): void;
}

/** Says whether there was anything to take back. */
export async function takeBack(
  snapshot: Snapshot,
  differences: Difference[],
  warden: Warden,
  sideFolder: string,
): Promise<boolean> {
  // What was there all along is read-only inside, so a change to it is somebody else's. Only a link can be replaced.
  const isNew = ({ before }: Difference): boolean => "stamp" in before ? !before.type || before.type === "link" : false;
  const forbidden = differences.filter(({ path, after }) => after.type && warden.forbids(path));
  const candidates = forbidden.filter((difference) => isNew(difference) || !("stamp" in difference.before));
  const replaced = await Array.fromAsync(contentOf(snapshot, candidates, 0));
  const links = replaced.filter((change) => "before" in change).filter(({ before }) => before?.type === "link");
  const made = new Set([...forbidden.filter(isNew), ...links].map(({ path }) => path));
  const tops = [...made].filter((path) => !made.has(dirname(path)));
  if (tops.length === 0) return false;

  const place = join(sideFolder, "taken-back", crypto.randomUUID().slice(0, 8));
  moveAll(tops.map((path, index) => [path, join(place, `${index}`, basename(path))]));
  for (const { path, before } of links) writeState({ path, before: undefined, after: before });
  warden.tookBack(tops, place);
  return true;
}
