/** An editor for tests: it speaks either version, checks each frame, and can hold buffers and run terminals. */
import type { ContentBlock, ListSessionsResponse, SessionInfo } from "@agentclientprotocol/sdk/unstable";
import { Connection, type Json } from "./connection.ts";
import { frameProblem, type Version } from "./schema.ts";
import { type Item, transcriptOf, type Update } from "./transcript.ts";
import type { World } from "./world.ts";

export interface EditorOptions {
  name?: string;
  release?: string;
  version?: Version;
  capabilities?: Json;
  air?: boolean;
  command?: string[];
  args?: string[];
  env?: Record<string, string>;
  startIn?: string;
  /** More params for the `session/new` of `World.open`. */
  session?: Json;
  /** Leaves frames unchecked against the schema. */
  unchecked?: boolean;
  mayWriteStderr?: boolean;
}

/** v1 names it by `id`, and v2 by `configId`. */
type ConfigOption = Json & { id?: string; configId?: string };
type Opened = Json & { configOptions?: ConfigOption[] };
type Prompt = string | ContentBlock | (string | ContentBlock)[];

export const ZED = { name: "zed", capabilities: { _meta: { terminal_output: true, "terminal-auth": true } } };
export const NOTICES = { capabilities: { session: { notices: {}, compaction: {} } } };
export const V2 = { version: 2 };

export function air(capabilities: string[] = [], more: EditorOptions = {}): EditorOptions {
  const _meta = {
    terminal_output_delta: true,
    "terminal-auth": true,
    jetbrains: { air: { version: 1, capabilities } },
  };
  return { air: true, ...more, capabilities: { ...more.capabilities, _meta } };
}

export const airOf = (carrier?: { _meta?: { jetbrains?: { air?: Json } } }) => carrier?._meta?.jetbrains?.air;
export const withAir = (air: Json) => ({ _meta: { jetbrains: { air } } });
export const never = () => new Promise<never>(() => {});
export const chooses = (optionId: string) => ({ outcome: { outcome: "selected", optionId } });

export class Editor extends Connection {
  readonly world: World;
  readonly options: EditorOptions;
  version: Version;
  /** The answer to `initialize`. */
  agent?: Json;
  problems: string[] = [];

  constructor(world: World, command: string[], options: EditorOptions) {
    super(command, { cwd: options.startIn ?? world.dir, env: { ...world.env, ...options.env } });
    this.world = world;
    this.options = options;
    this.version = options.version ?? 1;
    this.answers("allow_once");
    this.onFrame = (frame, answers) => {
      if (answers === "initialize") this.version = frame.result?.protocolVersion as Version | undefined ?? this.version;
      const problem = !options.unchecked && frameProblem(frame, { version: this.version, air: options.air, answers });
      if (problem) this.problems.push(`${problem}: ${JSON.stringify(frame).slice(0, 600)}`);
    };
  }

  async initialize(): Promise<Json> {
    const { name = "test", release = "1", capabilities = {} } = this.options;
    const info = { name, version: release };
    const params = this.version === 2 ? { info, capabilities } : { clientInfo: info, clientCapabilities: capabilities };
    return this.agent = await this.request("initialize", { protocolVersion: this.version, ...params });
  }

  /** Answers every permission request with this option. */
  answers(optionId: string): void {
    this.handlers["session/request_permission"] = () => chooses(optionId);
  }

  /** The params of the agent's requests or notifications of one method. */
  received(method: string): (Json | undefined)[] {
    return this.frames.filter((frame) => frame.method === method).map(({ params }) => params);
  }

  get questions(): (Json | undefined)[] {
    return this.received("session/request_permission");
  }

  async newSession(params?: Json): Promise<Thread> {
    const opened = await this.request<Opened & { sessionId: string }>("session/new", {
      cwd: this.world.cwd,
      mcpServers: [],
      ...params,
    });
    return new Thread(this, opened.sessionId, opened);
  }

  /** Opens a stored session with its history, in this version's way. */
  load(id: string, params?: Json): Promise<Thread> {
    return this.version === 2
      ? this.resume(id, { replayFrom: { type: "start" }, ...params })
      : this.resume(id, params, "session/load");
  }

  async resume(sessionId: string, params?: Json, method = "session/resume"): Promise<Thread> {
    const thread = new Thread(this, sessionId, undefined, this.frames.length);
    thread.opened = await this.request<Opened>(method, { sessionId, cwd: this.world.cwd, mcpServers: [], ...params });
    return thread;
  }

  thread(id: string, fromFrame?: number): Thread {
    return new Thread(this, id, undefined, fromFrame);
  }

  async list(params?: Json): Promise<SessionInfo[]> {
    return (await this.request<ListSessionsResponse>("session/list", params)).sessions;
  }

  async kill(): Promise<void> {
    this.child.kill("SIGKILL");
    await this.exited;
  }
}

/** One session, as the editor has seen it since it opened it. */
export class Thread {
  constructor(readonly editor: Editor, readonly id: string, public opened?: Opened, public from = 0) {}

  request<Result = Json>(method: string, params?: Json): Promise<Result> {
    return this.editor.request<Result>(method, { sessionId: this.id, ...params });
  }

  /** Sends a prompt and resolves with what ends its turn: v1's answer, or v2's idle state. */
  async prompt(content: Prompt, params?: Json): Promise<Json | Update> {
    const prompt = blocksOf(content);
    const since = new Thread(this.editor, this.id, this.opened, this.editor.frames.length);
    const answer = await this.request("session/prompt", { prompt, ...params });
    if (this.editor.version === 1) return answer;
    return await this.editor.until(() => {
      const updates = since.updates();
      const echo = updates.findIndex(({ messageId }) => messageId === answer.messageId);
      return echo >= 0 && updates.slice(echo).find(({ state, stopReason }) => state === "idle" && stopReason);
    });
  }

  /** Sends a prompt and resolves with the agent's text in that turn. */
  async ask(content: Prompt, params?: Json): Promise<string> {
    const since = new Thread(this.editor, this.id, this.opened, this.editor.frames.length);
    await this.prompt(content, params);
    return since.text;
  }

  steer(content: Prompt, params?: Json): Promise<Json> {
    return this.request("_session/steering", { prompt: blocksOf(content), ...params });
  }

  cancel(): void {
    this.editor.notify("session/cancel", { sessionId: this.id });
  }

  async set(configId: string, value: unknown): Promise<ConfigOption[]> {
    return (await this.request<{ configOptions: ConfigOption[] }>("session/set_config_option", {
      configId,
      value,
      ...this.editor.version === 2 && { type: "id" },
    })).configOptions;
  }

  option(id: string, options = this.opened!.configOptions!): ConfigOption | undefined {
    return options.find((option) => (option.id ?? option.configId) === id);
  }

  updates(kind?: string): Update[] {
    return this.editor.frames.slice(this.from)
      .filter(({ method, params }) => method === "session/update" && params!.sessionId === this.id)
      .map(({ params }) => params!.update as Update).filter((update) => !kind || update.sessionUpdate === kind);
  }

  /** Waits for an update of this kind, or for one whose JSON matches. */
  sees(wanted: string | RegExp | ((update: Update) => unknown)): Promise<Update> {
    const test = typeof wanted === "function"
      ? wanted
      : (update: Update) =>
        wanted instanceof RegExp ? wanted.test(JSON.stringify(update)) : update.sessionUpdate === wanted;
    return this.editor.until(Object.assign(() => this.updates().find(test), { toString: () => String(wanted) }));
  }

  get transcript(): Item[] {
    return transcriptOf(this.updates());
  }

  get text(): string {
    return this.transcript.filter(({ role }) => role === "agent").map(({ text }) => text).join("");
  }

  get cards(): Item[] {
    return this.transcript.filter(({ role }) => role === "tool");
  }

  get notices(): string[] {
    return this.updates("notice").map(({ severity, title, description }) =>
      `${severity}: ${title}${description ? ` ${description}` : ""}`
    );
  }
}

function blocksOf(content: Prompt): ContentBlock[] {
  return [content].flat().map((block) => typeof block === "string" ? { type: "text", text: block } : block);
}
