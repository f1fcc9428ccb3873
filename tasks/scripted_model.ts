/** A model on loopback that says what it is told to, in OpenAI's chat format. The demo, tests and benchmark share it. @module */
import { join } from "node:path";

export interface Reply {
  /** Each string of a list is one delta. */
  text?: string | string[];
  thinking?: string;
  calls?: { name: string; input: object; id?: string }[];
  finish?: string;
  /** An HTTP error instead of an answer. */
  error?: { status: number; message: string };
  /** Waited for after the text, before the message ends. */
  hold?: Promise<unknown>;
  /** Waited for before each delta. */
  pace?(): Promise<unknown>;
  /** Drops the connection after the text. */
  cut?: boolean;
  inputTokens?: number;
}

export interface ModelRequest {
  model: string;
  messages: { role: string; content: unknown }[];
  tools?: { function: { name: string; parameters: object } }[];
  reasoning_effort?: string;
  headers: Headers;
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
    const request: ModelRequest = { headers: http.headers, ...await http.json() };
    if (this.keepsRequests) this.requests.push(request);
    const script = this.#queue.shift() ?? this.otherwise;
    const reply = typeof script === "function" ? await script(request) : script;
    if (reply.error) return Response.json({ error: { message: reply.error.message } }, { status: reply.error.status });
    const body = ReadableStream.from(this.#events(reply)).pipeThrough(new TextEncoderStream());
    return new Response(body, { headers: { "content-type": "text/event-stream" } });
  }

  async *#events(
    { text = [], thinking, calls = [], finish, hold, pace, cut, inputTokens = 100 }: Reply,
  ): AsyncGenerator<string> {
    const event = (delta: object, rest: object = {}, usage?: object): string =>
      `data: ${JSON.stringify({ id: "reply", choices: [{ index: 0, delta, ...rest }], usage })}\n\n`;
    if (thinking) yield event({ reasoning_content: thinking });
    const deltas = [text].flat().map((content) => event({ content }));
    for (const piece of pace ? deltas : [deltas.join("")]) {
      await pace?.();
      if (piece) yield piece;
    }
    if (cut) return;
    for (const [index, { name, input, id = `call_${++this.#calls}` }] of calls.entries()) {
      const json = JSON.stringify(input);
      const half = Math.ceil(json.length / 2);
      yield event({
        tool_calls: [{ index, id, type: "function", function: { name, arguments: json.slice(0, half) } }],
      });
      yield event({ tool_calls: [{ index, function: { arguments: json.slice(half) } }] });
    }
    await hold;
    const reason = finish ?? (calls.length > 0 ? "tool_calls" : "stop");
    yield `${
      event({}, { finish_reason: reason }, { prompt_tokens: inputTokens, completion_tokens: 10 })
    }data: [DONE]\n\n`;
  }
}

/** A reply that calls one tool. */
export function calls(name: string, input: object = {}, id?: string): Reply {
  return { calls: [{ name, input, id }] };
}
