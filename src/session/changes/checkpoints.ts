/**
 * Finds out what a session's calls, and its subagents', change on disk, by looking before and after each.
 * Invariant: what changes while no call runs is not the agent's, and a call starts only once its "before" is on disk. @module
 */
import { basename, dirname, join } from "node:path";
import { Lane } from "../../base/async.ts";
import { remove, statePath } from "../../base/disk.ts";
import { Failure, messageOf, unlessThrown } from "../../base/failure.ts";
import { logFailure } from "../../base/log.ts";
import { checkpointFolder, CheckpointWriter } from "../../history/checkpoint_store.ts";
import type { SessionFolders } from "../../history/folders.ts";
import { isNotable } from "../../permissions/territory.ts";
import { lstat } from "../../workspace/file_state.ts";
import { isProtectedName } from "../../workspace/protected.ts";
import { isWithin, realPath } from "../../workspace/roots.ts";
import { contentOf, type Uncovered } from "../../workspace/snapshot/differences.ts";
import { type Difference, Snapshot } from "../../workspace/snapshot/snapshot.ts";
import { GAPS } from "../../workspace/snapshot/walk.ts";
import type { Output } from "../output/output.ts";
import type { Journal } from "../pi/journal.ts";
import type { Workplace } from "../workplace.ts";
import { type Pending, PendingNote } from "./pending.ts";
import { takeBack, type Warden } from "./take_back.ts";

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
  origin: Pick<Pending, "turn" | "toolCallId">;
  /** Set if it runs in the sandbox. */
  warden?: Warden;
  record(checkpoint: CheckpointWriter, options: { unsure: boolean }): Promise<void>;
}

/** Those of all the sessions in this process that have a snapshot. */
const watching = new Set<Checkpoints>();
const MISSED = "what a command changed here could not be stored";

export class Checkpoints {
  /** The real paths that the agent has changed, and the files beyond an undo that it has made, since the session was opened. */
  readonly changed: Set<string> = new Set();
  readonly made: Set<string> = new Set();
  readonly #lane = new Lane();
  readonly #pending = new PendingNote(() => this.#path("pending.json"));
  readonly #calls = new Set<Work>();
  readonly #background = new Set<Work>();
  /** Files that Pier is writing, and records by itself. */
  readonly #held = new Set<string>();
  /** Files that a tool has edited, which are covered even if they are ignored. */
  readonly #edited = new Set<string>();
  readonly #said = new Set<string>();
  #taken?: { snapshot: Snapshot; roots: string };
  #problem?: unknown;
  /** The work whose changes could not be stored, until that has been. */
  #missed?: Work;
  /** A file that is older than this turn cannot be its work. */
  #turn = { id: "", since: 0, gapsNoted: false };

  /** @param bystander Takes the changes that may as well be the user's. */
  constructor(private readonly parts: Parts, private readonly bystander: () => Work) {}

  /** By root in which nothing is covered, why. */
  get gaps(): Map<string, string> {
    const { remote, roots } = this.parts.workplace;
    const why = remote ? "it is not on this machine" : this.#problem && messageOf(this.#problem);
    return why ? new Map(roots.real.map((root) => [root, String(why)])) : this.#taken?.snapshot.gaps ?? new Map();
  }

  /** Whether there is a snapshot of this real root. */
  covers(root: string): boolean {
    return this.#taken !== undefined && !this.gaps.has(root);
  }

  /** The protected files, secrets and folders of packages in the roots, if there is a snapshot. */
  get notable(): string[] {
    return this.#taken?.snapshot.notable() ?? [];
  }

  /** For each real path, why a change to it could not be undone, or `undefined` if it could. */
  async gapsAt(paths: string[]): Promise<(string | undefined)[]> {
    let gaps: (string | undefined)[] | undefined;
    await this.#inOrder(async () => {
      const isStale = !this.#isCurrent || paths.some((path) => unlessThrown(() => lstat(path))?.isDirectory);
      if (isStale) await (this.#calls.size === 0 ? this.#catchUp() : this.#recordSoFar(await this.#look()));
      const snapshot = this.#taken?.snapshot;
      const guarded = this.notable.filter((path) => isProtectedName(basename(path)));
      const gapAt = async (path: string): Promise<string | undefined> =>
        await snapshot?.gapAt(path) ??
          (guarded.some((inner) => isWithin(path, inner)) ? "it holds protected files" : undefined);
      if (snapshot) gaps = await Promise.all(paths.map(gapAt));
    });
    return gaps ?? paths.map(() => [...this.gaps.values()][0] ?? GAPS.outside);
  }

  /** The same, but only if one of them lies in a root that is not covered at all. */
  async gapIn(paths: string[]): Promise<string | undefined> {
    await this.gapsAt([]);
    const covered = this.parts.workplace.roots.real.filter((root) => this.covers(root));
    const exposed = paths.filter((path) => !covered.some((root) => isWithin(root, path)));
    return [...this.gaps].find(([root]) => exposed.some((path) => isWithin(root, path)))?.[1];
  }

  begin(call: Work): Promise<void> {
    return this.#inOrder(async () => {
      if (call.origin.turn !== this.#turn.id) {
        this.#turn = { id: call.origin.turn, since: Date.now(), gapsNoted: false };
      }
      try {
        if (this.#calls.size === 0) await this.#catchUp();
      } finally {
        this.#calls.add(call);
      }
    });
  }

  end(call: Work): Promise<void> {
    return this.#inOrder(async () => {
      if (!this.#calls.has(call)) return;
      this.#missed ??= call;
      await this.#record(await this.#look().finally(() => this.#calls.delete(call)), call);
      if (this.#missed === call) this.#missed = undefined;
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
      if (!this.#background.has(command)) return;
      const differences = await this.#look().finally(() => this.#background.delete(command));
      await (unsure ? this.#recordSoFar(differences) : this.#record(differences, command));
    });
  }

  /** Records what the work under way has changed so far. */
  flush(): Promise<void> {
    return this.#inOrder(async () => {
      const missed = this.#missed;
      if (missed) {
        await this.#record([], missed, { also: { path: this.parts.workplace.roots.cwd, why: MISSED, lost: true } });
      }
      this.#missed = undefined;
      if (this.#isBusy) await this.#recordSoFar(await this.#look());
    });
  }

  /** Keeps Pier's own writes to these real paths from being taken for those of a command, in any of its threads. */
  async hold(paths: string[], { byTool }: { byTool: boolean }): Promise<AsyncDisposable> {
    for (const path of byTool ? paths : []) {
      this.#edited.add(path);
      this.changed.add(path);
    }
    const held = new AsyncDisposableStack();
    for (const one of new Set([this, ...watching])) held.defer(await one.#hold(paths));
    return held;
  }

  /** Records what the work of a Pier that was killed had changed. */
  recover(workOf: (origin: Work["origin"]) => Work): Promise<void> {
    return this.#inOrder(async () => {
      const pending = !this.#taken && this.#pending.read();
      if (!pending) return;
      this.#taken = { snapshot: this.#newSnapshot(), roots: "" };
      await this.#taken.snapshot.reopen();
      const differences = await this.#look();
      const [work, isSure] = [workOf(pending), ({ path }: Difference): boolean => pending.isCalls(path)];
      this.#turn.since = pending.since;
      await this.#record(differences.filter(isSure), work);
      await this.#record(differences.filter((difference) => !isSure(difference)), work, { unsure: true });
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

  #newSnapshot(): Snapshot {
    const { folders, journal: { sideFolder } } = this.parts;
    const own = [statePath(), folders.agentDir, dirname(sideFolder), dirname(dirname(sideFolder))];
    watching.add(this);
    return new Snapshot(this.#path(), own.map((path) => realPath(path)), isNotable);
  }

  async #hold(paths: string[]): Promise<() => Promise<void>> {
    const lookAtThem = (): Difference[] => this.#isBusy && this.#taken?.snapshot.updateFiles(paths) || [];
    await this.#inOrder(() => this.#recordSoFar(lookAtThem()));
    for (const path of paths) this.#held.add(path);
    return () =>
      this.#inOrder(() => {
        for (const path of paths) this.#held.delete(path);
        lookAtThem();
      });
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
      this.#taken = { snapshot: this.#newSnapshot(), roots: String(roots.real) };
      await this.#taken.snapshot.take(roots.real);
    }
    this.#taken?.snapshot.cover([...this.#edited]);
    this.#problem = undefined;
  }

  async #look(): Promise<Difference[]> {
    const snapshot = this.#taken?.snapshot;
    if (!snapshot) return [];
    const update = async (): Promise<Difference[]> =>
      (await snapshot.update()).filter(({ path }) => !this.#held.has(path));
    const differences = await update();
    // A call that the user has let run outside may have made anything.
    const mayBeApproved = [...this.#calls].some(({ warden }) => !warden);
    const warden = mayBeApproved
      ? undefined
      : [...this.#calls, ...this.#background].find(({ warden }) => warden)?.warden;
    if (!warden || !await takeBack(snapshot, differences, warden, this.parts.journal.sideFolder)) return differences;
    return [...differences, ...await update()].filter(({ path }) => !warden.forbids(path));
  }

  #recordSoFar(differences: Difference[]): Promise<void> | void {
    if (differences.length === 0) return;
    const [call] = this.#calls;
    return this.#record(differences, call ?? this.bystander(), { unsure: !call });
  }

  async #record(
    differences: Difference[],
    work: Work,
    { unsure = false, also }: { unsure?: boolean; also?: Uncovered } = {},
  ): Promise<void> {
    const { journal, workplace: { roots } } = this.parts;
    using checkpoint = new CheckpointWriter(journal.sideFolder);
    for (const [path, why] of this.#turn.gapsNoted ? [] : this.gaps) checkpoint.add({ path: roots.respell(path), why });
    this.#turn.gapsNoted = true;
    if (also) checkpoint.add(also);
    for await (
      const change of this.#taken ? contentOf(this.#taken.snapshot, differences, unsure ? 0 : this.#turn.since) : []
    ) {
      if (!unsure || !("why" in change)) checkpoint.add({ ...change, path: roots.respell(change.path) });
    }
    for (const { path, before, after } of unsure ? [] : differences) {
      this.changed.add(path);
      if (
        after.gap && after.type === "file" && "stamp" in before && !before.type && (after.born ?? 0) >= this.#turn.since
      ) this.made.add(path);
    }
    if (checkpoint.isEmpty) return;
    checkpoint.save();
    await work.record(checkpoint, { unsure });
  }

  #markPending(): void {
    const [work] = [...this.#calls, ...this.#background];
    if (!work || !this.#taken) return this.#pending.clear();
    this.#taken.snapshot.save();
    this.#pending.write({ ...work.origin, since: this.#turn.since, unsure: this.#calls.size === 0 });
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
    watching.delete(this);
    if (!this.#taken) return;
    this.#taken.snapshot[Symbol.dispose]();
    this.#taken = undefined;
    Promise.try(() => remove(this.#path())).catch(logFailure("remove a snapshot"));
  }

  #path(name = ""): string {
    return join(this.parts.journal.sideFolder, "checkpoints", "snapshot", name);
  }
}
