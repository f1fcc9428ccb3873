/**
 * Finds out what a session's calls, and its subagents', change on disk, by looking before and after each.
 * Invariant: what changes while no call runs is not the agent's, and a call starts only once its "before" is on disk. @module
 */
import { dirname, join } from "node:path";
import { Lane, MAX_TIMER_MS } from "../base/async.ts";
import { readJson, remove, stat, statePath, writeAtomically } from "../base/disk.ts";
import { Failure, messageOf, unlessThrown } from "../base/failure.ts";
import { logFailure } from "../base/log.ts";
import { checkpointFolder, CheckpointWriter } from "../history/checkpoint_store.ts";
import type { SessionFolders } from "../history/folders.ts";
import { lstat } from "../workspace/file_state.ts";
import { realPath } from "../workspace/roots.ts";
import { contentOf } from "../workspace/snapshot/differences.ts";
import { type Difference, Snapshot } from "../workspace/snapshot/snapshot.ts";
import type { Output } from "./output/output.ts";
import type { Journal } from "./pi/journal.ts";
import type { Workplace } from "./workplace.ts";

/** Those of the session that the editor opened. */
interface Parts {
  folders: SessionFolders;
  journal: Journal;
  out: Output;
  workplace: Workplace;
}

/** A call or a background command that may change files. */
export interface Work {
  /** The turn that its changes count towards, and the call that shows them, in the session that the editor opened. */
  origin: Origin;
  record(checkpoint: CheckpointWriter, options: { unsure: boolean }): Promise<void>;
}

export interface Origin {
  turn: string;
  toolCallId?: string;
}

/** On disk while there is work. Its time says when Pier was last alive. */
type Pending = Origin & { v: 1; since: number; unsure: boolean };

const HEARTBEAT_MS = 1000;

export class Checkpoints {
  readonly #lane = new Lane();
  readonly #calls = new Set<Work>();
  readonly #background = new Set<Work>();
  /** Files that Pier is writing, and records by itself. */
  readonly #held = new Set<string>();
  /** Files that a tool has edited, which are covered even if they are ignored. */
  readonly #edited = new Set<string>();
  readonly #said = new Set<string>();
  #taken?: { snapshot: Snapshot; roots: string };
  #problem?: unknown;
  #lookedAt = 0;
  #gapsNotedIn?: string;
  #heartbeat?: ReturnType<typeof setInterval>;

  /** @param bystander Takes the changes that may as well be the user's. */
  constructor(private readonly parts: Parts, private readonly bystander: () => Work) {}

  /** By root in which nothing is covered, why. */
  get gaps(): Map<string, string> {
    const { remote, roots } = this.parts.workplace;
    const why = remote ? "it is not on this machine" : this.#problem && messageOf(this.#problem);
    return why ? new Map(roots.folders.map((root) => [root, String(why)])) : this.#taken?.snapshot.gaps ?? new Map();
  }

  begin(call: Work): Promise<void> {
    return this.#inOrder(async () => {
      const isFirst = this.#calls.size === 0;
      this.#calls.add(call);
      if (isFirst) await this.#catchUp();
    });
  }

  end(call: Work): Promise<void> {
    return this.#inOrder(async () => {
      if (this.#calls.delete(call)) await this.#record(await this.#look(), call);
    });
  }

  /** While it runs, what changes between calls may be its work or the user's. */
  beginBackground(command: Work): Promise<void> {
    return this.#inOrder(async () => {
      if (!this.#taken) await this.#catchUp();
      this.#background.add(command);
    });
  }

  endBackground(command: Work, { unsure }: { unsure: boolean }): Promise<void> {
    return this.#inOrder(async () => {
      if (!this.#background.delete(command)) return;
      if (unsure) await this.#recordSoFar(await this.#look());
      else await this.#record(await this.#look(), command);
    });
  }

  /** Records what the work under way has changed so far. */
  flush(): Promise<void> {
    return this.#inOrder(async () => {
      if (this.#isBusy) await this.#recordSoFar(await this.#look());
    });
  }

  /** Keeps Pier's own writes to these real paths from being taken for those of a command that is running. */
  async hold(paths: string[], { byTool }: { byTool: boolean }): Promise<AsyncDisposable> {
    const lookAtThem = (): Difference[] => this.#isBusy && this.#taken?.snapshot.updateFiles(paths) || [];
    await this.#inOrder(() => this.#recordSoFar(lookAtThem()));
    for (const path of paths) {
      this.#held.add(path);
      if (byTool) this.#edited.add(path);
    }
    const release = (): void => {
      for (const path of paths) this.#held.delete(path);
      lookAtThem();
    };
    return { [Symbol.asyncDispose]: () => this.#inOrder(release) };
  }

  /** Asks the snapshot something, if there can be one. */
  async inspect<T>(ask: (snapshot: Snapshot) => T | Promise<T>, { afresh = false } = {}): Promise<T | undefined> {
    let answer: T | undefined;
    await this.#inOrder(async () => {
      if (this.#calls.size === 0 && (afresh || !this.#isCurrent)) await this.#catchUp();
      else if (afresh) await this.#recordSoFar(await this.#look());
      answer = this.#taken && await ask(this.#taken.snapshot);
    });
    return answer;
  }

  /** Records what the work of a Pier that was killed had changed. What is newer than its death may be the user's. */
  recover(workOf: (origin: Origin) => Work): Promise<void> {
    return this.#inOrder(async () => {
      const pending = !this.#taken && readJson<Pending>(this.#path("pending.json"));
      if (!pending) return;
      const diedBy = (stat(this.#path("pending.json"))?.mtime?.getTime() ?? 0) + 2 * HEARTBEAT_MS;
      this.#taken = { snapshot: new Snapshot(this.#path(), this.#ownFolders), roots: "" };
      await this.#taken.snapshot.reopen();
      const differences = await this.#look();
      const isSure = ({ path }: Difference): boolean => !pending.unsure && changedAt(path) <= diedBy;
      const [work, since] = [workOf(pending), pending.since];
      await this.#record(differences.filter(isSure), work, { since });
      await this.#record(differences.filter((difference) => !isSure(difference)), work, { since, unsure: true });
      this.#drop();
    });
  }

  /** Gives up the snapshot until it is next needed. */
  release(): Promise<void> {
    return this.#inOrder(async () => {
      if (this.#isBusy) await this.#recordSoFar(await this.#look());
      this.#calls.clear();
      this.#background.clear();
      this.#problem = undefined;
      this.#drop();
    });
  }

  get #isBusy(): boolean {
    return this.#calls.size + this.#background.size > 0;
  }

  get #isCurrent(): boolean {
    return this.#taken?.roots === String(this.parts.workplace.roots.real) && !this.#taken.snapshot.isWorn;
  }

  get #ownFolders(): string[] {
    const { folders, journal } = this.parts;
    return [statePath(), folders.agentDir, dirname(journal.sideFolder), dirname(dirname(journal.sideFolder))].map((
      path,
    ) => realPath(path));
  }

  #inOrder(job: () => Promise<void> | void): Promise<void> {
    return this.#lane.run(async () => {
      try {
        await job();
        this.#markPending();
      } catch (error) {
        logFailure("take a checkpoint")(error);
        this.#problem = error;
        this.#drop();
      }
      this.#sayGaps();
    });
  }

  async #catchUp(): Promise<void> {
    const { remote, roots } = this.parts.workplace;
    // A disk may have room again, but Git will not have changed.
    if (remote || this.#problem instanceof Failure) return;
    if (this.#taken) {
      const differences = await this.#look();
      if (this.#background.size > 0) await this.#record(differences, this.bystander(), { unsure: true });
    }
    if (!this.#isCurrent) {
      this.#drop();
      checkpointFolder(this.parts.journal.sideFolder);
      remove(this.#path());
      this.#taken = { snapshot: new Snapshot(this.#path(), this.#ownFolders), roots: String(roots.real) };
      await this.#taken.snapshot.take(roots.real);
    }
    this.#taken?.snapshot.cover([...this.#edited]);
    this.#problem = undefined;
    this.#lookedAt = Date.now();
  }

  async #look(): Promise<Difference[]> {
    return (await this.#taken?.snapshot.update() ?? []).filter(({ path }) => !this.#held.has(path));
  }

  #recordSoFar(differences: Difference[]): Promise<void> | void {
    if (differences.length === 0) return;
    const [call] = this.#calls;
    return this.#record(differences, call ?? this.bystander(), { unsure: !call });
  }

  async #record(differences: Difference[], work: Work, { unsure = false, since = this.#lookedAt } = {}): Promise<void> {
    const { journal, workplace: { roots } } = this.parts;
    using checkpoint = new CheckpointWriter(journal.sideFolder);
    if (this.#gapsNotedIn !== work.origin.turn) { for (const [path, why] of this.gaps) checkpoint.add({ path, why }); }
    this.#gapsNotedIn = work.origin.turn;
    for await (const change of this.#taken ? contentOf(this.#taken.snapshot, differences, since) : []) {
      if (!unsure || !("why" in change)) checkpoint.add({ ...change, path: roots.respell(change.path) });
    }
    if (checkpoint.isEmpty) return;
    checkpoint.save();
    await work.record(checkpoint, { unsure });
  }

  #markPending(): void {
    const [work] = [...this.#calls, ...this.#background];
    const wasPending = this.#heartbeat !== undefined;
    clearInterval(this.#heartbeat);
    this.#heartbeat = undefined;
    if (!work || !this.#taken) return wasPending ? remove(this.#path("pending.json")) : undefined;
    const path = this.#path("pending.json");
    const pending: Pending = { v: 1, ...work.origin, since: this.#lookedAt, unsure: this.#calls.size === 0 };
    this.#taken.snapshot.save();
    writeAtomically(path, JSON.stringify(pending));
    const beat = (): void => unlessThrown(() => Deno.utimeSync(path, new Date(), new Date()));
    this.#heartbeat = setInterval(beat, pending.unsure ? MAX_TIMER_MS : HEARTBEAT_MS);
  }

  #sayGaps(): void {
    const { out, workplace } = this.parts;
    for (const [root, why] of workplace.remote ? [] : this.gaps) {
      if (this.#said.has(root)) continue;
      this.#said.add(root);
      out.notify("info", `What commands change in ${root} cannot be undone`, `It is not covered: ${why}`);
    }
  }

  #drop(): void {
    if (!this.#taken) return;
    this.#taken.snapshot[Symbol.dispose]();
    this.#taken = undefined;
    Promise.try(() => remove(this.#path())).catch(logFailure("remove a snapshot"));
  }

  #path(name = ""): string {
    return join(this.parts.journal.sideFolder, "checkpoints", "snapshot", name);
  }
}

/** For a path that has gone, when its folder last changed. */
function changedAt(path: string): number {
  const info = unlessThrown(() => lstat(path));
  return info ? (info.ctime ?? info.mtime)?.getTime() ?? 0 : changedAt(dirname(path));
}
