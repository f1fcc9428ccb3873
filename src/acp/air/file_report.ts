/** Tells Air which files a turn changed, when it asks. The report never alters the turn's outcome. @module */
import * as z from "zod";
import type { Ending } from "../../session/events.ts";
import type { Turn, TurnHooks } from "../../session/turn/turn.ts";
import type { OpenSession } from "../dialect.ts";
import type { Json, WithMeta } from "../wire/meta.ts";
import { airOf } from "./meta.ts";

const MAX_PATHS = 1024;
const MAX_PATH_LENGTH = 4096;
/** Of the 256 KiB that the whole report may take. */
const MAX_PATHS_BYTES = 250 * 1024;

const REQUEST = z.strictObject({ version: z.literal(1), requestId: z.string().regex(/^[\w.:-]{1,128}$/) });

export function fileReportHooks(
  session: OpenSession,
  prompt: WithMeta,
  inform: (air: Json) => void,
): TurnHooks | undefined {
  const request = REQUEST.safeParse(airOf(prompt)?.agentFileChangeReportRequest).data;
  if (!request) return undefined;

  return {
    turnOver: (turn, ending) => inform({ agentFileChangeReport: { ...request, ...reportOn(session, turn, ending) } }),
  };
}

function reportOn({ edits, workplace }: OpenSession, turn: Turn, { reason }: Ending): Json {
  if (reason === "cancelled") return { status: "unavailable", reason };
  if (reason === "error") return { status: "unavailable", reason: "providerError" };
  if (turn.messages === 0) return { status: "unavailable", reason: "notReported" };
  const all = [...turn.edited.keys()].filter((path) => workplace.roots.contains(path));
  const covered = edits.checkpoints.gaps.size === 0;
  let bytes = 0;
  const paths = all.filter((path) => path.length <= MAX_PATH_LENGTH).slice(0, MAX_PATHS)
    .filter((path) => (bytes += new TextEncoder().encode(JSON.stringify(path)).length + 1) <= MAX_PATHS_BYTES);
  const uncertainty = covered ? "Ignored files are not included." : "Changes made by commands are not included.";
  return { status: "reported", paths, declaredComplete: false, truncated: paths.length < all.length, uncertainty };
}
