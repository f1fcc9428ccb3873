/** What a session has changed, undone and redone, from the records in its file. @module */
import type { SessionEntry } from "@earendil-works/pi-coding-agent";
import { changeReader } from "../../history/change_store.ts";
import { Checkpoint } from "../../history/checkpoint_store.ts";
import { sideFolder } from "../../history/folders.ts";
import { asRecord, type Records, recordsOf } from "../../history/records.ts";
import type { SessionFile } from "../../history/session_file.ts";
import type { Needs } from "../../session/context.ts";
import { FOLDER } from "../../workspace/file_state.ts";
import type { Uncovered } from "../../workspace/snapshot/differences.ts";
import { type Step, stepOf, stepOfEdit } from "./steps.ts";

/** What one call changed. Its content is read only when it is asked for. */
export interface Deed {
  entryId: string;
  /** Its place in the session's file. */
  index: number;
  turn: string;
  toolCallId?: string;
  /** It happened while a background command ran, and may be the user's. */
  unsure: boolean;
  /** It changed nothing that an undo is about, as when it only filled an ignored folder. */
  idle: boolean;
  undos: Records["undo"][];
  steps(wanted: (path: string) => boolean): Step[];
  /** What else it changed, which is only worth naming. */
  others(): Uncovered[];
}

type Content = Pick<Deed, "steps" | "others">;

export class Ledger {
  /** Oldest first, and from every branch, since a rewind leaves the files as they are. */
  readonly deeds: Deed[] = [];
  readonly #folder: string;
  readonly #redos: Map<string, Records["redo"][]>;
  readonly #changeOf: ReturnType<typeof changeReader>;

  constructor(readonly file: SessionFile, private readonly cwd: string) {
    this.#folder = sideFolder(file.path, file.header.id);
    this.#redos = Map.groupBy(recordsOf("redo", file.entries), ({ id }) => id);
    this.#changeOf = changeReader(file);
    file.entries.forEach((entry, index) => {
      const deed = this.#deedOf(entry);
      if (deed) this.deeds.push({ ...deed, entryId: entry.id, index, undos: [] });
      const undo = asRecord("undo", entry);
      if (!undo) return;
      const named = new Set(undo.entries);
      for (const { turn, entryId, undos } of this.deeds) {
        if (undo.entries ? named.has(entryId) : turn === undo.turn) undos.push(undo);
      }
    });
  }

  /** Whether no undo has tried it, or only one that has been taken back. */
  isFresh({ undos }: Deed): boolean {
    return undos.every(({ id = "" }) => this.#redos.has(id));
  }

  /** The steps that have not been undone. */
  standing({ undos, steps }: Deed): Step[] {
    if (undos.some(({ id = "", left = [] }) => left.length === 0 && !this.#redos.has(id))) return [];
    const tests = undos.map(({ id = "", left }) => ({ left: new Set(left), isUndone: this.#isUndone(id) }));
    return steps((path) => tests.every(({ left, isUndone }) => left.has(path) || !isUndone(path)));
  }

  /** Newest first, each undo with what it changed and no redo has brought back. */
  *undos(): Generator<{ id: string; isFresh: boolean; steps: Step[] }> {
    for (const { id } of recordsOf("undoing", this.file.entries).reverse()) {
      const redos = this.#redos.get(id) ?? [];
      if (redos.some(({ left }) => left.length === 0)) continue;
      yield { id, isFresh: redos.length === 0, steps: this.#checkpoint(id).steps(this.#isUndone(id)) };
    }
  }

  #isUndone(undoId: string): (path: string) => boolean {
    const lefts = (this.#redos.get(undoId) ?? []).map(({ left }) => new Set(left));
    return (path) => lefts.every((left) => left.has(path));
  }

  #deedOf(entry: SessionEntry): Omit<Deed, "entryId" | "index" | "undos"> | undefined {
    const files = asRecord("files", entry);
    if (files) {
      return { ...files, unsure: files.unsure === true, idle: files.count === 0, ...this.#checkpoint(files.id) };
    }
    const edit = this.#changeOf(entry);
    if (!edit) return undefined;
    const { target = edit.change.path, made = [] } = asRecord("edit", entry) ?? {};
    const steps: Deed["steps"] = (wanted) => [
      ...made.filter(wanted).map((path) => stepOf({ path, before: undefined, after: FOLDER })),
      ...wanted(target) ? [stepOfEdit(target, edit.change)] : [],
    ];
    return { turn: edit.turn, toolCallId: edit.toolCallId, unsure: false, idle: false, steps, others: () => [] };
  }

  #checkpoint(id: string): Content {
    const pruned = { path: this.cwd, why: "what commands changed here is no longer stored", lost: true };
    return {
      steps: (wanted) => {
        const checkpoint = Checkpoint.open(this.#folder, id);
        const { files = [], uncovered = [pruned] } = checkpoint?.index ?? {};
        const kept = checkpoint?.read(files.filter(({ path }) => wanted(path))) ?? [];
        return [...kept, ...uncovered.filter(({ path, lost }) => lost && wanted(path))].map(stepOf);
      },
      others: () => Checkpoint.open(this.#folder, id)?.index.uncovered.filter(({ lost }) => !lost) ?? [],
    };
  }
}

/** Gives `undefined` for a session without a file. Work that is under way is recorded first. */
export async function readLedger(
  { edits, journal, workplace }: Needs<"edits" | "journal" | "workplace">,
): Promise<Ledger | undefined> {
  await edits.checkpoints.flush();
  const file = await journal.readFresh();
  return file && new Ledger(file, workplace.roots.cwd);
}
