/** Tells the adapter when code that may change files starts and ends, and lets it look before pi goes on. @module */
import type { ToolResultMessage } from "@earendil-works/pi-ai";
import type { ToolDefinition, ToolExecutionEndEvent } from "@earendil-works/pi-coding-agent";
import { ignore } from "../base/async.ts";
import { type Afterword, EXTENSIONS_AT_WORK, withoutSecrets } from "../channel/protocol.ts";
import type { State } from "./state.ts";

type Execute = ToolDefinition["execute"];

/** From the end of a result. */
const OUTPUT_SEEN = 20_000;
const CLOSING_HOOKS = ["turn_end", "agent_end", "agent_before_settle"];

export class Watcher {
  readonly #watched = new Set<string>();
  readonly #afterwords = new Map<string, Afterword>();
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
  async ended({ toolCallId: id, isError: failed, result }: ToolExecutionEndEvent): Promise<void> {
    this.#watched.delete(id);
    const texts = (result?.content ?? []).map((block: { text?: string }) => block?.text ?? "");
    const output = texts.join("\n").slice(-OUTPUT_SEEN);
    const afterword = await this.state.channel.call("callEnded", { id, failed, output }).catch(ignore);
    if (afterword) this.#afterwords.set(id, afterword);
  }

  /** The result as the model is to get it, and as it is stored. */
  finished(message: ToolResultMessage): ToolResultMessage {
    const { secrets = [], note } = this.#afterwords.get(message.toolCallId) ?? {};
    this.#afterwords.delete(message.toolCallId);
    const hide = (key: string, value: unknown): unknown =>
      typeof value === "string" && key !== "data" ? withoutSecrets(value, secrets) : value;
    const hidden: ToolResultMessage = secrets.length > 0 ? JSON.parse(JSON.stringify(message, hide)) : message;
    if (!note) return hidden;
    return { ...hidden, content: [{ type: "text", text: `[${note}]\n\n` }, ...hidden.content] };
  }

  async runIsEnding(): Promise<void> {
    const worthWatching = this.#runWrote && CLOSING_HOOKS.some((event) => this.#isHooked(event));
    this.#runWrote = false;
    this.#afterwords.clear();
    if (worthWatching) await this.state.channel.call("callBegins", { id: EXTENSIONS_AT_WORK }).catch(ignore);
  }

  #isHooked(event: string): boolean {
    return this.state.session.extensionRunner.hasHandlers(event);
  }
}
