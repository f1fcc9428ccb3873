/** What the parts of the extension share, and how they get hold of pi's session. @module */
import { AgentSession, type ExtensionAPI } from "@earendil-works/pi-coding-agent";
import { type Channel, oncePerProcess, openChannel } from "./channel.ts";
import type { Loadout } from "./protocol.ts";

export interface Host {
  channel: Channel;
  /** The API of the current load of the extension. */
  pi: ExtensionAPI;
  /** Set before pi reads its first command. */
  session: AgentSession;
  loadout: Loadout;
  /** The tools that we withdrew while they were active, and must give back. */
  withdrawn: Set<string>;
  /** Calls that can be cancelled alone, by id. */
  running: Map<string, AbortController>;
}

export function attachHost(pi: ExtensionAPI): Host {
  const host = oncePerProcess("host", () => {
    const loadout = {
      tools: [],
      withdrawn: [],
      sections: {},
      contextFiles: [],
      editorFiles: false,
      editorShell: false,
    };
    const created = { channel: openChannel(), loadout, withdrawn: new Set(), running: new Map() } as unknown as Host;
    captureSession(created);
    return created;
  });
  host.pi = pi;
  return host;
}

/** Runs a tool call under a signal that `cancelTool` can abort too. */
export async function cancellable<T>(
  { running }: Host,
  id: string,
  signal: AbortSignal | undefined,
  work: (signal: AbortSignal) => Promise<T>,
): Promise<T> {
  const alone = new AbortController();
  running.set(id, alone);
  try {
    return await work(signal ? AbortSignal.any([signal, alone.signal]) : alone.signal);
  } finally {
    running.delete(id);
  }
}

/**
 * pi reads stdin only after the first `session_start`, so an extension that awaits a dialog there would hang it.
 * Letting the first bind return as soon as a dialog opens avoids that.
 */
function captureSession(host: Host): void {
  const bind = AgentSession.prototype.bindExtensions;
  AgentSession.prototype.bindExtensions = function (bindings) {
    const ui = bindings.uiContext;
    if (bindings.mode !== "rpc" || !ui) return bind.call(this, bindings);
    AgentSession.prototype.bindExtensions = bind;
    host.session = this;
    host.channel.ui = ui;
    const asked = Promise.withResolvers<void>();
    for (const method of ["select", "confirm", "input", "editor"] as const) {
      const open = ui[method] as (...args: unknown[]) => unknown;
      Object.assign(ui, { [method]: (...args: unknown[]) => (asked.resolve(), open(...args)) });
    }
    return Promise.race([bind.call(this, bindings).then(() => host.channel.notify("started")), asked.promise]);
  };
}
