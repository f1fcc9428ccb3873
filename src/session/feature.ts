/** How a feature plugs into a session. The session knows this shape and no feature by name. @module */
import type { BusEvent, Input, Loadout } from "../channel/protocol.ts";
import type { TaskRecord } from "../history/records.ts";
import type { SessionFile } from "../history/session_file.ts";
import type { PiProcess } from "../pi/process.ts";
import type { PiEvent } from "../pi/records.ts";
import type { Card, CommandInfo, SessionEvent } from "./events.ts";
import type { FeatureTool } from "./tool.ts";
import type { Prompt } from "./turn/prompt.ts";
import type { Turn, TurnHooks } from "./turn/turn.ts";

export interface Feature extends TurnHooks {
  commands?: Command[];
  tools?(): FeatureTool[];
  loadout?(): Partial<
    Pick<Loadout, "withdrawn" | "onlyTools" | "sections" | "notes" | "holdsFirstStep" | "contextFiles">
  >;

  /** May refuse a call, by giving the reason, before the mode is consulted. */
  veto?(name: string, input: Input): string | undefined;
  /** pi waits for it, so what the model is told here comes before its next step. */
  afterCall?(call: EndedCall): void | Promise<void>;
  /** Before the model is asked again. It may ask the user, and stop the turn. */
  beforeStep?(turn: Turn): void | Promise<void>;
  /** The title and kind of a call to one of its tools, also one that is not on offer now. */
  describe?(name: string, input: Input | undefined): Partial<Card> | undefined;
  bus?: Partial<Record<BusEvent, (params: unknown, toolCallId: string | undefined) => unknown>>;

  /** Reads its own records, when a stored session is opened. */
  restore?(file: SessionFile): void;
  /** The editor has given the session's set-up, for the first time or again. It may add to how pi is launched. */
  setUp?(): void | LaunchNeeds | Promise<void | LaunchNeeds>;
  /** A pi has started and takes commands. */
  piStarted?(pi: PiProcess): void | Promise<void>;
  piEvent?(event: PiEvent, pi: PiProcess): void;
  /** The editor has the session's id and history, so its current state may be shown. pi may still be starting. */
  opened?(): void;
  /** Adds to a replay, after the card of each finished call. */
  replay?(card: Card, file: SessionFile, show: (event: SessionEvent) => void): void | Promise<void>;
  /** Takes input that is meant for it, not for the model, in the middle of a turn. */
  intercept?(prompt: Prompt): boolean;

  /** Work that goes on outside turns. */
  tasks?(): TaskRecord[];
  /** Stops a task, by its own id or its card's, and says whether there was one to stop. */
  stop?(id: string): boolean;
  /** The user has called the work off, during a turn or between two, or has rewound it. */
  cancelled?(): void;
  sleep?(): void;
  /** Another Pier takes the session; without this, `sleep` is called. If it comes back, `restore` and `opened` are called again. */
  handOver?(): void;
  /** @param forGood False for a session that failed to open, which leaves its stored work to the next attempt. */
  close?(forGood: boolean): void | Promise<void>;
}

/** A session's features by name, in the order that their hooks run. */
export type FeatureSet = Record<string, Feature>;

export interface EndedCall {
  card: Card;
  failed: boolean;
  /** The end of what the model is told. */
  output: string;
}

export interface LaunchNeeds {
  args?: string[];
  /** pi is to work in a scratch folder. */
  scratch?: boolean;
}

export interface Command extends CommandInfo {
  /** Returns the answer, in Markdown. */
  run(args: string, turn: Turn): string | void | Promise<string | void>;
}

export function toolsOf(features: Feature[]): FeatureTool[] {
  return features.flatMap((feature) => feature.tools?.() ?? []);
}
