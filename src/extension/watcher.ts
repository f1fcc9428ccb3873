/** Tells the adapter when code that may change files starts and ends, and lets it look before pi goes on. @module */
import type { ToolDefinition } from "@earendil-works/pi-coding-agent";
import { ignore } from "../base/async.ts";
import { EXTENSIONS_AT_WORK } from "../channel/protocol.ts";
import type { State } from "./state.ts";

type Execute = ToolDefinition["execute"];

const CLOSING_HOOKS = ["turn_end", "agent_end", "agent_before_settle"];

export class Watcher {
  readonly #watched = new Set<string>();
  #runWrote = false;

  constructor(private readonly state: State) {}

  /** @param call.isRecorded Its writes pass through the adapter, so only another extension's hook could add any. */
  expect(id: string, { isRecorded }: { isRecorded: boolean }): void {
    this.#runWrote = true;
    if (!isRecorded || this.#isHooked("tool_result")) this.#watched.add(id);
  }

  /** Not at the gate, after which a call may wait long for the answer about the next one. */
  around(execute: Execute): Execute {
    return async (id, input, signal, ...rest) => {
      if (this.#watched.has(id)) await this.state.channel.call("callBegins", { id }, signal);
      return await execute(id, input, signal, ...rest);
    };
  }

  /** Comes after the hooks on the call's result, such as a formatter's. */
  async ended(id: string): Promise<void> {
    if (this.#watched.delete(id)) await this.state.channel.call("callEnded", { id }).catch(ignore);
  }

  async runIsEnding(): Promise<void> {
    const worthWatching = this.#runWrote && CLOSING_HOOKS.some((event) => this.#isHooked(event));
    this.#runWrote = false;
    if (worthWatching) await this.state.channel.call("callBegins", { id: EXTENSIONS_AT_WORK }).catch(ignore);
  }

  #isHooked(event: string): boolean {
    return this.state.session.extensionRunner.hasHandlers(event);
  }
}
