/** The session's title: the first prompt's words until somebody names it. The user's own name for it stays. @module */
import { logFailure } from "../base/log.ts";
import { escapeMarkdown, oneLine } from "../base/text.ts";
import { lastRecord } from "../history/records.ts";
import type { SessionFile } from "../history/session_file.ts";
import { TITLE_LENGTH } from "../history/summary.ts";
import type { PiProcess } from "../pi/process.ts";
import type { PiEvent } from "../pi/records.ts";
import type { Needs } from "../session/context.ts";
import type { Command, Feature } from "../session/feature.ts";
import { messagesOf, turnsOf } from "../session/transcript/branches.ts";
import type { Turn, TurnKind } from "../session/turn/turn.ts";

export class Title implements Feature {
  text?: string;
  #byUser = false;

  readonly commands: Command[] = [{
    name: "name",
    description: "Name the session; without a name, the model suggests one",
    hint: "name",
    run: async (args, { signal }) => {
      const title = oneLine(args || await this.#suggest(signal), 200);
      if (!title) return "There is nothing to name the session after yet. Use `/name TEXT`.";
      await this.rename(title);
      return `The session is now called "${escapeMarkdown(title)}".`;
    },
  }];

  constructor(private readonly needs: Needs<"commands" | "conversation" | "journal" | "out" | "pi" | "turns">) {}

  async rename(title: string): Promise<void> {
    await this.needs.journal.append("title", { title, byUser: true });
    this.#byUser = true;
    this.#set(title);
    await (await this.needs.pi.get()).rpc.setName(title);
  }

  restore({ entries, branch }: SessionFile): void {
    const record = lastRecord("title", entries);
    const name = entries.findLast((entry) => entry.type === "session_info")?.name;
    this.#byUser = record?.byUser ?? false;
    this.text = name || record?.title || oneLine(turnsOf(branch.slice(0, 50))[0]?.text ?? "", TITLE_LENGTH) ||
      undefined;
  }

  opened(): void {
    if (this.text) this.needs.out.show({ type: "title", title: this.text });
  }

  async piStarted(pi: PiProcess): Promise<void> {
    const { name } = this.needs.pi.info;
    // A name in the file is the latest, perhaps given in the terminal. Without a file, a restart has lost it.
    if (name) this.#set(name);
    else if (this.#byUser && this.text) await pi.rpc.setName(this.text);
  }

  beforeTurn({ submission }: Turn, kind: TurnKind): void {
    if (this.text || kind !== "prompt" || !submission || this.needs.commands.isExtensions(submission.prompt)) return;
    const title = oneLine(submission.prompt.typed, TITLE_LENGTH);
    if (!title) return;
    this.#set(title);
    this.needs.journal.appendOrWarn("title", { title, byUser: false });
  }

  piEvent(event: PiEvent, pi: PiProcess): void {
    if (event.type !== "session_info_changed" || event.name === this.text) return;
    const turn = this.needs.turns.current;
    // During an extension's command, it is the user who renames.
    const asked = turn?.submission?.prompt.command && turn.messages === 0;
    if (this.#byUser && this.text && !asked) pi.rpc.setName(this.text).catch(logFailure("keep a title"));
    else if (event.name) this.#set(event.name);
  }

  #set(title: string): void {
    if (title === this.text) return;
    this.text = title;
    this.needs.out.show({ type: "title", title });
  }

  async #suggest(signal: AbortSignal): Promise<string> {
    const conversation = messagesOf(this.needs.journal.read()?.branch ?? []).slice(0, 20)
      .map(({ role, text }) => `${role}: ${oneLine(text, 500)}`).join("\n");
    const instructions = "Give this conversation a title of at most eight words. Reply with the title alone.";
    return conversation &&
      (await this.needs.conversation.askModel(instructions, conversation, signal)).replace(/^["'#*\s]+|["'*\s]+$/g, "");
  }
}
