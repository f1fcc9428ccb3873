/** pi's own shell tools, with their output streamed to the adapter or their command handed to it. @module */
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
import { inProject } from "./file_tools.ts";
import { cancellable, type Host } from "./state.ts";
import { oncePerProcess } from "./once.ts";
import { watchSpawns } from "./patches.ts";
import type { ShellLaunch } from "../channel/protocol.ts";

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

export function shellTools(host: Host): ToolDefinition[] {
  const { settingsManager: settings, sessionManager } = host.session;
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
  const inAdapter =
    (id: string, config: ShellConfig, interactive: boolean): Exec =>
    async (command, cwd, { onData, signal, timeout, env }) => {
      sinks.set(id, onData);
      try {
        const prefix = /(pwsh|powershell)(\.exe)?$/i.test(config.shell) ? POWERSHELL_IN_UTF8 : "";
        const launch = launchOf(config, prefix + command, host.loadout.remoteCwd ?? cwd, env);
        const end = await host.channel.call("runCommand", { id, launch, interactive, timeout }, signal);
        // pi's tool knows these two messages.
        if ("timedOut" in end) throw new Error(`timeout:${timeout}`);
        return end;
      } catch (error) {
        throw signal?.aborted ? new Error("aborted") : error;
      } finally {
        sinks.delete(id);
      }
    };

  host.channel.serve({
    commandOutput: ({ id, text }) => sinks.get(id)?.(Buffer.from(text)),
    async shellLaunch({ command }) {
      // pi's tool adds the prefix and the environment, so run it as far as the spawn.
      const launch = Promise.withResolvers<ShellLaunch>();
      const tool = bash.make((command, cwd, { env }) => {
        launch.resolve(launchOf(bash.config(), command, cwd, env));
        return Promise.resolve({ exitCode: 0 });
      });
      await tool.execute(
        "launch",
        { command },
        undefined,
        undefined,
        host.session.extensionRunner.createContext() as never,
      );
      return launch.promise;
    },
  });
  host.pi.on("user_bash", () => {
    if (host.loadout.remoteCwd) return { operations: { exec: inAdapter("", bash.config(), false) } };
  });

  return [bash, powershell].map(({ make, local, config }): ToolDefinition => {
    const tool: ToolDefinition = make(local.exec);
    const { properties } = tool.parameters as { properties: object };
    return {
      ...tool,
      parameters: { ...tool.parameters, properties: { ...properties, interactive: INTERACTIVE } },
      execute: (id, input, signal, _onUpdate, context) =>
        cancellable(host, id, signal, (signal) => {
          const interactive = (input as { interactive?: boolean }).interactive === true;
          const handOver = interactive || host.loadout.editorShell;
          const tool: ToolDefinition = make(
            handOver ? inAdapter(id, config(), interactive) : streamed(host, id, local),
          );
          // pi's own progress reports repeat the last 50 KB of output each time, so they are left out.
          return tool.execute(id, input, signal, undefined, inProject(host, context));
        }),
    };
  });
}

/** Runs a command with pi's code, and sends the adapter each piece of its output once. */
function streamed({ channel }: Host, id: string, local: BashOperations): Exec {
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
      channel.call("output", { id, text }).catch(() => {}).finally(() => (unsent -= text.length, flow()));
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

function launchOf(config: ShellConfig, command: string, cwd: string, env: NodeJS.ProcessEnv = {}): ShellLaunch {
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
