/** The methods of ACP v2. Only an editor that asks for it loads this. @module */
import * as acp from "@agentclientprotocol/sdk/experimental/v2/unstable";
import type { Stream } from "@agentclientprotocol/sdk/unstable";
import { onAbort } from "../../base/async.ts";
import type { Adapter } from "../adapter.ts";
import { v2Profile } from "../profile.ts";
import { type V2Update, V2View } from "../render/v2_view.ts";
import type { View } from "../render/view.ts";
import { invalid } from "../wire/errors.ts";
import { AGENT_INFO, v2Handshake } from "./handshake.ts";
import { addSharedMethods } from "./shared.ts";
import { v1App } from "./v1.ts";

export function connectBoth(adapter: Adapter, stream: Stream): void {
  acp.agentProtocolRouter().withV1(v1App(adapter)).withV2(v2App(adapter)).connect(stream);
}

function v2App(adapter: Adapter): acp.AgentApp {
  const app = adapter.guard(acp.agent({ name: AGENT_INFO.name }));

  app.onRequest("initialize", ({ params, client }) => {
    return v2Handshake(adapter.initialize(v2Profile(params), client, V2View));
  });
  app.onRequest("auth/login", ({ params }) => adapter.auth.logIn(params.methodId));
  app.onRequest("auth/logout", () => adapter.auth.logOut());

  app.onRequest("session/resume", async ({ params, signal }) => {
    const { replayFrom } = params;
    if (replayFrom && replayFrom.type !== "start") {
      throw invalid(`Cannot replay from "${replayFrom.type}": use "start"`);
    }
    const session = await adapter.resume(params, Boolean(replayFrom), signal);
    const view: View<V2Update> = adapter.editor.viewOf(session.id);
    const replayed: View<V2Update>[] = replayFrom ? adapter.editor.familyOf(session.id) : [];
    for (const member of replayed) member.send({ sessionUpdate: "replay_complete" });
    session.announce();
    session.showState();
    if (!session.features.title.text) view.send({ sessionUpdate: "session_info_update", title: null });
    return view.opened(session);
  });

  app.onRequest("session/prompt", async ({ params, signal }) => ({ messageId: await prompt(adapter, params, signal) }));
  app.onRequest("tool_call/cancel", ({ params }) => cancel(adapter, params.sessionId, params.toolCallId));
  app.onRequest("terminal/cancel", ({ params }) => cancel(adapter, params.sessionId, params.terminalId));
  addSharedMethods(app, adapter);
  return app;
}

/** Gives the message's id as soon as it has a place in the conversation. */
async function prompt(adapter: Adapter, params: acp.PromptRequest, signal: AbortSignal): Promise<string> {
  const session = adapter.host.get(params.sessionId);
  const key = params.idempotencyKey ?? undefined;
  if (key !== undefined && !(key.length > 0 && [...key].length <= 255)) {
    throw invalid("Cannot use an idempotency key that is not 1 to 255 characters long");
  }
  const input = { ...adapter.promptOf(session, params.prompt), key };
  const known = key && session.turns.knownKey(key);
  if (known) return await known;
  if (session.turns.intercept(input)) return await session.turns.acknowledge(input);
  const { turn, messageId } = adapter.startTurn(session, input, params);
  return await messageId.finally(onAbort(signal, () => turn.cancel()));
}

function cancel({ host }: Adapter, sessionId: string, id: string): Record<string, never> {
  if (host.getAny(sessionId).cancelCall(id)) return {};
  throw invalid(`Cannot cancel "${id}" as it is not running, or cannot be cancelled alone`);
}
