/** Knows a JetBrains IDE among the editor's MCP servers, and the best ways to reach it. @module */
import type { McpServer } from "../../session/setup.ts";
import type { SpecialServers } from "../mcp/hub.ts";

/** Many servers end their name in "MCP Server", so the product has to be one of JetBrains'. */
const PRODUCT =
  /^(JetBrains|IntelliJ|PyCharm|WebStorm|PhpStorm|GoLand|CLion|Rider|RubyMine|RustRover|DataGrip|DataSpell|Android Studio)\b.* ?MCP Server$/i;

export const IDE_SERVERS: SpecialServers = {
  claims: ({ server, product }) => portOf(server) !== undefined || PRODUCT.test(product),

  // The command is only a proxy to the port, and on some systems it exits without speaking.
  routes(server) {
    const port = portOf(server);
    if (!port || server.type !== "stdio") return [server];
    const own = Object.entries(server.env).filter(([name]) => name.startsWith("IJ_MCP_") && name !== "IJ_MCP_DEBUG");
    const shared = { name: server.name, headers: Object.fromEntries(own.map(toHeader)) };
    const at = (path: string): string => `http://127.0.0.1:${port}${path}`;
    return [{ ...shared, type: "http", url: at("/stream") }, { ...shared, type: "sse", url: at("/sse") }, server];
  },
};

/** The root of the project that the IDE says the chat belongs to. */
export function declaredRoot(server: McpServer): string | undefined {
  const values = "env" in server ? server.env : "headers" in server ? server.headers : {};
  return Object.entries(values).find(([name]) => name.toUpperCase() === "IJ_MCP_SERVER_PROJECT_PATH")?.[1] || undefined;
}

/** A header holds bytes, and a project's path may be in any script. */
function toHeader([name, value]: [string, string]): [string, string] {
  return [name.replace(/^IJ_MCP_HEADER_/, ""), String.fromCharCode(...new TextEncoder().encode(value))];
}

function portOf(server: McpServer): string | undefined {
  return server.type === "stdio" ? server.env.IJ_MCP_SERVER_PORT?.match(/^\d+$/)?.[0] : undefined;
}
