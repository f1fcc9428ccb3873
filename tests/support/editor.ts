/** An editor for tests: it speaks either version, checks each frame, and can hold buffers and run terminals. */
import { Connection } from "./connection.ts";
import { frameProblem } from "./schema.ts";
import { transcriptOf } from "./transcript.ts";

export const ZED = { name: "zed", capabilities: { _meta: { terminal_output: true, "terminal-auth": true } } };
export const NOTICES = { capabilities: { session: { notices: {}, compaction: {} } } };
export const V2 = { version: 2 };

export function air(capabilities = [], more = {}) {
  const _meta = {
    terminal_output_delta: true,
    "terminal-auth": true,
    jetbrains: { air: { version: 1, capabilities } },
  };
  return { air: true, ...more, capabilities: { ...more.capabilities, _meta } };
}

export const airOf = (carrier) => carrier?._meta?.jetbrains?.air;
export const withAir = (air) => ({ _meta: { jetbrains: { air } } });
export const never = () => new Promise(() => {});
export const chooses = (optionId) => ({ outcome: { outcome: "selected", optionId } });

export class Editor extends Connection {
  problems = [];

  constructor(world, command, options) {
    super(command, { cwd: options.startIn ?? world.dir, env: { ...world.env, ...options.env } });
    Object.assign(this, { world, options, version: options.version ?? 1 });
    this.answers("allow_once");
    this.onFrame = (frame, answers) => {
      if (answers === "initialize") this.version = frame.result?.protocolVersion ?? this.version;
      const problem = !options.unchecked && frameProblem(frame, { version: this.version, air: options.air, answers });
      if (problem) this.problems.push(`${problem}: ${JSON.stringify(frame).slice(0, 600)}`);
    };
  }

  async initialize() {
    const { name = "test", capabilities = {} } = this.options;
    const info = { name, version: "1" };
    const params = this.version === 2 ? { info, capabilities } : { clientInfo: info, clientCapabilities: capabilities };
    return this.agent = await this.request("initialize", { protocolVersion: this.version, ...params });
  }

  /** Answers every permission request with this option. */
  answers(optionId) {
    this.handlers["session/request_permission"] = () => chooses(optionId);
  }

  /** The params of the agent's requests or notifications of one method. */
  received(method) {
    return this.frames.filter((frame) => frame.method === method).map(({ params }) => params);
  }

  get questions() {
    return this.received("session/request_permission");
  }

  async newSession(params) {
    const opened = await this.request("session/new", { cwd: this.world.cwd, mcpServers: [], ...params });
    return new Thread(this, opened.sessionId, opened);
  }

  /** Opens a stored session with its history, in this version's way. */
  load(id, params) {
    return this.version === 2
      ? this.resume(id, { replayFrom: { type: "start" }, ...params })
      : this.resume(id, params, "session/load");
  }

  async resume(sessionId, params, method = "session/resume") {
    const thread = new Thread(this, sessionId, undefined, this.frames.length);
    thread.opened = await this.request(method, { sessionId, cwd: this.world.cwd, mcpServers: [], ...params });
    return thread;
  }

  thread(id, fromFrame) {
    return new Thread(this, id, undefined, fromFrame);
  }

  async list(params) {
    return (await this.request("session/list", params)).sessions;
  }

  async kill() {
    this.child.kill("SIGKILL");
    await this.exited;
  }
}

/** One session, as the editor has seen it since it opened it. */
export class Thread {
  constructor(editor, id, opened, from = 0) {
    Object.assign(this, { editor, id, opened, from });
  }

  request(method, params) {
    return this.editor.request(method, { sessionId: this.id, ...params });
  }

  /** Sends a prompt and resolves with what ends its turn: v1's answer, or v2's idle state. */
  async prompt(content, params) {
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
  async ask(content, params) {
    const since = new Thread(this.editor, this.id, this.opened, this.editor.frames.length);
    await this.prompt(content, params);
    return since.text;
  }

  steer(content, params) {
    return this.request("_session/steering", { prompt: blocksOf(content), ...params });
  }

  cancel() {
    this.editor.notify("session/cancel", { sessionId: this.id });
  }

  async set(configId, value) {
    return (await this.request("session/set_config_option", {
      configId,
      value,
      ...this.editor.version === 2 && { type: "id" },
    })).configOptions;
  }

  option(id, options = this.opened.configOptions) {
    return options.find((option) => (option.id ?? option.configId) === id);
  }

  updates(kind) {
    return this.editor.frames.slice(this.from)
      .filter(({ method, params }) => method === "session/update" && params.sessionId === this.id)
      .map(({ params }) => params.update).filter((update) => !kind || update.sessionUpdate === kind);
  }

  /** Waits for an update of this kind, or for one whose JSON matches. */
  sees(wanted) {
    const test = typeof wanted === "function"
      ? wanted
      : (update) => wanted.test?.(JSON.stringify(update)) ?? update.sessionUpdate === wanted;
    return this.editor.until(Object.assign(() => this.updates().find(test), { toString: () => String(wanted) }));
  }

  get transcript() {
    return transcriptOf(this.updates());
  }

  get text() {
    return this.transcript.filter(({ role }) => role === "agent").map(({ text }) => text).join("");
  }

  get cards() {
    return this.transcript.filter(({ role }) => role === "tool");
  }

  get notices() {
    return this.updates("notice").map(({ severity, title, description }) =>
      `${severity}: ${title}${description ? ` ${description}` : ""}`
    );
  }
}

function blocksOf(content) {
  return [content].flat().map((block) => typeof block === "string" ? { type: "text", text: block } : block);
}
