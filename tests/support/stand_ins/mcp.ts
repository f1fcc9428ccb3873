/** MCP servers for tests, as an editor would describe them. */
import { join } from "node:path";
import type { McpServer, McpServerStdio } from "@agentclientprotocol/sdk/unstable";
import { eventually, ROOT, type World } from "../world.ts";

export const pairs = (values: Record<string, string>) =>
  Object.entries(values).map(([name, value]) => ({ name, value }));
export const denoArgs = (
  script: string,
) => ["run", "-A", "--no-config", "--node-modules-dir=manual", Deno.realPathSync(join(ROOT, script))];

export function scriptServer(
  world: World,
  { name = "s", env = {} }: { name?: string; env?: Record<string, string> } = {},
): McpServerStdio {
  return {
    name,
    command: Deno.execPath(),
    args: denoArgs("tests/support/stand_ins/script_server.ts"),
    env: pairs({ DENO_DIR: world.env.DENO_DIR, DENO_NO_UPDATE_CHECK: "1", ...env }),
  };
}

export function freePort(): number {
  using listener = Deno.listen({ hostname: "127.0.0.1", port: 0 });
  return listener.addr.port;
}

export async function everythingOver(type: "stdio" | "http" | "sse", world: World): Promise<McpServer> {
  const args = denoArgs("node_modules/@modelcontextprotocol/server-everything/dist/index.js");
  if (type === "stdio") {
    return {
      name: "all",
      command: Deno.execPath(),
      args: [...args, "stdio"],
      env: pairs({ DENO_DIR: world.env.DENO_DIR, DENO_NO_UPDATE_CHECK: "1" }),
    };
  }
  const port = freePort();
  const options: Deno.CommandOptions = {
    args: [...args, type === "http" ? "streamableHttp" : "sse"],
    env: { ...world.env, PORT: `${port}` },
    stdout: "null",
    stderr: "null",
  };
  const server = new Deno.Command(Deno.execPath(), options).spawn();
  world.cleanUps.push(() => {
    server.kill("SIGKILL");
    return server.status;
  });
  await eventually(async () => {
    const connection = await Deno.connect({ hostname: "127.0.0.1", port });
    connection.close();
    return true;
  });
  return { type, name: "all", url: `http://127.0.0.1:${port}/${type === "http" ? "mcp" : "sse"}`, headers: [] };
}
