/** Scales pi's fixed allowances to a window that they would not fit in. @module */
import type { Api, AssistantMessage, Model, ToolResultMessage } from "@earendil-works/pi-ai";
import type { AgentSession } from "@earendil-works/pi-coding-agent";
import { tail } from "../../base/text.ts";
import { SHELL_TOOLS } from "../../channel/protocol.ts";
import { oncePerProcess } from "../once.ts";
import { adjustCompaction, aroundRequests, replaceModel } from "../patches.ts";

/** From here up, pi's own allowances are at most a quarter of the window. */
const SMALL = 65_536;
/** What pi takes off the room for an answer, whatever the window. */
const PIS_MARGIN = 4096;
/** Code takes fewer than prose does. */
const CHARACTERS_PER_TOKEN = 3;
/** As llama.cpp, vLLM and LM Studio word it. */
const TRUE_WINDOW = /(?:available context size \(|maximum context length is |context length of only |n_ctx: )(\d+)/;

const learnt = oncePerProcess("learnt-windows", () => new Map<string, number>());

export function fitSmallWindows(session: AgentSession): void {
  aroundRequests(session, (send, model, options) => {
    // pi works the room for an answer out from this.
    const size = model.contextWindow;
    return send(
      isSmall(size) ? { ...model, contextWindow: size + PIS_MARGIN - Math.floor(size / 16) } : model,
      options,
    );
  });
  adjustCompaction(session, (settings, size) =>
    !isSmall(size) ? settings : {
      ...settings,
      reserveTokens: Math.min(settings.reserveTokens, Math.floor(size / 4)),
      keepRecentTokens: Math.min(settings.keepRecentTokens, Math.floor(size / 8)),
    });
}

/** Says whether the server's refusal has shown the window to be smaller than pi thought. */
export function learnWindow(session: AgentSession, { errorMessage }: AssistantMessage): boolean {
  const { model } = session;
  const contextWindow = Number(errorMessage?.match(TRUE_WINDOW)?.[1]);
  if (!model || !(contextWindow > 0 && contextWindow < model.contextWindow)) return false;
  learnt.set(listingOf(model), contextWindow);
  replaceModel(session, withTrueWindow(model));
  return true;
}

export function withTrueWindow(model: Model<Api>): Model<Api> {
  const contextWindow = learnt.get(listingOf(model));
  return contextWindow ? withTrueWindow({ ...model, contextWindow }) : model;
}

/** With the window in it, so that what was learnt lapses once the server lists another. */
function listingOf({ provider, id, contextWindow }: Model<Api>): string {
  return `${provider}/${id} ${contextWindow}`;
}

/** No compaction could make room for a result that fills the window by itself. */
export function fittedResult({ model }: AgentSession, result: ToolResultMessage): ToolResultMessage {
  if (!model || !isSmall(model.contextWindow)) return result;
  const limit = Math.floor(model.contextWindow / 4) * CHARACTERS_PER_TOKEN;
  const cut = (text: string): string => {
    const note = `[Pier left out ${
      text.length - limit
    } characters, to fit the model's window. Ask for less at a time.]`;
    return SHELL_TOOLS.includes(result.toolName)
      ? `${note}\n${tail(text, limit)}`
      : `${text.slice(0, limit).toWellFormed()}\n${note}`;
  };
  const content = result.content.map((block) =>
    block.type === "text" && block.text.length > limit ? { ...block, text: cut(block.text) } : block
  );
  return { ...result, content };
}

function isSmall(window: number): boolean {
  return window > 0 && window < SMALL;
}
