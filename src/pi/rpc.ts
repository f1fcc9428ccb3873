/** pi's RPC commands, by name. Their shapes go no further than this file. @module */
import type { ImageContent, ModelThinkingLevel } from "@earendil-works/pi-ai";
import type { RpcCommand, RpcResponse } from "@earendil-works/pi-coding-agent";
import { ignore, onAbort } from "../base/async.ts";

export type Reply<T extends RpcCommand["type"]> = Extract<RpcResponse, { command: T; success: true }> extends
  { data: infer D } ? D
  : undefined;

/** The callback runs in order with pi's events, which a promise would not. */
export type Send = <C extends RpcCommand>(command: C, onReply: (reply: Reply<C["type"]> | Error) => void) => void;

export type QueueMode = Reply<"get_state">["steeringMode"];

export class Rpc {
  constructor(private readonly send: Send) {}

  prompt(
    { text, images }: { text: string; images: ImageContent[] },
    streamingBehavior: "steer" | "followUp",
    onReply: (disposition: Reply<"prompt">["disposition"] | Error) => void,
  ): void {
    this.send(
      { type: "prompt", message: text, images: images.length > 0 ? images : undefined, streamingBehavior },
      (reply) => onReply(reply instanceof Error ? reply : reply.disposition),
    );
  }

  /** Runs an extension's slash command. */
  async runCommand(line: string): Promise<void> {
    await this.#request({ type: "prompt", message: line });
  }

  runShell(command: string, { hidden, signal }: { hidden: boolean; signal: AbortSignal }): Promise<Reply<"bash">> {
    const stopListening = onAbort(signal, () => this.send({ type: "abort_bash" }, ignore));
    return this.#request({ type: "bash", command, excludeFromContext: hidden }).finally(stopListening);
  }

  async compact(customInstructions: string | undefined, signal: AbortSignal): Promise<void> {
    const stopListening = onAbort(signal, () => this.abort());
    await this.#request({ type: "compact", customInstructions }).finally(stopListening);
  }

  abort(): void {
    this.send({ type: "abort" }, ignore);
  }

  clearQueue(): void {
    this.send({ type: "clear_queue" }, ignore);
  }

  async settings(): Promise<{ autoCompaction: boolean; steering: QueueMode; "follow-up": QueueMode }> {
    const { autoCompactionEnabled, steeringMode, followUpMode } = await this.#request({ type: "get_state" });
    return { autoCompaction: autoCompactionEnabled, steering: steeringMode, "follow-up": followUpMode };
  }

  setAutoCompaction(enabled: boolean): Promise<void> {
    return this.#request({ type: "set_auto_compaction", enabled });
  }

  setQueueMode(queue: "steering" | "follow-up", mode: QueueMode): Promise<void> {
    return this.#request({ type: queue === "steering" ? "set_steering_mode" : "set_follow_up_mode", mode });
  }

  setThinkingLevel(level: ModelThinkingLevel): Promise<void> {
    return this.#request({ type: "set_thinking_level", level });
  }

  setName(name: string): Promise<void> {
    return this.#request({ type: "set_session_name", name });
  }

  /** Returns the page's path. */
  async exportHtml(outputPath: string): Promise<string> {
    return (await this.#request({ type: "export_html", outputPath })).path;
  }

  #request<C extends RpcCommand>(command: C): Promise<Reply<C["type"]>> {
    return new Promise((resolve, reject) => {
      this.send(command, (reply) => reply instanceof Error ? reject(reply) : resolve(reply));
    });
  }
}
