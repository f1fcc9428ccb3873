/** Serves one editor on stdio, until it goes. @module */
import { within } from "../../base/async.ts";
import { lineSplitter } from "../../base/lines.ts";
import { log } from "../../base/log.ts";
import { trace } from "../../base/trace.ts";
import type { Features } from "../../features/list.ts";
import type { Runtime } from "../../session/host/host.ts";
import { Outbox } from "./outbox.ts";
import { type Incoming, Router } from "./router.ts";

const MAX_MESSAGE_LENGTH = 32 * 1024 * 1024;
const LAST_WRITES_MS = 300;

/** Resolves when the editor has gone, or we are told to stop, and every session is closed. */
export async function serve(loadRuntime: () => Promise<Runtime<Features>>): Promise<void> {
  const stopped = Promise.withResolvers<void>();
  const outbox = new Outbox((bytes) => Deno.stdout.write(bytes), stopped.resolve);
  const router = new Router(outbox, loadRuntime);
  const signals: Deno.Signal[] = Deno.build.os === "windows" ? ["SIGINT", "SIGBREAK"] : ["SIGINT", "SIGTERM", "SIGHUP"];
  for (const signal of signals) Deno.addSignalListener(signal, stopped.resolve);

  await Promise.race([stopped.promise, read(outbox, (message) => router.deliver(message))]);
  await router.close();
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
