/** Keeps the session's list of models, and its own model's limits, up with what local servers say. @module */
import type { Api, Model } from "@earendil-works/pi-ai";
import { ignore, within } from "../../base/async.ts";
import { Failure, messageOf } from "../../base/failure.ts";
import type { Handlers } from "../../channel/peer.ts";
import { LLAMA, type ModelRef, type PiCalls, type ServerProblem } from "../../channel/protocol.ts";
import { COMPATIBLE, kindOf, type ServedModel } from "../../model_servers/kinds.ts";
import { COMPAT, ModelServer, servedAs, toPiModel, wantsKey } from "../../model_servers/server.ts";
import { oncePerProcess } from "../once.ts";
import { afterCatalogRefresh, replaceModel } from "../patches.ts";
import type { State } from "../state.ts";
import { withTrueWindow } from "./small_windows.ts";
import { Wait } from "./waits.ts";

const REFRESH_MS = 3000;
const FREE = { input: 0, output: 0, cacheRead: 0, cacheWrite: 0 };

/** By provider, what its server last listed. */
const listings = oncePerProcess("listings", () => new Map<string, { baseUrl: string; models: ServedModel[] }>());

export function followCatalogs(state: State): void {
  // pi asks providers in the background, as it starts and after a reload.
  oncePerProcess("catalogs", () => {
    afterCatalogRefresh(() => state.session && takeUpChanges(state));
    return true;
  });
  state.pi.on("session_start", () => {
    const wanted = (provider: string): boolean => !process.env.PI_OFFLINE || provider === state.session.model?.provider;
    // A problem matters only to one who then uses that server, and is found again by then.
    for (const provider of localProviders(state).filter(wanted)) askServer(state, provider).catch(ignore);
  });
}

export function catalogCalls(state: State): Partial<Handlers<PiCalls>> {
  return {
    async askServers({ provider }) {
      const providers = localProviders(state).filter((id) => id === (provider ?? id));
      const problems = await Promise.all(providers.map((id) => askServer(state, id).catch(problemOf)));
      return problems.find(Boolean) ?? undefined;
    },

    async setModel({ provider, id }) {
      const model = modelsOf(state).find((model) => model.provider === provider && model.id === id);
      if (!model) throw new Error(`Cannot find the model ${provider}/${id}`);
      await state.session.setModel(model);
    },

    async loadModel({ provider, id }, signal) {
      using _wait = new Wait(state.channel, `Loading ${id}`);
      const server = await serverOf(state, provider);
      try {
        if (server) await takeUp(state, provider, server, await server.load(id, signal));
      } catch (error) {
        // A server that refuses to tell of its models may still answer a prompt.
        if (!(error instanceof Failure) || error.kind === "service") return problemOf(error);
      }
    },
  };
}

/** Every model that can be used, with its true window. pi knows none that is new, or that llama.cpp would have to load. */
export function modelsOf({ session: { model, modelRuntime } }: State): Model<Api>[] {
  const models = modelRuntime.getAvailableSnapshot().filter((model) => !hasGone(model));
  for (const [provider, { baseUrl, models: served }] of listings) {
    const known = models.filter((model) => model.provider === provider);
    const listed = new Set(known.map(({ id }) => servedAs(served, id)));
    // A server that tells no window is likely to give each model the same.
    const guess = kindOf(provider) === COMPATIBLE ? known[0]?.contextWindow : undefined;
    for (const one of served.filter((one) => !one.refusesTools && !listed.has(one))) {
      const facts = toPiModel(one, guess);
      const wire = { api: "openai-completions", baseUrl, compat: COMPAT, cost: FREE, maxTokens: facts.contextWindow };
      models.push({ ...facts, ...wire, provider, name: one.id });
    }
  }
  const isListed = models.some(({ provider, id }) => provider === model?.provider && id === model.id);
  // `--model` may name one that the provider's catalog lacks.
  if (model && modelRuntime.hasConfiguredAuth(model.provider) && !isListed) models.push(model);
  return models.map(withServedWindow).map(withTrueWindow);
}

/** A server of no known kind may take names that it does not list. */
function hasGone({ provider, id }: ModelRef): boolean {
  const served = listings.get(provider)?.models;
  return served !== undefined && kindOf(provider) !== COMPATIBLE && !servedAs(served, id);
}

function withServedWindow(model: Model<Api>): Model<Api> {
  const contextWindow = servedAs(listings.get(model.provider)?.models ?? [], model.id)?.window;
  return contextWindow ? { ...model, contextWindow } : model;
}

function localProviders({ session: { modelRuntime } }: State): string[] {
  return modelRuntime.getProviders().map(({ id }) => id).filter((id) =>
    kindOf(id) && modelRuntime.hasConfiguredAuth(id)
  );
}

async function askServer(state: State, provider: string): Promise<void> {
  const server = await serverOf(state, provider);
  if (!server) return;
  const models = await server.list();
  await takeUp(state, provider, server, models);
  if (models.length === 0) throw new Failure("service", `Cannot use ${server.name}: it offers no model`);
}

async function serverOf({ session: { modelRuntime } }: State, provider: string): Promise<ModelServer | undefined> {
  const [kind, auth] = [kindOf(provider), (await modelRuntime.getAuth(provider))?.auth];
  const baseUrl = auth?.baseUrl ?? modelRuntime.getModels(provider)[0]?.baseUrl;
  // Ollama's cloud has the same name and nothing to load.
  if (!kind || !baseUrl || URL.parse(baseUrl)?.hostname === "ollama.com") return undefined;
  return new ModelServer(kind, {
    baseUrl,
    key: auth?.apiKey,
    headers: auth?.headers,
    fetch: (url, init) => fetch(url, init),
  });
}

async function takeUp(state: State, provider: string, { access }: ModelServer, models: ServedModel[]): Promise<void> {
  const listing = { baseUrl: access.baseUrl, models };
  if (JSON.stringify(listing) === JSON.stringify(listings.get(provider))) return;
  listings.set(provider, listing);
  // pi's own provider reads how a model thinks, and keeps the list for its next start. Like the model, it needs no internet.
  if (provider === LLAMA) {
    await within(REFRESH_MS, state.session.modelRuntime.refresh({ providers: [LLAMA], allowNetwork: true }));
  }
  takeUpChanges(state);
}

function takeUpChanges(state: State): void {
  const { model } = state.session;
  const isLocal = model && kindOf(model.provider);
  const fresh = isLocal && modelsOf(state).find(({ provider, id }) => provider === model.provider && id === model.id);
  if (fresh) replaceModel(state.session, fresh);
  state.channel.notify("changed");
}

function problemOf(error: unknown): ServerProblem {
  return { needsKey: wantsKey(error), message: messageOf(error) };
}
