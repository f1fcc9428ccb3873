/** What Air shows of a session beyond the standard: failures that stay in the transcript, the goal and suggestions. @module */
import type { Failure, FailureKind } from "../../base/failure.ts";
import { oneLine } from "../../base/text.ts";
import type { Compaction, Notice, SessionEvent } from "../../session/events.ts";
import { type Json, withAir } from "../wire/meta.ts";
import type { Profile } from "../profile.ts";
import { retryNotice, type Update } from "../wire/to_acp.ts";
import { GOAL_METHOD } from "./negotiation.ts";

const TITLE_LENGTH = 240;

const ADVICE = new Map<FailureKind, { category: string; actions: string[] }>([
  ["limit", { category: "limit", actions: ["retry"] }],
  ["context_full", { category: "limit", actions: ["new_session"] }],
  ["request", { category: "request", actions: [] }],
  ["invalid", { category: "request", actions: [] }],
  // The next prompt restarts pi with the history, so no new session is needed.
  ["pi_died", { category: "connection", actions: ["retry"] }],
]);

export class AirView {
  readonly #profile: Profile;
  readonly #send: (update: Update) => void;
  /** The run of retries under way. Each report of it replaces the last. */
  #incident?: { id: string; revision: number };
  #goal: Json = {};
  #suggesting = false;

  constructor(profile: Profile, send: (update: Update) => void) {
    this.#profile = profile;
    this.#send = send;
  }

  has(capability: string): boolean {
    return this.#profile.air!.has(capability);
  }

  /** Shows the event in Air's own way, if it has one, and says whether that is all there is to show. */
  takes(event: SessionEvent): boolean {
    switch (event.type) {
      case "goal":
        this.#goal = { goal: event.goal && { ...event.goal, controlMethod: GOAL_METHOD } };
        this.inform(this.#goal);
        return true;
      case "suggestion":
        this.#suggest([{ text: event.text }]);
        return true;
      case "retry":
        if (!this.has("sessionFailure")) return false;
        this.inform({
          sessionFailure: this.#record(
            event.failure,
            "warning",
            `${retryNotice(event).title}: ${event.failure.message}`,
          ),
        });
        return true;
      case "failure":
        if (!this.#records(event.failure)) return false;
        this.#incident ??= { id: `${event.id}:error`, revision: 0 };
        this.inform({ sessionFailure: this.#record(event.failure, "error") });
        return true;
      case "user":
        if (this.#suggesting) this.#suggest([]);
        this.#incident = undefined;
        return false;
      default:
        return false;
    }
  }

  /** On v2 a `_meta` key is replaced whole, so the goal has to go with every other. */
  inform(air: Json): void {
    this.#send(
      withAir({ sessionUpdate: "session_info_update" }, { ...this.#profile.version === 2 && this.#goal, ...air }),
    );
  }

  warn({ title, description }: Notice): void {
    const text = description ? `${title}\n${description}` : title;
    this.inform({
      sessionFailure: {
        id: crypto.randomUUID(),
        revision: 1,
        category: "unknown",
        severity: "warning",
        ...titled(text),
        actions: [],
      },
    });
  }

  /** The end of a turn with its failure recorded, unless that has to be an ordinary error. */
  withFailure<T extends object>(end: T, failure: Failure): T | undefined {
    return this.#records(failure) ? withAir(end, { sessionFailure: this.#record(failure, "error") }) : undefined;
  }

  compaction<T extends { sessionUpdate: string }>(
    update: T,
    { manual, tokensBefore, tokensAfter, error }: Compaction,
  ): T {
    const trigger = manual === undefined ? undefined : manual ? "manual" : "automatic";
    const asCall = update.sessionUpdate.startsWith("tool_call");
    return withAir(update, {
      contextCompaction: {
        version: 1,
        trigger,
        preTokens: tokensBefore,
        postTokens: tokensAfter,
        error: asCall ? error : undefined,
      },
    });
  }

  replayEnded(): void {
    if (this.has("loadReplayEnd")) this.inform({ loadReplayEnd: true });
  }

  /** A lost login must be an error, which starts Air's login flow. */
  #records({ kind }: Failure): boolean {
    return this.has("sessionFailure") && kind !== "auth";
  }

  #record({ kind, message }: Failure, severity: "warning" | "error", text = message): Json {
    const incident = this.#incident ?? { id: `${crypto.randomUUID()}:error`, revision: 0 };
    incident.revision++;
    this.#incident = severity === "warning" ? incident : undefined;
    const { category, actions } = ADVICE.get(kind) ?? { category: "service", actions: ["retry"] };
    const pointless = severity === "warning" || (kind === "limit" && /quota|billing|credit/i.test(message));
    return { ...incident, category, severity, ...titled(text), actions: pointless ? [] : actions };
  }

  #suggest(suggestions: { text: string }[]): void {
    this.#suggesting = suggestions.length > 0;
    this.#send({ sessionUpdate: "session_info_update", _meta: { promptSuggestions: { suggestions } } });
  }
}

function titled(text: string): { title: string; details?: string } {
  const title = oneLine(text.split("\n")[0], TITLE_LENGTH);
  return { title, details: title === text ? undefined : text };
}
