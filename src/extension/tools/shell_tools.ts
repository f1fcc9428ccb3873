/** pi's own shell tools, which ask the adapter about each command. It runs the command, or is sent its output. @module */
import { AsyncLocalStorage } from "node:async_hooks";
import { Buffer } from "node:buffer";
import type { ChildProcess } from "node:child_process";
import {
  type BashOperations,
  createBashToolDefinition,
  createLocalBashOperations,
  createLocalPowerShellOperations,
  createPowerShellToolDefinition,
  defineTool,
  getPowerShellConfig,
  getShellConfig,
  SHELL_COMMAND_ENV_VAR,
  type ShellConfig,
  type ToolDefinition,
} from "@earendil-works/pi-coding-agent";
import { ignore } from "../../base/async.ts";
import { type CommandRequest, OUTSIDE, type ShellLaunch } from "../../channel/protocol.ts";
import { inProject } from "./file_tools.ts";
import { oncePerProcess } from "../once.ts";
import { watchSpawns } from "../patches.ts";
import { cancellable, type State } from "../state.ts";

type Exec = BashOperations["exec"];

/** A command is paused while this much of its output waits for the adapter. */
const UNSENT_LIMIT = 512 * 1024;

const INTERACTIVE = {
  type: "boolean",
  description: "Keep stdin open so that the user can type input. Only for a command that asks for some",
};

/** What pi inherited. A command that is handed over needs all that pi and its extensions have set since. */
const inherited = oncePerProcess("inherited", () => ({ ...process.env }));

/** pi adds this only to the PowerShell commands that it runs itself. */
const POWERSHELL_IN_UTF8 = "try { [Console]::OutputEncoding = [Text.Encoding]::UTF8 } catch {}\n";

const spawning = oncePerProcess("spawning", () => {
  const storage = new AsyncLocalStorage<(child: ChildProcess) => void>();
  watchSpawns((child) => storage.getStore()?.(child));
  return storage;
});

export function shellTools(state: State): ToolDefinition[] {
  const { settingsManager: settings, sessionManager } = state.session;
  const cwd = sessionManager.getCwd();
  const commandPrefix = settings.getShellCommandPrefix();
  const shellPath = settings.getShellPath();
  const bash = {
    make: (exec: Exec) => defineTool(createBashToolDefinition(cwd, { commandPrefix, operations: { exec } })),
    local: createLocalBashOperations({ shellPath }),
    config: () => getShellConfig(shellPath),
  };
  const powershell = {
    make: (exec: Exec) => defineTool(createPowerShellToolDefinition(cwd, { operations: { exec } })),
    local: createLocalPowerShellOperations(),
    config: getPowerShellConfig,
  };

  const sinks = new Map<string, (data: Buffer) => void>();
  const viaAdapter =
    (id: string, use: CommandRequest["use"], config: () => ShellConfig, inPi: Exec): Exec =>
    async (command, cwd, options) => {
      const { onData, signal, timeout, env } = options;

      const launch = launchOf(config(), command, state.loadout.remoteCwd ?? cwd, env);
      sinks.set(id, onData);
      // pi's tool knows the messages "aborted" and "timeout:".
      const end = await state.channel.call("runCommand", { id, launch, use, timeout }, signal)
        .catch((error) => Promise.reject(signal?.aborted ? new Error("aborted") : error))
        .finally(() => sinks.delete(id));
      if ("inPi" in end) {
        return await inPi(end.instead ?? command, cwd, { ...options, env: { ...env ?? process.env, ...end.inPi } });
      }
      if ("timedOut" in end) throw new Error(`timeout:${timeout}`);
      return end;
    };

  state.channel.serve({
    commandOutput: ({ id, text }) => sinks.get(id)?.(Buffer.from(text)),
    async shellLaunch({ command }) {
      // pi's tool adds the prefix and the environment, so run it as far as the spawn.
      const launch = Promise.withResolvers<ShellLaunch>();
      const { make, config } = backgroundShell(state) === "bash" ? bash : powershell;
      const tool = make((command, cwd, { env }) => {
        launch.resolve(launchOf(config(), command, cwd, env));
        return Promise.resolve({ exitCode: 0 });
      });
      const context = state.session.extensionRunner.createContext();
      await tool.execute("launch", { command }, undefined, undefined, context as never);
      return launch.promise;
    },
  });
  state.pi.on("user_bash", () => ({ operations: { exec: viaAdapter("", "typed", bash.config, bash.local.exec) } }));

  return [bash, powershell].map(({ make, local, config }): ToolDefinition => {
    const tool: ToolDefinition = make(local.exec);
    const { properties } = tool.parameters as { properties: object };
    return {
      ...tool,
      parameters: {
        ...tool.parameters,
        properties: { ...properties, interactive: INTERACTIVE, outside: { type: "string", description: OUTSIDE } },
      },
      execute: (id, input, signal, _onUpdate, context) =>
        cancellable(state, id, signal, (signal) => {
          const use = Object(input).interactive === true ? "interactive" : "tool";
          const tool: ToolDefinition = make(viaAdapter(id, use, config, streamed(state, id, local)));
          // pi's own progress reports repeat the last 50 KB of output each time, so they are left out.
          return tool.execute(id, input, signal, undefined, inProject(state, context));
        }),
    };
  });
}

export function backgroundShell({ pi }: State): "bash" | "powershell" {
  const active = pi.getActiveTools();
  return active.includes("powershell") && !active.includes("bash") ? "powershell" : "bash";
}

/** Runs a command with pi's code, and sends the adapter each piece of its output once. */
function streamed({ channel }: State, id: string, local: BashOperations): Exec {
  return async (command, cwd, options) => {
    const decoder = new TextDecoder();
    let child: ChildProcess | undefined;
    let unsent = 0;
    const flow = (): void => {
      // pi stops reading soon after the shell exits, so from then on a pause would lose output.
      const hold = unsent > UNSENT_LIMIT && child?.exitCode === null && child.signalCode === null;
      for (const stream of [child?.stdout, child?.stderr]) hold ? stream?.pause() : stream?.resume();
    };
    const send = (text: string): void => {
      if (!text) return;
      unsent += text.length;
      flow();
      // If the adapter has gone, so has the need for pacing.
      channel.call("output", { id, text }).catch(ignore).finally(() => {
        unsent -= text.length;
        flow();
      });
    };
    const onData = (data: Buffer): void => {
      options.onData(data);
      send(decoder.decode(data, { stream: true }));
    };
    try {
      return await spawning.run(
        (spawned) => child ??= spawned.once("exit", flow),
        () => local.exec(command, cwd, { ...options, onData }),
      );
    } finally {
      send(decoder.decode());
    }
  };
}

function launchOf(config: ShellConfig, line: string, cwd: string, env: NodeJS.ProcessEnv = {}): ShellLaunch {
  const command = /(pwsh|powershell)(\.exe)?$/i.test(config.shell) ? POWERSHELL_IN_UTF8 + line : line;
  const added = Object.entries(env).filter(([name, value]) => value !== undefined && value !== inherited[name]);
  const launch = { file: config.shell, args: config.args, cwd, env: Object.fromEntries(added) as ShellLaunch["env"] };
  switch (config.commandTransport ?? "argv") {
    case "argv":
      return { ...launch, args: [...config.args, command] };
    case "env":
      return { ...launch, env: { ...launch.env, [SHELL_COMMAND_ENV_VAR]: command } };
    case "stdin":
      return { ...launch, script: command };
  }
}
