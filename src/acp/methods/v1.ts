/** The methods of ACP v1. @module */
import * as acp from "@agentclientprotocol/sdk/unstable";
import { onAbort } from "../../base/async.ts";
import type { Session } from "../../session/session.ts";
import type { Agent } from "../adapter.ts";
import { stringParam } from "../wire/from_acp.ts";
import { AGENT_INFO, v1Handshake } from "./handshake.ts";
import { withMeta } from "../wire/meta.ts";
import { addSharedMethods } from "./shared.ts";
import { v1Profile } from "../profile.ts";
import * as toAcp from "../wire/to_acp.ts";
import { V1View } from "../render/v1_view.ts";

export function v1App(agent: Agent): acp.AgentApp {
  const app = acp.agent({ name: AGENT_INFO.name });
  const { guarded } = agent;

  app.onRequest(
    "initialize",
    guarded(({ params, client }) => v1Handshake(agent.initialize(v1Profile(params), client, V1View))),
  );
  app.onRequest("authenticate", guarded(({ params }) => agent.auth.logIn(params.methodId)));
  app.onRequest("logout", guarded(() => agent.auth.logOut()));

  app.onRequest(
    "session/load",
    guarded(async ({ params, signal }) => agent.opened(await agent.resume(params, true, signal))),
  );
  app.onRequest(
    "session/resume",
    guarded(async ({ params, signal }) => agent.opened(await agent.resume(params, false, signal))),
  );
  app.onRequest(
    "session/set_mode",
    guarded(({ params }) => agent.sessions.get(params.sessionId).choices.setMode(params.modeId)),
  );
  app.onRequest(
    "session/prompt",
    guarded(({ params, signal }) => prompt(agent, agent.sessions.get(params.sessionId), params, signal)),
  );

  addSharedMethods(app, agent, {
    "session/set_model": async (params) => {
      await agent.sessions.get(stringParam(params, "sessionId")).choices.setModel(stringParam(params, "modelId"));
      return {};
    },
  });
  return app;
}

async function prompt(
  agent: Agent,
  session: Session,
  params: acp.PromptRequest,
  signal: AbortSignal,
): Promise<acp.PromptResponse> {
  const input = agent.promptOf(session, params.prompt);
  if (session.turns.intercept(input)) return { stopReason: "end_turn" };
  const turn = agent.startTurn(session, input, params);
  const { air } = agent.viewOf(session.id);
  const stopListening = onAbort(signal, () => turn.cancel());
  const outcome = await turn.ended.promise.finally(stopListening);
  const stopReason = outcome.reason === "error" ? "end_turn" : outcome.reason;
  const response = withMeta({ stopReason, usage: toAcp.turnUsage(outcome) } as const, toAcp.outcomeMeta(outcome));
  if (outcome.reason !== "error") return response;
  const recorded = air?.withFailure(response, outcome.failure);
  if (!recorded) throw outcome.failure.with(outcome.facts);
  return recorded;
}
