/** One change scan per turn, shared by all who ask for it, and none if nobody does. @module */
import type { Needs } from "../../session/context.ts";
import type { Feature } from "../../session/feature.ts";
import type { Turn } from "../../session/turn/turn.ts";
import { MAX_ENTRIES, watchChanges } from "../../workspace/scan.ts";

interface Scan {
  baseline: ReturnType<typeof watchChanges>;
  /** The last result, with how many messages the turn had then. */
  result?: { messages: number; paths: Promise<string[] | undefined> };
}

export class Scans implements Feature {
  readonly #scans = new Map<Turn, Scan>();
  #warned = false;

  constructor(private readonly needs: Needs<"out" | "workplace">) {}

  /** Call it before the turn runs. */
  async start(turn: Turn): Promise<void> {
    const { remote, roots } = this.needs.workplace;
    if (!remote && !this.#scans.has(turn)) this.#scans.set(turn, { baseline: watchChanges(roots.folders) });
    await this.#scans.get(turn)?.baseline;
  }

  /** The files in the roots that have changed since `start`, if that can be known. */
  async changes(turn: Turn): Promise<string[] | undefined> {
    const scan = this.#scans.get(turn);
    if (!scan) return undefined;
    if (scan.result?.messages !== turn.messages) {
      const paths = scan.baseline.then(async (changes) => (await changes())?.map(({ path }) => path));
      scan.result = { messages: turn.messages, paths };
    }
    const paths = await scan.result.paths;
    if (!paths && !this.#warned) {
      this.#warned = true;
      const reason = `the project is too large to scan (${MAX_ENTRIES} entries or 2 s) and Git cannot say`;
      this.needs.out.notify("info", `Pier cannot tell which files a turn changed: ${reason}`);
    }
    return paths;
  }

  turnOver(turn: Turn): void {
    this.#scans.delete(turn);
  }
}
