/** Makes pi's tools match the adapter's loadout. @module */
import type { AgentToolResult, ToolDefinition } from "@earendil-works/pi-coding-agent";
import type { Input, ToolDeclaration } from "../channel/protocol.ts";
import { cancellable, type State } from "./state.ts";

/** Returns a function that applies whatever changed since its last call. */
export function loadoutApplier(state: State): () => void {
  const { pi } = state;
  let registered = new Map<string, ToolDeclaration>();
  return () => {
    const { tools, withdrawn, onlyTools } = state.loadout;
    const wanted = new Map(tools.map((tool) => [tool.name, tool]));
    // pi cannot unregister a tool, but a hidden one is out of reach.
    for (const [name, tool] of registered) {
      if (!wanted.has(name)) pi.registerTool({ ...definition(state, tool), exposure: "hidden" });
    }
    for (const [name, tool] of wanted) {
      if (JSON.stringify(registered.get(name)) !== JSON.stringify(tool)) pi.registerTool(definition(state, tool));
    }
    registered = wanted;

    const before = pi.getActiveTools();
    const active = new Set(onlyTools ?? [...before, ...state.withdrawn]);
    state.withdrawn = new Set(withdrawn.filter((name) => active.delete(name)));
    if (!onlyTools && tools.some((tool) => tool.deferred)) active.add("tool_search");
    if (String([...active]) !== String(before)) pi.setActiveTools([...active]);
  };
}

function definition(state: State, { name, description, parameters, deferred }: ToolDeclaration): ToolDefinition {
  return {
    name,
    label: name,
    description,
    parameters,
    exposure: deferred ? "deferred" : "direct",
    execute: (id, input, signal) =>
      cancellable(state, id, signal, async (signal) => {
        const result = await state.channel.call("callTool", { id, name, input: input as Input }, signal);
        return { ...result, details: result.structuredContent } as AgentToolResult<unknown>;
      }),
  };
}
