/** One connection to an editor: its profile, its sessions, and the steps that both versions' methods share. @module */
import { commandNames } from "../session/turn/commands.ts";
import type { Prompt } from "../session/turn/prompt.ts";
import type { Session } from "../session/session.ts";
import { type Runtime, Sessions } from "../session/host/host.ts";
import type { Turn } from "../session/turn/turn.ts";
import { fileReportHooks } from "./air/file_report.ts";
import { Auth } from "./methods/auth.ts";
import { AcpEditor, type Client, type ViewType } from "./editor.ts";
import { toRequestError } from "./wire/errors.ts";
import { type SetupRequest, toSetup } from "./wire/from_acp.ts";
import { type Json, type WithMeta } from "./wire/meta.ts";
import type { Outbox } from "./transport/outbox.ts";
import type { Profile } from "./profile.ts";
import { toPrompt } from "./wire/to_prompt.ts";
import type { View } from "./render/view.ts";

export class Agent {
  readonly editor: AcpEditor;
  readonly sessions: Sessions;
  readonly auth: Auth;

  constructor(runtime: Runtime, outbox: Outbox) {
    this.editor = new AcpEditor(outbox);
    this.sessions = new Sessions(runtime, this.editor);
    this.auth = new Auth(this);
    this.sessions.watchers.add((session) =>
      session.closed && !this.sessions.isOpen(session.id) && this.editor.forget(session.id)
    );
  }

  get profile(): Profile {
    return this.editor.can;
  }

  /** Wraps a handler so that what it throws reaches the editor as an error of the right code. */
  readonly guarded =
    <Context, Result>(handler: (context: Context) => Result | Promise<Result>) =>
    async (context: Context): Promise<Result> => {
      try {
        return await handler(context);
      } catch (error) {
        throw toRequestError(error, this.profile);
      }
    };

  initialize(profile: Profile, client: Client, view: ViewType): Profile {
    this.editor.meet(profile, client, view);
    return profile;
  }

  viewOf(sessionId: string): View {
    return this.editor.viewOf(sessionId);
  }

  /** The answer to a request that opens a session. Some editors drop updates that come before it. */
  opened(session: Session): Json {
    setImmediate(() => session.announce());
    session.choices.show();
    return this.viewOf(session.id).opened(session);
  }

  async resume(params: SetupRequest & { sessionId: string }, replay: boolean, signal: AbortSignal): Promise<Session> {
    const beforeReplay = (): void => this.viewOf(params.sessionId).restart();
    const session = await this.sessions.resume(params.sessionId, toSetup(params, this.profile), {
      beforeReplay: replay ? beforeReplay : undefined,
      signal,
    });
    if (replay) this.viewOf(session.id).air?.replayEnded();
    return session;
  }

  promptOf(session: Session, content: unknown): Prompt {
    return toPrompt(content, this.profile, (name) => commandNames(session).includes(name));
  }

  startTurn(session: Session, prompt: Prompt, request: WithMeta): Turn {
    const { air } = this.viewOf(session.id);
    const { model } = session.choices;
    if (prompt.images.length > 0 && model && !model.input.includes("image")) {
      session.notify("warning", `${model.name} cannot see images, so it gets only the prompt's text`);
    }
    return session.turns.prompt(prompt, { prompted: true, hooks: air && fileReportHooks(session, request, air) });
  }
}
