/** Keeps a session supplied with a pi that knows all of its file: starts it, replaces it and lets it sleep. @module */
import { dirname } from "node:path";
import { ignore, Lane, within } from "../../base/async.ts";
import { stat } from "../../base/disk.ts";
import { Failure, folderGone } from "../../base/failure.ts";
import { toFailure } from "../../base/log.ts";
import type { ParamsOf, ResultOf } from "../../channel/peer.ts";
import type { Description, PiCalls } from "../../channel/protocol.ts";
import type { toEntry } from "../../history/records.ts";
import { appendEntries, readEntries, writeSession } from "../../history/session_file.ts";
import type { Launch } from "../../pi/launcher.ts";
import type { PiListener, PiProcess } from "../../pi/process.ts";
import type { Recalled } from "./memory.ts";

/** pi may have packages to install before it starts. */
const START_LIMIT_MS = 180_000;

const NOT_STARTED: Description = {
  version: "",
  sessionId: "",
  models: [],
  thinkingLevel: "off",
  commands: [],
  trust: "untrusted",
  resources: { extensions: [], skills: [], prompts: [], contextFiles: [] },
  globalExtensions: [],
  packageDir: "",
  quietStartup: true,
  shell: "bash",
};

export interface LinkOwner {
  listener: PiListener;
  launch(launch: Launch, listener: PiListener): Promise<PiProcess>;
  /** pi's folder and arguments, apart from those that name the session, and where a new session goes. */
  plan(): Launch & { folder: string };
  /** Takes the session back, if it has been handed over. */
  claim(): Promise<void>;
  busy(): boolean;
  /** A pi has taken over. It must not wait for the link. */
  started(pi: PiProcess, previous: Description): Promise<void>;
  described(): void;
  /** Another program has added these entries to the file. */
  appended(entryIds: Set<string>): Promise<void>;
}

export class PiLink {
  info: Description;
  readonly #lane = new Lane();
  /** pi writes no file before the first message, so these would not survive its restart. */
  #unsaved: ReturnType<typeof toEntry>[] = [];
  #running?: PiProcess;
  #starting?: PiProcess;
  /** How much of the file the editor and pi are known to have seen. */
  #seenBytes: number;
  #closed = false;

  constructor(private readonly owner: LinkOwner, identity: Partial<Pick<Description, "sessionId" | "sessionFile">>) {
    this.info = { ...NOT_STARTED, ...identity };
    this.#seenBytes = this.#size();
  }

  /** The present pi, if there is one. Events of any other are not to be heeded. */
  get running(): PiProcess | undefined {
    return this.#running;
  }

  get asleep(): boolean {
    return !this.#running;
  }

  /** Whether pi is in a run, during which it alone writes the file. */
  get busy(): boolean {
    return this.owner.busy();
  }

  /** The session's file, once it exists. */
  get file(): string | undefined {
    return this.#size() > 0 ? this.info.sessionFile : undefined;
  }

  /** Goes by an earlier description until pi gives its own. A new session needs its id by then. */
  assume(recalled: Recalled): void {
    this.info = { ...this.info, ...recalled, sessionId: this.info.sessionId || crypto.randomUUID() };
  }

  get(): Promise<PiProcess> {
    if (this.#running && this.busy) return Promise.resolve(this.#running);
    return this.#lane.run(async () => await this.#fresh() ?? await this.#start());
  }

  async call<M extends keyof PiCalls>(
    method: M,
    params?: ParamsOf<PiCalls[M]>,
    signal?: AbortSignal,
  ): Promise<ResultOf<PiCalls[M]>> {
    return await (await this.get()).extension.call(method, params, signal);
  }

  /** Adds an entry to the session's file, without waking pi for it. */
  append(entry: ReturnType<typeof toEntry>): Promise<void> {
    const write = (pi: PiProcess | undefined): Promise<void> | void => {
      const { file } = this;
      if (!file) this.#unsaved.push(entry);
      if (pi) return pi.extension.call("append", entry);
      if (file) appendEntries(file, [{ type: "custom", ...entry }]);
    };
    if (this.#running && this.busy) return Promise.try(write, this.#running);
    return this.#lane.run(async () => {
      await this.owner.claim();
      await write(await this.#fresh());
    });
  }

  /** Writes the file of a closed session that never had a message, which pi does not. */
  saveEmpty(cwd: string): void {
    const { sessionId: id, sessionFile: path } = this.info;
    if (path) writeSession(path, { id, cwd }, this.#unsaved.map((entry) => ({ type: "custom", ...entry })));
  }

  async describe(): Promise<void> {
    const pi = this.#running;
    const info = await pi?.extension.call("describe");
    if (!info || pi !== this.#running) return;
    this.info = info;
    this.owner.described();
  }

  /** pi has just finished a run without trouble, so the file ends with its own last entry and need not be checked. */
  noteWritten(): void {
    this.#seenBytes = this.#size();
  }

  /** Replaces pi. If the new one fails to start, the old one stays. */
  restart(): Promise<PiProcess> {
    return this.#lane.run(async () => {
      await this.#fresh();
      return await this.#start();
    });
  }

  /** Gives up pi until it is next needed. What this pi has written must not pass for another program's. */
  sleep(): Promise<void> {
    return this.#lane.run(() => this.#retire());
  }

  /** The same, and lets another process have the file, unless there is work by then. */
  handOver(isIdle: () => boolean, release: () => void): Promise<void> {
    return this.#lane.run(async () => {
      if (isIdle()) await this.#retire();
      if (isIdle()) release();
    });
  }

  async close(): Promise<void> {
    this.#closed = true;
    await this.#starting?.kill(new Failure("cancelled", "The session was closed"));
    await this.#lane.run(() => this.#stop());
  }

  async #retire(): Promise<void> {
    const pi = await this.#fresh();
    await pi?.stop();
    if (pi) this.noteWritten();
  }

  /** The running pi, unless the file has moved on without it. A pi that appends past a torn line loses history. */
  async #fresh(): Promise<PiProcess | undefined> {
    const pi = this.#running;
    const size = this.#size();
    if (!pi || size === this.#seenBytes) return pi;
    if (size > this.#seenBytes) {
      const { ids, torn } = this.#unseen();
      const known = !torn && await pi.extension.call("hasEntries", { ids }).catch(ignore);
      if (known) this.#seenBytes = size;
      if (known || this.busy) return this.#running;
    }
    await this.#stop();
  }

  #unseen(): { ids: string[]; torn: boolean } {
    const { entries, torn } = readEntries(this.info.sessionFile ?? "", this.#seenBytes);
    return { ids: entries.filter(({ type }) => type as string !== "session").map(({ id }) => id), torn };
  }

  async #start(): Promise<PiProcess> {
    const { owner } = this;
    await owner.claim();
    const { file, info: before } = this;
    if (this.#closed) throw new Failure("cancelled", "The session was closed");
    const unseen = file && this.#size() > this.#seenBytes ? this.#unseen().ids : [];
    const { cwd, args, folder } = owner.plan();
    if (!stat(cwd)) throw folderGone("start pi", cwd);
    const identity = file ? ["--session", file] : before.sessionId ? ["--session-id", before.sessionId] : [];
    const launch = { cwd, args: [...args, "--session-dir", file ? dirname(file) : folder, ...identity] };
    const pi = this.#starting = await owner.launch(launch, this.#listener());
    try {
      if (this.#closed) throw new Failure("cancelled", "The session was closed");
      const info = await within(START_LIMIT_MS, pi.listening.then(() => pi.extension.call("describe")));
      if (!info) throw new Failure("pi_died", `Cannot start pi as it did not answer in ${START_LIMIT_MS / 1000} s`);
      await this.#stop();
      this.#running = pi;
      this.info = info;
    } catch (error) {
      await pi.kill(toFailure(error));
      throw error;
    } finally {
      this.#starting = undefined;
    }
    this.#seenBytes = this.#size();
    if (file) this.#unsaved = [];
    for (const entry of this.#unsaved) pi.extension.notify("append", entry);
    if (unseen.length > 0) await owner.appended(new Set(unseen));
    await owner.started(pi, before);
    return pi;
  }

  async #stop(): Promise<void> {
    await this.#running?.stop();
  }

  #listener(): PiListener {
    const { listener } = this.owner;
    return {
      ...listener,
      event: (event, pi) => (pi === this.#running || pi === this.#starting) && listener.event(event, pi),
      exited: (failure, pi) => {
        if (pi !== this.#running) return;
        this.#running = undefined;
        // What the run wrote has been shown, so it must not pass for another program's.
        if (this.busy) this.#seenBytes = this.#size();
        listener.exited(failure, pi);
      },
    };
  }

  #size(): number {
    return (this.info.sessionFile && stat(this.info.sessionFile)?.size) || 0;
  }
}
