/** Where each editor keeps its agents, and what Pier's entry looks like there. @module */
import { posix, win32 } from "node:path";
import { homeDir } from "../../base/environment.ts";

export const AGENTS_KEY = "agent_servers";
export const ENTRY_NAME = "Pier";

export interface Machine {
  os: string;
  home: string;
  env: Record<string, string | undefined>;
}

export interface EditorFiles {
  settings: string;
  /** One of these exists once the editor has run. */
  traces: string[];
}

export interface JsonEditor {
  title: string;
  files(machine?: Machine): EditorFiles;
  entry(command: string, args: string[]): Record<string, unknown>;
  nextStep: string;
}

export const JSON_EDITORS = {
  jetbrains: {
    title: "JetBrains IDEs",
    files({ os, home, env } = thisMachine()): EditorFiles {
      const { join } = os === "windows" ? win32 : posix;
      const config = os === "darwin" ? join(home, "Library", "Application Support") : configFolder({ os, home, env });
      const folder = join(home, ".jetbrains");
      return { settings: join(folder, "acp.json"), traces: [folder, join(config, "JetBrains")] };
    },
    entry: (command, args) => ({ command, args, env: {}, use_idea_mcp: true }),
    nextStep: `Start a new chat in AI Chat and choose ${ENTRY_NAME}.`,
  },
  zed: {
    title: "Zed",
    files({ os, home, env } = thisMachine()): EditorFiles {
      const { join } = os === "windows" ? win32 : posix;
      const config = os === "darwin"
        ? join(home, ".config")
        : env.FLATPAK_XDG_CONFIG_HOME || configFolder({ os, home, env });
      const folder = join(config, os === "windows" ? "Zed" : "zed");
      return { settings: join(folder, "settings.json"), traces: [folder] };
    },
    entry: (command, args) => ({ type: "custom", command, args, env: {} }),
    nextStep: `Start a new ${ENTRY_NAME} thread in the agent panel.`,
  },
} satisfies Record<string, JsonEditor>;

export type JsonEditorId = keyof typeof JSON_EDITORS;
export const JSON_EDITOR_IDS = Object.keys(JSON_EDITORS) as JsonEditorId[];

function thisMachine(): Machine {
  return { os: Deno.build.os, home: homeDir(), env: process.env };
}

function configFolder({ os, home, env }: Machine): string {
  return os === "windows"
    ? env.APPDATA || win32.join(home, "AppData", "Roaming")
    : env.XDG_CONFIG_HOME || posix.join(home, ".config");
}
