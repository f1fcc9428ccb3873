/** The model, thinking level and mode that the user has chosen. A running turn keeps its model. @module */
import type { Api, Model, ModelThinkingLevel } from "@earendil-works/pi-ai";
import { clampThinkingLevel, getSupportedThinkingLevels } from "@earendil-works/pi-ai/models";
import { ignore, Lane } from "../../base/async.ts";
import { Failure, oneOf } from "../../base/failure.ts";
import type { Description, ModelInfo, ModelRef, ServerProblem } from "../../channel/protocol.ts";
import { lastRecord } from "../../history/records.ts";
import type { SessionFile } from "../../history/session_file.ts";
import { kindOf } from "../../model_servers/kinds.ts";
import { refusesEdits } from "../../permissions/judge.ts";
import { isMode, type Mode, MODE_IDS, MODES, stricter } from "../../permissions/modes.ts";
import type { PiProcess } from "../../pi/process.ts";
import type { Options } from "../events.ts";
import type { Providers } from "../host/providers.ts";
import type { Asker } from "../output/asker.ts";
import type { Output } from "../output/output.ts";
import type { Journal } from "./journal.ts";
import type { PiLink } from "./link.ts";

interface Parts {
  asker: Asker;
  journal: Journal;
  out: Output;
  pi: PiLink;
  providers: Providers;
}

interface Pending {
  model?: string;
  thinking?: ModelThinkingLevel;
}

const MODELS_NAMED = 20;

export class Choices {
  /** Where an approved plan leads. */
  lastEditingMode: Mode = "accept-edits";
  /** Why a local server that is set up gave no model. */
  localProblem?: Failure;
  readonly #lane = new Lane();
  #mode: Mode = "read-only";
  /** Chosen, but not given to pi yet. */
  #pending: Pending = {};
  /** What may stand in, if the user agrees, for a model that was missing as the session opened. */
  #offer?: { wanted: string; other: string };
  #defaults?: Options["defaults"];
  #shown = "";
  readonly #modeListeners = new Set<() => void>();
  /** A mode that is still on its way into the file goes before the one that is there. */
  #unsavedModes = 0;

  constructor(private readonly parts: Parts, mode: Mode, private readonly parent?: Choices) {
    this.#enter(mode);
  }

  /** A subagent follows its parent, unless its own is stricter. */
  get mode(): Mode {
    return this.modes.reduce(stricter);
  }

  /** Its own, and those of the sessions above it. */
  get modes(): Mode[] {
    return [this.#mode, ...this.parent?.modes ?? []];
  }

  get model(): ModelInfo | undefined {
    return this.#models().find((model) => this.#valueOf(model) === this.#modelValue());
  }

  get options(): Options {
    const current = this.#modelValue();
    const offered = this.#models().filter((model) => model.enabled || this.#valueOf(model) === current);
    const choices = offered.map((model) => ({
      value: this.#valueOf(model),
      name: model.name || model.id,
      group: this.parts.providers.publicId(model.provider),
      groupName: model.providerName,
      levels: levelsOf(model),
    }));
    // A model that has lost its credential is still the current one.
    if (!this.model) {
      choices.push({ value: current, name: current, group: "unavailable", groupName: "Unavailable", levels: [] });
    }
    const thinking = this.#thinking();
    const levels = this.model ? levelsOf(this.model) : [thinking];
    return {
      model: { current, choices },
      thinking: { current: thinking, choices: levels.map((value) => ({ value, name: levelName(value) })) },
      mode: { current: this.mode, choices: [...MODES] },
      defaults: this.#defaults ??= { model: current, thinking },
    };
  }

  /** Takes up the choices of a stored session. */
  restore({ entries, branch }: SessionFile, { mayLoosen }: { mayLoosen: boolean }): void {
    const stored = lastRecord("mode", entries)?.mode;
    if (isMode(stored) && this.#unsavedModes === 0) this.#enter(mayLoosen ? stored : stricter(stored, this.mode));

    const level = branch.findLast((entry) => entry.type === "thinking_level_change")?.thinkingLevel;
    this.inherit({ model: storedModel(branch), thinkingLevel: level as ModelThinkingLevel | undefined });
  }

  setMode(value: unknown): void {
    this.#enter(oneOf("the mode", value, MODE_IDS));
    this.#unsavedModes++;
    void this.parts.journal.appendOrWarn("mode", { mode: this.#mode }).then(() => this.#unsavedModes--);
    this.show();
    for (const listener of this.#modeListeners) listener();
  }

  onModeChange(listener: () => void): Disposable {
    if (this.parent) return this.parent.onModeChange(listener);
    this.#modeListeners.add(listener);
    return { [Symbol.dispose]: () => void this.#modeListeners.delete(listener) };
  }

  async setModel(value: unknown): Promise<void> {
    await this.#takeModel(value);
    // It may be ready by the time of the next prompt, which reports any problem.
    if (!this.parts.pi.busy) this.#loadLocalModel().catch(ignore);
  }

  async #takeModel(value: unknown): Promise<void> {
    const values = this.#models().map((model) => this.#valueOf(model));
    if (!values.includes(value as string)) {
      const some = values.slice(0, MODELS_NAMED).join(", ") + (values.length > MODELS_NAMED ? ", …" : "");
      throw new Failure("invalid", `Cannot use ${JSON.stringify(value)} as the model: choose one of ${some}`);
    }
    await this.#choose({ model: value as string });
  }

  /** Takes `provider/id`, an id or a part of one, each with or without `:level`. The present provider's come first. */
  findModel(pattern: string): Partial<Pick<Description, "model" | "thinkingLevel">> {
    const [, name = pattern, level] = pattern.match(/^(.+):(off|minimal|low|medium|high|xhigh|max)$/) ?? [];
    const isPresent = ({ provider }: ModelRef): number => Number(provider === this.model?.provider);
    const models = this.#models().toSorted((a, b) => isPresent(b) - isPresent(a));
    const model = models.find((model) => [model.id, this.#valueOf(model)].includes(name)) ??
      models.find((model) => this.#valueOf(model).toLowerCase().includes(name.toLowerCase()));
    if (!model) throw new Failure("refused", `Cannot use the role's model "${pattern}" as it is not available`);
    return level ? { model, thinkingLevel: level as ModelThinkingLevel } : { model };
  }

  async setThinking(value: unknown): Promise<void> {
    const levels = this.options.thinking.choices.map(({ value }) => value as ModelThinkingLevel);
    await this.#choose({ thinking: oneOf("the thinking level", value, levels) });
  }

  /** Has the next pi take up the model and level of another, or of the one that it replaces. Without that model, no turn runs. */
  inherit({ model, thinkingLevel }: Partial<Pick<Description, "model" | "thinkingLevel">>): void {
    this.#pending = { model: model && this.#valueOf(model), thinking: thinkingLevel, ...this.#pending };
  }

  /**
   * As a session opens, replaces a model that cannot be used by another of the same provider. One of another provider is
   * only offered, and so is any if a prompt is waiting. Says whether there is one.
   */
  async fallBack({ isPrompted }: { isPrompted: boolean }): Promise<boolean> {
    await this.#askLocalServer();
    if (this.model) return true;
    const { model, withheld } = this.parts.pi.info;
    const chosen = withheld?.wanted ?? model;
    const wanted = this.#pending.model ?? (chosen && this.#valueOf(chosen));
    const preferred = withheld?.substitute ?? model;
    const usable = this.options.model.choices.filter(({ levels }) => levels.length > 0);
    const siblings = usable.filter(({ group }) => wanted?.startsWith(`${group}/`));
    const candidates = (siblings.length > 0 ? siblings : usable).map(({ value }) => value);
    const other =
      [wanted, preferred && this.#valueOf(preferred)].find((value) => value && candidates.includes(value)) ??
        candidates[0];
    if (!other) return false;
    if (wanted && wanted !== other && (siblings.length === 0 || isPrompted)) {
      this.#pending.model = wanted;
      this.#offer = { wanted, other };
      return true;
    }
    await this.#takeModel(other);
    if (wanted && wanted !== other) {
      this.parts.out.notify("warning", `The session's model, ${wanted}, is not available, so it now uses ${other}`);
    }
    return true;
  }

  /** Makes sure of a model that the user has chosen or agreed to, before anything is sent. */
  async requireModel(signal: AbortSignal): Promise<void> {
    if (!this.model) await this.#replaceMissingModel(signal);
    if (!this.parts.pi.busy) await this.#loadLocalModel(signal);
  }

  async #replaceMissingModel(signal: AbortSignal): Promise<void> {
    await this.#askLocalServer();
    if (this.model) return await this.apply(await this.parts.pi.get());
    const value = this.#modelValue();
    const other = this.#offer?.wanted === value ? this.#offer.other : undefined;
    const isElsewhere = other?.split("/")[0] !== value.split("/")[0];
    const answer = other && await this.parts.asker.choose({
      title: `Send this to ${other} instead?`,
      description: `${value} is not available.${isElsewhere ? " The conversation would go to another provider." : ""}`,
      options: [
        { id: "switch", name: `Use ${other}`, kind: "allow_once" },
        { id: "keep", name: "Do not send", kind: "reject_once" },
      ],
    }, signal);
    if (answer === "switch") return await this.#takeModel(other);
    if (this.localProblem) throw this.localProblem;
    if (this.parts.providers.isDisabled(value.split("/")[0])) {
      throw new Failure("request", `Cannot use "${value}" as its provider is disabled: choose another model`);
    }
    const cause = other ? "it is not available: start its server," : "it has no credential:";
    throw new Failure("auth", `Cannot use the model "${value}" as ${cause} log in, or choose another`);
  }

  /** Gives pi what has been chosen since it last heard. */
  apply(pi: PiProcess): Promise<void> {
    return this.#lane.run(async () => {
      const asked = { ...this.#pending };
      const { model } = this;
      const { info } = this.parts.pi;
      const switching = model && (model.provider !== info.model?.provider || model.id !== info.model.id);
      if (!model || (!switching && !asked.model && !asked.thinking)) return;
      try {
        if (switching) await pi.extension.call("setModel", { provider: model.provider, id: model.id });
        if (asked.thinking) await pi.rpc.setThinkingLevel(asked.thinking);
        await this.parts.pi.describe();
      } finally {
        if (pi.alive && this.#pending.model === asked.model) delete this.#pending.model;
        if (pi.alive && this.#pending.thinking === asked.thinking) delete this.#pending.thinking;
        this.show();
      }
    });
  }

  /** Tells the editor, if anything differs from what it last got. */
  show(): void {
    const { options } = this;
    const state = JSON.stringify(options);
    if (state !== this.#shown && this.#shown) this.parts.out.show({ type: "options", options });
    this.#shown = state;
  }

  /** pi starts with the list that it had last time. Only one who would use that server waits for a new one. */
  async #askLocalServer(): Promise<void> {
    const { pi } = this.parts;
    const wanted = this.#pending.model?.split("/")[0] ?? pi.info.withheld?.wanted.provider;
    const isLocal = wanted !== undefined && kindOf(wanted) !== undefined;
    this.localProblem = undefined;
    if (this.model || (!isLocal && this.#models().length > 0)) return;
    const problem = await pi.call("askServers", { provider: isLocal ? wanted : undefined });
    this.localProblem = problem && serverFailure(problem);
    await pi.describe();
  }

  /** Only a loaded model has a known window, and the server may have been started again with another. */
  async #loadLocalModel(signal?: AbortSignal): Promise<void> {
    const { model, parts: { pi } } = this;
    if (!model || !kindOf(model.provider)) return;
    const problem = await pi.call("loadModel", { provider: model.provider, id: model.id }, signal);
    if (problem) throw serverFailure(problem);
    await pi.describe();
  }

  #enter(mode: Mode): void {
    this.#mode = mode;
    if (!refusesEdits(mode)) this.lastEditingMode = mode;
  }

  async #choose(choice: Pending): Promise<void> {
    const { pi } = this.parts;
    const before = this.#pending;
    this.#pending = { ...before, ...choice };
    if (pi.busy) return this.show();
    // The editor is told that it failed, so it must not take effect later.
    const running = await pi.get().catch((error) => {
      this.#pending = before;
      throw error;
    });
    await this.apply(running);
  }

  #models(): ModelInfo[] {
    return this.parts.providers.usable(this.parts.pi.info.models);
  }

  #valueOf({ provider, id }: ModelRef): string {
    return `${this.parts.providers.publicId(provider)}/${id}`;
  }

  #modelValue(): string {
    const { model } = this.parts.pi.info;
    return this.#pending.model ?? (model ? this.#valueOf(model) : "none");
  }

  #thinking(): ModelThinkingLevel {
    const level = this.#pending.thinking ?? this.parts.pi.info.thinkingLevel;
    return this.model ? clampThinkingLevel(this.model as unknown as Model<Api>, level) : level;
  }
}

function storedModel(branch: SessionFile["branch"]): ModelRef | undefined {
  const chosen = branch.findLast((entry) => entry.type === "model_change");
  if (chosen) return { provider: chosen.provider, id: chosen.modelId };
  const messages = branch.flatMap((entry) => entry.type === "message" ? [entry.message] : []);
  const answer = messages.findLast((message) => message.role === "assistant");
  return answer?.provider && answer.provider !== "unknown"
    ? { provider: answer.provider, id: answer.model }
    : undefined;
}

function serverFailure({ message, needsKey }: ServerProblem): Failure {
  if (needsKey) return new Failure("auth", `${message}. Log in to it again`);
  return new Failure("service", `${message}. Check the server, or choose another model`);
}

function levelsOf(model: ModelInfo): ModelThinkingLevel[] {
  return getSupportedThinkingLevels(model as unknown as Model<Api>);
}

function levelName(level: string): string {
  return level === "xhigh" ? "Extra high" : level[0].toUpperCase() + level.slice(1);
}
