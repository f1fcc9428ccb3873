/** Serves one editor on stdio, loading only the protocol version that it asks for. @module */
import type { AnyMessage, Stream } from "@agentclientprotocol/sdk/unstable";
import { within } from "../base/async.ts";
import { lineSplitter } from "../base/lines.ts";
import { log } from "../base/log.ts";
import { trace } from "../base/trace.ts";
import type { Runtime } from "../session/sessions.ts";
import { Agent } from "./agent.ts";
import { Outbox } from "./outbox.ts";
import { v1App } from "./v1/app.ts";

export const MAX_MESSAGE_LENGTH = 32 * 1024 * 1024;
const LAST_WRITES_MS = 300;

type Incoming = { id?: unknown; method?: unknown; params?: { protocolVersion?: unknown } } | null;

/** Resolves when the editor has gone, or we are told to stop, and every session is closed. */
export async function serve(runtime: Runtime): Promise<void> {
  const stopped = Promise.withResolvers<void>();
  const outbox = new Outbox((bytes) => Deno.stdout.write(bytes), stopped.resolve);
  const agent = new Agent(runtime, outbox);
  const signals: Deno.Signal[] = Deno.build.os === "windows" ? ["SIGINT", "SIGBREAK"] : ["SIGINT", "SIGTERM", "SIGHUP"];
  for (const signal of signals) Deno.addSignalListener(signal, stopped.resolve);

  await Promise.race([stopped.promise, read(outbox, router(agent, outbox))]);
  // Requests that came with the end of the input may still be on their way to a handler.
  await new Promise((resolve) => setTimeout(resolve, 5));
  await agent.sessions.closeAll();
  await new Promise(setImmediate);
  await within(LAST_WRITES_MS, outbox.flush());
}

/** The SDK's own reader ends the connection, without a word, at a message that is too long. */
async function read(outbox: Outbox, deliver: (message: Incoming) => Promise<void> | void): Promise<void> {
  const refuse = (id: unknown, code: number, message: string): void =>
    outbox.send({ jsonrpc: "2.0", id, error: { code, message } });
  const messages: Incoming[] = [];
  const feed = lineSplitter((line) => {
    try {
      if (line.trim()) messages.push(JSON.parse(line));
      trace("from_editor", messages.at(-1), line.length);
    } catch {
      refuse(null, -32700, "Cannot read a message as it is not JSON");
    }
  }, {
    length: MAX_MESSAGE_LENGTH,
    onExceeded(start) {
      const message = "Cannot read a message of more than 32 MiB: send less at once";
      const envelope = start.split(/"(?:params|result)"/)[0];
      const id = JSON.parse(envelope.match(/"id"\s*:\s*(0|-?[1-9]\d*|"[\w .:-]*")/)?.[1] ?? "null");
      log("error", message);
      // An answer that is too long fails the request of ours that waits for it.
      if (id !== null && start.includes('"result"') && !envelope.includes('"method"')) {
        messages.push({ jsonrpc: "2.0", id, error: { code: -32600, message } } as Incoming);
      } else refuse(id, -32600, message);
    },
  });
  const pass = async (chunk?: Uint8Array): Promise<void> => {
    feed(chunk);
    for (const message of messages.splice(0)) await deliver(message);
  };
  for await (const chunk of Deno.stdin.readable) await pass(chunk);
  await pass();
}

/** An editor that asks for v1 gets that app alone. Anything else goes to the SDK's router, which has both. */
function router(agent: Agent, outbox: Outbox): (message: Incoming) => Promise<void> {
  let input: ReadableStreamDefaultController<AnyMessage> | undefined;
  let routed = false;
  let negotiating = true;
  const open = (): Stream => {
    input?.close();
    return {
      readable: new ReadableStream({ start: (controller) => void (input = controller) }),
      writable: new WritableStream({ write: (message) => outbox.send(message) }),
    };
  };
  return async (message) => {
    const initializes = message?.method === "initialize";
    const asksForV1 = initializes && message.params?.protocolVersion === 1;
    if (!input && asksForV1) v1App(agent).connect(open());
    else if (!routed && (!input || (negotiating && initializes && !asksForV1))) {
      routed = true;
      const { connectBoth } = await import("./v2/app.ts");
      await new Promise(setImmediate);
      connectBoth(agent, open());
    }
    if (!initializes && message?.id !== undefined) negotiating = false;
    input!.enqueue(message as AnyMessage);
  };
}
