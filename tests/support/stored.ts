/** Session files as pi writes them, without running pi. */
import { join } from "node:path";
import type { Json } from "./connection.ts";
import type { World } from "./world.ts";

interface StoreOptions {
  cwd?: string;
  time?: number;
  version?: number;
  folder?: string;
  id?: string;
}

const USAGE = {
  input: 10,
  output: 5,
  cacheRead: 0,
  cacheWrite: 0,
  totalTokens: 15,
  cost: { input: 0, output: 0, cacheRead: 0, cacheWrite: 0, total: 0.01 },
};

export const user = (text: string) => ({ role: "user", content: [{ type: "text", text }] });
export const assistant = (content: string | Json[], stopReason = "stop") => ({
  role: "assistant",
  content: typeof content === "string" ? [{ type: "text", text: content }] : content,
  api: "openai-completions",
  provider: "scripted",
  model: "fast",
  usage: USAGE,
  stopReason,
});

/** @param items Messages, or entries of other types. */
export function storeSession(
  world: World,
  items: Json[],
  { cwd = world.cwd, time = Date.UTC(2026, 0, 1), version = 3, folder, id = crypto.randomUUID() }: StoreOptions = {},
): string {
  const iso = (index: number) => new Date(time + index).toISOString();
  const entries = items.map((item, index) => {
    const place = version === 1 ? {} : { id: `e${index}`, parentId: index ? `e${index - 1}` : null };
    const { type = "message", ...rest }: Json = item.role ? { message: { ...item, timestamp: time + index } } : item;
    return { type, ...place, timestamp: iso(index), ...rest };
  });
  const header = { type: "session", ...version > 1 && { version }, id, timestamp: iso(0), cwd };
  const usual = join(world.agentDir, "sessions", `--${cwd.replace(/^[/\\]/, "").replace(/[/\\:]/g, "-")}--`);
  world.write(
    join(folder ?? usual, `${iso(0).replace(/[:.]/g, "-")}_${id}.jsonl`),
    [header, ...entries].map((entry) => `${JSON.stringify(entry)}\n`).join(""),
  );
  return id;
}
