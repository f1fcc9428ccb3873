/** One connection to an editor: its profile, its sessions, and the steps that both versions' methods share. @module */
import type { Features } from "../features/list.ts";
import { Host, type Runtime } from "../session/host/host.ts";
import type { Prompt } from "../session/turn/prompt.ts";
import type { TurnQueue } from "../session/turn/queue.ts";
import { dialectOf } from "./air/dialect.ts";
import type { OpenSession } from "./dialect.ts";
import { AcpEditor, type ViewType } from "./editor.ts";
import { Auth } from "./methods/auth.ts";
import type { Client, Profile } from "./profile.ts";
import type { Outbox } from "./transport/outbox.ts";
import { toRequestError } from "./wire/errors.ts";
import { type ResumeRequest, toSetup } from "./wire/from_acp.ts";
import type { Json, WithMeta } from "./wire/meta.ts";
import { toPrompt } from "./wire/to_prompt.ts";

/** A busy editor may miss the first repeat too. */
const COMMANDS_AGAIN_MS = [500, 2000, 8000];

type Handler = (context: unknown) => unknown;

export class Adapter {
  readonly editor: AcpEditor;
  readonly host: Host<Features>;
  readonly auth: Auth;

  constructor(runtime: Runtime<Features>, outbox: Outbox) {
    this.editor = new AcpEditor(outbox);
    this.host = new Host(runtime, this.editor);
    this.auth = new Auth(this.host, this.editor);
    this.host.watchers.add(({ id, closed }) => closed && !this.host.isOpen(id) && this.editor.forget(id));
  }

  get profile(): Profile {
    return this.editor.can;
  }

  /** Makes what the app's handlers throw reach the editor as an error of the right code. */
  guard<App extends { onRequest(method: never, handler: never): unknown }>(app: App): App {
    const register = app.onRequest.bind(app) as (method: string, handler: Handler) => App;
    const fail = (error: unknown): Promise<never> => Promise.reject(toRequestError(error, this.profile));
    app.onRequest = (method: string, handler: Handler) =>
      register(method, (context) => Promise.try(handler, context).catch(fail));
    return app;
  }

  initialize(profile: Profile, client: Client, view: ViewType): Profile {
    this.editor.meet(profile, dialectOf(profile, this.host, this.editor), client, view);
    return profile;
  }

  /** The answer to a request that opens a session. Some editors drop updates that come before it. */
  opened(session: OpenSession): Json {
    if (this.profile.missesCommandsAfterNew) repeatCommands(session);
    setImmediate(() => session.announce());

    session.choices.show();
    return this.editor.viewOf(session.id).opened(session);
  }

  async resume(params: ResumeRequest, replay: boolean, signal: AbortSignal): Promise<OpenSession> {
    const { sessionId } = params;
    const beforeReplay = replay ? () => this.editor.familyOf(sessionId).forEach((view) => view.restart()) : undefined;
    const session = await this.host.resume(sessionId, toSetup(params, this.editor), { beforeReplay, signal });
    if (replay) this.editor.viewOf(sessionId).own.replayEnded();
    if (this.profile.missesCommandsAfterLoad) repeatCommands(session);
    return session;
  }

  promptOf(session: OpenSession, content: unknown): Prompt {
    const prompt = toPrompt(content, this.editor, (name) => session.commands.isPis(name));
    for (const warning of prompt.warnings ?? []) session.out.notify("warning", warning);
    return prompt;
  }

  startTurn(session: OpenSession, prompt: Prompt, request: WithMeta): ReturnType<TurnQueue["prompt"]> {
    const { model } = session.choices;
    if (prompt.images.length > 0 && model && !model.input.includes("image")) {
      session.out.notify("warning", `${model.name} cannot see images, so it gets only the prompt's text`);
    }
    const hooks = this.editor.viewOf(session.id).own.turnHooks(session, request);
    return session.turns.prompt(prompt, { prompted: true, hooks });
  }
}

function repeatCommands(session: OpenSession): void {
  for (const ms of COMMANDS_AGAIN_MS) setTimeout(() => session.repeatCommands(), ms);
}
