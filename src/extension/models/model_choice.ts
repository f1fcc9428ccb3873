/** When the chosen model is not available, pi takes another without a word. This undoes that, so the user can be asked. @module */
import { type AgentSession, parseArgs } from "@earendil-works/pi-coding-agent";
import type { Description, ModelRef } from "../../channel/protocol.ts";
import { deselectModel } from "../patches.ts";

/** Call it before any extension starts, as one may use the model at once. */
export function withholdSubstitute(session: AgentSession): Description["withheld"] {
  const { model, modelRuntime, scopedModels, sessionManager } = session;
  const wanted = chosenModel(session);
  if (!model || !wanted || model.provider === "unknown" || model.provider === wanted.provider) return undefined;
  const isWanted = ({ provider, id }: ModelRef): boolean => provider === wanted.provider && id === wanted.id;
  // Then it is `enabledModels` that has left it out.
  if (scopedModels.length > 0 && modelRuntime.getAvailableSnapshot().some(isWanted)) return undefined;
  deselectModel(session);
  // pi has noted its substitute as a new session's choice.
  if (session.messages.length === 0) sessionManager.appendModelChange(wanted.provider, wanted.id);
  return { wanted, substitute: { provider: model.provider, id: model.id } };
}

function chosenModel({ messages, scopedModels, sessionManager, settingsManager }: AgentSession): ModelRef | undefined {
  const { model, provider, models } = parseArgs(process.argv.slice(2));
  if (model || provider || (models && scopedModels.length > 0 && messages.length === 0)) return undefined;
  for (const entry of messages.length > 0 ? sessionManager.getBranch().toReversed() : []) {
    if (entry.type === "model_change") return { provider: entry.provider, id: entry.modelId };
    if (entry.type === "message" && entry.message.role === "assistant" && entry.message.provider !== "unknown") {
      return { provider: entry.message.provider, id: entry.message.model };
    }
  }
  const defaults = [settingsManager.getDefaultProvider(), settingsManager.getDefaultModel() ?? "*"].filter(Boolean);
  const unmatched = scopedModels.length === 0 ? models ?? settingsManager.getEnabledModels() ?? [] : [];
  const named = [...models ?? [], defaults.join("/"), ...unmatched].find((name) => /^[^*/]+\//.test(name));
  const [chosenProvider, id] = named?.split(/\/(.*)/, 2) ?? [];
  return named ? { provider: chosenProvider, id } : undefined;
}
