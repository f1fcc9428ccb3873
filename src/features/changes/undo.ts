/** `/undo`, `/redo` and `/restore`. Invariant: all that an undo replaces is stored before it is. @module */
import { Failure, messageOf } from "../../base/failure.ts";
import { plural } from "../../base/text.ts";
import { CheckpointWriter } from "../../history/checkpoint_store.ts";
import type { Needs } from "../../session/context.ts";
import type { Command, Feature } from "../../session/feature.ts";
import { type StoredMessage, turnsOf } from "../../session/transcript/branches.ts";
import { fittingCard } from "../../session/transcript/changed_files.ts";
import { type FileState, isOfFile, shownChange } from "../../workspace/file_state.ts";
import { numberedTurn, rewoundTo } from "../commands/tree.ts";
import { type Deed, type Ledger, readLedger } from "./ledger.ts";
import { listOfChanges, listOfReasons, MAX_LISTED, sections, showChanges } from "./report.ts";
import { carryOut, placeOf, planReversal, type Reversal } from "./reversal.ts";
import type { Step } from "./steps.ts";

type Parts = Needs<"asker" | "conversation" | "edits" | "journal" | "out" | "workplace">;

const NOTHING_TO_UNDO = "There are no changes to undo.";

export function undoCommands(parts: Parts): Feature {
  const withLedger =
    (run: (undoing: Undoing, args: string) => Promise<string>): Command["run"] => async (args, { signal }) => {
      const ledger = await readLedger(parts);
      return ledger ? await run(new Undoing(parts, ledger, signal), args) : "The session has no turns yet.";
    };
  return {
    commands: [
      {
        name: "undo",
        description: "Revert the files of the last turn that changed any, or of all back to a turn",
        hint: "turn number",
        run: withLedger((undoing, args) => undoing.undo(args)),
      },
      { name: "redo", description: "Take back the last undo", run: withLedger((undoing) => undoing.redo()) },
      {
        name: "restore",
        description: "Put the files and the conversation back to before a turn; the last one by default",
        hint: "turn number",
        run: withLedger((undoing, args) => undoing.restore(args)),
      },
    ],
  };
}

class Undoing {
  constructor(private readonly parts: Parts, private readonly ledger: Ledger, private readonly signal: AbortSignal) {}

  async undo(args: string): Promise<string> {
    const deeds = args ? this.#since(numberedTurn(this.ledger.file, args)) : await this.#lastTurn();
    const report = await this.#takeBack(deeds, { tell: true });
    const { entries, branch } = this.ledger.file;
    const last = deeds.findLast(({ idle, unsure }) => !idle && !unsure)?.index ?? Infinity;
    const isLatest = !turnsOf(branch).slice(-1).some(({ entryId }) =>
      entries.findIndex(({ id }) => id === entryId) > last
    );
    return args || isLatest
      ? report
      : `${report}\n\nThat was an earlier turn. Those since have no covered change to undo.`;
  }

  async restore(args: string): Promise<string> {
    const turn = numberedTurn(this.ledger.file, args);
    const report = await this.#takeBack(this.#since(turn), { tell: false });
    this.signal.throwIfAborted();
    await this.parts.conversation.moveTo(turn.entryId);
    return `${report}\n\n${rewoundTo(turn)}\n\n\`/redo\` can bring the files back, and \`/tree\` the turns.`;
  }

  /** An undo that has been tried is passed over, unless what was left of it can be taken back now. */
  async redo(): Promise<string> {
    for (const { id, isFresh, steps } of this.ledger.undos()) {
      const reversal = await this.#plan([steps]);
      if (!isFresh && reversal.changes.length === 0) continue;
      const done = await this.#carryOut("Redo", reversal);
      await this.parts.journal.append("redo", { id, left: [...reversal.left.keys()] }).catch(afterChanging(done));
      if (done) await this.parts.conversation.tell(`The user took back their undo of these files:\n${done}`);
      const left = listOfReasons(this.parts.workplace.roots, reversal.left);
      return sections({ "Brought back": done, "Left as they are": left }) || "The files are back already.";
    }
    return "There is no undo to take back.";
  }

  #since({ entryId }: StoredMessage): Deed[] {
    const start = this.ledger.file.entries.findIndex(({ id }) => id === entryId);
    return this.ledger.deeds.filter(({ index }) => index > start);
  }

  /** A turn that has been tried is passed over, unless what it left can be reverted now. */
  async #lastTurn(): Promise<Deed[]> {
    const { ledger } = this;
    const isSide = ({ idle, unsure }: Deed): boolean => idle || unsure;
    const turns = [...Map.groupBy(ledger.deeds.filter((deed) => !isSide(deed)), ({ turn }) => turn).values()];
    // What else has happened since the turn began goes with it.
    const withTheRest = (deeds: Deed[]): Deed[] => {
      const start = ledger.deeds.find(({ turn }) => turn === deeds[0]?.turn)?.index ?? 0;
      return ledger.deeds.filter((deed) => isSide(deed) ? deed.index >= start : deeds.includes(deed));
    };
    for (const deeds of turns.reverse()) {
      if (deeds.some((deed) => ledger.isFresh(deed))) return withTheRest(deeds);
      const retry = await this.#plan(this.#callsOf(deeds));
      if (retry.changes.length > 0) return withTheRest(deeds);
    }
    return withTheRest([]);
  }

  async #takeBack(all: Deed[], { tell }: { tell: boolean }): Promise<string> {
    const { conversation, journal, workplace: { roots } } = this.parts;
    const deeds = await this.#confirmed(all);
    const others = deeds.filter((deed) => this.ledger.isFresh(deed)).flatMap((deed) => deed.others());
    const uncovered = listOfReasons(roots, new Map(others.map(({ path, why }) => [path, why])));
    const calls = this.#callsOf(deeds);
    const reversal = await this.#plan(calls);
    const id = await this.#keep(reversal);
    const done = await this.#carryOut("Undo", reversal);
    if (deeds.length > 0) {
      const [{ turn }] = deeds.slice(-1);
      const record = { turn, id, entries: deeds.map(({ entryId }) => entryId), left: [...reversal.left.keys()] };
      await journal.append("undo", record).catch(afterChanging(done));
    }
    if (done && tell) await conversation.tell(`The user undid your last changes to these files:\n${done}`);
    const outcome = sections({ "Reverted": done, "Left as they are": listOfReasons(roots, reversal.left) }) ||
      (calls.flat().length > 0 ? "The files are as they were already." : NOTHING_TO_UNDO);
    return [outcome, sections({ "Not covered, so not undone": uncovered })].filter(Boolean).join("\n\n");
  }

  /** Leaves out what may be the user's own work, unless they say otherwise. */
  async #confirmed(deeds: Deed[]): Promise<Deed[]> {
    const { asker, workplace: { roots } } = this.parts;
    const doubtful = deeds.filter(({ unsure }) => unsure).flatMap((deed) => this.ledger.standing(deed));
    const names = [...new Set(doubtful.map(({ path }) => roots.display(path)))];
    const answer = names.length > 0 && await asker.choose({
      title: `Also undo ${plural(names.length, "file")} that you or a background command changed?`,
      description: names.slice(0, MAX_LISTED).join("\n"),
      options: [
        { id: "undo", name: "Undo them too", kind: "allow_once" },
        { id: "keep", name: "Keep them", kind: "reject_once" },
      ],
    }, this.signal);
    return answer === "undo" ? deeds : deeds.filter(({ unsure }) => !unsure);
  }

  /** An IDE's rename is several edits of one call. */
  #callsOf(deeds: Deed[]): Step[][] {
    const calls: Step[][] = [];
    deeds.forEach((deed, index) => {
      const goesOn = deed.toolCallId !== undefined && deed.toolCallId === deeds[index - 1]?.toolCallId;
      calls.push([...goesOn && calls.pop() || [], ...this.ledger.standing(deed)]);
    });
    return calls;
  }

  #plan(calls: Step[][]): Promise<Reversal> {
    return planReversal(placeOf(this.parts, this.ledger), calls, this.signal);
  }

  /** Stores what a redo needs, and gives its id. */
  async #keep({ changes }: Reversal): Promise<string | undefined> {
    if (changes.length === 0) return undefined;
    using checkpoint = new CheckpointWriter(this.parts.journal.sideFolder, Infinity);
    for (const change of changes) checkpoint.add(change);
    checkpoint.save();
    await this.parts.journal.append("undoing", { id: checkpoint.id });
    return checkpoint.id;
  }

  /** Gives the list of what it changed. */
  async #carryOut(title: string, reversal: Reversal): Promise<string> {
    const { edits, workplace: { roots } } = this.parts;
    await using _held = await edits.checkpoints.hold(reversal.changes.map(({ path }) => roots.unspell(path)), {
      byTool: false,
    });
    const done = await carryOut(placeOf(this.parts, this.ledger), reversal, this.signal);
    showChanges(
      this.parts,
      title,
      fittingCard(done.filter(isOfFile), ({ before, after }) => sizeOf(before) + sizeOf(after)).map(shownChange),
    );
    return listOfChanges(roots, done);
  }
}

function sizeOf(state: FileState): number {
  return state?.bytes.length ?? 0;
}

function afterChanging(list: string): (error: unknown) => never {
  return (error) => {
    throw new Failure(
      "internal",
      `${messageOf(error)}${list && `. These files have been changed all the same:\n${list}`}`,
    );
  };
}
