/** What the parts of the extension share, and how they get hold of pi's session. @module */
import type { AgentSession, ExtensionAPI } from "@earendil-works/pi-coding-agent";
import type { Description, Loadout } from "../channel/protocol.ts";
import { type Channel, openChannel } from "./channel.ts";
import { joinDeltas } from "./deltas.ts";
import { shareDrawings } from "./drawings.ts";
import { withholdSubstitute } from "./models/model_choice.ts";
import { fitSmallWindows } from "./models/small_windows.ts";
import { showWaits } from "./models/waits.ts";
import { oncePerProcess } from "./once.ts";
import { captureSession, guardSessionFiles, refuseInputWhile } from "./patches.ts";

export interface State {
  channel: Channel;
  /** The API of the current load of the extension. */
  pi: ExtensionAPI;
  /** Set before pi reads its first command. */
  session: AgentSession;
  loadout: Loadout;
  /** The tools that we withdrew while they were active, and must give back. */
  withdrawn: Set<string>;
  /** By id, the calls from their gate to their end. A cancel may come before one has begun to run. */
  running: Map<string, AbortController>;
  /** Other extensions' calls that wait for the adapter's word, by id. */
  held: Map<string, () => Promise<void>>;
  /** They wait for the next message of the user's. */
  attachments: string[];
  /** Set from a cancel until pi has dealt with all the input that came before it. */
  cancelling?: boolean;
  withheld?: Description["withheld"];
}

export function attachState(pi: ExtensionAPI): State {
  const state = oncePerProcess("state", () => {
    const loadout = { tools: [], withdrawn: [], sections: {}, notes: [], contextFiles: [], editorFiles: false };
    const collections = { withdrawn: new Set(), running: new Map(), held: new Map(), attachments: [] };
    const created = { channel: openChannel(), loadout, ...collections } as unknown as State;
    guardSessionFiles();
    captureSession({
      binding(session, ui) {
        created.session = session;
        created.channel.ui = ui;
        created.withheld = withholdSubstitute(session);
        joinDeltas(session);
        fitSmallWindows(session);
        showWaits(session, created.channel);
        shareDrawings(session, ui, created.channel);
        refuseInputWhile(session, () => created.cancelling === true);
      },
      bound: () => created.channel.notify("started"),
    });
    return created;
  });
  state.pi = pi;
  return state;
}

/** Runs a tool call under a signal that `cancelTool` can abort too. */
export function cancellable<T>(
  { running }: State,
  id: string,
  signal: AbortSignal | undefined,
  work: (signal: AbortSignal) => Promise<T>,
): Promise<T> {
  const alone = running.get(id)?.signal;
  return work(AbortSignal.any([signal, alone].filter((one) => one !== undefined)));
}
