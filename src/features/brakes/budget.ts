/** Holds a session, with its subagents, to a cost. Invariant: past the limit, the model takes no step unasked. @module */
import { Lane } from "../../base/async.ts";
import { messageOf } from "../../base/failure.ts";
import { lastRecord, type Records } from "../../history/records.ts";
import type { Needs } from "../../session/context.ts";
import type { Command, Feature } from "../../session/feature.ts";
import type { Prompt } from "../../session/turn/prompt.ts";
import type { Turn } from "../../session/turn/turn.ts";
import type { Usage } from "../usage.ts";
import { dollars, parseAmount } from "./amount.ts";
import { askToGoOn } from "./question.ts";

/** The part of the budget that is left when the model is told. */
const RESERVE = 0.2;

export class Budget implements Feature {
  /** Keeps the figures for all its subagents. */
  readonly #root: Budget;
  /** One question serves all who have reached the limit. */
  readonly #asking = new Lane();
  #budget: Records["budget"]["budget"];
  /** Counts the refusals to go on. */
  #refusals = 0;
  /** Those that do not bind this session: from before the user last spoke, or before this subagent began. */
  #pastRefusals: number;
  #toldOf?: number;

  readonly commands: Command[] = [{
    name: "budget",
    description: "Ask before this session costs more than an amount",
    hint: "dollars | off",
    run: (args) => this.#run(args),
  }];

  constructor(
    private readonly needs: Needs<"asker" | "commands" | "conversation" | "journal" | "out" | "settings" | "turns">,
    private readonly usage: Pick<Usage, "cost" | "report">,
    parent?: Budget,
  ) {
    const { maxCost } = needs.settings;
    this.#root = parent ? parent.#root : this;
    this.#pastRefusals = parent ? parent.#pastRefusals : 0;
    this.#budget = maxCost === Infinity ? null : { amount: maxCost, limit: maxCost };
  }

  restore: Feature["restore"] = ({ entries }) => {
    const record = lastRecord("budget", entries);
    if (record) this.#budget = record.budget;
  };

  loadout: Feature["loadout"] = () => ({ holdsFirstStep: this.#root.#budget !== null });

  /** A session that has just been opened may not have been told its cost yet. */
  async beforeTurn(turn: Turn): Promise<void> {
    if (this.#root !== this || !this.#budget) return;
    if (turn.submission?.typed) this.#pastRefusals = this.#refusals;
    await this.usage.report();
  }

  /** It is meant for the run under way, so it must not wait for the end of that. */
  intercept({ command }: Prompt): boolean {
    const { commands, out } = this.needs;
    if (command?.name !== "budget" || commands.isPis("budget")) return false;
    this.#run(command.args).then(
      (text) => out.notify("info", text),
      (error) => out.notify("warning", messageOf(error)),
    );
    return true;
  }

  async afterCall(): Promise<void> {
    const [budget, spent] = [this.#root.#budget, this.#root.usage.cost];
    if (!budget || this.#toldOf === budget.limit || budget.limit - spent > budget.amount * RESERVE) return;
    this.#toldOf = budget.limit;
    const figures = `The session has cost ${dollars(spent)} of its budget of ${dollars(budget.limit)}.`;
    await this.needs.conversation.tell(`${figures} Finish what matters most, and sum up.`);
  }

  beforeStep(turn: Turn): Promise<void> {
    const root = this.#root;
    return root.#asking.run(async () => {
      const [budget, spent] = [root.#budget, root.usage.cost];
      if (!budget || spent < budget.limit || turn.signal.aborted) return;
      if (root.#refusals > this.#pastRefusals) return turn.stop();
      const title = `This session has cost ${dollars(spent)}. Go on?`;
      const [limit, more] = [budget.limit, budget.amount].map(dollars);
      const description = `Its budget is ${limit}. Pier will ask again after ${more} more.`;
      if (await askToGoOn(this.needs.asker, turn, title, description)) {
        return await root.#save({ ...budget, limit: root.usage.cost + budget.amount });
      }
      root.#refusals++;
      root.needs.turns.current?.stop();
    });
  }

  async #run(args: string): Promise<string> {
    const amount = args && parseAmount(args, "the budget");
    if (amount) await this.#save(amount === Infinity ? null : { amount, limit: amount });
    await this.usage.report();
    const spent = `This session has cost ${dollars(this.usage.cost)}`;
    return this.#budget ? `${spent}. Pier asks at ${dollars(this.#budget.limit)}.` : `${spent}, and has no budget.`;
  }

  async #save(budget: Records["budget"]["budget"]): Promise<void> {
    await this.needs.journal.append("budget", { budget });
    this.#budget = budget;
  }
}
