/** Renders a session for ACP v1, with a fallback for each thing that the editor cannot show. @module */
import type * as acp from "@agentclientprotocol/sdk/unstable";
import type { PermissionRequest } from "../../session/editor.ts";
import type { CommandInfo, Notice, Options } from "../../session/events.ts";
import { MAX_HELD_NOTICES, omittedNotices } from "../../session/output/output.ts";
import type { Session } from "../../session/session.ts";
import * as hints from "../air/hints.ts";
import { airTaskUpdates } from "../air/tasks.ts";
import type { Json } from "../wire/meta.ts";
import * as toAcp from "../wire/to_acp.ts";
import { type EventOf, View } from "./view.ts";
import { V1Cards } from "./v1_cards.ts";

/** Air folds its plan panel just after a turn. */
const PLAN_REPEAT_MS = 100;

export class V1View extends View {
  readonly #cards = new V1Cards(this.profile, {
    send: (update) => this.send(update),
    stream: (lane, text, render) => this.stream(lane, "", text, render),
  });
  /** As message text, a notice needs a turn to appear in. */
  #heldNotices: Notice[] = [];
  #omittedNotices = 0;
  #inTurn = false;
  #mode?: string;
  #turnPlan?: toAcp.Update;

  opened({ choices: { options } }: Session): Json {
    const { mode, model } = options;
    this.#mode = mode.current;
    const availableModes = mode.choices.map(({ value: id, name, description }) => ({ id, name, description }));
    return {
      configOptions: this.configOptions(options),
      modes: {
        currentModeId: mode.current,
        availableModes: this.air ? availableModes.map((mode) => hints.mode(mode, mode.id)) : availableModes,
      },
      // Older JetBrains releases know only this picker.
      models: {
        currentModelId: model.current,
        availableModels: model.choices.map(({ value, name, groupName }) => ({
          modelId: value,
          name,
          description: groupName,
        })),
      },
    };
  }

  configOptions(options: Options): acp.SessionConfigOption[] {
    return toAcp.configOptions(options).map((option) =>
      this.air ? hints.configOption(option, options, this.profile) : option
    );
  }

  permission(request: PermissionRequest): Json {
    const params = {
      toolCall: this.#cards.forPermission(request.card),
      options: request.options.map(({ id, name, kind }) => ({ optionId: id, name, kind })),
    };
    return this.air ? hints.permission(params, request) : params;
  }

  /** Stops what would be sent after the session has closed. */
  override restart(): void {
    super.restart();
    this.#cards.forget();
    this.#turnPlan = undefined;
  }

  protected user({ id: messageId, content, typed }: EventOf<"user">): void {
    if (!typed) {
      content.forEach((block) => this.send({ sessionUpdate: "user_message_chunk", messageId, content: block }));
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

  protected commands(commands: CommandInfo[]): acp.AvailableCommand[] {
    return commands.map((command) => {
      const { name, description, hint } = command;
      const input = hint ? { ...this.air && { type: "unstructured" }, hint } : undefined;
      return this.air ? hints.command({ name, description, input }, command) : { name, description, input };
    });
  }

  protected state({ state }: EventOf<"state">): void {
    if (state.phase !== "idle") {
      this.#inTurn = true;
      for (const notice of this.#heldNotices.splice(0)) this.notice(notice);
      if (this.#omittedNotices > 0) this.notice(omittedNotices(this.#omittedNotices));
      this.#omittedNotices = 0;
      if (this.parent && !this.air) {
        this.parent.send({
          sessionUpdate: "subagent_update",
          sessionId: this.sessionId,
          state: { state: state.phase },
        });
      }
      return;
    }
    // With no prompt to fail, the error has to be shown.
    if (state.outcome?.reason === "error" && !state.prompted) {
      const { failure } = state.outcome;
      if (!this.air?.takes({ type: "failure", id: crypto.randomUUID(), failure })) {
        this.notice({ severity: "error", title: "The turn failed", description: failure.message });
      }
    }
    this.#inTurn = false;
    const plan = this.#turnPlan;
    if (!plan || !state.outcome) return;
    setTimeout(() => {
      if (this.#turnPlan === plan) this.send(plan);
      if (this.#turnPlan === plan) this.#turnPlan = undefined;
    }, PLAN_REPEAT_MS);
  }

  protected override notice(notice: Notice): void {
    if (this.profile.notices) super.notice(notice);
    else if (this.air?.has("sessionFailure")) this.air.warn(notice);
    else if (this.#inTurn) {
      this.aside(`notice-${crypto.randomUUID()}`, [{ type: "text", text: toAcp.noticeText(notice) }]);
    } else if (this.#heldNotices.length < MAX_HELD_NOTICES) this.#heldNotices.push(notice);
    else this.#omittedNotices++;
  }

  protected override options(event: EventOf<"options">): void {
    const currentModeId = event.options.mode.current;
    if (currentModeId !== this.#mode && !this.parent) {
      this.send({ sessionUpdate: "current_mode_update", currentModeId });
    }
    this.#mode = currentModeId;
    super.options(event);
  }

  protected override planUpdate(event: EventOf<"plan">): toAcp.Update {
    const update = super.planUpdate(event);
    if (this.air && this.#inTurn) this.#turnPlan = update;
    return update;
  }

  protected override compaction(event: EventOf<"compaction">): void {
    if (this.profile.compaction) return super.compaction(event);
    const { id, status, first, summary, error } = event.compaction;
    const update = {
      sessionUpdate: first ? "tool_call" : "tool_call_update",
      toolCallId: id,
      title: "Compact the conversation",
      kind: "think",
      status: status === "cancelled" ? "failed" : status,
      content: toAcp.cardContent({ markdown: summary, content: error ? [{ type: "text", text: error }] : [] }),
    };
    this.send(this.air?.compaction(update, event.compaction) ?? update);
  }

  protected override task(event: EventOf<"task">): void {
    if (!this.air) return super.task(event);
    for (const update of airTaskUpdates(event, this.adopt(event.task), this.profile)) this.send(update);
  }

  /** Air is given a subagent's task as the subagent is announced. */
  protected override giveTask(event: EventOf<"user">): void {
    if (!this.air) super.giveTask(event);
  }
}
