/** What Air shows of a session beyond the standard: failures that stay in the transcript, the goal and suggestions. @module */
import { Throttle } from "../../base/async.ts";
import type { Failure, FailureKind } from "../../base/failure.ts";
import { oneLine } from "../../base/text.ts";
import type { Notice, PlanStep, SessionEvent } from "../../session/events.ts";
import type { TurnHooks } from "../../session/turn/turn.ts";
import type { OpenSession, SessionDialect } from "../dialect.ts";
import type { Profile } from "../profile.ts";
import type { Json, WithMeta } from "../wire/meta.ts";
import { planUpdate, retryNotice } from "../wire/to_acp.ts";
import { fileReportHooks } from "./file_report.ts";
import { withAir } from "./meta.ts";
import { GOAL_METHOD } from "./negotiation.ts";
import { airTaskUpdates, type AirUpdate } from "./tasks.ts";

const TITLE_LENGTH = 240;

const ADVICE = new Map<FailureKind, { category: string; actions: string[] }>([
  ["limit", { category: "limit", actions: ["retry"] }],
  ["context_full", { category: "limit", actions: ["new_session"] }],
  ["request", { category: "request", actions: [] }],
  ["invalid", { category: "request", actions: [] }],
  // The next prompt restarts pi with the history, so no new session is needed.
  ["pi_died", { category: "connection", actions: ["retry"] }],
]);

/** Air folds its plan panel just after a turn. */
const PLAN_REPEAT_MS = 100;

export class AirView implements SessionDialect {
  /** The run of retries under way. Each report of it replaces the last. */
  #incident?: { id: string; revision: number };
  #goal: Json = {};
  #suggesting = false;

  #inTurn = false;
  #turnPlan?: PlanStep[];
  readonly #repeatPlan = new Throttle(() => {
    if (this.#turnPlan) this.send(planUpdate(this.#turnPlan, this.profile));
    this.#turnPlan = undefined;
  }, PLAN_REPEAT_MS);

  constructor(private readonly profile: Profile, private readonly send: (update: AirUpdate) => void) {}

  takes(event: SessionEvent): boolean {
    const v1 = this.profile.version === 1;
    switch (event.type) {
      case "goal":
        this.#goal = { goal: event.goal && { ...event.goal, controlMethod: GOAL_METHOD } };
        this.inform(this.#goal);
        return true;
      case "suggestion":
        this.#suggest([{ text: event.text }]);
        return true;
      case "retry":
        if (!this.profile.air?.has("sessionFailure")) return false;
        this.#show(this.#record(event.failure, "warning", `${retryNotice(event).title}: ${event.failure.message}`));
        return true;
      case "failure":
        if (!this.records(event.failure)) return false;
        this.#incident ??= { id: `${event.id}:error`, revision: 0 };
        this.#show(this.#record(event.failure, "error"));
        return true;
      case "user":
        if (this.#suggesting) this.#suggest([]);
        this.#incident = undefined;
        return false;
      case "notice":
        if (this.profile.notices || !this.profile.air?.has("sessionFailure")) return false;
        this.#warn(event.notice);
        return true;
      case "task":
        if (v1) airTaskUpdates(event, this.profile).forEach((update) => this.send(update));
        return v1;
      case "plan":
        this.#repeatPlan.cancel();
        this.#turnPlan = v1 && this.#inTurn ? event.steps : undefined;
        return false;
      case "state":
        this.#inTurn = event.state.phase !== "idle";
        if (event.state.phase === "idle" && event.state.outcome && this.#turnPlan) this.#repeatPlan.soon();
        return false;
      default:
        return false;
    }
  }

  /** On v2 a `_meta` key is replaced whole, so the goal has to go with every other. */
  inform(air: Json): void {
    const goal = this.profile.version === 2 ? this.#goal : {};
    this.send(withAir({ sessionUpdate: "session_info_update" }, { ...goal, ...air }));
  }

  turnHooks(session: OpenSession, prompt: WithMeta): TurnHooks | undefined {
    if (this.profile.air?.has("agentFileChangeReport")) {
      return fileReportHooks(session, prompt, (air) => this.inform(air));
    }
  }

  restart(): void {
    this.#turnPlan = undefined;
  }

  #warn({ title, description }: Notice): void {
    const text = description ? `${title}\n${description}` : title;
    const incident = { id: crypto.randomUUID(), revision: 1 };
    this.#show({ ...incident, category: "unknown", severity: "warning", ...titled(text), actions: [] });
  }

  #show(sessionFailure: Json): void {
    this.inform({ sessionFailure });
  }

  withFailure<T extends object>(end: T, failure: Failure): T | undefined {
    return this.records(failure) ? withAir(end, { sessionFailure: this.#record(failure, "error") }) : undefined;
  }

  replayEnded(): void {
    if (this.profile.air?.has("loadReplayEnd")) this.inform({ loadReplayEnd: true });
  }

  /** A lost login must be an error, which starts Air's login flow. */
  records({ kind }: Failure): boolean {
    return this.profile.air?.has("sessionFailure") === true && kind !== "auth";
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
    this.send({ sessionUpdate: "session_info_update", _meta: { promptSuggestions: { suggestions } } });
  }
}

function titled(text: string): { title: string; details?: string } {
  const title = oneLine(text.split("\n")[0], TITLE_LENGTH);
  return { title, details: title === text ? undefined : text };
}
