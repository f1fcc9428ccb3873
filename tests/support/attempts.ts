/** For tests of what runs, asks or is refused. */
import { calls } from "../../tasks/scripted_model.ts";
import type { EditorOptions, Thread } from "./editor.ts";

export const SANDBOXED: EditorOptions = { env: { PI_ACP_SANDBOX: "auto" } };

/** Whether bubblewrap works on this machine. Without it, the sandbox's tests are skipped. */
export const HAS_SANDBOX = await Promise.try(() => {
  const args = ["--unshare-all", "--ro-bind", "/", "/", "--dev", "/dev", "--proc", "/proc", "socat", "-V"];
  return new Deno.Command("bwrap", { args }).outputSync().success;
}).catch(() => false);

/** Has the model make a call, and says what became of it. A command is given as its line alone. */
export async function attempt(thread: Thread, name: string, input?: object): Promise<"ask" | "run" | "refuse"> {
  const { editor } = thread;
  const [asked, cards] = [editor.questions.length, thread.cards.length];
  const begun = thread.updates().length;
  editor.world.model.says(input ? calls(name, input) : calls("bash", { command: name }));
  await thread.prompt("Go");
  if (editor.questions.length > asked) return "ask";
  const { id } = thread.cards[cards];
  const ran = thread.updates().slice(begun).some(({ toolCallId, status }) =>
    toolCallId === id && status === "in_progress"
  );
  return ran ? "run" : "refuse";
}

/** The same for several commands, as one text that a failing test prints whole. */
export async function outcomes(thread: Thread, lines: string[]): Promise<string> {
  const results: string[] = [];
  for (const line of lines) results.push(`${await attempt(thread, line)}: ${line}`);
  return results.join("\n");
}

export const all = (outcome: string, lines: string[]): string => lines.map((line) => `${outcome}: ${line}`).join("\n");

/** What the last tool call gave the model. */
export function toldModel({ editor }: Thread): string {
  return String(editor.world.model.requests.at(-1)!.messages.findLast(({ role }) => role === "tool")!.content);
}
