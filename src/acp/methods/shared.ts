/** The methods that are the same in both versions. @module */
import * as acp from "@agentclientprotocol/sdk/unstable";
import { oneOf } from "../../base/failure.ts";
import { removeCopy, writeCopy } from "../../session/host/copies.ts";
import { moveSessionToTrash, readSettled, renameSession, setArchived } from "../../session/host/library.ts";
import { beforeTurn } from "../../session/transcript/branches.ts";
import type { Adapter } from "../adapter.ts";
import type { OpenSession } from "../dialect.ts";
import { invalid } from "../wire/errors.ts";
import { toSetup } from "../wire/from_acp.ts";
import { type CustomMethods, customMethods } from "./custom.ts";
import { listSessions } from "./listing.ts";
import { providerMethods } from "./providers.ts";

const SETTERS: Record<string, (session: OpenSession, value: unknown) => void | Promise<void>> = {
  mode: ({ choices }, value) => choices.setMode(value),
  model: ({ choices }, value) => choices.setModel(value),
  thought_level: ({ choices }, value) => choices.setThinking(value),
};

/** @param anyApp An app of either version. Their requests differ here only in ways that the handlers allow for. */
export function addSharedMethods(anyApp: unknown, adapter: Adapter, more: CustomMethods = {}): void {
  const app = anyApp as acp.AgentApp;
  const { host, editor, auth } = adapter;
  const done = (): Record<string, never> => ({});

  app.onRequest("session/new", async ({ params, signal }) => {
    const session = await host.create(toSetup(params, editor), signal).finally(() => auth.recheck());
    return { sessionId: session.id, ...adapter.opened(session) };
  });

  app.onRequest("session/fork", async ({ params, signal }) => {
    const setup = toSetup(params, editor);
    const point = editor.dialect.forkPoint(params) ??
      (typeof params.cursorId === "string" ? beforeTurn(params.cursorId) : undefined);
    const copy = writeCopy(host, await readSettled(host, params.sessionId, setup.cwd), setup.cwd, point);
    try {
      return { sessionId: copy.id, ...adapter.opened(await host.resume(copy.id, setup, { signal })) };
    } catch (error) {
      removeCopy(copy);
      throw error;
    }
  });

  app.onRequest("session/set_config_option", async ({ params }) => {
    const session = host.get(params.sessionId);
    // Some editors use the name that Codex has for the thinking level.
    const id = params.configId === "reasoning_effort" ? "thought_level" : params.configId;
    if ("type" in params && params.type as string !== "id") {
      throw invalid(`Cannot set "${id}" to a value of type "${params.type}"`);
    }
    await SETTERS[oneOf("an option", id, Object.keys(SETTERS))](session, params.value);
    const configOptions = editor.viewOf(session.id).configOptions(session.choices.options);
    return { configOptions: configOptions as acp.SessionConfigOption[] };
  });

  app.onRequest("session/list", ({ params }) => listSessions(host, editor.dialect, params));
  app.onRequest("session/close", ({ params }) => host.close(params.sessionId).then(done));
  app.onRequest("session/set_title", async ({ params: { sessionId, title } }) => {
    return { title: await renameSession(host, sessionId, title) };
  });
  app.onRequest("session/archive", ({ params }) => setArchived(host, params.sessionId, true).then(done));
  app.onRequest("session/unarchive", ({ params }) => setArchived(host, params.sessionId, false).then(done));
  app.onRequest("session/delete", async ({ params: { sessionId } }) => {
    const { deleteArchives } = editor.dialect;
    const removing = deleteArchives ? setArchived(host, sessionId, true) : moveSessionToTrash(host, sessionId);
    await removing.catch((error) => error.kind === "not_found" || Promise.reject(error));
    return {};
  });

  app.onRequest("auth/status", () => auth.status());
  const providers = providerMethods(adapter);
  app.onRequest("providers/list", providers.list);
  app.onRequest("providers/set", ({ params }) => providers.set(params));
  app.onRequest("providers/disable", ({ params }) => providers.disable(params));

  app.onNotification("session/cancel", ({ params }) => host.cancel(params.sessionId));
  app.onNotification("mcp/message", ({ params }) => editor.mcpNotification(params));

  const general = new Map(Object.entries({ ...customMethods(adapter), ...more }));
  app.onRequest("*", async ({ method, params }) => {
    const handler = general.get(method) ?? editor.dialect.method(method);
    if (!handler) throw acp.RequestError.methodNotFound(method);
    return await handler(params) ?? {};
  });
}
