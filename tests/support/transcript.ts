/** What an editor ends up showing, folded from the updates of any dialect. */

const ROLES = { user_message: "user", agent_message: "agent", agent_thought: "thought" };

export function transcriptOf(updates) {
  const items = new Map();
  const item = (key, start) => items.get(key) ?? items.set(key, start).get(key);
  const terminals = new Map();
  const terminal = (id) => terminals.get(id) ?? terminals.set(id, { output: "" }).get(id);
  const textOf = (blocks) =>
    blocks.map((block) => block.text ?? `[${block.type} ${block.name ?? block.mimeType}]`).join("");

  for (const update of updates) {
    const { sessionUpdate: kind, messageId: id, _meta: meta = {} } = update;
    const role = ROLES[kind.replace(/_chunk$/, "")];
    if (role) {
      const message = item(`${role} ${id}`, { role, id, text: "" });
      message.text = kind.endsWith("_chunk") ? message.text + textOf([update.content]) : textOf(update.content);
    } else if (kind === "tool_call" || kind === "tool_call_update") {
      const card = item(`tool ${update.toolCallId}`, { role: "tool", id: update.toolCallId });
      for (const key of ["title", "kind", "status", "locations", "content"]) if (key in update) card[key] = update[key];
      const output = meta.terminal_output ?? meta.terminal_output_delta;
      if (output) terminal(output.terminal_id).output += output.data;
      if (meta.terminal_exit) terminal(card.id).exitCode = meta.terminal_exit.exit_code;
    } else if (kind === "terminal_output_chunk") {
      terminal(update.terminalId).output += new TextDecoder().decode(Uint8Array.fromBase64(update.data));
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
    const content = entry.content ?? [];
    const text = textOf(content.flatMap((block) => block.content ?? []));
    return { ...entry, ...terminals.get(entry.id), text, diffs: content.filter(({ type }) => type === "diff") };
  });
}
