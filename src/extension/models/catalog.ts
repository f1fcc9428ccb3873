/** Keeps the session's list of models, and its own model's limits, up with what servers say. @module */
import { within } from "../../base/async.ts";
import { LLAMA } from "../../channel/protocol.ts";
import { oncePerProcess } from "../once.ts";
import { afterCatalogRefresh, replaceModel } from "../patches.ts";
import type { State } from "../state.ts";
import { withTrueWindow } from "./small_windows.ts";

const REFRESH_MS = 3000;

export function followCatalogs(state: State): void {
  // pi asks the servers in the background, as it starts and after a reload.
  oncePerProcess("catalogs", () => {
    afterCatalogRefresh(() => state.session && takeUpChanges(state));
    return true;
  });
  // The server may have been started again with another window.
  state.pi.on("before_agent_start", async () => {
    if (state.session.model?.provider === LLAMA) await refreshLlama(state);
  });
}

/** Gives why the server's list could not be had, if one is set up. It is asked even under `PI_OFFLINE`, as the model is. */
export async function refreshLlama({ session: { modelRuntime } }: State): Promise<string | undefined> {
  if (!modelRuntime.hasConfiguredAuth(LLAMA)) return undefined;
  const result = await within(REFRESH_MS, modelRuntime.refresh({ providers: [LLAMA], allowNetwork: true }));
  if (!result) return `it did not answer in ${REFRESH_MS / 1000} s`;
  return result.errors.get(LLAMA)?.message ?? (modelRuntime.getModels(LLAMA).length > 0 ? undefined : "it offers none");
}

function takeUpChanges({ session, channel }: State): void {
  const { model, modelRuntime } = session;
  const fresh = model?.provider === LLAMA ? modelRuntime.getModel(LLAMA, model.id) : undefined;
  if (fresh) replaceModel(session, withTrueWindow(fresh));
  channel.notify("changed");
}
