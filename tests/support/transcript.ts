/** What an editor ends up showing, folded from the updates of any dialect. */

/** A message's or a card's content. */
interface Block {
  type: string;
  text?: string;
  name?: string;
  mimeType?: string;
  content?: Block;
}

interface TerminalMeta {
  terminal_output?: { terminal_id: string; data: string };
  terminal_output_delta?: { terminal_id: string; data: string };
  terminal_exit?: { exit_code: number | null };
}

/** What a tool call's updates copy onto its card. */
interface CardFields {
  title?: string;
  kind?: string;
  status?: string;
  locations?: unknown[];
  content?: Block | Block[];
}

/** The fields that are read here, of any dialect's updates. Neither version's own type covers the other's, or Air's. */
export interface Update extends CardFields {
  sessionUpdate: string;
  messageId?: string;
  toolCallId?: string;
  terminalId?: string;
  compactionId?: string;
  data?: string;
  output?: { data: string };
  exitStatus?: { exitCode?: number | null };
  summary?: Block[];
  state?: string;
  stopReason?: string;
  severity?: string;
  description?: string;
  _meta?: TerminalMeta;
}

interface Terminal {
  output: string;
  exitCode?: number | null;
}

/** A message, a card or a compaction. */
export interface Item extends CardFields, Partial<Terminal> {
  role: string;
  id?: string;
  text?: string;
  diffs?: Block[];
}

const ROLES: Record<string, string | undefined> = {
  user_message: "user",
  agent_message: "agent",
  agent_thought: "thought",
};

export function transcriptOf(updates: Update[]): Item[] {
  const items = new Map<string, Item>();
  const item = (key: string, start: Item) => items.get(key) ?? items.set(key, start).get(key)!;
  const terminals = new Map<string | undefined, Terminal>();
  const terminal = (id: string | undefined) => terminals.get(id) ?? terminals.set(id, { output: "" }).get(id)!;
  const textOf = (blocks: Block[]) =>
    blocks.map((block) => block.text ?? `[${block.type} ${block.name ?? block.mimeType}]`).join("");

  for (const update of updates) {
    const { sessionUpdate: kind, messageId: id, _meta: meta = {} } = update;
    const role = ROLES[kind.replace(/_chunk$/, "")];
    if (role) {
      const message = item(`${role} ${id}`, { role, id, text: "" });
      message.text = kind.endsWith("_chunk")
        ? message.text + textOf([update.content as Block])
        : textOf(update.content as Block[]);
    } else if (kind === "tool_call" || kind === "tool_call_update") {
      const card = item(`tool ${update.toolCallId}`, { role: "tool", id: update.toolCallId });
      for (const key of ["title", "kind", "status", "locations", "content"] as const) {
        if (key in update) Object.assign(card, { [key]: update[key] });
      }
      const output = meta.terminal_output ?? meta.terminal_output_delta;
      if (output) terminal(output.terminal_id).output += output.data;
      if (meta.terminal_exit) terminal(card.id).exitCode = meta.terminal_exit.exit_code;
    } else if (kind === "terminal_output_chunk") {
      terminal(update.terminalId).output += new TextDecoder().decode(Uint8Array.fromBase64(update.data!));
    } else if (kind === "terminal_update") {
      if (update.output) terminal(update.terminalId).output = atob(update.output.data);
      if (update.exitStatus) terminal(update.terminalId).exitCode = update.exitStatus.exitCode;
    } else if (kind === "compaction_update") {
      Object.assign(item(`compaction ${update.compactionId}`, { role: "compaction", id: update.compactionId }), {
        status: update.status,
        text: textOf(update.summary ?? []),
      });
    }
  }
  return [...items.values()].map((entry) => {
    if (entry.role !== "tool") return entry;
    const content = (entry.content ?? []) as Block[];
    const text = textOf(content.flatMap((block) => block.content ?? []));
    return { ...entry, ...terminals.get(entry.id), text, diffs: content.filter(({ type }) => type === "diff") };
  });
}
