/** A model on loopback that says what it is told to, on whichever wire it is asked. The demo, tests and benchmark share it. @module */
import { join } from "node:path";
import { zstdDecompressSync } from "node:zlib";
import { responses, type Wire, type WireError, WIRES } from "./model_wires.ts";

export interface Reply {
  /** Each string of a list is one delta. */
  text?: string | string[];
  thinking?: string;
  calls?: { name: string; input: object; id?: string }[];
  finish?: string;
  /** An HTTP error instead of an answer. */
  error?: WireError;
  /** Waited for after the text, before the message ends. */
  hold?: Promise<unknown>;
  /** Waited for before each delta. */
  pace?(): Promise<unknown>;
  /** Drops the connection after the text, without ending the response. */
  cut?: boolean;
  inputTokens?: number;
}

export interface ModelRequest {
  model: string;
  messages: { role: string; content: unknown }[];
  tools?: { function: { name: string; parameters: object } }[];
  reasoning_effort?: string;
  headers: Headers;
  overWebSocket?: boolean;
}

export type Script = Reply | ((request: ModelRequest) => Reply | Promise<Reply>);

export class ScriptedModel {
  readonly requests: ModelRequest[] = [];
  /** Answers each request once the queue is empty. */
  otherwise: Script = { text: "OK" };
  /** Off for long runs, whose requests would fill the memory. */
  keepsRequests = true;
  readonly #queue: Script[] = [];
  readonly #server: Deno.HttpServer<Deno.NetAddr>;
  readonly #stop = new AbortController();
  readonly #scheme: string;
  #calls = 0;

  constructor(tls?: { cert: string; key: string }) {
    const options = {
      hostname: "127.0.0.1",
      port: 0,
      onListen() {},
      onError: (error: unknown) => new Response(String(error), { status: 500 }),
      signal: this.#stop.signal,
    };
    this.#scheme = tls ? "https" : "http";
    this.#server = Deno.serve({ ...options, ...tls }, (request) => this.#answer(request));
  }

  get url(): string {
    return `${this.#scheme}://127.0.0.1:${this.#server.addr.port}/v1`;
  }

  /** Queues the replies to the next requests. */
  says(...replies: Script[]): void {
    this.#queue.push(...replies);
  }

  /** Makes this the provider `scripted` of the pi whose settings are in `agentDir`. */
  install(agentDir: string, provider: object = {}): void {
    const cost = { input: 3, output: 15, cacheRead: 0, cacheWrite: 0 };
    const models = [
      { id: "fast", name: "Fast", input: ["text", "image"], contextWindow: 100_000_000, cost },
      { id: "deep", name: "Deep", reasoning: true, input: ["text"], contextWindow: 100_000, cost },
    ];
    const scripted = { baseUrl: this.url, api: "openai-completions", apiKey: "scripted-key", models, ...provider };
    Deno.mkdirSync(agentDir, { recursive: true });
    Deno.writeTextFileSync(join(agentDir, "models.json"), JSON.stringify({ providers: { scripted } }));
  }

  close(): void {
    this.#stop.abort();
  }

  async #answer(http: Request): Promise<Response> {
    if (http.headers.get("upgrade") === "websocket") return this.#upgrade(http);
    const wire = WIRES.find(({ path }) => path.test(new URL(http.url).pathname));
    if (!wire) return new Response("No such path", { status: 404 });
    const compressed = http.headers.get("content-encoding") === "zstd";
    const body = compressed ? JSON.parse(zstdDecompressSync(await http.bytes()).toString()) : await http.json();
    const reply = await this.#replyTo({ headers: http.headers, ...body });
    if (reply.error) return wire.error(reply.error);
    const headers = { "content-type": wire.contentType ?? "text/event-stream" };
    return new Response(ReadableStream.from(this.#body(wire, reply)), { headers });
  }

  #upgrade(http: Request): Response {
    const headers = new Headers(http.headers);
    const { socket, response } = Deno.upgradeWebSocket(http);
    const send = (event: object): void =>
      void (socket.readyState === socket.OPEN && socket.send(JSON.stringify(event)));
    socket.onmessage = async ({ data }) => {
      const reply = await this.#replyTo({ headers, overWebSocket: true, ...JSON.parse(data) });
      const { status, message, type: code } = reply.error ?? {};
      if (reply.error) return send({ type: "error", status, error: { message, code } });
      for await (const events of this.#events(responses, reply)) events.forEach(send);
      if (reply.cut) socket.close(1011);
    };
    return response;
  }

  async #replyTo(request: ModelRequest): Promise<Reply> {
    if (this.keepsRequests) this.requests.push(request);
    const script = this.#queue.shift() ?? this.otherwise;
    return typeof script === "function" ? await script(request) : script;
  }

  async *#body(wire: Wire, reply: Reply): AsyncGenerator<Uint8Array> {
    const encoder = new TextEncoder();
    for await (const events of this.#events(wire, reply)) {
      const frames = events.map(wire.frame);
      if (frames.length === 0) continue;
      if (typeof frames[0] === "string") yield encoder.encode(frames.join(""));
      else yield* frames as Uint8Array[];
    }
    if (reply.cut) {
      // The server would otherwise drop the text along with the connection.
      await new Promise((resolve) => setTimeout(resolve, 10));
      throw new Error("The script cuts this connection");
    }
    if (wire.trailer) yield encoder.encode(wire.trailer);
  }

  /** Each list goes out in one write. */
  async *#events(wire: Wire, reply: Reply): AsyncGenerator<object[]> {
    const { text = [], thinking, calls = [], finish, hold, pace, cut, inputTokens = 100 } = reply;
    const answer = wire.answer();
    yield answer.begin?.() ?? [];
    if (thinking) yield answer.thinking?.(thinking) ?? [];
    const deltas = [text].flat().map(answer.text);
    for (const events of pace ? deltas : [deltas.flat()]) {
      await pace?.();
      yield events;
    }
    if (cut) return;
    for (const [index, { name, input, id = `call_${++this.#calls}` }] of calls.entries()) {
      for (const event of answer.call({ id, name, input }, index)) yield [event];
    }
    await hold;
    yield answer.end({ called: calls.length > 0, finish, inputTokens });
  }
}

/** A reply that calls one tool. */
export function calls(name: string, input: object = {}, id?: string): Reply {
  return { calls: [{ name, input, id }] };
}
