/** Puts the adapter together. @module */
import { type Features, featuresOfConnection } from "../features/list.ts";
import { PiLauncher } from "../pi/launcher.ts";
import type { Runtime } from "../session/host/host.ts";
import type { Settings } from "./settings.ts";

export function createRuntime(settings: Settings, standby?: Deno.ChildProcess): Runtime<Features> {
  return {
    settings,
    launcher: new PiLauncher({ command: settings.piCommand, standby, idleMs: settings.idleSleep * 60_000 }),
    createFeatures: featuresOfConnection(settings),
  };
}
