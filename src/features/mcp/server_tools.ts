/** An MCP server's tools and resources, as tools for the model. @module */
import type { CallToolResult, ContentBlock, Tool } from "@modelcontextprotocol/client";
import * as z from "zod";
import { sha256 } from "../../base/disk.ts";
import { unlessThrown } from "../../base/failure.ts";
import { imageTypeOf } from "../../base/images.ts";
import type { Input, ToolDeclaration, ToolResult } from "../../channel/protocol.ts";
import { plainAction } from "../../permissions/action.ts";
import type { Card } from "../../session/events.ts";
import { defineTool, type FeatureTool, NO_ARGUMENTS, type ToolRun } from "../../session/tool.ts";
import { withHint } from "../../session/transcript/cards.ts";
import { decoded, looksBinary } from "../../workspace/disk_files.ts";
import type { Caller, CallOptions } from "./caller.ts";
import type { Connection } from "./connection.ts";

/** The longest name that every provider takes. */
const NAME_LENGTH = 64;
const MAX_RESULT_LENGTH = 100_000;

const RESOURCE = z.object({ uri: z.string() });

/** @param taken The names already given out. */
export function serverTools(connection: Connection, caller: Caller, taken: Set<string>): FeatureTool[] {
  const nameOf = (tool: string): string => modelName(`mcp__${connection.server.name}__${tool}`, taken);
  const tools = connection.tools.map((tool): FeatureTool => {
    const name = nameOf(tool.name);
    return {
      ...declarationOf(tool),
      name,
      action: () => plainAction(name, tool.annotations?.readOnlyHint === true ? "read" : "other"),
      run: async (call) => toolResult(await connection.call(tool.name, call.input, callOptions(caller, call))),
    };
  });
  if (!connection.link?.client.getServerCapabilities()?.resources) return tools;

  const listing = defineTool({
    name: nameOf("list_resources"),
    description: "List this server's resources and their URI templates.",
    schema: NO_ARGUMENTS,
    action: "read",
    run: ({ signal }) =>
      connection.use(async ({ client }) => {
        const [{ resources }, templates] = await Promise.all([
          client.listResources({}, { signal }),
          client.listResourceTemplates({}, { signal }).catch(() => undefined),
        ]);
        const text = JSON.stringify({ resources, templates: templates?.resourceTemplates });
        return toolResult({ content: [{ type: "text", text }] });
      }),
  });
  const reading = defineTool({
    name: nameOf("read_resource"),
    description: "Read one of this server's resources.",
    schema: RESOURCE,
    action: "read",
    run: ({ input, signal }) =>
      connection.use(async ({ client }) => {
        const { contents } = await client.readResource(input, { signal });
        return toolResult({ content: contents.map((resource) => ({ type: "resource", resource })) });
      }),
  });
  return [...tools, listing, reading];
}

export function declarationOf({ name, title, description, inputSchema }: Tool): Omit<ToolDeclaration, "name"> {
  return { description: description || title || name, parameters: inputSchema };
}

/** A name that providers accept. One that is too long, or taken, ends in a hash. */
export function modelName(wanted: string, taken: Set<string>): string {
  const plain = wanted.replace(/[^\w-]/g, "_");
  const name = plain.length <= NAME_LENGTH && !taken.has(plain)
    ? plain
    : `${plain.slice(0, NAME_LENGTH - 9)}_${sha256(taken.has(plain) ? wanted + taken.size : wanted).slice(0, 8)}`;
  taken.add(name);
  return name;
}

export function callOptions(caller: Caller, { card, signal }: ToolRun): CallOptions {
  return { caller, signal, onProgress: (text) => caller.cards.update(card, { content: [{ type: "text", text }] }) };
}

export function toolResult({ content = [], structuredContent, isError }: CallToolResult): ToolResult {
  const blocks = content.map(blockOf);
  if (structuredContent && !blocks.some(({ type }) => type === "text")) {
    blocks.push({ type: "text", text: JSON.stringify(structuredContent) });
  }
  let room = MAX_RESULT_LENGTH;
  const fitted = blocks.flatMap((block): ToolResult["content"] => {
    if (block.type !== "text") return [block];
    const fits = Math.max(0, room);
    room -= block.text.length;
    return fits > 0 ? [{ type: "text", text: block.text.slice(0, fits) }] : [];
  });
  if (room < 0) fitted.push({ type: "text", text: `[${-room} more characters are left out: ask for less]` });
  return { content: fitted, structuredContent: room < 0 ? undefined : structuredContent, isError };
}

/** Works from the name alone, so that it serves a replay, and the servers of pi's own configuration, too. */
export function describeMcpCall(name: string, input: Input | undefined): Partial<Card> | undefined {
  const [, server, tool] = name.match(/^mcp__(.+?)__(.+)$/) ?? [];
  return server ? { kind: "other", title: withHint(`${tool} (${server})`, input), mcp: { server, tool } } : undefined;
}

function blockOf(block: ContentBlock): ToolResult["content"][number] {
  const text = (text: string): ToolResult["content"][number] => ({ type: "text", text });
  const binary = (data: string, mimeType = "application/octet-stream"): ToolResult["content"][number] => {
    const bytes = unlessThrown(() => Uint8Array.fromBase64(data)) ?? new Uint8Array();
    const imageType = imageTypeOf(bytes);
    if (imageType && imageType !== "image/bmp") return { type: "image", data, mimeType: imageType };
    const readable = !looksBinary(bytes) && mimeType !== "application/pdf" && decoded(bytes);
    return text(readable || `[${mimeType} content that cannot be shown]`);
  };
  switch (block.type) {
    case "text":
      return text(block.text);
    case "image":
    case "audio":
      return binary(block.data, block.mimeType);
    case "resource_link":
      return text(`Resource "${block.name}": ${block.uri}`);
    case "resource":
      if ("text" in block.resource) return text(block.resource.text);
      return binary(block.resource.blob, block.resource.mimeType);
  }
}
