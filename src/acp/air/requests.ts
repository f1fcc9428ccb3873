/** What Air adds to standard requests. @module */
import * as z from "zod";
import { sha256 } from "../../base/disk.ts";
import { checked } from "../../session/tool.ts";
import { type ForkPoint, throughMessage } from "../../session/transcript/branches.ts";
import { invalid } from "../wire/errors.ts";
import { objectAt, type WithMeta } from "../wire/meta.ts";
import { airOf } from "./meta.ts";

const INSTRUCTIONS = z.object({ customInstructions: z.string().max(100_000).nullish() });
const FORK = z.object({
  messageId: z.string().regex(/\S/),
  messageFingerprint: z.string().regex(/^sha256:[\da-f]{64}$/).optional(),
  messageOccurrence: z.int().positive().default(1),
});

export function customInstructions(request: WithMeta): string | undefined {
  return checked(INSTRUCTIONS, airOf(request)).customInstructions ?? undefined;
}

/** Air puts attachments into the text, before or after what the user typed, and file references before a command. */
export function withoutAttachments(text: string): string {
  return text
    .replace(/^(?:\s*context: renderer=[^]*?(?:\n\n|$))+/, "")
    .split("\n\ncontext: renderer=")[0]
    .replace(/^\s*(?:@\S+\s+)+(?=\/)/, "");
}

export function airForkPoint(request: WithMeta & { cursorId?: string | null }): ForkPoint | undefined {
  const fork = objectAt(airOf(request), "fork");
  if (fork?.version !== 1) return undefined;
  if (request.cursorId) throw invalid("Cannot fork at both a cursor and a message");
  const { messageId, messageFingerprint: fingerprint, messageOccurrence: occurrence } = checked(FORK, fork);
  return throughMessage((answers) =>
    answers.find(({ id }) => id === messageId) ??
      answers.find(({ id }) => id === messageId.replace(/:segment:\d+$/, "")) ??
      answers.filter(({ text }) => fingerprint && `sha256:${sha256(text)}` === fingerprint)[occurrence - 1]
  );
}
