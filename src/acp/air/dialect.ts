/** JetBrains Air's dialect. @module */
import type { Features } from "../../features/list.ts";
import type { Host } from "../../session/host/host.ts";
import { type Dialect, STANDARD } from "../dialect.ts";
import type { AcpEditor } from "../editor.ts";
import type { Profile } from "../profile.ts";
import * as hints from "./hints.ts";
import { airMethods } from "./methods.ts";
import { airForkPoint, customInstructions, withoutAttachments } from "./requests.ts";
import { indexListing } from "./session_index.ts";
import { AirView } from "./view.ts";

export function dialectOf(profile: Profile, host: Host<Features>, editor: AcpEditor): Dialect {
  const { air, version } = profile;
  if (!air) return STANDARD;
  return {
    deleteArchives: !air.has("sessionIndex"),
    echoesInput: true,
    standardSubagents: version === 2,
    // Air cannot show a command that ended without a code.
    unknownExitCode: 1,
    method: airMethods(air, host, editor),
    instructions: customInstructions,
    typedText: withoutAttachments,
    forkPoint: airForkPoint,
    listing: (standard, request) => air.has("sessionIndex") ? indexListing(host, request) : standard,
    mode: (mode) => hints.mode(mode, mode.id),
    configOption: (option, options) => hints.configOption(option, options, air),
    command: (entry, command) => hints.command(entry, command, version),
    permission: hints.permission,
    elicitation: hints.elicitation,
    card: (update, card) => hints.card(update, card, profile),
    diff: air.has("diffPatch") ? hints.diffPatch : STANDARD.diff,
    compaction: hints.compaction,
    cursor: air.has("sessionRewind") ? hints.rewindable : STANDARD.cursor,
    // Air draws the bytes as a real terminal would, where a line feed alone does not return to the margin.
    terminalText: (text) => text.replace(/\r?\n/g, "\r\n"),
    forSession: (notify) => new AirView(profile, notify),
  };
}
