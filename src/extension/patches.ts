/** Where the extension reaches past pi's extension API. Check each of these when you update pi. @module */
import { ChildProcess } from "node:child_process";
import { rmSync, statSync, truncateSync } from "node:fs";
import type { ClientHttp2Session } from "node:http2";
import type { Api, Model } from "@earendil-works/pi-ai";
import {
  AgentSession,
  type ExtensionUIContext,
  ModelRuntime,
  SessionManager,
  type SettingsManager,
  type ToolDefinition,
} from "@earendil-works/pi-coding-agent";
import { ignore } from "../base/async.ts";
import { oncePerProcess } from "./once.ts";

interface Launch {
  file: string;
  /** The first is the child's own name. */
  args: string[];
  stdio?: unknown;
  detached?: boolean;
}

/** Every asynchronous way to start a child goes through this method. */
const children = ChildProcess.prototype as ChildProcess & { spawn(launch: Launch): unknown };

/** pi's shell code does not hand out its child. */
export function watchSpawns(listener: (child: ChildProcess, launch: Launch) => void): void {
  const { spawn } = children;
  children.spawn = function (launch) {
    const result = spawn.call(this, launch);
    listener(this, launch);
    return result;
  };
}

/**
 * A shell that leads its own group would outlive a pi that is killed before it has said so. So it waits for a line,
 * which it gets once `announce` is done, and exits if pi goes first.
 */
export function holdDetachedShells(announce: (pid: number) => Promise<void>): void {
  const { spawn } = children;
  children.spawn = function (launch) {
    const { file, args: [name, flag, command, ...rest], stdio, detached } = launch;
    const isShell = /(^|\/)(ba|da|z)?sh$/.test(file) && flag === "-c";
    if (!detached || !isShell || !Array.isArray(stdio) || stdio[0] !== "ignore") return spawn.call(this, launch);
    const args = [name, flag, `read -r _ || exit; exec </dev/null; ${command}`, ...rest];
    const result = spawn.call(this, { ...launch, args, stdio: stdio.with(0, "pipe") });
    // A shell that has gone already, as after a syntax error, needs no line.
    const stdin = this.stdin?.on("error", ignore);
    if (this.pid !== undefined) announce(this.pid).then(() => stdin?.end("\n"), () => stdin?.end());
    return result;
  };
}

/**
 * Hands over pi's session and UI before any extension has started.
 * pi reads stdin only after the first `session_start`, so an extension that awaits a dialog there would hang it.
 * Letting the first bind return as soon as a dialog opens avoids that.
 */
export function captureSession(
  listener: { binding(session: AgentSession, ui: ExtensionUIContext): void; bound(): void },
): void {
  const bind = AgentSession.prototype.bindExtensions;
  AgentSession.prototype.bindExtensions = function (bindings) {
    const ui = bindings.uiContext;
    if (bindings.mode !== "rpc" || !ui) return bind.call(this, bindings);
    AgentSession.prototype.bindExtensions = bind;
    listener.binding(this, ui);
    const asked = Promise.withResolvers<void>();
    for (const method of ["select", "confirm", "input", "editor"] as const) {
      const open = ui[method] as (...args: unknown[]) => unknown;
      const announced = (...args: unknown[]): unknown => {
        asked.resolve();
        return open(...args);
      };
      Object.assign(ui, { [method]: announced });
    }
    return Promise.race([bind.call(this, bindings).then(listener.bound), asked.promise]);
  };
}

/**
 * pi makes its session files readable by all. And when a write fails it leaves half a line, which swallows the next
 * entry, or half a file, which it then refuses to create again.
 */
export function guardSessionFiles(): void {
  oncePerProcess("session-files", () => {
    type Writer = (this: SessionManager, ...args: unknown[]) => void;
    const prototype = SessionManager.prototype as unknown as Record<"_persist" | "_rewriteFile", Writer>;
    const { _persist: persist, _rewriteFile: rewrite } = prototype;
    const { forkFrom } = SessionManager;
    prototype._persist = function (entry) {
      const path = this.getSessionFile();
      const size = path ? statSync(path, { throwIfNoEntry: false })?.size : undefined;
      try {
        if (size === undefined) privately(() => persist.call(this, entry));
        else persist.call(this, entry);
      } catch (error) {
        if (path && size === undefined) rmSync(path, { force: true });
        else if (path) truncateSync(path, size);
        throw error;
      }
    };
    prototype._rewriteFile = function () {
      privately(() => rewrite.call(this));
    };
    SessionManager.forkFrom = (...args) => privately(() => forkFrom.apply(SessionManager, args));
    return true;
  });
}

/** Given `--session-id`, pi first opens every session of the folder to look for it. The adapter names only new ones so. */
export function skipSessionSearch(): void {
  const { findById } = SessionManager;
  SessionManager.findById = () => void (SessionManager.findById = findById);
}

function privately<T>(create: () => T): T {
  const umask = process.umask(0o077);
  try {
    return create();
  } finally {
    process.umask(umask);
  }
}

/** Bedrock's client does not use `fetch`, so pi's idle timeout misses it and a stalled answer would never end. */
export function limitBedrockStalls(idleMs: () => number): void {
  oncePerProcess("bedrock-stalls", () => {
    interface Request {
      setTimeout(ms: number, onIdle: () => void): unknown;
      destroy(error: Error): unknown;
    }
    const limited = <T extends Request>(request: T, path: unknown): T => {
      if (!String(path).endsWith("/converse-stream") || idleMs() === 0) return request;
      request.setTimeout(idleMs(), () => request.destroy(new Error("The connection timed out")));
      return request;
    };

    const http2 = process.getBuiltinModule("node:http2");
    const connect = http2.connect as (...args: unknown[]) => ClientHttp2Session;
    http2.connect = (...args: unknown[]) => {
      const session = connect(...args);
      const request = session.request.bind(session);
      session.request = (headers, options) => limited(request(headers, options), Object(headers)[":path"]);
      return session;
    };

    // It speaks HTTP/1.1 through a proxy.
    const https = process.getBuiltinModule("node:https");
    const request = https.request as (...args: unknown[]) => ReturnType<typeof https.request>;
    https.request = (...args: unknown[]) => limited(request(...args), Object(args[0]).path);
    return true;
  });
}

/**
 * pi takes input only after its hooks have run, and so perhaps after the cancel that was meant to drop it.
 * While `isCancelled` holds, no message of the user's joins a queue or starts a run.
 */
export function refuseInputWhile(session: AgentSession, isCancelled: () => boolean): void {
  const { agent } = session;
  for (const method of ["steer", "followUp"] as const) {
    const enqueue = agent[method].bind(agent);
    agent[method] = (message) => {
      if (!isCancelled() || message.role !== "user") enqueue(message);
    };
  }
  const prompt = agent.prompt.bind(agent) as (...args: unknown[]) => Promise<void>;
  agent.prompt = (...args: unknown[]) => {
    if (!isCancelled()) return prompt(...args);
    // Not awaited, as it waits for the very run that is calling us.
    void session.abort();
    return Promise.resolve();
  };
}

/** pi has no way to deselect a model. This is the placeholder that it holds when nothing has a credential. */
export function deselectModel({ agent, model }: AgentSession): void {
  if (model) agent.state.model = { ...model, provider: "unknown", id: "unknown", name: "unknown", api: "unknown" };
}

/** pi's own way to set a model also records a choice, and this is the same model with other limits. */
export function replaceModel({ agent }: AgentSession, model: Model<Api>): void {
  agent.state.model = model;
}

/** pi has no event for a change in its lists of models. */
export function afterCatalogRefresh(listener: () => void): void {
  const { refresh } = ModelRuntime.prototype;
  ModelRuntime.prototype.refresh = function (options) {
    return refresh.call(this, options).finally(listener);
  };
}

type Stream = ReturnType<ModelRuntime["streamSimple"]>;
type Send = (model: Model<Api>, options: Parameters<ModelRuntime["streamSimple"]>[2]) => Stream;

/** pi's events miss a compaction's requests, cannot change the model, and would cost every provider a handler for each chunk. */
export function aroundRequests(
  { modelRuntime }: AgentSession,
  around: (send: Send, ...request: Parameters<Send>) => Stream,
): void {
  const stream = modelRuntime.streamSimple.bind(modelRuntime);
  modelRuntime.streamSimple = (model, context, options) =>
    around((model, options) => stream(model, context, options), model, options);
}

type Compaction = ReturnType<SettingsManager["getCompactionSettings"]>;

/** pi's settings for compaction are the same for every window. */
export function adjustCompaction(
  session: AgentSession,
  adjust: (settings: Compaction, window: number) => Compaction,
): void {
  const { settingsManager } = session;
  const compaction = settingsManager.getCompactionSettings.bind(settingsManager);
  settingsManager.getCompactionSettings = (model) => adjust(compaction(model), session.model?.contextWindow ?? 0);
}

/** pi has no way to run code around another extension's tool, but it looks `execute` up at each call. Once for each tool. */
export function wrapTool(
  tool: ToolDefinition,
  wrap: (execute: ToolDefinition["execute"]) => ToolDefinition["execute"],
): void {
  const wrapped = oncePerProcess("wrapped-tools", () => new WeakSet<ToolDefinition>());
  if (!wrapped.has(tool)) tool.execute = wrap(tool.execute.bind(tool));
  wrapped.add(tool);
}
