/** The methods that are the same in both versions. @module */
import * as acp from "@agentclientprotocol/sdk/unstable";
import { oneOf } from "../../base/failure.ts";
import { beforeTurn } from "../../session/transcript/branches.ts";
import {
  moveSessionToTrash,
  readSettled,
  removeCopy,
  rename,
  setArchived,
  writeCopy,
} from "../../session/host/library.ts";
import type { Session } from "../../session/session.ts";
import type { Agent } from "../adapter.ts";
import { airMethods } from "../air/methods.ts";
import { airForkPoint } from "../air/requests.ts";
import { invalid } from "../wire/errors.ts";
import { type ExtensionMethods, extensionMethods } from "./custom.ts";
import { toSetup } from "../wire/from_acp.ts";
import { listSessions } from "./listing.ts";
import { providerMethods } from "./providers.ts";

const SETTERS: Record<string, (session: Session, value: unknown) => void | Promise<void>> = {
  mode: ({ choices }, value) => choices.setMode(value),
  model: ({ choices }, value) => choices.setModel(value),
  thought_level: ({ choices }, value) => choices.setThinking(value),
};

/** @param anyApp An app of either version. Their requests differ here only in ways that the handlers allow for. */
export function addSharedMethods(anyApp: unknown, agent: Agent, more: ExtensionMethods = {}): void {
  const app = anyApp as acp.AgentApp;
  const { sessions, guarded } = agent;
  const done = (): Record<string, never> => ({});

  app.onRequest(
    "session/new",
    guarded(async ({ params, signal }) => {
      const session = await sessions.create(toSetup(params, agent.profile), signal).finally(() => agent.auth.recheck());
      return { sessionId: session.id, ...agent.opened(session) };
    }),
  );

  app.onRequest(
    "session/fork",
    guarded(async ({ params, signal }) => {
      const setup = toSetup(params, agent.profile);
      const point = (agent.profile.air && airForkPoint(params)) ||
        (params.cursorId ? beforeTurn(params.cursorId) : undefined);
      const copy = writeCopy(sessions, await readSettled(sessions, params.sessionId, setup.cwd), setup.cwd, point);
      try {
        return { sessionId: copy.id, ...agent.opened(await sessions.resume(copy.id, setup, { signal })) };
      } catch (error) {
        removeCopy(copy);
        throw error;
      }
    }),
  );

  app.onRequest(
    "session/set_config_option",
    guarded(async ({ params }) => {
      const session = sessions.get(params.sessionId);
      // Air sends its own name for the thinking level.
      const id = params.configId === "reasoning_effort" ? "thought_level" : params.configId;
      if ("type" in params && params.type as string !== "id") {
        throw invalid(`Cannot set "${id}" to a value of type "${params.type}"`);
      }
      await SETTERS[oneOf("an option", id, Object.keys(SETTERS))](session, params.value);
      return {
        configOptions: agent.viewOf(session.id).configOptions(session.choices.options) as acp.SessionConfigOption[],
      };
    }),
  );

  app.onRequest("session/list", guarded(({ params }) => listSessions(agent, params)));
  app.onRequest("session/close", guarded(({ params }) => sessions.close(params.sessionId).then(done)));
  app.onRequest(
    "session/set_title",
    guarded(async ({ params }) => ({ title: await rename(sessions, params.sessionId, params.title) })),
  );
  app.onRequest("session/archive", guarded(({ params }) => setArchived(sessions, params.sessionId, true).then(done)));
  app.onRequest(
    "session/unarchive",
    guarded(({ params }) => setArchived(sessions, params.sessionId, false).then(done)),
  );
  app.onRequest(
    "session/delete",
    guarded(async ({ params: { sessionId } }) => {
      const { air } = agent.profile;
      // Without its session index, Air sends this for "Done".
      const meansDone = air && !air.has("sessionIndex");
      const removing = meansDone ? setArchived(sessions, sessionId, true) : moveSessionToTrash(sessions, sessionId);
      await removing.catch((error) => error.kind === "not_found" || Promise.reject(error));
      return {};
    }),
  );

  app.onRequest("auth/status", guarded(() => agent.auth.status()));
  const providers = providerMethods(agent);
  app.onRequest("providers/list", guarded(providers.list));
  app.onRequest("providers/set", guarded(({ params }) => providers.set(params)));
  app.onRequest("providers/disable", guarded(({ params }) => providers.disable(params)));

  app.onNotification("session/cancel", ({ params: { sessionId } }) => {
    const child = sessions.children.get(sessionId);
    if (child) child.parent!.cancelCall(sessionId);
    else sessions.find(sessionId)?.turns.cancel();
  });
  app.onNotification("mcp/message", ({ params }) => agent.editor.mcpNotification(params));

  const general = new Map(Object.entries({ ...extensionMethods(agent), ...more }));
  const air = airMethods(agent);
  app.onRequest(
    "*",
    guarded(({ method, params }) => {
      const handler = general.get(method) ?? air(method);
      if (!handler) throw acp.RequestError.methodNotFound(method);
      return handler(params);
    }),
  );
}
