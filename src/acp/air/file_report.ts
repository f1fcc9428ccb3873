/** Tells Air which files a turn changed, when it asks. The report never alters the turn's outcome. @module */
import * as z from "zod";
import type { TurnHooks } from "../../session/turn/turn.ts";
import type { OpenSession } from "../dialect.ts";
import type { Json, WithMeta } from "../wire/meta.ts";
import { airOf } from "./meta.ts";

const MAX_PATHS = 1024;
const MAX_PATH_LENGTH = 4096;
/** Of the 256 KiB that the whole report may take. */
const MAX_PATHS_BYTES = 250 * 1024;

const REQUEST = z.strictObject({ version: z.literal(1), requestId: z.string().regex(/^[\w.:-]{1,128}$/) });

export function fileReportHooks(
  { features: { scans }, workplace }: OpenSession,
  prompt: WithMeta,
  inform: (air: Json) => void,
): TurnHooks | undefined {
  const request = REQUEST.safeParse(airOf(prompt)?.agentFileChangeReportRequest).data;
  if (!request) return undefined;

  let scanned: string[] | undefined;
  return {
    beforeTurn: (turn, kind) => kind === "command" ? undefined : scans.start(turn),
    afterTurn: async (turn, { reason }) =>
      void (scanned = reason === "cancelled" ? undefined : await scans.changes(turn)),
    turnOver(turn, { reason }) {
      const unavailable = (reason: string): void =>
        inform({ agentFileChangeReport: { ...request, status: "unavailable", reason } });
      if (reason === "cancelled" || reason === "error") {
        return unavailable(reason === "error" ? "providerError" : reason);
      }
      if (turn.messages === 0) return unavailable("notReported");
      const paths = [...new Set([...turn.edited.keys(), ...scanned ?? []])];
      const report = reported(paths.filter((path) => workplace.roots.contains(path)), scanned !== undefined);
      inform({ agentFileChangeReport: { ...request, ...report } });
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
