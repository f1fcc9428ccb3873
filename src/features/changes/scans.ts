/** One change scan per turn, shared by all who ask for it, and none if nobody does. @module */
import { MAX_ENTRIES, watchChanges } from "../../workspace/scan.ts";
import type { Session } from "../../session/session.ts";
import type { Turn } from "../../session/turn/turn.ts";

interface Scan {
  baseline: ReturnType<typeof watchChanges>;
  /** The last result, with how far the turn had got then. */
  result?: { progress: string; paths: Promise<string[] | undefined> };
}

const scans = new WeakMap<Turn, Scan>();
const warned = new WeakSet<Session>();

/** Call it before the turn runs. */
export async function startScan(session: Session, turn: Turn): Promise<void> {
  if (session.place.remote) return;
  if (!scans.has(turn)) scans.set(turn, { baseline: watchChanges(session.roots.folders) });
  await scans.get(turn)!.baseline;
}

/** The files in the roots that have changed since `startScan`, if that can be known. */
export async function scannedChanges(session: Session, turn: Turn): Promise<string[] | undefined> {
  const scan = scans.get(turn);
  if (!scan) return undefined;
  const progress = `${turn.messages}`;
  if (scan.result?.progress !== progress) {
    scan.result = {
      progress,
      paths: scan.baseline.then(async (changes) => (await changes())?.map(({ path }) => path)),
    };
  }
  const paths = await scan.result.paths;
  if (!paths && !warned.has(session)) {
    warned.add(session);
    session.notify(
      "info",
      `Pier cannot tell which files a turn changed: the project is too large to scan (${MAX_ENTRIES} entries or 2 s) and Git cannot say`,
    );
  }
  return paths;
}
