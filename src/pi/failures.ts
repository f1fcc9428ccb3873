/** Turns the ways in which pi and its providers fail into failures of a known kind. @module */
import type { AssistantMessage } from "@earendil-works/pi-ai";
import { isContextOverflow } from "@earendil-works/pi-ai/utils/overflow";
import { Failure, type FailureKind, messageOf, unlessThrown } from "../base/failure.ts";
import { stripAnsi } from "../base/text.ts";

/** pi passes on only the provider's words. The first row that matches decides. */
const PROVIDER_ERRORS: [FailureKind, RegExp][] = [
  ["limit", status("402|429")],
  ["limit", /rate.?limit|too many requests|quota|usage.?limit|credit balance|billing|throttl|resource.?exhausted/i],
  ["limit", /out of extra usage/i],
  // A login that could not be refreshed for want of a network is not dead.
  ["service", /refresh.*(fetch failed|timed? ?out|network|socket|terminated|\bE(CONN|NOTFOUND|AI_|NET|HOST|TIME))/is],
  ["service", status("5\\d\\d|408")],
  ["auth", status("401")],
  ["auth", /unauthori[sz]ed|unauthenticated|authentication[ _](error|failed)|invalid_grant|no model selected/i],
  [
    "auth",
    /(no|invalid|incorrect|missing)[ _-](x-)?api.?key|api.?key (is )?(not valid|expired|invalid)|oauth.*(refresh|expired)/i,
  ],
  ["auth", /(token|session|login)\b[^.]{0,40}\b(expired|revoked|invalidated)|(sign|log)(ging|ing)? ?in again/i],
  ["auth", /^(ExpiredToken|UnrecognizedClient|InvalidSignature)Exception|could not load credentials/i],
  ["request", status("4\\d\\d")],
  ["request", /invalid.?(request|argument)|bad request|validation/i],
];

const ADVICE: Partial<Record<FailureKind, string>> = {
  auth: "Log in again, or check the API key.",
  limit: "Wait and try again, or choose another model.",
  context_full: "Use /compact, or start a new thread. If even that is too much, give the model a larger window.",
  request: "Change the request, or choose another model.",
  service: "Try again, or choose another model.",
};

const FORBIDDEN = "Check that the key may use this model, or choose another.";

const REFUSALS =
  /^(refusal|sensitive|safety|image_safety|prohibited_content|blocklist|spii|guardrail_intervened)$|content_filter/i;

/** Classifies an error of the model's provider, or pi's refusal to ask it. */
export function providerFailure(error: unknown): Failure {
  if (error instanceof Failure && error.kind !== "internal") return error;
  const errorMessage = messageOf(error);
  const overflows = isContextOverflow({ stopReason: "error", errorMessage } as AssistantMessage);
  const kind = overflows ? "context_full" : PROVIDER_ERRORS.find(([, pattern]) => pattern.test(errorMessage))?.[0];
  return new Failure(kind ?? "service", inWords(errorMessage));
}

/** For an answer that has failed for good: the provider's words, and what to do. */
export function answerFailure({ errorMessage }: AssistantMessage): Failure {
  const { kind, message } = providerFailure(errorMessage || "The provider failed and gave no reason");
  // A code such as ENOSPC is this machine's, and another model would not help.
  if (/^E[A-Z]+: /.test(message)) return new Failure(kind, message);
  const advice = status("403").test(errorMessage ?? "") ? FORBIDDEN : ADVICE[kind];
  return new Failure(kind, `${message.trim().replace(/(?<![.!?])$/, ".")} ${advice}`);
}

/** pi reports a refusal as an error, and keeps the provider's own reason beside it. */
export function isRefusal(message: AssistantMessage): boolean {
  return REFUSALS.test(message.rawStopReason ?? "");
}

export function exitFailure({ code, signal }: Deno.CommandStatus, rawStderr: string, wasReady: boolean): Failure {
  const stderr = stripAnsi(rawStderr).replace(/^(Hint: Start without ext|Warning: No project session).*$/gm, "").trim();
  const how = signal ? `was ended by ${signal}` : `exited with code ${code}`;
  const summary = wasReady
    ? `pi ${how}; the next prompt restarts it`
    : `Cannot start pi, which ${how}${causeOfFailedStart(stderr)}`;
  return new Failure("pi_died", stderr ? `${summary}\n${stderr}` : summary, { exitCode: code, stderr });
}

function causeOfFailedStart(stderr: string): string {
  const extension = stderr.match(/Failed to load extension "(.+?)"/)?.[1];
  if (extension) {
    return `, as the extension "${extension}" failed to load: ` +
      `fix or remove it, or add "-- --no-extensions" to Pier's arguments`;
  }
  const [, reason, path] = stderr.match(/(?:EROFS|ENOSPC|EACCES): ([^,\n]+), (?:mkdir|open) '(.+?)'/) ?? [];
  return path ? `, as it cannot write "${path}" (${reason}): mend that, or set PI_CODING_AGENT_DIR elsewhere` : "";
}

/** pi passes on a status and the body of the answer, which is JSON, at times with more JSON inside a string. */
function inWords(text: string): string {
  const [, lead = "", json = ""] = text.match(/^([^{[]*)([{[].*[}\]])/s) ?? [];
  const words = wordsIn(unlessThrown(() => JSON.parse(json)));
  const code = text.match(/^([45]\d\d)\b/)?.[1];
  if (code) return `The provider answered ${code}: ${words ?? text.replace(/^\d+:? */, "")}`;
  return words ? lead + words : text;
}

function wordsIn(body: unknown): string | undefined {
  if (typeof body === "string") return wordsIn(unlessThrown(() => JSON.parse(body))) ?? (body.trim() || undefined);
  if (typeof body !== "object" || body === null) return undefined;
  const { metadata, error, message, msg, detail, 0: first } = Object(body);
  const places = [metadata?.raw, Object(error) === error && error, message, msg, detail, error, first];
  return places.map(wordsIn).find(Boolean);
}

function status(codes: string): RegExp {
  return new RegExp(`(^|\\(|status(?: code)?:? |HTTP |"code": ?)(${codes})\\b`, "i");
}
