/** Keeps pi up to date with the session, and does what features need of the conversation outside a prompt. @module */
import { Lane } from "../../base/async.ts";
import { logFailure } from "../../base/log.ts";
import type { Loadout } from "../../channel/protocol.ts";
import { toEntry } from "../../history/records.ts";
import { providerFailure } from "../../pi/failures.ts";
import type { PiProcess } from "../../pi/process.ts";
import { type Feature, toolsOf } from "../feature.ts";
import type { Providers } from "../host/providers.ts";
import type { Output } from "../output/output.ts";
import { turnsOf } from "../transcript/branches.ts";
import type { Transcript } from "../transcript/transcript.ts";
import type { Workplace } from "../workplace.ts";
import type { Choices } from "./choices.ts";
import type { Journal } from "./journal.ts";
import type { PiLink } from "./link.ts";

interface Parts {
  choices: Choices;
  hooks: Feature[];
  journal: Journal;
  out: Output;
  pi: PiLink;
  providers: Providers;
  transcript: Transcript;
  workplace: Workplace;
}

const MAX_SIDE_REQUEST_LENGTH = 60_000;

export class Conversation {
  readonly #syncing = new Lane();
  /** What the running pi was last given. */
  #given: { pi?: PiProcess; loadout?: string; routes?: string } = {};

  constructor(private readonly parts: Parts) {}

  /** A pi that is ready for a prompt. */
  async ready(): Promise<PiProcess> {
    const pi = await this.parts.pi.get();
    await pi.started;
    if (this.parts.transcript.compacting) await pi.extension.call("idle");
    await this.sync();
    return pi;
  }

  /** The model, or its window, may turn out to be another, and the tools depend on that. */
  async requireModel(signal: AbortSignal): Promise<void> {
    const { choices } = this.parts;
    const before = choices.model;
    await choices.requireModel(signal);
    if (choices.model !== before) await this.sync();
  }

  /** Brings the running pi up to date with the features' tools and instructions, and with the user's choices. */
  sync(): Promise<void> {
    const { pi: link, providers, choices } = this.parts;
    return this.#syncing.run(async () => {
      const pi = link.running;
      if (!pi) return;
      if (this.#given.pi !== pi) this.#given = { pi, routes: "[]" };
      const given = this.#given;
      const [loadout, routes] = [this.#loadout(), providers.routes];
      if (given.loadout !== JSON.stringify(loadout)) await pi.extension.call("configure", loadout);
      given.loadout = JSON.stringify(loadout);
      if (link.busy) return;
      if (given.routes !== JSON.stringify(routes)) {
        await pi.extension.call("routeProviders", routes);
        await link.describe();
      }
      given.routes = JSON.stringify(routes);
      await choices.apply(pi);
    });
  }

  /** `sync` for callers that need not wait: the next prompt makes up for a failure. */
  syncSoon(): void {
    this.sync().catch(logFailure("update pi"));
  }

  /** Gives the model a message at its next step, without starting a run. With `shownAs`, the user sees it under that name. */
  tell(text: string, { shownAs }: { shownAs?: string } = {}): Promise<void> {
    return this.parts.pi.call("tell", { text, shownAs });
  }

  /** Asks the model something that stays out of the conversation. */
  askModel(instructions: string, text: string, signal: AbortSignal): Promise<string> {
    const fits = text.length <= MAX_SIDE_REQUEST_LENGTH;
    const cut = fits ? text : `${text.slice(0, MAX_SIDE_REQUEST_LENGTH)}\n[The rest is left out]`;
    return this.#withModel(signal, (pi) => pi.extension.call("askModel", { instructions, text: cut }, signal));
  }

  compact(instructions: string | undefined, signal: AbortSignal): Promise<void> {
    return this.#withModel(signal, (pi) => pi.rpc.compact(instructions, signal));
  }

  /** Moves to an entry, or to just before it if it is the user's message. What is left stays in pi's tree. */
  async moveTo(entryId: string): Promise<void> {
    const { hooks, journal, out, pi, workplace } = this.parts;
    const before = (await journal.readFresh())?.branch ?? [];
    await pi.call("moveTo", { entryId, record: toEntry("rewind", { from: before.at(-1)?.id ?? "" }) });
    for (const feature of hooks) feature.cancelled?.();
    const after = journal.read()?.branch ?? [];
    workplace.recallSightings(after);
    const kept = new Set(after.map(({ id }) => id));
    const left = turnsOf(before).filter(({ entryId }) => !kept.has(entryId));
    out.show({ type: "rewound", messageIds: left.map(({ id }) => id) });
  }

  async #withModel<T>(signal: AbortSignal, request: (pi: PiProcess) => Promise<T>): Promise<T> {
    const pi = await this.ready();
    await this.requireModel(signal);
    return await request(pi).catch((error) => Promise.reject(providerFailure(error)));
  }

  #loadout(): Loadout {
    const { hooks, workplace } = this.parts;
    const parts = hooks.flatMap((feature) => feature.loadout?.() ?? []);
    return {
      tools: toolsOf(hooks).map(({ name, description, parameters, deferred }) => (
        { name, description, parameters, deferred }
      )),
      withdrawn: parts.flatMap((part) => part.withdrawn ?? []),
      sections: Object.assign({}, ...parts.map((part) => part.sections)),
      onlyTools: parts.find((part) => part.onlyTools)?.onlyTools,
      notes: parts.flatMap((part) => part.notes ?? []),
      holdsFirstStep: parts.some((part) => part.holdsFirstStep),
      contextFiles: parts.flatMap((part) => part.contextFiles ?? []),
      editorFiles: workplace.editorFiles,
      remoteCwd: workplace.remote ? workplace.roots.cwd : undefined,
    };
  }
}
