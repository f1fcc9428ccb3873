/** One conversation. It joins pi, the editor and the features, and leaves each job to the part that owns it. @module */
import type { Description, Input, Loadout } from "../channel/protocol.ts";
import { ignore, Lane } from "../base/async.ts";
import { messageOf } from "../base/failure.ts";
import { logFailure } from "../base/log.ts";
import { ChangeWriter } from "../history/change_store.ts";
import { lastRecord, type Records, recordsOf, type RecordType, type TaskRecord } from "../history/records.ts";
import { readSessionFile, type SessionFile } from "../history/session_file.ts";
import type { Launch } from "../pi/launcher.ts";
import type { PiProcess } from "../pi/process.ts";
import type { FileChange } from "../workspace/changes.ts";
import type { Files } from "../workspace/files.ts";
import type { Roots } from "../workspace/roots.ts";
import { describeCall } from "./transcript/cards.ts";
import { Choices } from "./pi/choices.ts";
import { advertisedCommands } from "./turn/commands.ts";
import type { Editor } from "./editor.ts";
import type { Card, Ending, Notice, SessionEvent } from "./events.ts";
import type { Feature, HostedTool } from "./feature.ts";
import { Title } from "../features/title.ts";
import { Feed } from "./output/output.ts";
import { PiLink } from "./pi/link.ts";
import { linkOwner } from "./pi/owner.ts";
import { Place } from "./workplace.ts";
import { isMode, stricter } from "../permissions/modes.ts";
import { Questions } from "./output/asker.ts";
import { type Replay, replay } from "./transcript/replay.ts";
import type { Sessions } from "./host/host.ts";
import type { Setup } from "./setup.ts";
import { Terminals } from "./shell.ts";
import { Transcript } from "./transcript/transcript.ts";
import { Turns } from "./turn/turns.ts";

export interface SessionOptions {
  setup: Setup;
  editor: Editor;
  /** The stored session to go on with. */
  file?: SessionFile;
  /** For a subagent: who started it, its id, and the folder for its file. */
  child?: { parent: Session; id: string; folder: string };
}

export class Session {
  readonly host: Sessions;
  readonly editor: Editor;
  readonly parent?: Session;
  readonly place: Place;
  readonly pi: PiLink;
  readonly choices: Choices;
  readonly features: Feature[];
  readonly openedAt: number = Date.now();
  readonly turns: Turns = new Turns(this);
  readonly questions: Questions = new Questions(this);
  readonly terminals: Terminals = new Terminals(this);
  readonly transcript: Transcript = new Transcript(
    (event) => this.show(event),
    (name, input) => this.#describe(name, input),
  );
  readonly feed: Feed = new Feed((event) => this.editor.show(this.id, event));
  readonly #syncing = new Lane();
  readonly #changes = new ChangeWriter();
  readonly #childFolder?: string;
  #launchArgs: string[] = [];
  /** What the running pi was last given. */
  #given: { pi?: PiProcess; loadout?: string; routes?: string } = {};
  #shownCommands?: string;
  #closing?: Promise<void>;

  constructor(host: Sessions, { setup, editor, file, child }: SessionOptions) {
    this.host = host;
    this.editor = editor;
    this.parent = child?.parent;
    this.#childFolder = child?.folder;
    this.place = new Place(this, setup, file);
    this.pi = new PiLink(linkOwner(this), { sessionId: file?.header.id ?? child?.id ?? "", sessionFile: file?.path });
    this.choices = new Choices(this, host.settings.permissionMode);
    this.features = host.features.map((create) => create(this));
    if (editor.can.deafBetweenTurns && !child) this.feed.hold("between_turns");
    if (file) this.#restore(file);
  }

  get id(): string {
    return this.pi.info.sessionId;
  }

  get roots(): Roots {
    return this.place.roots;
  }

  get files(): Files {
    return this.place.files;
  }

  get tasks(): TaskRecord[] {
    return this.features.flatMap((feature) => feature.tasks?.() ?? []);
  }

  /** The session that the editor opened, above any subagents. */
  get root(): Session {
    return this.parent?.root ?? this;
  }

  get title(): string | undefined {
    return this.feature(Title).text;
  }

  get closed(): boolean {
    return this.#closing !== undefined;
  }

  feature<T extends Feature>(type: abstract new (...args: never[]) => T): T {
    return this.features.find((feature): feature is T => feature instanceof type)!;
  }

  hostedTool(name: string): HostedTool | undefined {
    return this.#hostedTools().find((tool) => tool.name === name);
  }

  /** Applies the editor's set-up and makes sure of a pi that fits it. If that fails, the old set-up stays. */
  async setUp(setup: Setup = this.place.setup, options: { restart?: boolean } = {}): Promise<void> {
    const before = { setup: this.place.setup, args: this.#launchArgs, cwd: this.roots.cwd };
    const apply = async (setup: Setup): Promise<void> => {
      this.place.update(setup);
      const needs = await Promise.all(this.features.map((feature) => feature.setUp?.()));
      this.#launchArgs = needs.flatMap((need) => need?.args ?? []);
      if (!this.pi.file) this.place.settle(needs.some((need) => need?.scratch));
    };
    try {
      await apply(setup);
      const differs = options.restart || String(this.#launchArgs) !== String(before.args) ||
        this.roots.cwd !== before.cwd;
      await (differs && this.pi.running ? this.pi.restart() : this.pi.get());
      await this.sync();
    } catch (error) {
      if (this.pi.running) await apply(before.setup).catch(ignore);
      this.#launchArgs = before.args;
      throw error;
    }
  }

  launchPlan(): Launch & { folder: string } {
    const folder = this.#childFolder ?? this.host.catalog.folders.forProject(this.place.setup.cwd);
    return { cwd: this.place.piFolder(), args: [...this.host.piArgs, ...this.#launchArgs], folder };
  }

  /** A pi that is ready for a prompt. */
  async prepare(): Promise<PiProcess> {
    const pi = await this.pi.get();
    await pi.started;
    if (this.transcript.compacting) await pi.extension.call("idle");
    await this.sync();

    return pi;
  }

  /** Brings the running pi up to date with the features' tools and instructions, and with the user's choices. */
  sync(): Promise<void> {
    return this.#syncing.run(async () => {
      const pi = this.pi.running;
      if (!pi) return;
      const given = this.#given = this.#given.pi === pi ? this.#given : { pi, routes: "[]" };
      const [loadout, routes] = [this.#loadout(), this.host.providers.routes];
      if (given.loadout !== JSON.stringify(loadout)) await pi.extension.call("configure", loadout);
      given.loadout = JSON.stringify(loadout);
      if (this.turns.runner.busy) return;
      if (given.routes !== JSON.stringify(routes)) {
        await pi.extension.call("routeProviders", routes);
        await this.pi.describe();
      }
      given.routes = JSON.stringify(routes);
      await this.choices.apply(pi);
    });
  }

  /** `sync` for callers that need not wait: the next prompt makes up for a failure. */
  syncSoon(): void {
    this.sync().catch(logFailure("update pi"));
  }

  /** The editor knows the session now, so it can be told of what has happened and of how things stand. */
  announce(): void {
    if (this.closed) return;
    this.feed.release("unannounced");
    this.#shownCommands = "";
    this.showCommands();
    for (const feature of this.features) feature.opened?.();
  }

  /** The session as it is on disk, if pi has written it yet. */
  read(): SessionFile | undefined {
    const { file } = this.pi;
    return file ? readSessionFile(file) : undefined;
  }

  replay(file: SessionFile, options: Partial<Pick<Replay, "from" | "show">> = {}): Promise<void> {
    const { show = (event: SessionEvent) => this.editor.show(this.id, event) } = options;
    return replay(file, {
      ...options,
      show,
      backlog: () => this.editor.backlog(),
      describer: (name, input) => this.#describe(name, input),
      afterCall: async (card) => {
        for (const feature of this.features) if (feature.replay) await feature.replay(card, file, show);
      },
    });
  }

  show(event: SessionEvent): void {
    this.feed.show(event);
  }

  /** Answers a slash command: the one time that anything but the model speaks as the agent. */
  answer(text: string): void {
    this.show({ type: "text", role: "agent", id: `answer-${crypto.randomUUID()}`, text });
  }

  notify(severity: Notice["severity"], title: string, description?: string): void {
    this.show({ type: "notice", notice: { severity, title, description: description || undefined } });
  }

  showState(): void {
    const { state } = this.turns;
    const listening = state.phase !== "idle" && state.prompted;
    // The state goes first, so that the editor has a turn to put the held output into.
    if (listening && this.feed.holds("between_turns")) {
      this.editor.show(this.id, { type: "state", state, background: [] });
    } else this.show({ type: "state", state, background: this.tasks.filter((task) => task.state === "running") });
    if (listening) this.feed.release("between_turns");
    else if (this.editor.can.deafBetweenTurns && !this.parent) this.feed.hold("between_turns");
    this.host.touch(this);
  }

  showCommands(): void {
    if (this.#shownCommands === undefined) return;
    const commands = advertisedCommands(this);
    if (JSON.stringify(commands) !== this.#shownCommands) this.show({ type: "commands", commands });
    this.#shownCommands = JSON.stringify(commands);
  }

  /** For a record that nobody waits for. The user is told if it is lost. */
  recordOrWarn<T extends RecordType>(type: T, data: Records[T]): void {
    this.pi.record(type, data).catch((error) => this.notify("warning", messageOf(error)));
  }

  /** Shows a tool's change on its card, and enters it in the ledger of this session and of those above it. */
  async fileChanged(change: FileChange, callId?: string): Promise<void> {
    await this.parent?.fileChanged(change);
    const id = this.#changes.keep(this.pi.info.sessionFile!, this.id, change);
    const { path, kind } = change;
    const turn = this.turns.current;
    await this.pi.record("edit", { turn: this.turns.latestId, toolCallId: callId, path, kind, id });
    if (callId) this.transcript.cards.addChange(callId, change);
    turn?.edited.set(path, change);
  }

  modeChanged(): void {
    for (const feature of this.features) feature.modeChanged?.();
  }

  turnEnded(ending: Ending): void {
    if (this.closed) return;
    // A pi reads the credentials as it starts, so the next one sees a login made in the meantime.
    if (ending.reason === "error" && ending.failure.kind === "auth") this.pi.sleep().catch(ignore);

    this.syncSoon();
    this.host.turnEnded(this, ending);
  }

  /** Cancels one call, or the task that its card shows. Says whether there was one. */
  cancelCall(cardId: string): boolean {
    if (this.features.some((feature) => feature.stop?.(cardId))) return true;
    const { cards } = this.transcript;
    const id = cards.callIdOf(cardId);
    if (id === undefined || !cards.get(id)?.cancellable) return false;
    cards.markCancelled(id);
    this.pi.running?.extension.notify("cancelTool", { id });
    return true;
  }

  close(): Promise<void> {
    return this.#closing ??= (async () => {
      this.turns.cancel();
      this.questions.withdrawAll();
      if (!this.pi.running) await this.pi.close();
      await this.turns.inOrder(ignore);
      await Promise.all(
        this.features.map((feature) => Promise.try(() => feature.close?.()).catch(logFailure("close a feature"))),
      );
      await this.pi.close();
      this.feed.hold("unannounced");
      this.place.close();
    })();
  }

  #restore(file: SessionFile): void {
    const { path, entries, branch } = file;
    const stored = lastRecord("mode", entries)?.mode;
    const usual = this.choices.mode;
    // Whoever can write to the project can write such a file.
    if (isMode(stored)) this.choices.restoreMode(this.roots.contains(path) ? stricter(stored, usual) : stored);
    const model = branch.findLast((entry) => entry.type === "model_change");
    const level = branch.findLast((entry) => entry.type === "thinking_level_change")?.thinkingLevel;
    this.choices.inherit({
      model: model && { provider: model.provider, id: model.modelId },
      thinkingLevel: level as Description["thinkingLevel"],
    });
    for (const { key, messageId } of recordsOf("prompt", branch)) {
      if (key) this.turns.rememberKey(key, Promise.resolve(messageId));
    }
    this.transcript.continueFrom(branch);
    this.place.restoreSightings(branch);
    for (const feature of this.features) feature.restore?.(file);
  }

  #hostedTools(): HostedTool[] {
    return this.features.flatMap((feature) => feature.tools?.() ?? []);
  }

  #loadout(): Loadout {
    const parts = this.features.flatMap((feature) => feature.loadout?.() ?? []);
    return {
      tools: this.#hostedTools().map(({ name, description, parameters, deferred }) => ({
        name,
        description,
        parameters,
        deferred,
      })),
      withdrawn: parts.flatMap((part) => part.withdrawn ?? []),
      sections: Object.assign({}, ...parts.map((part) => part.sections)),
      contextFiles: parts.flatMap((part) => part.contextFiles ?? []),
      editorFiles: this.place.editorFiles,
      editorShell: this.place.editorShell,
      remoteCwd: this.place.remote ? this.roots.cwd : undefined,
    };
  }

  #describe(name: string, input: Input | undefined): Partial<Card> {
    for (const feature of this.features) {
      const look = feature.describe?.(name, input);
      if (look) return look;
    }
    return describeCall(this.roots, name, input);
  }
}
