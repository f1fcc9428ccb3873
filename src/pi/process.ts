/** One running pi: its RPC commands, its events and the channel to our extension. Every wait ends when it does. @module */
import type { RpcExtensionUIResponse } from "@earendil-works/pi-coding-agent";
import { deferred, ignore, within } from "../base/async.ts";
import { Failure } from "../base/failure.ts";
import { lineSplitter } from "../base/lines.ts";
import { log, logFailure, logIfBug } from "../base/log.ts";
import { killTree } from "../base/processes.ts";
import { tail } from "../base/text.ts";
import { trace } from "../base/trace.ts";
import { type Handlers, Peer } from "../channel/peer.ts";
import { type AdapterCalls, CHANNEL, INBOUND_PREFIX, type PiCalls } from "../channel/protocol.ts";
import { exitFailure } from "./failures.ts";
import { parseRecord, type PiEvent } from "./records.ts";
import { Rpc, type Send } from "./rpc.ts";

export interface PiListener {
  calls: Omit<Handlers<AdapterCalls>, "listening" | "started" | "process" | "stats" | "waiting">;
  event(event: PiEvent, pi: PiProcess): void;
  exited(failure: Failure, pi: PiProcess): void;
  /** A promise while the editor is behind, which stops us reading and so slows pi. */
  backlog(): Promise<void> | undefined;
}

const MAX_RECORD_LENGTH = 256 * 1024 * 1024;
const STDERR_KEPT = 4096;
const STOP_GRACE_MS = 1000;
/** A child of pi's can hold its pipes open after it has gone. */
const LAST_OUTPUT_MS = 250;

export class PiProcess {
  readonly extension: Peer<AdapterCalls, PiCalls> = new Peer((message) => {
    trace("to_pi", message);
    this.#write(`${INBOUND_PREFIX}${JSON.stringify(message)}}`);
  }, logIfBug);
  readonly #send: Send = (command, onReply) => {
    if (this.#failure) return onReply(this.#failure);
    const record = { ...command, id: String(++this.#lastId) };
    this.#replies.set(record.id, onReply as (reply: unknown) => void);
    trace("to_pi", record);
    this.#write(JSON.stringify(record));
  };
  readonly rpc: Rpc = new Rpc(this.#send);
  /** The processes that pi and its extensions have started and that still run. */
  readonly children = new Set<number>();
  readonly #stdin: WritableStreamDefaultWriter<Uint8Array>;
  readonly #replies = new Map<string, (reply: unknown) => void>();
  readonly #listening = deferred();
  readonly #started = deferred();
  /** pi takes commands. Only our extension can say so, so a pi without it never gets this far. */
  readonly listening: Promise<void> = this.#listening.promise;
  /** All extensions have started, which may have taken an answer from the user. */
  readonly started: Promise<void> = this.#started.promise;
  readonly #gone: Promise<void>;
  #ready = false;
  #lastId = 0;
  #stderr = "";
  #failure?: Failure;

  constructor(private readonly child: Deno.ChildProcess, private readonly listener: PiListener) {
    this.#stdin = child.stdin.getWriter();
    this.extension.serve({
      ...listener.calls,
      listening: () => {
        this.#ready = true;
        this.#listening.resolve();
      },
      stats: (stats) => listener.event({ type: "stats", stats }, this),
      waiting: (wait) => listener.event({ type: "waiting", ...wait }, this),
      started: () => this.#started.resolve(),
      process: ({ pid, alive }) => void (alive ? this.children.add(pid) : this.children.delete(pid)),
    });
    const reading = Promise.allSettled([this.#readRecords(), this.#readStderr()]);
    this.#gone = child.status.then(async (status) => {
      await within(LAST_OUTPUT_MS, reading);
      this.#end(exitFailure(status, this.#stderr, this.#ready));
    });
  }

  get alive(): boolean {
    return !this.#failure;
  }

  /** Drops all input, also what pi is still preparing, and ends the run. */
  abort(): void {
    this.extension.notify("cancelling", { active: true });
    this.rpc.clearQueue();
    this.rpc.abort();
  }

  takeInputAgain(): void {
    this.extension.notify("cancelling", { active: false });
  }

  /** Ends a pi that answers a command before our extension has spoken, since its tools would run unchecked. */
  requireExtension(): void {
    this.#send({ type: "get_state" }, () => {
      if (this.#ready) return;
      const remedy = "check that --pi-command passes on its arguments";
      this.#end(new Failure("pi_died", `Cannot use this pi as it did not load Pier's extension: ${remedy}`));
    });
  }

  answerDialog(answer: RpcExtensionUIResponse): void {
    this.#write(JSON.stringify(answer));
  }

  /** Lets pi shut its extensions down, then makes sure that it has gone. */
  async stop(): Promise<void> {
    this.#stdin.close().catch(ignore);
    await within(STOP_GRACE_MS, this.child.status);
    await this.kill(new Failure("pi_died", "pi was stopped"));
  }

  kill(reason: Failure): Promise<void> {
    this.#end(reason);
    return this.#gone;
  }

  #end(failure: Failure): void {
    if (this.#failure) return;
    this.#failure = failure;
    [this.child.pid, ...this.children].forEach(killTree);
    this.#stdin.abort().catch(ignore);
    // The rest is pi's stderr, where an extension may have printed a secret.
    log("info", `Process ${this.child.pid}: ${failure.message.split("\n")[0]}`);
    this.listener.exited(failure, this);
    this.#listening.reject(failure);
    this.#started.reject(failure);
    this.extension.close(failure);
    for (const onReply of this.#replies.values()) onReply(failure);
    this.#replies.clear();
  }

  #write(line: string): void {
    // A broken pipe means that pi has exited, which is reported with its cause.
    this.#stdin.write(new TextEncoder().encode(`${line}\n`)).catch(ignore);
  }

  async #readRecords(): Promise<void> {
    const feed = lineSplitter((line) => {
      try {
        if (this.alive) this.#receive(line);
      } catch (error) {
        logFailure("handle a record from pi")(error);
      }
    }, {
      length: MAX_RECORD_LENGTH,
      onExceeded: () => this.#end(new Failure("pi_died", "pi was stopped as it sent a message of more than 256 MiB")),
    });
    for await (const chunk of this.child.stdout) {
      feed(chunk);
      const backlog = this.listener.backlog();
      if (backlog) await Promise.race([backlog, this.child.status]);
    }
  }

  async #readStderr(): Promise<void> {
    for await (const text of this.child.stderr.pipeThrough(new TextDecoderStream())) {
      this.#stderr = tail(this.#stderr + text, STDERR_KEPT);
    }
  }

  #receive(line: string): void {
    const record = parseRecord(line);
    if (!record) return;
    if (record.type === "extension_ui_request" && record.method === "setStatus" && record.statusKey === CHANNEL) {
      const message = JSON.parse(record.statusText ?? "");
      trace("from_pi", message, line.length);
      return this.extension.receive(message);
    }
    trace("from_pi", record, line.length);
    if (record.type !== "response") return this.listener.event(record, this);
    const onReply = this.#replies.get(record.id ?? "");
    this.#replies.delete(record.id ?? "");
    onReply?.(record.success ? ("data" in record ? record.data : undefined) : new Failure("internal", record.error));
  }
}
