/** Checks what the editor sends, once, and turns it into our own types. Both versions spell these alike. @module */
import { isAbsolute, resolve } from "node:path";
import type * as v2 from "@agentclientprotocol/sdk/experimental/v2/unstable";
import type * as v1 from "@agentclientprotocol/sdk/unstable";
import type { McpServer, Setup } from "../../session/setup.ts";
import type { Dialect } from "../dialect.ts";
import type { Profile } from "../profile.ts";
import { invalid } from "./errors.ts";
import { objectAt } from "./meta.ts";

type SetupRequest = Pick<
  v1.NewSessionRequest | v2.NewSessionRequest,
  "cwd" | "additionalDirectories" | "mcpServers" | "systemPrompt" | "_meta"
>;
export type ResumeRequest = SetupRequest & { sessionId: string };

export function toSetup(request: SetupRequest, { can: profile, dialect }: { can: Profile; dialect: Dialect }): Setup {
  const mcpServers = (request.mcpServers ?? []).map((server) => toMcpServer(server as v1.McpServer, profile));
  const repeated = mcpServers.find(({ name }, index) => mcpServers.findIndex((other) => other.name === name) < index);
  if (repeated && profile.version === 2) throw invalid(`Cannot use two MCP servers named "${repeated.name}"`);
  const instructions = [dialect.instructions(request), systemPromptText(request.systemPrompt)]
    .filter((text) => text !== undefined);
  const others = request.additionalDirectories ?? [];
  return {
    cwd: absolutePath("cwd", request.cwd),
    additionalDirectories: others.map((path) => absolutePath("an additional directory", path)),
    mcpServers,
    instructions: instructions.length > 0 ? instructions.join("\n\n") : undefined,
    extras: objectAt(request._meta, "piAcp") ?? {},
  };
}

export function absolutePath(what: string, path: unknown): string {
  if (typeof path === "string" && isAbsolute(path) && !path.includes("\0")) return resolve(path);
  throw invalid(`Cannot use ${JSON.stringify(path)} as ${what}: give an absolute path`);
}

/** A string parameter of a method that the SDK does not know, and so has not checked. */
export function stringParam(params: unknown, name: string): string {
  const value = objectAt(params)?.[name];
  if (typeof value === "string") return value;
  throw invalid(`Cannot read the request as "${name}" is not a string`);
}

function systemPromptText(prompt: SetupRequest["systemPrompt"]): string | undefined {
  if (!prompt) return undefined;
  if (prompt.mode !== "append") throw invalid(`Cannot use a system prompt in mode "${prompt.mode}": use "append"`);
  return prompt.content.map((block) => {
    if (block.type === "text") return (block as v1.TextContent).text;
    throw invalid(`Cannot use "${block.type}" content in a system prompt: send text`);
  }).join("\n\n");
}

function toMcpServer(server: v1.McpServer, { version }: Profile): McpServer {
  const byName = (pairs: { name: string; value: string }[] = []): Record<string, string> =>
    Object.fromEntries(pairs.map(({ name, value }) => [name, value]));
  const { name } = server;
  const type: string = "type" in server ? server.type : "stdio";
  if (type === "stdio" && "command" in server) {
    return { type, name, command: server.command, args: server.args ?? [], env: byName(server.env) };
  }
  if ((type === "http" || (type === "sse" && version === 1)) && "url" in server) {
    return { type, name, url: server.url, headers: byName(server.headers) };
  }
  if (type === "acp" && "serverId" in server) return { type, name, serverId: server.serverId };
  throw invalid(`Cannot use an MCP server of type "${type}": use stdio, http or acp`);
}
