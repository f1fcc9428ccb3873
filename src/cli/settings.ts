/** Every setting, declared once. The command line, the variables and the manual's table all come from here. @module */
import { Failure, oneOf } from "../base/failure.ts";
import { LOG_LEVELS } from "../base/log.ts";
import { parseAmount } from "../features/brakes/amount.ts";
import { MODE_IDS } from "../permissions/modes.ts";

export interface Setting<T> {
  /** As in `--name <value>`. */
  flag?: string;
  variable: string;
  /** As a user would write it. */
  default?: string;
  values?: string;
  help: string;
  parse(text: string, name: string): T;
}

const SIDES = ["auto", "client", "local"] as const;
const APPROVALS = { off: "full-access", mutating: "standard", all: "strict" } as const;

export const SETTINGS = {
  permissionMode: {
    flag: "--permission-mode <id>",
    variable: "PI_ACP_PERMISSION_MODE",
    default: "accept-edits",
    help: "The mode that new sessions start in",
    ...choice(MODE_IDS),
  },
  approval: {
    variable: "PI_ACPINATOR_APPROVAL",
    help: "Stands for the mode full-access, standard or strict, unless one is named",
    ...choice(["off", "mutating", "all"] as const),
  },
  sandbox: {
    flag: "--sandbox <use>",
    variable: "PI_ACP_SANDBOX",
    default: "auto",
    help: "Whether commands run in the sandbox, where there is one",
    ...choice(["auto", "off"] as const),
  },
  maxCost: {
    flag: "--max-cost <dollars>",
    variable: "PI_ACP_MAX_COST",
    default: "off",
    values: "US dollars, off",
    help: "What a session may cost before Pier asks whether to go on",
    parse: parseAmount,
  },
  piCommand: {
    flag: "--pi-command <path>",
    variable: "PI_ACP_PI_COMMAND",
    help: "Run this pi in place of the bundled one",
    parse: (text: string): string => text,
  },
  fs: {
    flag: "--fs <side>",
    variable: "PI_ACP_FS",
    default: "auto",
    help: "Who reads and writes the project's files",
    ...choice(SIDES),
  },
  terminal: {
    flag: "--terminal <side>",
    variable: "PI_ACP_TERMINAL",
    default: "auto",
    help: "Who runs commands",
    ...choice(SIDES),
  },
  idleSleep: {
    flag: "--idle-sleep <minutes>",
    variable: "PI_ACP_IDLE_SLEEP",
    default: "10",
    values: "minutes, off",
    help: "When an idle session, beyond the three last used, gives up its pi",
    parse(text: string, name: string): number {
      if (text === "off") return Infinity;
      if (Number(text) > 0) return Number(text);
      throw new Failure("invalid", `Cannot use "${text}" as ${name}: give a number of minutes above 0, or off`);
    },
  },
  shellEnv: {
    flag: "--shell-env",
    variable: "PI_ACP_SHELL_ENV",
    default: "0",
    help: "Take PATH and keys from the login shell",
    ...toggle(),
  },
  ideMode: {
    variable: "PI_ACP_IDE_MODE",
    default: "assist",
    help: "How far a JetBrains IDE's tools replace pi's own",
    ...choice(["off", "assist", "prefer", "required"] as const),
  },
  ideExtraTools: {
    variable: "PI_ACP_IDE_EXTRA_TOOLS",
    values: "names, with commas between; a name may end in *",
    help: "Hidden IDE tools to offer all the same",
    parse: (text: string): string[] => text.split(/[\s,]+/).filter(Boolean),
  },
  ideInspect: {
    variable: "PI_ACP_ENFORCE_IDE_INSPECT",
    default: "1",
    help: "Run the IDE's inspections on the files that a turn changed",
    ...toggle(),
  },
  ideMutations: {
    variable: "PI_ACP_ENFORCE_IDE_MUTATIONS",
    default: "1",
    help: "Name files that changed outside the IDE while it drives edits",
    ...toggle(),
  },
  logLevel: {
    flag: "--log-level <level>",
    variable: "PI_ACP_LOG_LEVEL",
    default: "warn",
    help: "What goes to the log",
    ...choice(LOG_LEVELS),
  },
  debug: {
    variable: "PI_ACP_DEBUG_BRIDGE",
    default: "0",
    help: "Stands for the log level debug, unless one is named",
    ...toggle(),
  },
  trace: {
    flag: "--trace <file>",
    variable: "PI_ACP_TRACE",
    help: "Record both protocols' timing, without their content",
    parse: (text: string): string => text,
  },
} satisfies Record<string, Setting<unknown>>;

type Table = typeof SETTINGS;
export type Settings =
  & { [K in keyof Table]: ReturnType<Table[K]["parse"]> | (Table[K] extends { default: string } ? never : undefined) }
  & { piArgs: string[] };

/** A flag goes before its variable, and a variable that is empty counts as unset. */
export function resolveSettings(flags: Record<string, unknown>, piArgs: string[]): Settings {
  const given = new Set<string>();
  const entries = Object.entries<Setting<unknown>>(SETTINGS).map(
    ([key, { flag, variable, default: fallback, parse }]) => {
      const fromFlag = flags[key] !== undefined;
      const text = fromFlag ? String(flags[key]) : Deno.env.get(variable)?.trim();
      if (text) given.add(key);
      const value = text || fallback;
      return [key, value === undefined ? undefined : parse(value, fromFlag ? flag?.split(" ")[0] ?? key : variable)];
    },
  );
  const settings: Settings = { ...Object.fromEntries(entries), piArgs };
  if (settings.approval && !given.has("permissionMode")) settings.permissionMode = APPROVALS[settings.approval];
  if (settings.debug && !given.has("logLevel")) settings.logLevel = "debug";
  return settings;
}

function choice<T extends string>(valid: readonly T[]): { values: string; parse(text: string, name: string): T } {
  return { values: valid.join(", "), parse: (text, name) => oneOf(name, text, valid) };
}

function toggle(): { values: string; parse(text: string, name: string): boolean } {
  const [yes, no] = [["1", "true", "on", "yes"], ["0", "false", "off", "no"]];
  return { values: "1, 0", parse: (text, name) => yes.includes(oneOf(name, text.toLowerCase(), [...yes, ...no])) };
}
