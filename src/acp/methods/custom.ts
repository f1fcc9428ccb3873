/** The methods that ACP does not define but that any editor may call. @module */
import { Failure } from "../../base/failure.ts";
import { logFailure } from "../../base/log.ts";
import { NAME, VERSION } from "../../base/self.ts";

import { BUNDLED_PI } from "../../pi/launcher.ts";
import { findTurn } from "../../session/transcript/branches.ts";
import { unopened } from "../../session/host/library.ts";
import type { Agent } from "../adapter.ts";
import { invalid } from "../wire/errors.ts";
import { absolutePath, stringParam } from "../wire/from_acp.ts";
import { isObject, type Json, objectAt } from "../wire/meta.ts";

export type ExtensionMethods = Record<string, (params: unknown) => Json | Promise<Json>>;

export function extensionMethods(agent: Agent): ExtensionMethods {
  const ping = (): Json => ({ ok: true, timestamp: Date.now() });
  const runtimeInfo = (): Json => ({
    name: NAME,
    version: VERSION,
    piVersion: agent.sessions.open[0]?.pi.info.version ?? BUNDLED_PI,
    denoVersion: Deno.version.deno,
    protocolVersion: agent.profile.version,
    pid: Deno.pid,
    uptimeMs: Math.round(performance.now()),
    sessions: agent.sessions.open.map(({ id, roots, turns, pi }) => ({
      sessionId: id,
      cwd: roots.cwd,
      state: turns.state.phase,
      asleep: !pi.running,
    })),
  });
  return {
    "_pi-acp/ping": ping,
    "pi-acp/ping": ping,
    "_pi-acp/runtime-info": runtimeInfo,
    "pi-acp/runtime-info": runtimeInfo,
    "_session/steering": (params) => steer(agent, params),
    "_session/read": (params) => read(agent, params),
    "_terminal/input"(params) {
      if (!agent.profile.terminalInput) {
        throw invalid("Cannot take terminal input from a client that did not opt in to it");
      }
      const sessionId = stringParam(params, "sessionId");
      const { terminals } = agent.sessions.children.get(sessionId) ?? agent.sessions.get(sessionId);
      terminals.input(stringParam(params, "terminalId"), stringParam(params, "data"), objectAt(params)?.eof === true);
      return {};
    },
  };
}

async function steer(agent: Agent, params: unknown): Promise<Json> {
  const session = agent.sessions.get(stringParam(params, "sessionId"));
  const options = objectAt(params, "_meta")?.steering ?? {};
  if (!isObject(options) || (options.idleBehavior ?? "promptRequired") !== "promptRequired") {
    throw invalid('Cannot steer with these options: "idleBehavior" can only be "promptRequired"');
  }
  const prompt = agent.promptOf(session, objectAt(params)?.prompt);
  if (prompt.images.length > 0 && !session.choices.model?.input.includes("image")) {
    throw new Failure("refused", "Cannot steer with an image as the model takes only text");
  }
  if (session.turns.intercept(prompt) || session.turns.steer(prompt)) return { outcome: "injected" };
  if (options.idleBehavior) return { outcome: "promptRequired", reason: "noRunningTurn" };
  const started = session.turns.prompt(prompt, { prompted: false }).submission!.messageId.promise;
  return { outcome: await started.catch(logFailure("start a turn for steering")) ? "startedNewTurn" : "failed" };
}

/** Replays a stored session without opening it. */
async function read(agent: Agent, params: unknown): Promise<Json> {
  const { sessions, editor } = agent;
  const sessionId = stringParam(params, "sessionId");
  const { cwd, replayFrom } = objectAt(params)!;
  if (sessions.isOpen(sessionId)) {
    throw new Failure("refused", "Cannot read a session that is open", { reason: "session_already_open" });
  }
  const { session, file } = unopened(sessions, sessions.stored(sessionId, cwd ? absolutePath("cwd", cwd) : undefined));
  const type = objectAt(replayFrom)?.type ?? "start";
  if (type !== "start" && type !== "cursor") throw invalid(`Cannot replay from "${type}": use "start" or "cursor"`);
  const first = type === "cursor" ? findTurn(file.branch, stringParam(replayFrom, "cursorId")).entryId : undefined;
  await session.replay(file, {
    from: first ? ({ id }) => id === first : undefined,
  });
  if (!sessions.isOpen(sessionId)) editor.forget(sessionId);
  return {};
}
