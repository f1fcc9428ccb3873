/** One conversation: it wires the parts to each other, opens them and closes them. It names no feature. @module */
import { ignore } from "../base/async.ts";
import { sessionNotFound } from "../base/failure.ts";
import { logFailure } from "../base/log.ts";
import { groupExists } from "../base/processes.ts";
import type { Description, Input, ModelRef } from "../channel/protocol.ts";
import type { SessionFolders } from "../history/folders.ts";
import { recordsOf, type TaskRecord } from "../history/records.ts";
import type { SessionFile } from "../history/session_file.ts";
import type { Launch } from "../pi/launcher.ts";
import type { PiListener, PiProcess } from "../pi/process.ts";
import type { Sandbox } from "../workspace/sandbox/sandbox.ts";
import { Edits } from "./changes/edits.ts";
import type { AgentSpec, Role, Self, SessionContext, Subagent } from "./context.ts";
import type { Editor } from "./editor.ts";
import type { Card, Ending, SessionEvent } from "./events.ts";
import type { Feature, FeatureSet } from "./feature.ts";
import { Confinement } from "./guard/confinement.ts";
import { Hider } from "./guard/hider.ts";
import type { Leases } from "./host/leases.ts";
import type { Providers } from "./host/providers.ts";
import { Asker } from "./output/asker.ts";
import { Links } from "./output/links.ts";
import { Output } from "./output/output.ts";
import { Choices } from "./pi/choices.ts";
import { Conversation } from "./pi/conversation.ts";
import { Journal } from "./pi/journal.ts";
import { PiLink } from "./pi/link.ts";
import { Memory } from "./pi/memory.ts";
import { piListener } from "./pi/listener.ts";
import type { SessionSettings, Setup } from "./setup.ts";
import { Shell } from "./shell.ts";
import { messagesOf } from "./transcript/branches.ts";
import { describeCall } from "./transcript/cards.ts";
import type { OpenCards } from "./transcript/open_cards.ts";
import { replay, type ReplayOptions } from "./transcript/replay.ts";
import { Transcript } from "./transcript/transcript.ts";
import { Commands } from "./turn/commands.ts";
import { textPrompt } from "./turn/prompt.ts";
import { TurnQueue } from "./turn/queue.ts";
import type { Turn } from "./turn/turn.ts";
import { Workplace } from "./workplace.ts";

/** What a session needs of the connection that it belongs to. */
export interface SessionHost<F extends FeatureSet> {
  readonly settings: SessionSettings;
  readonly folders: SessionFolders;
  readonly providers: Providers;
  readonly sandbox: Sandbox;
  /** Subagents at any depth, by id. */
  readonly children: Map<string, Session<F>>;
  createFeatures(context: SessionContext, parent?: F): F;
  launch(launch: Launch, listener: PiListener): Promise<PiProcess>;
  piStarted(session: Session<F>): void;
  readonly leases: Leases;
  isOpen(id: string): boolean;
  touch(session: Session<F>): void;
  turnEnded(session: Session<F>, ending: Ending): void;
}

export interface SessionOptions<F extends FeatureSet> {
  setup: Setup;
  editor: Editor;
  /** The stored session to go on with. */
  file?: SessionFile;
  /** For a subagent: who started it, its id, the folder for its file, and its role. */
  child?: { parent: Session<F>; id: string; folder: string; role?: Role };
}

/** Each part is given this object, under a type that names only what that part uses. */
export class Session<F extends FeatureSet> implements SessionContext, Self, Subagent {
  readonly self: Self = this;
  readonly openedAt: number = Date.now();
  readonly parent?: Session<F>;
  readonly depth: number;
  readonly role?: Role;
  readonly settings: SessionSettings;
  readonly folders: SessionFolders;
  readonly providers: Providers;
  readonly editor: Editor;
  readonly pi: PiLink;
  readonly out: Output;
  readonly transcript: Transcript;
  readonly cards: OpenCards;
  readonly workplace: Workplace;
  readonly choices: Choices;
  readonly edits: Edits;
  readonly sandbox: Sandbox;
  readonly confinement: Confinement;
  readonly hider: Hider = new Hider(this);
  readonly journal: Journal = new Journal(this);
  readonly asker: Asker = new Asker(this);
  readonly links: Links = new Links(this);
  readonly shell: Shell = new Shell(this);
  readonly conversation: Conversation = new Conversation(this);
  readonly commands: Commands = new Commands(this);
  readonly turns: TurnQueue = new TurnQueue(this, {
    stateChanged: () => this.showState(),
    turnEnded: (ending) => this.#turnEnded(ending),
  });
  readonly features: F;
  /** The features, in the order that their hooks run. */
  readonly hooks: Feature[];

  started: Promise<void> = Promise.resolve();
  readonly #host: SessionHost<F>;
  #memory?: Memory;
  #launchArgs: string[] = [];
  #shownCommands?: string;
  #closing?: Promise<void>;

  constructor(host: SessionHost<F>, { setup, editor, file, child }: SessionOptions<F>) {
    const parent = this.parent = child?.parent;
    this.#host = host;
    this.depth = parent ? parent.depth + 1 : 0;
    this.role = child?.role;
    this.settings = host.settings;
    this.folders = host.folders;
    this.providers = host.providers;
    this.sandbox = host.sandbox;
    this.editor = editor;
    this.pi = new PiLink({
      listener: piListener(this),
      launch: (launch, listener) => host.launch(launch, listener),
      plan: () => ({
        ...this.#launch(),
        folder: child?.folder ?? host.folders.forProject(this.workplace.project),
      }),
      claim: () => this.#claim(),
      busy: () => this.turns.piBusy,
      started: (pi, previous) => this.#piStarted(pi, previous),
      described: () => this.#showChoicesAndCommands(),
      appended: (ids) => this.#showAppended(ids),
    }, { sessionId: file?.header.id ?? child?.id ?? "", sessionFile: file?.path });
    this.out = new Output((event) => editor.show(this.id, event), editor.can.deafBetweenTurns && !child);
    this.transcript = new Transcript(
      (event) => this.out.show(event),
      (name, input) => this.#describe(name, input),
      (drawing) => this.journal.appendOrWarn("drawing", drawing),
    );
    this.cards = this.transcript.cards;
    this.cards.hide = (text, callId) => this.hider.hide(text, callId);
    this.confinement = new Confinement(this, parent?.confinement);
    this.workplace = new Workplace(this, setup, file, parent?.workplace);
    this.choices = new Choices(
      this,
      parent ? this.role?.mode ?? "full-access" : host.settings.permissionMode,
      parent?.choices,
    );
    this.edits = new Edits(this, parent?.edits);
    this.features = host.createFeatures(this, parent?.features);
    this.hooks = Object.values(this.features);
    if (file) this.#restore(file);
  }

  get id(): string {
    return this.pi.info.sessionId;
  }

  get rootId(): string {
    return this.parent?.rootId ?? this.id;
  }

  get model(): ModelRef | undefined {
    return this.pi.info.model;
  }

  get tasks(): TaskRecord[] {
    return this.hooks.flatMap((feature) => feature.tasks?.() ?? []).filter(({ state }) => state === "running");
  }

  get closed(): boolean {
    return this.#closing !== undefined;
  }

  /**
   * Starts the first pi, and then runs `settle`. If pi has described itself before, this waits for neither, and a failure
   * shows again at the first prompt.
   */
  async open(settle: () => Promise<void>): Promise<void> {
    await this.#applySetup(this.workplace.setup);
    const memory = this.#memory = new Memory(this.#launch(), this.folders, this.settings.piCommand);
    const recalled = this.workplace.setup.extras.waitForPi === true ? undefined : memory.recall();
    if (recalled) this.pi.assume(recalled);
    const isKnown = this.choices.model !== undefined;
    const starting = this.pi.get().then(settle).catch((error) => {
      if (!this.closed) memory.forget();
      this.#memory = undefined;
      throw error;
    });
    if (isKnown) this.started = starting.catch(ignore);
    else await starting;
  }

  /** Applies the editor's set-up and makes sure of a pi that fits it. If that fails, the old set-up stays. */
  async setUp({ setup = this.workplace.setup, restart }: { setup?: Setup; restart?: boolean } = {}): Promise<void> {
    await this.started;
    const { workplace, pi } = this;
    const before = { setup: workplace.setup, args: this.#launchArgs, cwd: workplace.roots.cwd };
    try {
      await this.#applySetup(setup);
      const differs = restart || String(this.#launchArgs) !== String(before.args) || workplace.roots.cwd !== before.cwd;
      await (differs && pi.running ? pi.restart() : pi.get());
      await this.conversation.sync();
    } catch (error) {
      if (pi.running) await this.#applySetup(before.setup).catch(ignore);
      this.#launchArgs = before.args;
      throw error;
    }
  }

  /** The editor knows the session now, so it can be told of what has happened and of how things stand. */
  announce(): void {
    if (this.closed) return;
    this.out.release("unannounced");
    this.repeatCommands();
    for (const feature of this.hooks) feature.opened?.();
  }

  repeatCommands(): void {
    this.#shownCommands = "";
    this.#showCommands();
  }

  showState(): void {
    this.out.showState(this.turns.state, this.tasks);
    this.#host.touch(this);
  }

  replay(file: SessionFile, options: ReplayOptions = {}): Promise<void> {
    const { from, show = (event: SessionEvent) => this.editor.show(this.id, event) } = options;
    return replay(file, {
      from,
      show,
      backlog: () => this.editor.backlog(),
      describer: (name, input) => this.#describe(name, input),
      afterCall: (card) => this.#replayCall(card, file, show),
    });
  }

  /** Shows all of an open session again, to an editor that has forgotten it. `announce` then lets new events through. */
  async showAgain(beforeReplay: () => void): Promise<void> {
    const live = this.out.turnSoFar;
    const file = this.journal.read();
    this.out.hold("unannounced");
    this.out.dropHistory();
    this.asker.askAgain();
    this.turns.echoWaiting();
    beforeReplay();
    const liveIds = new Set(live.flatMap((event) => "id" in event ? event.id : []));
    const turnStart = messagesOf(file?.branch ?? []).find(({ id }) => liveIds.has(id))?.index;
    if (file) await this.replay({ ...file, branch: file.branch.slice(0, turnStart) });
    const show = (event: SessionEvent): void => this.editor.show(this.id, event);
    for (const event of live) {
      // A task keeps its own history.
      if (!("card" in event && event.card.task)) show(event);
      else if (file && event.type === "tool" && event.changed.task) {
        await this.#replayCall({ ...event.card }, file, show);
      }
    }
  }

  get idle(): boolean {
    return this.turns.idle && !this.asker.pending && this.tasks.length === 0;
  }

  spawn({ id, folder, editor, instructions, role, file }: AgentSpec): Subagent {
    const choice = role?.model ? this.choices.findModel(role.model) : {};
    const setup = { ...this.workplace.setup, instructions };
    const child = new Session(this.#host, { setup, editor, file, child: { parent: this, id, folder, role } });
    child.choices.inherit({ ...this.pi.info, ...choice });
    if (!file) this.#host.children.set(id, child);
    return child;
  }

  async start(task: string, signal: AbortSignal): Promise<Turn> {
    await this.setUp();
    signal.throwIfAborted();
    this.announce();
    return this.turns.prompt(textPrompt(task), { prompted: true }).turn;
  }

  /** Cancels one call, or the task that its card shows. Says whether there was one. */
  cancelCall(cardId: string): boolean {
    if (this.hooks.some((feature) => feature.stop?.(cardId))) return true;
    const id = this.cards.callIdOf(cardId);
    if (id === undefined || !this.cards.get(id)?.cancellable) return false;
    this.cards.markCancelled(id);
    this.pi.running?.extension.notify("cancelTool", { id });
    return true;
  }

  /** Gives up pi until it is next needed. */
  sleep(): Promise<void> {
    for (const feature of this.hooks) feature.sleep?.();
    return this.pi.sleep();
  }

  /** Lets another Pier have the session, unless that would cut something short. Background commands go with it. */
  async handOver(): Promise<void> {
    const isFree = (): boolean =>
      this.turns.idle && !this.asker.pending && this.tasks.every(({ kind }) => kind === "shell");
    // A job that a command or an extension has left running leads a group. A language server and its like do not.
    if (!isFree() || [...this.pi.running?.children ?? []].some(groupExists)) return;
    await this.pi.handOver(isFree, () => {
      for (const feature of this.hooks) (feature.handOver ?? feature.sleep)?.call(feature);
      this.#host.leases.release(this.id);
    });
  }

  close(): Promise<void> {
    return this.#closing ??= this.#close();
  }

  async #close(): Promise<void> {
    this.turns.cancel();
    this.asker.withdrawAll();
    if (!this.pi.running) await this.pi.close();
    await this.turns.inOrder(ignore);
    await this.closeFeatures(this.#host.isOpen(this.id));
    await this.edits.close();
    await this.pi.close();
    this.out.hold("unannounced");
    // The Pier that it was handed to may be working in the same scratch folder.
    if (!this.#isHandedOver) this.workplace.close();
    this.#host.children.delete(this.id);
  }

  async closeFeatures(forGood: boolean): Promise<void> {
    const closings = this.hooks.map((feature) => Promise.try(() => feature.close?.(forGood)));
    await Promise.all(closings.map((closing) => closing.catch(logFailure("close a feature"))));
  }

  async #applySetup(setup: Setup): Promise<void> {
    this.workplace.update(setup);
    const needs = await Promise.all(this.hooks.map((feature) => feature.setUp?.()));
    this.#launchArgs = needs.flatMap((need) => need?.args ?? []);
    if (!this.pi.file) this.workplace.settle(needs.some((need) => need?.scratch));
  }

  #launch(): Launch {
    return { cwd: this.workplace.piFolder(), args: [...this.settings.piArgs, ...this.#launchArgs] };
  }

  async #replayCall(card: Card, file: SessionFile, show: (event: SessionEvent) => void): Promise<void> {
    for (const feature of this.hooks) if (feature.replay) await feature.replay(card, file, show);
  }

  get #isHandedOver(): boolean {
    return this.#host.isOpen(this.id) && !this.#host.leases.has(this.id);
  }

  async #claim(): Promise<void> {
    if (!this.#isHandedOver) return;
    await this.#host.leases.take(this.id);
    const file = this.journal.read();
    if (!file) {
      this.#host.leases.release(this.id);
      throw sessionNotFound(this.id);
    }
    this.#restore(file);
    for (const feature of this.hooks) feature.opened?.();
  }

  #restore(file: SessionFile): void {
    // Whoever can write to the project can write a file that lies in it.
    this.choices.restore(file, { mayLoosen: !this.workplace.roots.contains(file.path) });
    for (const { key, messageId } of recordsOf("prompt", file.branch)) {
      this.turns.rememberKey(key, Promise.resolve(messageId));
    }
    this.transcript.continueFrom(file.branch);
    for (const feature of this.hooks) feature.restore?.(file);
  }

  async #piStarted(pi: PiProcess, previous: Description): Promise<void> {
    this.#memory?.keep(this.pi.info, { isNew: !this.pi.file });
    this.#memory = undefined;
    this.#host.piStarted(this);
    // A prompt goes to the model that its writer saw, also if that was only pi's last description.
    if (previous.version || this.turns.current) this.choices.inherit(previous);
    await this.conversation.sync();
    for (const feature of this.hooks) await feature.piStarted?.(pi);
    this.#showChoicesAndCommands();
  }

  async #showAppended(ids: Set<string>): Promise<void> {
    const file = this.journal.read();
    if (!file) return;
    this.transcript.continueFrom(file.branch);
    await this.replay(file, { from: ({ id }) => ids.has(id), show: (event) => this.out.show(event) });
  }

  #turnEnded(ending: Ending): void {
    if (this.closed) return;
    // A pi reads the credentials as it starts, so the next one sees a login made in the meantime.
    if (ending.reason === "error" && ending.failure.kind === "auth") this.pi.sleep().catch(ignore);
    this.conversation.syncSoon();
    this.#host.turnEnded(this, ending);
  }

  #showChoicesAndCommands(): void {
    this.choices.show();
    this.#showCommands();
  }

  #showCommands(): void {
    if (this.#shownCommands === undefined) return;
    const commands = this.commands.advertised;
    if (JSON.stringify(commands) !== this.#shownCommands) this.out.show({ type: "commands", commands });
    this.#shownCommands = JSON.stringify(commands);
  }

  #describe(name: string, input: Input | undefined): Partial<Card> {
    for (const feature of this.hooks) {
      const look = feature.describe?.(name, input);
      if (look) return look;
    }
    return describeCall(this.workplace.roots, name, input);
  }
}
