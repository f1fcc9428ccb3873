/** Puts the adapter together. A new feature is one more entry in this list. @module */
import { Tasks } from "../features/background/tasks.ts";
import { IDE_SERVERS } from "../features/ide/descriptor.ts";
import { Ide } from "../features/ide/ide.ts";
import { McpHub } from "../features/mcp/hub.ts";
import { PiLauncher } from "../pi/launcher.ts";
import { Resources } from "../features/resources/resources.ts";
import { CORE_FEATURES } from "../features/list.ts";
import type { Runtime } from "../session/host/host.ts";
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
