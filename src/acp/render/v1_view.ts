/** Renders a session for ACP v1, with a fallback for each thing that the editor cannot show. @module */
import type * as acp from "@agentclientprotocol/sdk/unstable";
import type { PermissionRequest } from "../../session/editor.ts";
import type { CommandInfo, EventOf, Notice, Options } from "../../session/events.ts";
import { MAX_HELD_NOTICES, omittedNotices } from "../../session/output/output.ts";
import type { OpenSession } from "../dialect.ts";
import type { Json } from "../wire/meta.ts";
import * as toAcp from "../wire/to_acp.ts";
import { V1Cards } from "./v1_cards.ts";
import { View } from "./view.ts";

export class V1View extends View<acp.SessionUpdate> {
  readonly #cards = new V1Cards(this.profile, this.dialect, {
    send: (update) => this.send(update),
    stream: (lane, text, render) => this.stream(lane, "", text, render),
  });
  /** As message text, a notice needs a turn to appear in. */
  #heldNotices: Notice[] = [];
  #omittedNotices = 0;
  #inTurn = false;
  #mode?: string;

  opened({ choices: { options } }: OpenSession): Json {
    const { mode, model } = options;
    this.#mode = mode.current;
    const availableModes = mode.choices.map(({ value: id, name, description }) => ({ id, name, description }));
    const availableModels = model.choices.map(({ value, name, groupName }) => ({
      modelId: value,
      name,
      description: groupName,
    }));
    return {
      configOptions: this.profile.throwsOnConfigOptions ? undefined : this.configOptions(options),
      modes: { currentModeId: mode.current, availableModes: availableModes.map(this.dialect.mode) },
      // Older JetBrains releases know only this picker.
      models: { currentModelId: model.current, availableModels },
    };
  }

  configOptions(options: Options): acp.SessionConfigOption[] {
    return toAcp.configOptions(options).map((option) => this.dialect.configOption(option, options));
  }

  permission(request: PermissionRequest): Json {
    const toolCall = this.#cards.forPermission(request.card);
    return this.dialect.permission({ toolCall, options: toAcp.permissionOptions(request) }, request);
  }

  /** Stops what would be sent after the session has closed. */
  override restart(): void {
    super.restart();
    this.#cards.forget();
  }

  protected user({ id: messageId, content, typed }: EventOf<"user">): void {
    const isKnown = typed && !this.profile.needsPromptIds;
    for (const block of isKnown ? [] : content) {
      this.send({ sessionUpdate: "user_message_chunk", messageId, content: block });
    }
  }

  protected aside(messageId: string, blocks: acp.ContentBlock[]): void {
    for (const content of blocks) this.send({ sessionUpdate: "agent_message_chunk", messageId, content });
  }

  protected tool(event: EventOf<"tool">): void {
    this.#cards.show(event);
  }

  protected terminal(event: EventOf<"output" | "input">): void {
    this.#cards.terminal(event);
  }

  protected commands(commands: CommandInfo[]): void {
    const availableCommands = commands.map((command): acp.AvailableCommand => {
      const { name, description, hint } = command;
      return this.dialect.command({ name, description, input: hint ? { hint } : undefined }, command);
    });
    this.send({ sessionUpdate: "available_commands_update", availableCommands });
  }

  protected state({ state }: EventOf<"state">): void {
    if (state.phase !== "idle") {
      this.#inTurn = true;
      for (const notice of this.#heldNotices.splice(0)) this.notice(notice);
      if (this.#omittedNotices > 0) this.notice(omittedNotices(this.#omittedNotices));
      this.#omittedNotices = 0;
      return this.tellParent(state.phase);
    }
    const failure = state.outcome?.reason === "error" ? state.outcome.failure : undefined;
    const event = failure && { type: "failure" as const, id: crypto.randomUUID(), failure };
    // With no prompt to fail, this is all that the user gets.
    if (event && !state.prompted) this.show(event);
    else if (event && failure.endsTurn && !this.own.records(failure)) this.failure(event);
    this.#inTurn = false;
  }

  protected override notice(notice: Notice): void {
    if (this.profile.notices) super.notice(notice);
    else if (this.#inTurn) this.quote(notice);
    else if (this.#heldNotices.length < MAX_HELD_NOTICES) this.#heldNotices.push(notice);
    else this.#omittedNotices++;
  }

  protected options(options: Options): void {
    const currentModeId = options.mode.current;
    if (currentModeId !== this.#mode && !this.parent) {
      this.send({ sessionUpdate: "current_mode_update", currentModeId });
    }
    this.#mode = currentModeId;
    if (this.profile.throwsOnConfigOptions) return;
    this.send({ sessionUpdate: "config_option_update", configOptions: this.configOptions(options) });
  }

  protected override compaction(event: EventOf<"compaction">): void {
    if (this.profile.compaction) return super.compaction(event);
    const { id, status, first, summary, error } = event.compaction;
    const call: acp.ToolCall = {
      toolCallId: id,
      title: "Compact the conversation",
      kind: "think",
      status: status === "cancelled" ? "failed" : status,
      content: toAcp.cardContent({ markdown: summary, content: error ? [{ type: "text", text: error }] : [] }),
    };
    const update: acp.SessionUpdate = first
      ? { sessionUpdate: "tool_call", ...call }
      : { sessionUpdate: "tool_call_update", ...call };
    this.send(this.dialect.compaction(update, event.compaction));
  }
}
