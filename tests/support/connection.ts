/** Raw JSON-RPC to a child process, with every frame kept and any condition on them awaitable. */
import { lineSplitter } from "../../src/base/lines.ts";

const PATIENCE_MS = 45_000;

export class Connection {
  frames = [];
  stderr = "";
  bytes = 0;
  /** By method: answers the agent's requests. */
  handlers = {};
  /** While this is a promise, nothing is read. */
  stalled;
  onFrame = () => {};
  #waiting = new Map();
  #watchers = new Set();
  #lastId = 0;
  #stdin;
  #abandoned = new AbortController();

  constructor(command, options) {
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

  get lastId() {
    return this.#lastId;
  }

  /** Resolves with the result, or rejects with the JSON-RPC error. */
  request(method, params = {}) {
    const id = ++this.#lastId;
    const answer = Promise.withResolvers();
    this.#waiting.set(id, { ...answer, method });
    this.send({ id, method, params });
    return this.#patiently(answer.promise, `an answer to ${method}`);
  }

  notify(method, params) {
    this.send({ method, params });
  }

  send(message) {
    this.write(`${JSON.stringify({ jsonrpc: "2.0", ...message })}\n`);
  }

  write(text) {
    this.#stdin.write(new TextEncoder().encode(text)).catch(() => {});
  }

  /** Resolves with the first truthy value of `check`, which is tried now and after each frame. */
  until(check) {
    const { promise, resolve } = Promise.withResolvers();
    const watcher = () => {
      const value = check();
      if (value && this.#watchers.delete(watcher)) resolve(value);
    };
    this.#watchers.add(watcher);
    watcher();
    return this.#patiently(promise, check);
  }

  async end() {
    this.#stdin.close().catch(() => {});
    return await this.#patiently(this.exited, "the agent to exit");
  }

  /** Ends the child, and stops reading pipes that something else may still hold. */
  abandon() {
    this.#abandoned.abort();
  }

  #patiently(promise, what) {
    const { promise: late, reject } = Promise.withResolvers();
    const error = new Error(`Gave up waiting for ${what}`);
    const timer = setTimeout(() => {
      console.error(this.frames.slice(-8).map((frame) => JSON.stringify(frame).slice(0, 400)).join("\n"));
      reject(error);
    }, PATIENCE_MS);
    const result = Promise.race([promise, late]).finally(() => clearTimeout(timer));
    result.catch(() => {});
    return result;
  }

  async #read() {
    const feed = lineSplitter((line) => this.#receive(JSON.parse(line)));
    await this.#drain(this.child.stdout, (chunk) => {
      this.bytes += chunk.length;
      feed(chunk);
      return this.stalled;
    });
  }

  async #readStderr() {
    await this.#drain(this.child.stderr.pipeThrough(new TextDecoderStream()), (text) => void (this.stderr += text));
  }

  async #drain(stream, write) {
    const { signal } = this.#abandoned;
    try {
      await stream.pipeTo(new WritableStream({ write }), { signal });
    } catch (error) {
      if (!signal.aborted) throw error;
    }
  }

  #receive(frame) {
    const waiting = frame.method ? undefined : this.#waiting.get(frame.id);
    this.frames.push(frame);
    this.onFrame(frame, waiting?.method);
    if (waiting) {
      this.#waiting.delete(frame.id);
      if (frame.error) waiting.reject(Object.assign(new Error(frame.error.message), frame.error));
      else waiting.resolve(frame.result);
    } else if (frame.method && "id" in frame) {
      Promise.try(() => this.handlers[frame.method](frame.params, frame.id)).then(
        (result) => this.send({ id: frame.id, result: result ?? {} }),
        ({ code, message }) =>
          this.send({ id: frame.id, error: { code: Number.isInteger(code) ? code : -32603, message } }),
      );
    }
    for (const watcher of this.#watchers) watcher();
  }
}
