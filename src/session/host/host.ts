/** The sessions of one connection: opens, finds and closes them, and holds what they share. @module */
import { ignore, Lane, onAbort } from "../../base/async.ts";
import { stat } from "../../base/disk.ts";
import { homeDir } from "../../base/environment.ts";
import { Failure, folderGone, messageOf, sessionNotFound } from "../../base/failure.ts";
import { Catalog, type Stored } from "../../history/catalog.ts";
import { SessionFolders } from "../../history/folders.ts";
import { lastRecord } from "../../history/records.ts";
import { readSessionFile, type SessionFile } from "../../history/session_file.ts";
import { saveCodeSoon } from "../../loader/saving.ts";
import type { Launch, PiLauncher } from "../../pi/launcher.ts";
import type { PiListener, PiProcess } from "../../pi/process.ts";
import { folderKey } from "../../workspace/roots.ts";
import { Sandbox } from "../../workspace/sandbox/sandbox.ts";
import type { Needs, SessionContext } from "../context.ts";
import type { Editor } from "../editor.ts";
import type { Ending } from "../events.ts";
import type { FeatureSet } from "../feature.ts";
import type { SessionHandle } from "../handle.ts";
import { Session, type SessionHost } from "../session.ts";
import type { SessionSettings, Setup } from "../setup.ts";
import { Leases } from "./leases.ts";
import { Providers } from "./providers.ts";
import { Sleep } from "./sleep.ts";
import { Standbys } from "./standbys.ts";

export interface Runtime<F> {
  settings: SessionSettings;
  launcher: PiLauncher;
  createFeatures(context: SessionContext, parent?: F): F;
}

const MAX_SESSIONS = 200;

export class Host<F extends FeatureSet> implements SessionHost<F> {
  readonly settings: SessionSettings;
  readonly createFeatures: Runtime<F>["createFeatures"];
  readonly folders: SessionFolders;
  readonly catalog: Catalog;
  readonly providers: Providers = new Providers();
  /** Subagents at any depth, by id. */
  readonly children = new Map<string, Session<F>>();
  /** Told when a session opens, closes or changes state. */
  readonly watchers = new Set<(session: SessionHandle<F>, ending?: Ending) => void>();
  readonly leases: Leases;
  readonly sandbox: Sandbox;
  readonly #standbys: Standbys;
  readonly #open = new Map<string, Session<F>>();
  readonly #opening = new Set<Session<F>>();
  readonly #lanes = new Map<string, Lane>();
  readonly #sleep: Sleep;

  constructor({ settings, launcher, createFeatures }: Runtime<F>, readonly editor: Editor) {
    this.settings = settings;
    this.createFeatures = createFeatures;
    this.#standbys = new Standbys(
      launcher,
      settings.piArgs,
      () => this.#opening.size > 0 || this.open.some(({ turns }) => !turns.idle),
    );
    this.sandbox = new Sandbox(settings.sandbox);
    this.leases = new Leases(editor, async (id) => await this.#find(id)?.handOver());
    this.folders = new SessionFolders(settings.piArgs);
    this.catalog = new Catalog(this.folders);
    this.#sleep = new Sleep(settings.idleSleep * 60_000);
  }

  get open(): SessionHandle<F>[] {
    return [...this.#open.values()].filter((session) => !session.closed);
  }

  readonly find: (id: string) => SessionHandle<F> | undefined = (id) => this.#find(id);

  #find(id: string): Session<F> | undefined {
    const session = this.#open.get(id);
    return session?.closed ? undefined : session;
  }

  /** Also true while it is closing. */
  isOpen(id: string): boolean {
    return this.#open.has(id);
  }

  /** An open session that the editor may make requests of. */
  get(id: string): SessionHandle<F> {
    this.refuseChild(id);
    const session = this.#find(id);
    if (!session) throw sessionNotFound(id);
    this.#sleep.touch(session);
    return session;
  }

  /** The same, or a subagent's session. */
  getAny(id: string): SessionHandle<F> {
    return this.children.get(id) ?? this.get(id);
  }

  /** Cancels a session's turns, or stops a subagent. */
  cancel(id: string): void {
    const parent = this.children.get(id)?.parent;
    if (parent) parent.cancelCall(id);
    else this.find(id)?.turns.cancel();
  }

  /** A stored session that can be replayed without a pi. */
  unopened(stored: Stored): { session: Pick<Session<F>, "replay" | "closeFeatures">; file: SessionFile } {
    const file = readSessionFile(stored.path);
    const setup = { cwd: stored.cwd, additionalDirectories: [], mcpServers: [], extras: {} };
    return { session: new Session(this, { setup, editor: this.editor, file }), file };
  }

  refuseChild(id: string): void {
    if (this.children.has(id) || this.editor.isChild(id)) {
      throw new Failure("invalid", "Cannot do that to a subagent's session: it can only be cancelled");
    }
  }

  stored(id: string, cwd?: string): Stored {
    this.refuseChild(id);
    const stored = this.catalog.find(id, cwd ?? this.find(id)?.workplace.project);
    if (!stored) throw sessionNotFound(id);
    return stored;
  }

  async create(setup: Setup, signal: AbortSignal): Promise<SessionHandle<F>> {
    return await this.#admit({ setup }, signal, async (session) => {
      await session.open(() => settleNew(session));
      await this.leases.take(session.id);
    });
  }

  /** Opens a stored session, or takes up one that is open. With `beforeReplay`, it shows the history too. */
  resume(
    id: string,
    setup: Setup,
    { beforeReplay, signal }: { beforeReplay?(): void; signal: AbortSignal },
  ): Promise<SessionHandle<F>> {
    return this.inOrder(id, async () => {
      const open = this.#find(id);
      if (open) return await this.#reuse(open, this.#inFolder(open.workplace.project, setup), beforeReplay);
      const stored = this.stored(id, setup.cwd);
      await this.leases.take(id);
      using held = new DisposableStack();
      held.defer(() => this.isOpen(id) || this.leases.release(id));
      const file = readSessionFile(stored.path);
      const own = this.#inFolder(stored.cwd, setup, file);
      return await this.#admit({ setup: own, file }, signal, async (session) => {
        // pi starts while the editor reads.
        const starting = session.open(async () =>
          void await session.choices.fallBack({ isPrompted: !session.turns.idle })
        );
        starting.catch(ignore);
        if (beforeReplay) await new Promise(setImmediate).then(beforeReplay).then(() => session.replay(file));
        await starting;
        if (own.elsewhere) {
          session.out.notify("warning", `This thread belongs to ${own.cwd}, and goes on working there`);
        }
      });
    });
  }

  /** Cancels at once; the rest waits for an open or a rename that is under way. */
  close(id: string): Promise<void> {
    this.refuseChild(id);
    this.#find(id)?.close().catch(ignore);
    return this.inOrder(id, () => this.closeNow(id));
  }

  /** `close`, for a job that already has its turn. */
  async closeNow(id: string): Promise<void> {
    const session = this.#open.get(id);
    if (!session) return;
    try {
      await session.close();
    } finally {
      this.#open.delete(id);
      this.leases.release(id);
      this.#sleep.forget(session);
      for (const watcher of this.watchers) watcher(session);
    }
  }

  async closeAll(): Promise<void> {
    this.#standbys.close();
    await Promise.allSettled([
      ...this.#open.keys().map((id) => this.close(id)),
      ...this.#opening.values().map((session) => session.close()),
    ]);
    this.sandbox.close();
  }

  /** Runs the jobs that open, close or change one session one at a time. */
  inOrder<T>(id: string, job: () => T | Promise<T>): Promise<T> {
    const lane = this.#lanes.getOrInsertComputed(id, () => new Lane());
    return lane.run(job).finally(() => lane.idle && this.#lanes.get(id) === lane && this.#lanes.delete(id));
  }

  launch(launch: Launch, listener: PiListener): Promise<PiProcess> {
    return this.#standbys.launch(launch, listener);
  }

  piStarted({ id, pi, workplace }: Session<F>): void {
    this.#standbys.sessionStarted(id, { cwd: workplace.piFolder(), extensions: pi.info.globalExtensions });
  }

  /** Asks a pi of no session, which has just read the credentials. */
  async probe<T>(ask: (pi: PiProcess) => Promise<T>): Promise<T> {
    const listener = { calls: {} as PiListener["calls"], event: ignore, exited: ignore, backlog: ignore };
    const args = [...this.settings.piArgs, "--no-session", "--no-approve"];
    const pi = await this.launch({ cwd: homeDir(), args }, listener);
    try {
      await pi.listening;
      await pi.extension.call("routeProviders", this.providers.routes);
      return await ask(pi);
    } finally {
      void pi.stop();
      this.#standbys.probed();
    }
  }

  touch(session: Session<F>): void {
    if (session.parent) return;
    if (this.#open.has(session.id)) this.#sleep.touch(session);
    for (const watcher of this.watchers) watcher(session);
  }

  turnEnded(session: Session<F>, ending: Ending): void {
    this.#standbys.turnEnded();
    saveCodeSoon("answered");
    for (const watcher of this.watchers) watcher(session, ending);
  }

  async #admit(
    options: { setup: Setup; file?: SessionFile },
    signal: AbortSignal,
    start: (session: Session<F>) => Promise<void>,
  ): Promise<Session<F>> {
    if (this.#open.size + this.#opening.size >= MAX_SESSIONS) {
      throw new Failure("refused", `Cannot open more than ${MAX_SESSIONS} sessions at once: close one first`);
    }
    const session = new Session(this, { ...options, editor: this.editor });

    this.#opening.add(session);
    const stopListening = onAbort(signal, () => void session.close());
    try {
      await start(session);
      this.#open.set(session.id, session);
      if (session.closed) {
        await this.closeNow(session.id);
        throw new Failure("cancelled", "The request was cancelled");
      }
      // A rename or an archive needs the file that pi names.
      void this.inOrder(session.id, () => session.started);
      this.touch(session);
      return session;
    } catch (error) {
      await session.close();
      throw error;
    } finally {
      this.#opening.delete(session);
      stopListening();
    }
  }

  async #reuse(session: Session<F>, setup: Setup, beforeReplay?: () => void): Promise<Session<F>> {
    if (!beforeReplay && JSON.stringify(setup) === JSON.stringify(session.workplace.setup)) return session;
    const { turns, out } = session;
    const isBusy = !turns.idle;
    // The replay will show whatever a restart finds in the file.
    if (beforeReplay) out.hold("unannounced");
    const settingUp = turns.inOrder(() => session.setUp({ setup }));
    try {
      // A turn may take hours, or wait for an answer that the editor can give only once it has the session.
      if (isBusy) {
        settingUp.catch((error) => out.notify("warning", "The session keeps its old set-up", messageOf(error)));
      } else await settingUp;
      if (beforeReplay) await session.showAgain(beforeReplay);
    } catch (error) {
      out.release("unannounced");
      throw error;
    }
    return session;
  }

  /** The set-up for a session that belongs to `cwd`. */
  #inFolder(cwd: string, setup: Setup, file?: SessionFile): Setup {
    if (file && !stat(cwd) && !lastRecord("workspace", file.entries)?.remote) throw folderGone("open the session", cwd);
    if (folderKey(cwd) === folderKey(setup.cwd)) return setup;
    if (this.editor.can.loadsInOwnFolder && stat(cwd)) {
      return { ...setup, cwd, additionalDirectories: [], elsewhere: true };
    }
    const remedy = "fork it to work elsewhere";
    throw new Failure("invalid", `Cannot open the session in "${setup.cwd}" as it belongs to "${cwd}": ${remedy}`);
  }
}

async function settleNew({ choices, out, pi, turns }: Needs<"choices" | "out" | "pi" | "turns">): Promise<void> {
  const { modelsProblem } = pi.info;
  if (!await choices.fallBack({ isPrompted: !turns.idle })) {
    if (choices.localProblem) throw choices.localProblem;
    throw modelsProblem
      ? new Failure("refused", `Cannot start a session as pi has no model: ${modelsProblem}`)
      : new Failure("auth", "Cannot start a session as no model has a credential");
  }
  if (modelsProblem) out.notify("warning", "Some of pi's models did not load", modelsProblem);
}
