/** Keeps each change that the agent makes: on its card, and for the `/undo` of this session and of those above it. @module */
import { dirname } from "node:path";
import { Failure, messageOf } from "../../base/failure.ts";
import { logFailure } from "../../base/log.ts";
import { ChangeWriter } from "../../history/change_store.ts";
import { CheckpointWriter, copyCheckpoints } from "../../history/checkpoint_store.ts";
import type { SessionFolders } from "../../history/folders.ts";
import type { FileChange } from "../../workspace/changes.ts";
import { fileOf, readState } from "../../workspace/file_state.ts";
import type { Promised } from "../../workspace/files.ts";
import { exists, realPath } from "../../workspace/roots.ts";
import type { Output } from "../output/output.ts";
import type { Journal } from "../pi/journal.ts";
import { shownFiles } from "../transcript/changed_files.ts";
import type { OpenCards } from "../transcript/open_cards.ts";
import type { TurnQueue } from "../turn/queue.ts";
import type { Workplace } from "../workplace.ts";
import { Checkpoints, type Work } from "./checkpoints.ts";
import type { Warden } from "./take_back.ts";

interface Parts {
  cards: OpenCards;
  confinement: { wardenOf(callId: string): Warden | undefined };
  folders: SessionFolders;
  journal: Journal;
  out: Output;
  turns: Pick<TurnQueue, "current" | "latestId">;
  workplace: Workplace;
}

export class Edits {
  /** A subagent shares its parent's. */
  readonly checkpoints: Checkpoints;
  readonly #store = new ChangeWriter();
  /** By id, the calls that are being watched. */
  readonly #calls = new Map<string, Work>();
  /** This session's, and then those above it. */
  readonly #chain: Edits[];

  constructor(private readonly parts: Parts, parent?: Edits) {
    this.checkpoints = parent?.checkpoints ?? new Checkpoints(parts, () => this.work());
    this.#chain = [this, ...parent ? parent.#chain : []];
  }

  /** Records a change that a tool is about to make, so that a kill cannot come between the two. */
  async promise(change: FileChange, text: string | undefined, callId: string): Promise<Promised> {
    await using held = new AsyncDisposableStack();
    held.use(await this.checkpoints.hold([realPath(change.path)], { byTool: true }));
    const id = crypto.randomUUID();
    await (change.binary ? this.#keepBytes(change.path, text, callId) : this.#keep(id, change, callId)).catch(
      (error) => {
        throw new Failure(
          "internal",
          `Cannot change "${change.path}", as the change could not be undone: ${messageOf(error)}`,
        );
      },
    );
    const release = held.move();
    const settle = (made: FileChange | undefined): void => {
      if (change.binary) return;
      if (made) this.#show(made, callId);
      for (const edits of made === change ? [] : this.#chain) {
        Promise.try(() => edits.#store.keep(edits.parts.journal.sideFolder, id, made)).catch(
          logFailure("correct an edit"),
        );
      }
    };
    return { settle, [Symbol.asyncDispose]: () => release.disposeAsync() };
  }

  /** For a change that another program has made for a tool, to a path that `checkpoints.hold` was given. */
  async record(change: FileChange, callId: string): Promise<void> {
    await this.#keep(crypto.randomUUID(), change, callId);
    this.#show(change, callId);
  }

  /** From now until `callEnded`, whatever changes in the roots is this call's doing. */
  async callBegins(callId: string): Promise<void> {
    if (this.#calls.has(callId)) return;
    const work = this.work(callId);
    this.#calls.set(callId, work);
    await this.checkpoints.begin(work);
  }

  /** With no id, for every call. Says whether there was any. */
  async callEnded(callId?: string): Promise<boolean> {
    const ended = [...this.#calls].filter(([id]) => id === (callId ?? id));
    for (const [id] of ended) this.#calls.delete(id);
    await Promise.all(ended.map(([, work]) => this.checkpoints.end(work)));
    return ended.length > 0;
  }

  /** What takes the changes of a call, or of a background command that it started. */
  work(toolCallId?: string, { turn = this.parts.turns.latestId, callId = toolCallId ?? "" } = {}): Work {
    const top = this.#chain[this.#chain.length - 1];
    const origin = top === this ? { turn, toolCallId } : { turn: top.parts.turns.latestId };
    return {
      origin,
      warden: this.parts.confinement.wardenOf(callId),
      record: async (checkpoint, { unsure }) => {
        const { id, sideFolder, index: { files, uncovered } } = checkpoint;
        const count = files.length + uncovered.filter(({ lost }) => lost).length;
        const how = this.parts.cards.get(toolCallId ?? "")?.kind === "edit" ? "edit" : "other";
        for (const edits of this.#chain.toReversed()) {
          const { journal, turns } = edits.parts;
          if (journal.sideFolder !== sideFolder) copyCheckpoints(sideFolder, journal.sideFolder, id);
          const place = edits === this
            ? { turn, toolCallId: unsure ? undefined : toolCallId }
            : { turn: turns.latestId };
          await journal.append("files", { ...place, id, count, unsure: unsure || undefined });
          for (const path of unsure ? [] : checkpoint.changedFiles) turns.current?.edited.set(path, how);
        }
        if (toolCallId !== undefined && !unsure) this.parts.cards.addFiles(toolCallId, shownFiles(sideFolder, id));
      },
    };
  }

  async close(): Promise<void> {
    await this.callEnded();
    if (this.#chain.length === 1) await this.checkpoints.release();
  }

  async #keep(id: string, change: FileChange, callId: string): Promise<void> {
    const { path, kind } = change;
    const { remote, roots } = this.parts.workplace;
    const target = remote ? path : roots.respell(realPath(path));
    const made = remote ? [] : missingFolders(target);
    const facts = { path, kind, id, target: target === path ? undefined : target, made: made[0] && made || undefined };
    for (const edits of this.#chain.toReversed()) {
      const { journal, turns } = edits.parts;
      edits.#store.keep(journal.sideFolder, id, change);
      await journal.append("edit", { turn: turns.latestId, toolCallId: edits === this ? callId : undefined, ...facts });
    }
  }

  /** Content that is not text has no lines to keep. */
  async #keepBytes(spelled: string, text: string | undefined, callId: string): Promise<void> {
    const { journal, workplace } = this.parts;
    const path = workplace.roots.respell(realPath(spelled));
    const before = readState(path);
    using checkpoint = new CheckpointWriter(journal.sideFolder);
    checkpoint.add({ path, before, after: fileOf(text, before?.mode) });
    checkpoint.save();
    await this.work(callId).record(checkpoint, { unsure: false });
  }

  #show(change: FileChange, callId: string): void {
    this.parts.cards.addChange(callId, change);
    for (const edits of this.#chain) edits.parts.turns.current?.edited.set(change.path, "edit");
  }
}

function missingFolders(path: string): string[] {
  const folder = dirname(path);
  return folder === path || exists(folder) ? [] : [...missingFolders(folder), folder];
}
