/**
 * Speaks just enough of pi's RPC to feed the adapter faster than a real pi can. The prompt says what to stream:
 * `flood N` deltas at once, or `paced N` at 100 a second, each holding the time that it was written.
 */
import { CHANNEL } from "../../../src/channel/protocol.ts";
import { lineSplitter } from "../../../src/base/lines.ts";

const usage = {
  input: 1,
  output: 1,
  cacheRead: 0,
  cacheWrite: 0,
  totalTokens: 2,
  cost: { input: 0, output: 0, cacheRead: 0, cacheWrite: 0, total: 0 },
};
export const deltaLine = (delta: string) =>
  `${
    JSON.stringify({
      type: "message_update",
      usage,
      assistantMessageEvent: { type: "text_delta", contentIndex: 0, delta },
    })
  }\n`;
export const wallClock = () => performance.timeOrigin + performance.now();

function write(data: string | Uint8Array): void {
  let bytes = typeof data === "string" ? new TextEncoder().encode(data) : data;
  while (bytes.length > 0) bytes = bytes.subarray(Deno.stdout.writeSync(bytes));
}
const send = (record: object) => write(`${JSON.stringify(record)}\n`);
const tell = (message: object) =>
  send({ type: "extension_ui_request", method: "setStatus", statusKey: CHANNEL, statusText: JSON.stringify(message) });

const model = { provider: "fake", providerName: "Fake", id: "m", name: "M", input: ["text"], enabled: true };
const resources = { extensions: [], skills: [], prompts: [], contextFiles: [] };
const description = {
  version: "99.0.0",
  sessionId: crypto.randomUUID(),
  models: [model],
  model,
  thinkingLevel: "off",
  commands: [],
  trust: "trusted",
  resources,
  globalExtensions: [],
  quietStartup: true,
};

async function run(text: string): Promise<void> {
  const [kind, count] = text.split(" ");
  const answer = {
    role: "assistant",
    content: [],
    provider: "fake",
    model: "m",
    usage,
    stopReason: "stop",
    timestamp: Date.now(),
  };
  send({ type: "agent_start" });
  send({ type: "message_end", message: { role: "user", content: text, timestamp: Date.now() } });
  send({ type: "message_start", message: answer });
  const thousand = new TextEncoder().encode(kind === "flood" ? deltaLine("word ").repeat(1000) : "");
  for (let sent = 0; sent < Number(count); sent += kind === "flood" ? 1000 : 1) {
    if (kind === "paced") await new Promise((resolve) => setTimeout(resolve, 10));
    write(kind === "flood" ? thousand : deltaLine(`${wallClock()} `));
  }
  send({ type: "message_end", message: answer });
  send({ type: "agent_settled", aborted: false });
}

if (import.meta.main && Deno.args.includes("--version")) console.log(description.version);
else if (import.meta.main) {
  for (const method of ["listening", "started"]) tell({ method });
  const feed = lineSplitter((line) => {
    const { type, id, message } = JSON.parse(line);
    if (id === CHANNEL) {
      return message.id && tell({ answer: message.id, result: message.method === "describe" ? description : {} });
    }
    send({ type: "response", id, success: true, data: { disposition: "started" } });
    if (type === "prompt") run(message);
  });
  for await (const chunk of Deno.stdin.readable) feed(chunk);
}
