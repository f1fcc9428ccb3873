/** Tells Air which files a turn changed, when it asks. The report never alters the turn's outcome. @module */
import type { TurnHooks } from "../../session/feature.ts";
import type { Session } from "../../session/session.ts";
import { scannedChanges, startScan } from "../../features/changes/scans.ts";
import { airOf, type Json, objectAt, type WithMeta } from "../wire/meta.ts";
import type { AirView } from "./view.ts";

const MAX_PATHS = 1024;
const MAX_PATH_LENGTH = 4096;
/** Of the 256 KiB that the whole report may take. */
const MAX_PATHS_BYTES = 250 * 1024;

export function fileReportHooks(session: Session, prompt: WithMeta, air: AirView): TurnHooks | undefined {
  const request = objectAt(airOf(prompt), "agentFileChangeReportRequest") ?? {};
  const { version, requestId } = request;
  const wellFormed = version === 1 && Object.keys(request).length === 2 && typeof requestId === "string" &&
    /^[\w.:-]{1,128}$/.test(requestId);
  if (!wellFormed || !air.has("agentFileChangeReport")) return undefined;
  let scanned: string[] | undefined;
  return {
    beforeTurn: (turn) => startScan(session, turn),
    afterTurn: async (turn, { reason }) =>
      void (scanned = reason === "cancelled" ? undefined : await scannedChanges(session, turn)),
    turnOver(turn, { reason }) {
      const unavailable = reason === "cancelled"
        ? reason
        : reason === "error"
        ? "providerError"
        : !turn.ranModel && "notReported";
      const paths = [...new Set([...turn.edited.keys(), ...scanned ?? []])].filter((path) =>
        session.roots.contains(path)
      );
      const report = unavailable
        ? { status: "unavailable", reason: unavailable }
        : reported(paths, scanned !== undefined);
      air.inform({ agentFileChangeReport: { version: 1, requestId, ...report } });
    },
  };
}

function reported(all: string[], scanned: boolean): Json {
  let bytes = 0;
  const paths = all.filter((path) => path.length <= MAX_PATH_LENGTH).slice(0, MAX_PATHS)
    .filter((path) => (bytes += new TextEncoder().encode(JSON.stringify(path)).length + 1) <= MAX_PATHS_BYTES);
  const uncertainty = scanned ? "Dependency folders are not scanned." : "Changes made by commands are not included.";
  return { status: "reported", paths, declaredComplete: false, truncated: paths.length < all.length, uncertainty };
}
