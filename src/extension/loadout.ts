/** Makes pi's tools match the adapter's loadout. @module */
import type { AgentToolResult, ToolDefinition } from "@earendil-works/pi-coding-agent";
import { cancellable, type Host } from "./state.ts";
import type { Input, ToolDeclaration } from "../channel/protocol.ts";

/** Returns a function that applies whatever changed since its last call. */
export function loadoutApplier(host: Host): () => void {
  const { pi } = host;
  let registered = new Map<string, ToolDeclaration>();
  return () => {
    const { tools, withdrawn } = host.loadout;
    const wanted = new Map(tools.map((tool) => [tool.name, tool]));
    // pi cannot unregister a tool, but a hidden one is out of reach.
    for (const [name, tool] of registered) {
      if (!wanted.has(name)) pi.registerTool({ ...definition(host, tool), exposure: "hidden" });
    }
    for (const [name, tool] of wanted) {
      if (JSON.stringify(registered.get(name)) !== JSON.stringify(tool)) pi.registerTool(definition(host, tool));
    }
    registered = wanted;

    const before = pi.getActiveTools();
    const active = new Set([...before, ...host.withdrawn]);
    host.withdrawn = new Set(withdrawn.filter((name) => active.delete(name)));
    if (tools.some((tool) => tool.deferred)) active.add("tool_search");
    if (String([...active]) !== String(before)) pi.setActiveTools([...active]);
  };
}

function definition(host: Host, { name, description, parameters, deferred }: ToolDeclaration): ToolDefinition {
  return {
    name,
    label: name,
    description,
    parameters,
    exposure: deferred ? "deferred" : "direct",
    execute: (id, input, signal) =>
      cancellable(host, id, signal, async (signal) => {
        const result = await host.channel.call("callTool", { id, name, input: input as Input }, signal);
        return { ...result, details: result.structuredContent } as AgentToolResult<unknown>;
      }),
  };
}
