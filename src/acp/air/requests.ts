/** What Air adds to standard requests. @module */
import { sha256 } from "../../base/disk.ts";
import { type ForkPoint, throughMessage } from "../../session/transcript/branches.ts";
import { invalid } from "../wire/errors.ts";
import { objectAt, type WithMeta } from "../wire/meta.ts";
import { airOf } from "./meta.ts";

const MAX_INSTRUCTIONS_LENGTH = 100_000;

export function customInstructions(request: WithMeta): string | undefined {
  const text = airOf(request)?.customInstructions ?? undefined;
  if (text === undefined || (typeof text === "string" && text.length <= MAX_INSTRUCTIONS_LENGTH)) return text;
  throw invalid(
    `Cannot use custom instructions that are not a string of at most ${MAX_INSTRUCTIONS_LENGTH} characters`,
  );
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
  const { messageId, messageFingerprint: fingerprint, messageOccurrence: occurrence = 1 } = fork;
  if (request.cursorId) throw invalid("Cannot fork at both a cursor and a message");
  if (typeof messageId !== "string" || !messageId.trim()) throw invalid('Cannot fork as "messageId" is blank');
  if (fingerprint !== undefined && !/^sha256:[\da-f]{64}$/.test(String(fingerprint))) {
    throw invalid('Cannot fork as "messageFingerprint" is malformed');
  }
  if (!Number.isInteger(occurrence) || Number(occurrence) < 1) {
    throw invalid('Cannot fork as "messageOccurrence" is not a positive integer');
  }
  return throughMessage((answers) =>
    answers.find(({ id }) => id === messageId) ??
      answers.find(({ id }) => id === messageId.replace(/:segment:\d+$/, "")) ??
      answers.filter(({ text }) => fingerprint && `sha256:${sha256(text)}` === fingerprint)[Number(occurrence) - 1]
  );
}
