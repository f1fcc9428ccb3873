/** The session's title: the first prompt's words until somebody names it. The user's own name for it stays. @module */
import { ignore } from "../base/async.ts";
import { escapeMarkdown, oneLine } from "../base/text.ts";
import { lastRecord } from "../history/records.ts";
import type { SessionFile } from "../history/session_file.ts";
import { TITLE_LENGTH } from "../history/summary.ts";
import type { PiEvent, PiProcess } from "../pi/process.ts";
import { messagesOf, turnsOf } from "../session/transcript/branches.ts";
import { askModel } from "./commands/side_requests.ts";
import type { Command, Feature } from "../session/feature.ts";
import type { Session } from "../session/session.ts";
import type { Turn } from "../session/turn/turn.ts";

export class Title implements Feature {
  text?: string;
  readonly #session: Session;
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

  constructor(session: Session) {
    this.#session = session;
  }

  async rename(title: string): Promise<void> {
    await this.#session.pi.record("title", { title, byUser: true });
    this.#byUser = true;
    this.#set(title);
    await (await this.#session.pi.get()).request({ type: "set_session_name", name: title });
  }

  restore({ entries, branch }: SessionFile): void {
    const record = lastRecord("title", entries);
    const name = entries.findLast((entry) => entry.type === "session_info")?.name;
    this.#byUser = record?.byUser ?? false;
    this.text = name || record?.title || oneLine(turnsOf(branch.slice(0, 50))[0]?.text ?? "", TITLE_LENGTH) ||
      undefined;
  }

  opened(): void {
    if (this.text) this.#session.show({ type: "title", title: this.text });
  }

  async piStarted(pi: PiProcess): Promise<void> {
    const { name } = this.#session.pi.info;
    // A name in the file is the latest, perhaps given in the terminal. Without a file, a restart has lost it.
    if (name) this.#set(name);
    else if (this.#byUser && this.text) await pi.request({ type: "set_session_name", name: this.text });
  }

  beforeTurn({ submission }: Turn): void {
    const { typed = "", command } = submission?.prompt ?? {};
    const source = this.#session.pi.info.commands.find(({ name }) => name === command?.name)?.source;
    const title = oneLine(typed, TITLE_LENGTH);
    if (this.text || !title || source === "extension") return;
    this.#set(title);
    this.#session.recordOrWarn("title", { title, byUser: false });
  }

  piEvent(event: PiEvent, pi: PiProcess): void {
    if (event.type !== "session_info_changed" || event.name === this.text) return;
    const turn = this.#session.turns.current;
    // During an extension's command, it is the user who renames.
    const asked = turn?.submission?.prompt.command && !turn.ranModel;
    if (this.#byUser && this.text && !asked) pi.send({ type: "set_session_name", name: this.text }, ignore);
    else if (event.name) this.#set(event.name);
  }

  #set(title: string): void {
    if (title === this.text) return;
    this.text = title;
    this.#session.show({ type: "title", title });
  }

  async #suggest(signal: AbortSignal): Promise<string> {
    const conversation = messagesOf(this.#session.read()?.branch ?? []).slice(0, 20)
      .map(({ role, text }) => `${role}: ${oneLine(text, 500)}`).join("\n");
    const instructions = "Give this conversation a title of at most eight words. Reply with the title alone.";
    return conversation &&
      (await askModel(this.#session, instructions, conversation, signal)).replace(/^["'#*\s]+|["'*\s]+$/g, "");
  }
}
