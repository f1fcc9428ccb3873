/** The ways to reach an MCP server. @module */
import {
  type AuthProvider,
  type JSONRPCMessage,
  SSEClientTransport,
  StreamableHTTPClientTransport,
  type Transport,
} from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";
import { userEnvironment } from "../../base/environment.ts";
import { messageOf } from "../../base/failure.ts";
import { fetchAsUser } from "../../base/http.ts";
import { spawnInGroups } from "../../base/patches.ts";
import { killTree } from "../../base/processes.ts";
import { tail } from "../../base/text.ts";
import { endWithUs } from "../../base/watchdog.ts";
import type { Input } from "../../channel/protocol.ts";
import type { McpServer } from "../../session/setup.ts";
import type { Caller, McpParts } from "./caller.ts";

/** A server gets these beside the SDK's few and its own, but not the user's API keys. */
const PASSED_ON =
  /^((https?|all|no)_proxy|SSL_CERT_(FILE|DIR)|NODE_EXTRA_CA_CERTS|LANG|LC_\w+|TMPDIR|XDG_\w+|DISPLAY)$/i;
const MAX_MESSAGE_BYTES = 64 * 1024 * 1024;

spawnInGroups();

export interface Route {
  transport: Transport;
  /** The end of a server's stderr. */
  lastWords(): string;
  /** Ends what closing the transport may leave. */
  release(): void;
}

export function routeTo(server: McpServer, parts: McpParts, caller: () => Caller, authProvider?: AuthProvider): Route {
  const plain = (transport: Transport): Route => ({ transport, lastWords: () => "", release() {} });
  if (server.type === "acp") return plain(overAcp(server.serverId, parts, caller));
  if (server.type === "stdio") return overStdio(server, parts);
  const options = { requestInit: { headers: server.headers }, fetch: fetchAsUser, authProvider };
  const HttpTransport = server.type === "http" ? StreamableHTTPClientTransport : SSEClientTransport;
  return plain(new HttpTransport(new URL(server.url), options));
}

function overStdio({ command, args, env }: Extract<McpServer, { type: "stdio" }>, { workplace }: McpParts): Route {
  const inherited = Object.entries(userEnvironment()).filter(([name]) => PASSED_ON.test(name));
  const transport = new StdioClientTransport({
    command,
    args,
    env: { ...Object.fromEntries(inherited), ...env },
    cwd: workplace.piFolder(),
    stderr: "pipe",
    maxBufferSize: MAX_MESSAGE_BYTES,
  });
  let stderr = "";
  const held = new DisposableStack();
  transport.stderr?.on("data", (chunk) => stderr = tail(stderr + chunk, 4096));
  const start = transport.start.bind(transport);
  transport.start = async () => {
    await start();
    const { pid } = transport;
    if (pid === null) return;
    if (held.disposed) return killTree(pid);
    held.defer(() => killTree(pid));
    held.defer(endWithUs(pid));
  };
  return { transport, lastWords: () => stderr, release: () => held.dispose() };
}

/** Over ACP each request stands alone, with the notifications that belong to it. */
function overAcp(serverId: string, { editor }: McpParts, caller: () => Caller): Transport {
  const open = new Map<unknown, AbortController>();
  const deliver = (message: object): void => transport.onmessage?.({ jsonrpc: "2.0", ...message } as JSONRPCMessage);
  const transport: Transport = {
    start: () => Promise.resolve(),
    send(message) {
      const { id, method, params } = message as { id?: unknown; method?: string; params?: Input };
      if (method === "notifications/cancelled") open.get(params?.requestId)?.abort();
      if (method === undefined || id === undefined) return Promise.resolve();
      const request = new AbortController();
      open.set(id, request);
      const { self } = caller();
      const sessionId = (editor.can.childSessions ? self.id : self.rootId) || undefined;
      const onNotification = (method: string, inner: Input = {}): void => {
        // The editor knows the request by its own id, and the client by this one.
        const key = "io.modelcontextprotocol/subscriptionId";
        const meta = inner._meta as Input | undefined;
        deliver({ method, params: meta && key in meta ? { ...inner, _meta: { ...meta, [key]: id } } : inner });
      };
      const ownerId = method === "tools/call" ? sessionId : undefined;
      editor.mcp({ serverId, sessionId: ownerId, method, params, onNotification }, request.signal)
        .catch((error) => ({ error: { code: -32603, message: messageOf(error) } }))
        .then((answer) =>
          open.delete(id) && !request.signal.aborted &&
          deliver({ id, ..."error" in answer ? { error: answer.error } : { result: answer.result } })
        );
      return Promise.resolve();
    },
    close() {
      for (const request of open.values()) request.abort();
      return Promise.resolve(transport.onclose?.());
    },
  };
  return transport;
}
