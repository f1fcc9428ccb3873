/** Puts the adapter together. A new feature is one more entry in this list. @module */
import { Tasks } from "../background/tasks.ts";
import { IDE_SERVERS } from "../ide/descriptor.ts";
import { Ide } from "../ide/ide.ts";
import { McpHub } from "../mcp/hub.ts";
import { PiLauncher } from "../pi/launcher.ts";
import { Resources } from "../resources/resources.ts";
import { CORE_FEATURES } from "../session/features/core.ts";
import type { Runtime } from "../session/sessions.ts";
import type { Settings } from "./settings.ts";

export function createRuntime(settings: Settings, standby?: Deno.ChildProcess): Runtime {
  return {
    settings,
    launcher: new PiLauncher({ command: settings.piCommand, standby, idleMs: settings.idleSleep * 60_000 }),
    features: [
      (session) => new Tasks(session),
      ...CORE_FEATURES,
      (session) => new Resources(session),
      (session) => new McpHub(session, IDE_SERVERS),
      (session) => new Ide(session, settings),
    ],
  };
}
