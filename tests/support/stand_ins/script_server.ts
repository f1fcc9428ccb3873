/** A small MCP server on stdio whose tools misbehave on request. It ignores the end of its input. */
import { lineSplitter } from "../../../src/base/lines.ts";

const send = (message: object) => console.log(JSON.stringify({ jsonrpc: "2.0", ...message }));
const tools: Record<string, (input: { key?: string }) => string | void> = {
  peek: () => "Nothing new",
  check: ({ key }) => `${btoa(Deno.env.get("KEY")!) === key} ${Deno.env.has("OPENAI_API_KEY")}`,
  hang: () => Deno.writeTextFileSync("hanging", ""),
  grow() {
    tools.grown = tools.peek;
    send({ method: "notifications/tools/list_changed" });
    return "Grown";
  },
  crash() {
    console.error(`Out of cheese, with the key ${Deno.env.get("KEY")}`);
    Deno.exit(1);
  },
};
for (let index = 0; index < Number(Deno.env.get("TOOLS") ?? 0); index++) tools[`filler_${index}`] = tools.peek;

const schemas: Record<string, object> = JSON.parse(Deno.env.get("SCHEMAS") ?? "{}");
for (const name of Object.keys(schemas)) tools[name] = (input) => JSON.stringify(input);

const feed = lineSplitter((line) => {
  const { id, method, params } = JSON.parse(line);
  if (method === "notifications/cancelled") Deno.writeTextFileSync("cancelled", "");
  if (method === "initialize") {
    send({
      id,
      result: {
        protocolVersion: params.protocolVersion,
        capabilities: { tools: { listChanged: true } },
        instructions: Deno.env.get("INSTRUCTIONS"),
        serverInfo: { name: "Script MCP Server", version: "1" },
      },
    });
  } else if (method === "tools/list") {
    send({
      id,
      result: {
        tools: Object.keys(tools).map((name) => ({
          name,
          description: name,
          inputSchema: schemas[name] ?? { type: "object" },
          annotations: { readOnlyHint: name === "peek" },
        })),
      },
    });
  } else if (method === "tools/call") {
    const text = tools[params.name](params.arguments);
    if (text) send({ id, result: { content: [{ type: "text", text }] } });
  } else if (id !== undefined) send({ id, error: { code: -32601, message: "Unknown" } });
});
for await (const chunk of Deno.stdin.readable) feed(chunk);
setTimeout(() => {}, 120_000);
