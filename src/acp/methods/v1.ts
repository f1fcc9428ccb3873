/** The methods of ACP v1. @module */
import * as acp from "@agentclientprotocol/sdk/unstable";
import { onAbort } from "../../base/async.ts";
import type { Adapter } from "../adapter.ts";
import { v1Profile } from "../profile.ts";
import { V1View } from "../render/v1_view.ts";
import { type ResumeRequest, stringParam } from "../wire/from_acp.ts";
import { withMeta } from "../wire/meta.ts";
import * as toAcp from "../wire/to_acp.ts";
import { AGENT_INFO, v1Handshake } from "./handshake.ts";
import { addSharedMethods } from "./shared.ts";

export function v1App(adapter: Adapter): acp.AgentApp {
  const app = adapter.guard(acp.agent({ name: AGENT_INFO.name }));

  const open = (replay: boolean) => async ({ params, signal }: { params: ResumeRequest; signal: AbortSignal }) =>
    adapter.opened(await adapter.resume(params, replay, signal));

  app.onRequest("initialize", ({ params, client }) => {
    return v1Handshake(adapter.initialize(v1Profile(params), client, V1View));
  });
  app.onRequest("authenticate", ({ params }) => adapter.auth.logIn(params.methodId));
  app.onRequest("logout", () => adapter.auth.logOut());

  app.onRequest("session/load", open(true));
  app.onRequest("session/resume", open(false));
  app.onRequest("session/set_mode", ({ params }) => adapter.host.get(params.sessionId).choices.setMode(params.modeId));
  app.onRequest("session/prompt", ({ params, signal }) => prompt(adapter, params, signal));

  addSharedMethods(app, adapter, {
    "session/set_model": (params) =>
      adapter.host.get(stringParam(params, "sessionId")).choices.setModel(stringParam(params, "modelId")),
  });
  return app;
}

async function prompt(adapter: Adapter, params: acp.PromptRequest, signal: AbortSignal): Promise<acp.PromptResponse> {
  const session = adapter.host.get(params.sessionId);
  const input = adapter.promptOf(session, params.prompt);
  if (session.turns.intercept(input)) return { stopReason: "end_turn" };
  const { turn } = adapter.startTurn(session, input, params);
  const { own } = adapter.editor.viewOf(session.id);
  const stopListening = onAbort(signal, () => turn.cancel());
  const outcome = await turn.ended.finally(stopListening);
  const stopReason = outcome.reason === "error" ? "end_turn" : outcome.reason;
  const response = withMeta({ stopReason, usage: toAcp.turnUsage(outcome) } as const, toAcp.outcomeMeta(outcome));
  if (outcome.reason !== "error") return response;
  const recorded = own.withFailure(response, outcome.failure);
  if (!recorded) throw outcome.failure.with(outcome.facts);
  return recorded;
}
