/** Tells Air which files a turn changed, when it asks. The report never alters the turn's outcome. @module */
import type { TurnHooks } from "../../session/turn/turn.ts";
import type { OpenSession } from "../dialect.ts";
import { type Json, objectAt, type WithMeta } from "../wire/meta.ts";
import { airOf } from "./meta.ts";

const MAX_PATHS = 1024;
const MAX_PATH_LENGTH = 4096;
/** Of the 256 KiB that the whole report may take. */
const MAX_PATHS_BYTES = 250 * 1024;

export function fileReportHooks(
  session: OpenSession,
  prompt: WithMeta,
  inform: (air: Json) => void,
): TurnHooks | undefined {
  const request = objectAt(airOf(prompt), "agentFileChangeReportRequest") ?? {};
  const { version, requestId } = request;
  const wellFormed = version === 1 && Object.keys(request).length === 2 && typeof requestId === "string" &&
    /^[\w.:-]{1,128}$/.test(requestId);
  if (!wellFormed) return undefined;
  const { features: { scans }, workplace } = session;
  let scanned: string[] | undefined;
  return {
    beforeTurn: (turn, kind) => kind === "command" ? undefined : scans.start(turn),
    afterTurn: async (turn, { reason }) =>
      void (scanned = reason === "cancelled" ? undefined : await scans.changes(turn)),
    turnOver(turn, { reason }) {
      const unavailable = reason === "cancelled"
        ? reason
        : reason === "error"
        ? "providerError"
        : turn.messages === 0 && "notReported";
      const paths = [...new Set([...turn.edited.keys(), ...scanned ?? []])].filter((path) =>
        workplace.roots.contains(path)
      );
      const report = unavailable
        ? { status: "unavailable", reason: unavailable }
        : reported(paths, scanned !== undefined);
      inform({ agentFileChangeReport: { version: 1, requestId, ...report } });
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
