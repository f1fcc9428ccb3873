/** The methods of ACP v1. @module */
import * as acp from "@agentclientprotocol/sdk/unstable";
import { onAbort } from "../../base/async.ts";
import type { Adapter } from "../adapter.ts";
import type { OpenSession } from "../dialect.ts";
import { v1Profile } from "../profile.ts";
import { V1View } from "../render/v1_view.ts";
import { stringParam } from "../wire/from_acp.ts";
import { withMeta } from "../wire/meta.ts";
import * as toAcp from "../wire/to_acp.ts";
import { AGENT_INFO, v1Handshake } from "./handshake.ts";
import { addSharedMethods } from "./shared.ts";

export function v1App(adapter: Adapter): acp.AgentApp {
  const app = acp.agent({ name: AGENT_INFO.name });
  const { guarded } = adapter;

  app.onRequest(
    "initialize",
    guarded(({ params, client }) => v1Handshake(adapter.initialize(v1Profile(params), client, V1View))),
  );
  app.onRequest("authenticate", guarded(({ params }) => adapter.auth.logIn(params.methodId)));
  app.onRequest("logout", guarded(() => adapter.auth.logOut()));

  app.onRequest(
    "session/load",
    guarded(async ({ params, signal }) => adapter.opened(await adapter.resume(params, true, signal))),
  );
  app.onRequest(
    "session/resume",
    guarded(async ({ params, signal }) => adapter.opened(await adapter.resume(params, false, signal))),
  );
  app.onRequest(
    "session/set_mode",
    guarded(({ params }) => adapter.host.get(params.sessionId).choices.setMode(params.modeId)),
  );
  app.onRequest(
    "session/prompt",
    guarded(({ params, signal }) => prompt(adapter, adapter.host.get(params.sessionId), params, signal)),
  );

  addSharedMethods(app, adapter, {
    "session/set_model": async (params) => {
      await adapter.host.get(stringParam(params, "sessionId")).choices.setModel(stringParam(params, "modelId"));
      return {};
    },
  });
  return app;
}

async function prompt(
  adapter: Adapter,
  session: OpenSession,
  params: acp.PromptRequest,
  signal: AbortSignal,
): Promise<acp.PromptResponse> {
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
