/** Raw JSON-RPC to a child process, with every frame kept and any condition on them awaitable. */
import { lineSplitter } from "../../src/base/lines.ts";

export type Json = Record<string, unknown>;
export type Truthy<T> = Exclude<T, false | 0 | "" | null | undefined>;

export interface Frame<Params = Json> {
  jsonrpc?: string;
  id?: number | string | null;
  method?: string;
  params?: Params;
  result?: Json;
  error?: { code: number; message: string };
}

/** Its params are `never`, so that each handler can name the type that its method has. */
type Handler = (params: never, id: Frame["id"]) => unknown;

interface Waiting {
  method: string;
  resolve(result: unknown): void;
  reject(error: Error): void;
}

export class Connection {
  patienceMs = 45_000;
  readonly child: Deno.ChildProcess;
  readonly exited: Promise<Deno.CommandStatus>;
  status?: Deno.CommandStatus;
  frames: Frame[] = [];
  stderr = "";
  bytes = 0;
  /** By method: answers the agent's requests. */
  handlers: Record<string, Handler> = {};
  /** While this is a promise, nothing is read. */
  stalled?: Promise<void>;
  onFrame: (frame: Frame, answers?: string) => void = () => {};
  #waiting = new Map<Frame["id"], Waiting>();
  #watchers = new Set<() => void>();
  #lastId = 0;
  #stdin: WritableStreamDefaultWriter<Uint8Array>;
  #abandoned = new AbortController();

  constructor(command: string[], options: Deno.CommandOptions) {
    const [file, ...args] = command;
    this.child = new Deno.Command(file, {
      ...options,
      args,
      clearEnv: true,
      stdin: "piped",
      stdout: "piped",
      stderr: "piped",
    }).spawn();
    this.#abandoned.signal.onabort = () => this.status || this.child.kill("SIGKILL");
    this.child.status.then((status) => this.status = status);
    this.#stdin = this.child.stdin.getWriter();
    this.exited = Promise.all([this.child.status, this.#read(), this.#readStderr()]).then(([status]) => {
      for (const { reject, method } of this.#waiting.values()) {
        reject(new Error(`The agent exited during ${method}: ${this.stderr}`));
      }
      return status;
    });
  }

  get lastId(): number {
    return this.#lastId;
  }

  /** Resolves with the result, or rejects with the JSON-RPC error. */
  request<Result = Json>(method: string, params: Json = {}): Promise<Result> {
    const id = ++this.#lastId;
    const answer = Promise.withResolvers<Result>();
    this.#waiting.set(id, { ...answer, method });
    this.send({ id, method, params });
    return this.#patiently(answer.promise, `an answer to ${method}`);
  }

  notify(method: string, params?: Json): void {
    this.send({ method, params });
  }

  send(message: object): void {
    this.write(`${JSON.stringify({ jsonrpc: "2.0", ...message })}\n`);
  }

  write(text: string): void {
    this.#stdin.write(new TextEncoder().encode(text)).catch(() => {});
  }

  /** Resolves with the first truthy value of `check`, which is tried now and after each frame. */
  until<T>(check: () => T): Promise<Truthy<T>> {
    const { promise, resolve } = Promise.withResolvers<Truthy<T>>();
    const watcher = () => {
      const value = check();
      if (value && this.#watchers.delete(watcher)) resolve(value as Truthy<T>);
    };
    this.#watchers.add(watcher);
    watcher();
    return this.#patiently(promise, check);
  }

  async end(): Promise<Deno.CommandStatus> {
    this.#stdin.close().catch(() => {});
    return await this.#patiently(this.exited, "the agent to exit");
  }

  /** Ends the child, and stops reading pipes that something else may still hold. */
  abandon(): void {
    this.#abandoned.abort();
  }

  #patiently<T>(promise: Promise<T>, what: string | (() => unknown)): Promise<T> {
    const { promise: late, reject } = Promise.withResolvers<never>();
    const error = new Error(`Gave up waiting for ${what}`);
    const timer = setTimeout(() => {
      console.error(this.frames.slice(-8).map((frame) => JSON.stringify(frame).slice(0, 400)).join("\n"));
      reject(error);
    }, this.patienceMs);
    const result = Promise.race([promise, late]).finally(() => clearTimeout(timer));
    result.catch(() => {});
    return result;
  }

  async #read(): Promise<void> {
    const feed = lineSplitter((line) => this.#receive(JSON.parse(line)));
    await this.#drain(this.child.stdout, (chunk) => {
      this.bytes += chunk.length;
      feed(chunk);
      return this.stalled;
    });
  }

  async #readStderr(): Promise<void> {
    await this.#drain(this.child.stderr.pipeThrough(new TextDecoderStream()), (text) => void (this.stderr += text));
  }

  async #drain<T>(stream: ReadableStream<T>, write: (chunk: T) => Promise<void> | undefined): Promise<void> {
    const { signal } = this.#abandoned;
    try {
      await stream.pipeTo(new WritableStream({ write }), { signal });
    } catch (error) {
      if (!signal.aborted) throw error;
    }
  }

  #receive(frame: Frame): void {
    const waiting = frame.method ? undefined : this.#waiting.get(frame.id);
    this.frames.push(frame);
    this.onFrame(frame, waiting?.method);
    if (waiting) {
      this.#waiting.delete(frame.id);
      if (frame.error) waiting.reject(Object.assign(new Error(frame.error.message), frame.error));
      else waiting.resolve(frame.result);
    } else if (frame.method && "id" in frame) {
      Promise.try(() => this.handlers[frame.method!](frame.params as never, frame.id)).then(
        (result) => this.send({ id: frame.id, result: result ?? {} }),
        ({ code, message }) =>
          this.send({ id: frame.id, error: { code: Number.isInteger(code) ? code : -32603, message } }),
      );
    }
    for (const watcher of this.#watchers) watcher();
  }
}
