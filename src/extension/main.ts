/** Pier's extension inside pi. Invariant: no policy and no feature of its own; it asks the adapter. @module */
import type { EditToolInput, ExtensionAPI } from "@earendil-works/pi-coding-agent";
import { messageOf } from "../base/failure.ts";
import { previewEdit } from "./exact_edits.ts";
import { fileTools } from "./file_tools.ts";
import { attachHost, type Host } from "./state.ts";
import { loadoutApplier } from "./loadout.ts";
import { limitBedrockStalls } from "./patches.ts";
import { BUS_EVENTS, type Input } from "../channel/protocol.ts";
import { providerCalls } from "./providers.ts";
import { sessionCalls } from "./session_calls.ts";
import { shellTools } from "./shell_tools.ts";

interface BusRequest {
  toolCallId?: string;
  params?: unknown;
  resolve?(result: unknown): void;
  reject?(error: unknown): void;
}

export default function pier(pi: ExtensionAPI): void {
  const host = attachHost(pi);
  const { channel } = host;
  const applyLoadout = loadoutApplier(host);
  const replaced = new Set<string>();

  channel.serve({
    ...sessionCalls(host),
    ...providerCalls(host),
    preview: ({ input, text }) => previewEdit(input as EditToolInput, text),
    cancelling: ({ active }) => void (host.cancelling = active),
    cancelTool: ({ id }) => host.running.get(id)?.abort(),
    configure(loadout) {
      host.loadout = loadout;
      applyLoadout();
    },
  });

  // Registered any earlier, our tools would conflict with a user's own versions instead of yielding to them.
  pi.on("session_start", () => {
    if (!host.session) {
      console.error("Pier's extension cannot reach this pi's session");
      process.exit(1);
    }
    for (const tool of [...fileTools(host), ...shellTools(host)]) {
      if (toolInfo(host, tool.name)?.sourceInfo.source !== "builtin") continue;
      pi.registerTool({ ...tool, defaultActive: false });
      replaced.add(tool.name);
    }
    applyLoadout();
    noteModel(host);
  });

  pi.on("tool_call", async ({ toolCallId: id, toolName: name, input }, { signal }) => {
    const info = toolInfo(host, name);
    const builtin = replaced.has(name) || info?.sourceInfo.source === "builtin";
    const hosted = host.loadout.tools.some((tool) => tool.name === name && tool.description === info?.description);
    const call = {
      id,
      name,
      input: input as Input,
      builtin,
      hosted,
      readOnlyHint: info?.annotations?.readOnlyHint === true,
    };
    const verdict = await channel.call("gate", call, signal)
      .catch((error) => ({ allow: false, reason: signal?.aborted ? "Cancelled" : messageOf(error) }));
    return "reason" in verdict ? { block: true, reason: verdict.reason } : undefined;
  });

  pi.on("before_agent_start", ({ systemPromptOptions: options }) => {
    Object.assign(options.sections, host.loadout.sections);
    options.contextFiles.push(...host.loadout.contextFiles);
    options.cwd = host.loadout.remoteCwd ?? options.cwd;
  });

  const refuseSwitch = () => (channel.notify("switchRefused"), { cancel: true });
  pi.on("session_before_switch", refuseSwitch);
  pi.on("session_before_fork", refuseSwitch);
  pi.on("agent_settled", () => channel.notify("stats", host.session.getSessionStats()));
  pi.on("model_select", () => {
    noteModel(host);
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

function noteModel({ session }: Host): void {
  if (session.model?.api !== "bedrock-converse-stream") return;
  limitBedrockStalls(() => session.settingsManager.getHttpIdleTimeoutMs());
}

function toolInfo({ pi }: Host, name: string): ReturnType<ExtensionAPI["getAllTools"]>[number] | undefined {
  return pi.getAllTools().find((tool) => tool.name === name);
}
