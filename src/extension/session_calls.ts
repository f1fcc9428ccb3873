/** The things that the adapter needs from pi's session and that pi's RPC has no command for. @module */
import { isAbsolute } from "node:path";
import type { Api, Model } from "@earendil-works/pi-ai";
import {
  estimateTokens,
  getAgentDir,
  getPackageDir,
  hasTrustRequiringProjectResources,
  ProjectTrustStore,
  VERSION,
} from "@earendil-works/pi-coding-agent";
import type { Handlers, ParamsOf } from "../channel/peer.ts";
import type { SessionStats } from "../channel/pi_types.ts";
import type { Description, ModelInfo, PiCalls } from "../channel/protocol.ts";
import { backgroundShell } from "./tools/shell_tools.ts";
import { modelsOf } from "./models/catalog.ts";
import type { State } from "./state.ts";

export function sessionCalls(state: State): Partial<Handlers<PiCalls>> {
  const { pi } = state;
  return {
    describe: () => describe(state),
    stats: () => statsOf(state),
    append: ({ customType, data }) => void state.session.sessionManager.appendCustomEntry(customType, data),
    appendUsage(record) {
      pi.appendUsage(record);
      return statsOf(state);
    },
    hasEntries: ({ ids }) => ids.every((id) => state.session.sessionManager.getEntry(id)),
    reload: () => state.session.reload(),
    saveTrust: ({ cwd, trusted }) => new ProjectTrustStore(getAgentDir()).set(cwd, trusted),
    tell: ({ text, shownAs }) =>
      state.session.sendCustomMessage({
        customType: shownAs ?? "pier.note",
        content: text,
        display: shownAs !== undefined,
      }, {
        triggerTurn: false,
      }),
    async idle() {
      // A command may have asked for a run that has not begun yet.
      await new Promise((resolve) => setImmediate(resolve));
      await state.session.waitForIdle();
      return state.attachments.splice(0);
    },
    moveTo: (params) => moveTo(state, params),
    async askModel({ instructions, text }, signal) {
      const { model, modelRuntime } = state.session;
      if (!model) throw new Error("Cannot ask the model as none is selected");
      const messages = [{ role: "user" as const, content: text, timestamp: Date.now() }];
      const answer = await modelRuntime.completeSimple(model, { systemPrompt: instructions, messages }, { signal });
      if (answer.errorMessage) throw new Error(answer.errorMessage);
      pi.appendUsage({ kind: "side_request", provider: answer.provider, model: answer.model, usage: answer.usage });
      return answer.content.map((block) => block.type === "text" ? block.text : "").join("").trim();
    },
  };
}

/** From a compaction until the model's next answer, pi gives no figure for the context. */
export function statsOf({ session }: State): SessionStats {
  const stats = session.getSessionStats();
  if (stats.contextUsage?.tokens !== null) return stats;
  const tokens = session.messages.reduce((sum, message) => sum + estimateTokens(message), 0);
  return { ...stats, contextUsage: { ...stats.contextUsage, tokens } };
}

async function moveTo({ session }: State, { entryId, record }: ParamsOf<PiCalls["moveTo"]>): Promise<void> {
  const { sessionManager, model, thinkingLevel } = session;
  const from = sessionManager.getLeafId();
  const { cancelled } = await session.navigateTree(entryId);
  if (cancelled) throw new Error("Cannot move in the session as an extension refused it");
  try {
    // pi resumes from the last entry in the file, so a move lasts only once something is written after it.
    sessionManager.appendCustomEntry(record.customType, record.data);
  } catch (error) {
    if (from) await session.navigateTree(from);
    throw error;
  }
  // The choices made since are on the branch that was left.
  const stored = sessionManager.buildSessionContext();
  if (stored.thinkingLevel !== thinkingLevel) sessionManager.appendThinkingLevelChange(thinkingLevel);
  const differs = model?.provider !== stored.model?.provider || model?.id !== stored.model?.modelId;
  if (model && model.provider !== "unknown" && differs) sessionManager.appendModelChange(model.provider, model.id);
}

function describe(state: State): Description {
  const { session, pi } = state;
  const { modelRuntime, resourceLoader, scopedModels } = session;
  // With no credential at all, pi holds a placeholder.
  const model = session.model?.provider === "unknown" ? undefined : session.model;

  const enabled = new Set(scopedModels.map(({ model }) => `${model.provider}/${model.id}`));
  const infoOf = (
    { provider, id, name, reasoning, thinkingLevelMap, input, contextWindow }: Model<Api>,
  ): ModelInfo => ({
    ...{ provider, id, name, reasoning, thinkingLevelMap, input, contextWindow },
    providerName: modelRuntime.getProvider(provider)?.name ?? provider,
    enabled: enabled.size === 0 || enabled.has(`${provider}/${id}`),
  });
  const extensions = resourceLoader.getExtensions().extensions
    .filter(({ hidden, path }) => !hidden && !path.endsWith("pier-extension.ts"));
  return {
    version: VERSION,
    sessionId: session.sessionId,
    sessionFile: session.sessionFile,
    name: session.sessionName,
    models: modelsOf(state).map(infoOf),
    model: model && { provider: model.provider, id: model.id },
    withheld: model ? undefined : state.withheld,
    modelsProblem: modelRuntime.getError(),
    thinkingLevel: session.thinkingLevel,
    commands: pi.getCommands(),
    trust: trustOf(state),
    resources: {
      extensions: extensions.map(({ path }) => path),
      skills: resourceLoader.getSkills().skills.map((skill) => skill.filePath),
      prompts: resourceLoader.getPrompts().prompts.map((prompt) => prompt.filePath),
      contextFiles: resourceLoader.getAgentsFiles().agentsFiles.map((file) => file.path),
    },
    globalExtensions: extensions.filter(({ sourceInfo }) => sourceInfo.scope === "user").map(({ path }) => path).filter(
      isAbsolute,
    ),
    shell: backgroundShell(state),
    packageDir: getPackageDir(),
    quietStartup: Boolean(session.settingsManager.getQuietStartup()),
  };
}

function trustOf({ session: { settingsManager: settings, sessionManager } }: State): Description["trust"] {
  if (settings.isProjectTrusted()) return "trusted";
  const cwd = sessionManager.getCwd();
  const open = settings.getDefaultProjectTrust() === "ask" && hasTrustRequiringProjectResources(cwd) &&
    new ProjectTrustStore(getAgentDir()).get(cwd) === null;
  return open ? "undecided" : "untrusted";
}
