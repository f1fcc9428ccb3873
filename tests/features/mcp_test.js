import assert from "node:assert/strict";
import { join } from "node:path";
import { fromMcpServer } from "@agentclientprotocol/sdk/experimental/mcp-server";
import { McpServer } from "@modelcontextprotocol/server";
import * as z from "zod";
import { calls } from "../../tasks/scripted_model.ts";
import { scriptAgents, waitsForIt } from "../support/agents.ts";
import { NOTICES } from "../support/editor.ts";
import { everythingOver, pairs, scriptServer } from "../support/stand_ins/mcp.ts";
import { eventually, scenario } from "../support/world.ts";

const ABLE = {
  args: ["--permission-mode", "full-access"],
  capabilities: { ...NOTICES.capabilities, elicitation: { form: {}, url: {} } },
};
const open = (world, mcpServers, options = ABLE) => world.open({ ...options, session: { mcpServers } });

for (const transport of ["stdio", "http", "sse"]) {
  scenario(
    `tools, images, structured results, progress, resources and elicitations work over ${transport}`,
    async (world) => {
      // A proxy that is not there shows that loopback goes round it.
      const env = { HTTP_PROXY: "http://127.0.0.1:1", NO_PROXY: new URL(world.model.url).host };
      const thread = await open(world, [await everythingOver(transport, world)], { ...ABLE, env });
      thread.editor.handlers["elicitation/create"] = ({ mode }) => ({
        action: "accept",
        content: mode === "form" ? { name: "Ada" } : undefined,
      });
      const use = async (tool, input) => {
        world.model.says(calls(`mcp__all__${tool}`, input));
        await thread.prompt("Go");
        assert.equal(thread.cards.at(-1).status, "completed", thread.cards.at(-1).text);
        return thread.cards.at(-1);
      };
      const echo = await use("echo", { message: "hello" });
      assert.deepEqual([echo.title, echo.text], ["echo (all): hello", "```\nEcho: hello\n```"]);
      assert.ok((await use("get-tiny-image")).content.some(({ content }) => content.type === "image"));
      assert.match(world.modelSaw(), /data:image\/png/);
      assert.match((await use("get-structured-content", { location: "Chicago" })).text, /temperature/);
      await use("trigger-long-running-operation", { duration: 0.2, steps: 2 });
      await thread.sees(/1 of 2/);
      const [, uri] = (await use("list_resources")).text.match(/"uri":"(.+?)"/);
      assert.ok((await use("read_resource", { uri })).text.length > 100);
      assert.match((await use("trigger-elicitation-request")).text, /Ada/);
      for (const errorPath of [false, true]) {
        await use("trigger-url-elicitation", { url: "https://example.com/in", errorPath });
      }
      assert.deepEqual([
        ...new Set(thread.editor.received("elicitation/create").map(({ mode }) => mode)),
      ], ["form", "url"]);
      assert.match(await thread.ask("/mcp"), new RegExp(`\`all\` \\(${transport}\\): \\d+ tools`));
    },
  );
}

scenario("a server that the editor provides over ACP works, with progress and list changes", async (world) => {
  const names = ["shout"];
  const { handler, notify, close } = fromMcpServer(() => {
    const server = new McpServer({ name: "inside", version: "1" }, { capabilities: { tools: { listChanged: true } } });
    for (const name of names) {
      server.registerTool(name, { inputSchema: z.object({ text: z.string() }) }, async ({ text }, { mcpReq }) => {
        await mcpReq.notify({
          method: "notifications/progress",
          params: { progressToken: mcpReq._meta.progressToken, progress: 1, message: "Breathing in" },
        });
        return { content: [{ type: "text", text: text.toUpperCase() }] };
      });
    }
    return server;
  });
  world.cleanUps.push(close);
  const editor = await world.connect(ABLE);
  editor.handlers["mcp/message"] = ({ serverId, requestId, ...request }) => {
    const meta = (key) => request.params._meta[`io.modelcontextprotocol/${key}`];
    const notify = (method, params) => editor.notify("mcp/message", { serverId, requestId, method, params });
    return handler({
      ...request,
      serverId,
      requestId,
      protocolVersion: meta("protocolVersion"),
      clientCapabilities: meta("clientCapabilities"),
      signal: new AbortController().signal,
      notify,
    });
  };
  const thread = await editor.newSession({ mcpServers: [{ type: "acp", name: "own", serverId: "s1" }] });
  world.model.says(calls("mcp__own__shout", { text: "hey" }));
  await thread.prompt("Go");
  assert.match(thread.cards[0].text, /HEY/);
  await thread.sees(/Breathing in/);
  names.push("whisper");
  notify.toolsChanged();
  await eventually(async () => {
    await thread.prompt("Go");
    return world.toolsOffered().includes("mcp__own__whisper");
  });
});

scenario("only a tool that its server marks read-only counts as a read", async (world) => {
  const thread = await open(world, [scriptServer(world)], { args: ["--permission-mode", "read-only"] });
  world.model.says(calls("mcp__s__peek"), calls("mcp__s__grow"));
  await thread.prompt("Go");
  assert.deepEqual(thread.cards.map(({ status }) => status), ["completed", "failed"]);
});

scenario("a list change reaches the model within the turn, and a cancel reaches the server", async (world) => {
  const thread = await open(world, [scriptServer(world)]);
  world.model.says(calls("mcp__s__grow"), calls("mcp__s__peek"), calls("mcp__s__peek"), calls("mcp__s__hang"));
  const turn = thread.prompt("Go");
  await eventually(() => world.exists("hanging"));
  assert.ok(world.toolsOffered().includes("mcp__s__grown"));
  thread.cancel();
  await turn;
  await eventually(() => world.exists("cancelled"));
});

scenario("a large catalog is reached through tool search", async (world) => {
  const thread = await open(world, [scriptServer(world, { name: "big", env: { TOOLS: "200" } }), scriptServer(world)]);
  world.model.says(calls("tool_search", { query: "filler_123" }), calls("mcp__big__filler_123"));
  await thread.prompt("Go");
  assert.deepEqual(world.toolsOffered(0).filter((name) => /^mcp__big|peek|tool_search/.test(name)).sort(), [
    "mcp__s__peek",
    "tool_search",
  ]);
  assert.deepEqual(thread.cards.map(({ status }) => status), ["completed", "completed"]);
});

scenario(
  "a missing, mute or crashed server is named, harms no other, and is retried",
  { linux: true },
  async (world) => {
    const missing = { name: "missing", command: "/no/such/server", args: [], env: [] };
    const mute = { name: "mute", command: "sh", args: ["-c", "sleep 600; true"], env: [] };
    const thread = await open(world, [missing, mute, scriptServer(world)]);
    world.model.says(calls("mcp__s__crash"));
    await thread.prompt("Go");
    assert.deepEqual(thread.notices.map((notice) => notice.match(/"(\w+)"/)[1]), ["missing", "mute", "s"]);
    assert.match(thread.notices[2], /Out of cheese/);
    await eventually(async () => /`s` \(stdio\): \d+ tools/.test(await thread.ask("/mcp")));
    world.model.says(calls("mcp__s__peek"));
    await thread.prompt("Again");
    assert.deepEqual(thread.cards.map(({ status }) => status), ["failed", "completed"]);
    await thread.editor.kill();
    await eventually(() => world.processes().length === 0);
  },
);

scenario("env and headers arrive verbatim, and appear nowhere else", { linux: true }, async (world) => {
  const secret = "!canary $HOME ${x}";
  const headers = [];
  const refusing = Deno.serve({ hostname: "127.0.0.1", port: 0, onListen() {} }, (request) => {
    headers.push(request.headers.get("x-key"));
    return new Response(`Bad key ${headers.at(-1)}`, { status: 500 });
  });
  world.cleanUps.push(() => refusing.shutdown());
  const web = {
    type: "http",
    name: "web",
    url: `http://127.0.0.1:${refusing.addr.port}/`,
    headers: pairs({ "X-Key": secret }),
  };
  const options = { ...ABLE, args: [...ABLE.args, "--log-level", "debug"], env: { OPENAI_API_KEY: "own-key" } };
  const thread = await open(world, [web, scriptServer(world, { env: { KEY: secret } })], options);
  world.model.says(
    calls("mcp__s__check", { key: btoa(secret) }),
    calls("bash", { command: "env" }),
    calls("mcp__s__crash"),
  );
  await thread.prompt("Go");
  await thread.prompt("/mcp");
  assert.deepEqual([headers[0], thread.cards[0].text], [secret, "```\ntrue false\n```"]);
  const everywhere = [
    thread.editor.frames,
    world.model.requests,
    world.processes(),
    world.filesIn(world.dir).map((path) => world.read(path)),
  ];
  assert.doesNotMatch(JSON.stringify(everywhere), /canary/);
});

scenario("servers follow each resume, are shared with subagents, and sit beside pi's own", async (world) => {
  const { command, args } = scriptServer(world);
  world.write(
    join(world.agentDir, "mcp.json"),
    JSON.stringify({ mcpServers: { mine: { command, args, exposure: "direct" } } }),
  );
  const first = await open(world, [scriptServer(world, { name: "old" })]);
  await first.prompt("Parent");
  const thread = await first.editor.resume(first.id, { mcpServers: [scriptServer(world, { name: "new" })] });
  scriptAgents(world, {
    Parent: [calls("mcp__mine__peek"), calls("spawn_agent", { prompt: "Child" }), waitsForIt],
    Child: [calls("mcp__new__peek")],
  });
  await thread.prompt("Again");
  assert.deepEqual(world.toolsOffered().filter((name) => name.endsWith("peek")).sort(), [
    "mcp__mine__peek",
    "mcp__new__peek",
  ]);
  assert.deepEqual([thread.cards[0].status, thread.cards[1].text], ["completed", "- `peek (new)`: completed\n\nOK"]);
});

scenario("a server does not outlive an adapter that is killed while pi sleeps", { linux: true }, async (world) => {
  const thread = await open(world, [scriptServer(world)]);
  world.model.says({ error: { status: 401, message: "A lost login puts pi to sleep" } });
  await assert.rejects(thread.prompt("Go"), { code: -32000 });
  await eventually(async () => (await thread.editor.request("_pi-acp/runtime-info")).sessions[0].asleep);
  assert.ok(world.processes().some(({ command }) => command.includes("script_server")));
  await thread.editor.kill();
  await eventually(() => world.processes().length === 0);
});
