/** Pier's extension inside pi. Invariant: no policy and no feature of its own; it asks the adapter. @module */
import type { EditToolInput, ExtensionAPI } from "@earendil-works/pi-coding-agent";
import { messageOf } from "../base/failure.ts";
import { BUS_EVENTS, type Input, SHELL_TOOLS, type Verdict } from "../channel/protocol.ts";
import { adopted } from "./tools/borrowed_tools.ts";
import { previewEdit } from "./tools/exact_edits.ts";
import { fileTools } from "./tools/file_tools.ts";
import { loadoutApplier } from "./loadout.ts";
import { withAttachments, withDistinctCallIds } from "./messages.ts";
import { catalogCalls, followCatalogs } from "./models/catalog.ts";
import { fittedResult, learnWindow } from "./models/small_windows.ts";
import { oncePerProcess } from "./once.ts";
import { limitBedrockStalls, wrapTool } from "./patches.ts";
import { providerCalls } from "./models/providers.ts";
import { sessionCalls } from "./session_calls.ts";
import { shellTools } from "./tools/shell_tools.ts";
import { attachState, type State } from "./state.ts";
import { watchSteps } from "./steps.ts";
import { Watcher } from "./watcher.ts";

interface BusRequest {
  toolCallId?: string;
  params?: unknown;
  resolve?(result: unknown): void;
  reject?(error: unknown): void;
}

export default function pier(pi: ExtensionAPI): void {
  const state = attachState(pi);
  const { channel } = state;
  const applyLoadout = loadoutApplier(state);
  const replaced = new Set<string>();
  const watcher = oncePerProcess("watcher", () => new Watcher(state));

  channel.serve({
    ...sessionCalls(state),
    ...providerCalls(state),
    ...catalogCalls(state),
    preview: ({ input, text }) => previewEdit(input as EditToolInput, text),
    cancelling: ({ active }) => void Object.assign(state, { cancelling: active, attachments: [] }),
    attach: ({ attachments }) => void state.attachments.push(...attachments),
    runHeld: ({ id }) => state.held.get(id)?.(),
    cancelTool: ({ id }) => state.running.get(id)?.abort(),
    configure(loadout) {
      state.loadout = loadout;
      applyLoadout();
    },
  });

  // Registered any earlier, our tools would conflict with a user's own versions instead of yielding to them.
  pi.on("session_start", () => {
    if (!state.session) {
      console.error("Pier's extension cannot reach this pi's session");
      process.exit(1);
    }
    for (const tool of [...fileTools(state), ...shellTools(state)]) {
      if (toolInfo(state, tool.name)?.sourceInfo.source !== "builtin") continue;
      pi.registerTool({ ...tool, defaultActive: false });
      replaced.add(tool.name);
    }
    applyLoadout();
    noteModel(state);
  });

  pi.on("message_end", async ({ message }) => {
    if (message.role === "assistant") {
      if (learnWindow(state.session, message)) channel.notify("changed");
      if (message.stopReason !== "toolUse") await watcher.runIsEnding();
      return { message: withDistinctCallIds(message) };
    }
    if (message.role === "toolResult") return { message: fittedResult(state.session, watcher.finished(message)) };
    if (message.role !== "user" || state.attachments.length === 0) return undefined;
    return { message: withAttachments(message, state.attachments.splice(0)) };
  });

  pi.on("tool_call", async ({ toolCallId: id, toolName: name, input }, { signal }) => {
    state.running.set(id, new AbortController());
    const info = toolInfo(state, name);
    const builtin = replaced.has(name) || info?.sourceInfo.source === "builtin";
    const ours = state.loadout.tools.some((tool) => tool.name === name && tool.description === info?.description);
    const definition = state.session.extensionRunner.getToolDefinition(name);
    if (definition) {
      wrapTool(definition, (execute) => watcher.around(builtin ? execute : adopted(state, name, execute)));
    }
    const readOnlyHint = info?.annotations?.readOnlyHint === true;
    const call = { id, name, input: input as Input, builtin, ours, readOnlyHint };
    const verdict = await channel.call("gate", call, signal)
      .catch((error): Verdict => ({ allow: false, reason: signal?.aborted ? "Cancelled" : messageOf(error) }));
    if (!verdict.allow) return { block: true, reason: verdict.reason };
    if (verdict.writes) {
      watcher.expect(id, { isRecorded: builtin && !SHELL_TOOLS.includes(name) && replaced.has(name) });
    }
  });

  pi.on("tool_execution_end", async (event) => {
    state.running.delete(event.toolCallId);
    await watcher.ended(event);
  });

  pi.on("before_agent_start", ({ systemPromptOptions: options }) => {
    Object.assign(options.sections, state.loadout.sections);
    options.contextFiles.push(...state.loadout.contextFiles);
    options.cwd = state.loadout.remoteCwd ?? options.cwd;
  });

  const refuseSwitch = (): { cancel: boolean } => {
    channel.notify("switchRefused");
    return { cancel: true };
  };
  pi.on("session_before_switch", refuseSwitch);
  pi.on("session_before_fork", refuseSwitch);
  watchSteps(state);
  followCatalogs(state);
  pi.on("model_select", () => {
    noteModel(state);
    channel.notify("changed");
  });
  pi.on("thinking_level_select", () => channel.notify("changed"));

  for (const event of BUS_EVENTS) {
    pi.events.on(event, (data) => {
      const { toolCallId, params, resolve, reject } = (data ?? {}) as BusRequest;
      channel.call("bus", { event, toolCallId, params }).then(resolve, (error) => reject?.(error));
    });
  }
}

function noteModel({ session }: State): void {
  if (session.model?.api !== "bedrock-converse-stream") return;
  limitBedrockStalls(() => session.settingsManager.getHttpIdleTimeoutMs());
}

function toolInfo({ pi }: State, name: string): ReturnType<ExtensionAPI["getAllTools"]>[number] | undefined {
  return pi.getAllTools().find((tool) => tool.name === name);
}
