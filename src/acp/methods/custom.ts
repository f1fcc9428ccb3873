/** The methods that ACP does not define but that any editor may call. @module */
import { Failure } from "../../base/failure.ts";
import { logFailure } from "../../base/log.ts";
import { NAME, VERSION } from "../../base/self.ts";
import { BUNDLED_PI } from "../../pi/launcher.ts";
import { findTurn } from "../../session/transcript/branches.ts";
import type { Adapter } from "../adapter.ts";
import type { CustomMethod } from "../dialect.ts";
import { invalid } from "../wire/errors.ts";
import { absolutePath, stringParam } from "../wire/from_acp.ts";
import { isObject, type Json, objectAt } from "../wire/meta.ts";

export type CustomMethods = Record<string, CustomMethod>;

export function customMethods(adapter: Adapter): CustomMethods {
  const ping = (): Json => ({ ok: true, timestamp: Date.now() });
  const runtimeInfo = (): Json => ({
    name: NAME,
    version: VERSION,
    piVersion: adapter.host.open[0]?.pi.info.version ?? BUNDLED_PI,
    denoVersion: Deno.version.deno,
    protocolVersion: adapter.profile.version,
    pid: Deno.pid,
    uptimeMs: Math.round(performance.now()),
    sessions: adapter.host.open.map(({ id, workplace, turns, pi }) => ({
      sessionId: id,
      cwd: workplace.roots.cwd,
      state: turns.state.phase,
      asleep: pi.asleep,
    })),
  });
  return {
    "_pi-acp/ping": ping,
    "pi-acp/ping": ping,
    "_pi-acp/runtime-info": runtimeInfo,
    "pi-acp/runtime-info": runtimeInfo,
    "_session/steering": (params) => steer(adapter, params),
    "_session/read": (params) => read(adapter, params),
    "_terminal/input"(params) {
      if (!adapter.profile.terminalInput) {
        throw invalid("Cannot take terminal input from a client that did not opt in to it");
      }
      const sessionId = stringParam(params, "sessionId");
      const { shell } = adapter.host.getAny(sessionId);
      shell.input(stringParam(params, "terminalId"), stringParam(params, "data"), objectAt(params)?.eof === true);
    },
  };
}

async function steer(adapter: Adapter, params: unknown): Promise<Json> {
  const session = adapter.host.get(stringParam(params, "sessionId"));
  const options = objectAt(params, "_meta")?.steering ?? {};
  if (!isObject(options) || (options.idleBehavior ?? "promptRequired") !== "promptRequired") {
    throw invalid('Cannot steer with these options: "idleBehavior" can only be "promptRequired"');
  }
  const prompt = adapter.promptOf(session, objectAt(params)?.prompt);
  if (prompt.images.length > 0 && !session.choices.model?.input.includes("image")) {
    throw new Failure("refused", "Cannot steer with an image as the model takes only text");
  }
  if (session.turns.intercept(prompt) || session.turns.steer(prompt)) return { outcome: "injected" };
  if (options.idleBehavior) return { outcome: "promptRequired", reason: "noRunningTurn" };
  const started = session.turns.prompt(prompt, { prompted: false }).messageId;
  return { outcome: await started.catch(logFailure("start a turn for steering")) ? "startedNewTurn" : "failed" };
}

/** Replays a stored session without opening it. */
async function read(adapter: Adapter, params: unknown): Promise<void> {
  const { host, editor } = adapter;
  const sessionId = stringParam(params, "sessionId");
  const { cwd, replayFrom } = objectAt(params) ?? {};
  if (host.isOpen(sessionId)) {
    throw new Failure("refused", "Cannot read a session that is open", { reason: "session_already_open" });
  }
  const { session, file } = host.unopened(host.stored(sessionId, cwd ? absolutePath("cwd", cwd) : undefined));
  const type = objectAt(replayFrom)?.type ?? "start";
  if (type !== "start" && type !== "cursor") throw invalid(`Cannot replay from "${type}": use "start" or "cursor"`);
  const first = type === "cursor" ? findTurn(file.branch, stringParam(replayFrom, "cursorId")).entryId : undefined;
  await session.replay(file, { from: first ? ({ id }) => id === first : undefined });
  if (!host.isOpen(sessionId)) editor.forget(sessionId);
}
