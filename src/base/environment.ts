/**
 * The user's environment belongs to their commands. Whatever starts one of our Denos sets aside the variables that would
 * disturb it, and the first thing that it runs puts them back. Invariant: no `node:` import, which would delay pi's start. @module
 */
import { NAME, ROLE_VARIABLE } from "./self.ts";

export type Environment = Record<string, string>;
/** `null` unsets a variable. */
export type Overrides = Record<string, string | null>;

/** Followed by a variable's name. Its value is `=` and the user's value, or anything else if they had none. */
export const SAVED_PREFIX = "PI_ACP_SAVED_";

/** Deno stops at a mistake in `~/.npmrc`, and has no switch for that but to have no home. */
const NO_HOME = "/pier-acp-has-no-home";

/** What every one of our Denos starts with. A value that the user meant for Node or Deno could stop it or fill stderr. */
export const AT_DENO_START: Overrides = {
  HOME: NO_HOME,
  USERPROFILE: NO_HOME,
  DENO_NO_UPDATE_CHECK: "1",
  // Deno would put a stand-in for `node` on the user's PATH.
  DENO_DISABLE_NODE_SHIM: "1",
  NODE_OPTIONS: null,
  NODE_CHANNEL_FD: null,
  NODE_V8_COVERAGE: null,
  DENO_V8_FLAGS: null,
  DENO_AUDIT_PERMISSIONS: null,
  DENO_AUTH_TOKENS: null,
  DENO_COMPAT: null,
  DENO_CONDITIONS: null,
  DENO_CONNECTED: null,
  DENO_COVERAGE_DIR: null,
  DENO_LOG: null,
  DENO_NO_PACKAGE_JSON: null,
  DENO_PERMISSION_BROKER_PATH: null,
  DENO_UNSTABLE_CONTROL_SOCK: null,
  DENO_UNSTABLE_CRON_SOCK: null,
  OTEL_DENO: null,
};

/** Where compiled code is kept, below the home folder, unless the user has set `DENO_DIR`. */
export const CODE_CACHE = ".pi-acp/cache/code";

/** Deno reads this only at its first connection, so it is the one variable of ours that stays set inside pi. */
export const CERTIFICATE_STORES = { name: "DENO_TLS_CA_STORE", value: "system,mozilla" };

export function userEnvironment(): Environment {
  return Object.fromEntries(Object.entries(Deno.env.toObject()).filter(([name]) => !name.startsWith("PI_ACP")));
}

/** The environment for a copy of this program. */
export function ownEnvironment(user: Environment = userEnvironment(), more: Overrides = {}): Environment {
  // A compiled binary reads no `.npmrc`, and needs its home to find the files that it has extracted.
  const homes: Overrides = Deno.build.standalone
    ? { HOME: user.HOME ?? null, USERPROFILE: user.USERPROFILE ?? null }
    : {};
  const overrides: Overrides = { ...AT_DENO_START, ...homes, DENO_DIR: codeCache(user), ...more };
  const environment = { ...user };
  for (const [name, value] of Object.entries(overrides)) {
    environment[SAVED_PREFIX + name] = name in user ? `=${user[name]}` : "unset";
    if (value === null) delete environment[name];
    else environment[name] = value;
  }
  return environment;
}

/** The environment for a copy of this program in the pi role. */
export function piEnvironment(user: Environment = userEnvironment(), more: Overrides = {}): Environment {
  return ownEnvironment(user, { [ROLE_VARIABLE]: "pi", ...more });
}

/** Puts back the variables that were set aside for this process's start. */
export function restoreEnvironment(): void {
  for (const [key, saved] of Object.entries(Deno.env.toObject())) {
    if (!key.startsWith(SAVED_PREFIX)) continue;
    const name = key.slice(SAVED_PREFIX.length);
    if (saved.startsWith("=")) Deno.env.set(name, saved.slice(1));
    else Deno.env.delete(name);
    Deno.env.delete(key);
  }
}

export function homeDir(): string {
  return Deno.env.get(Deno.build.os === "windows" ? "USERPROFILE" : "HOME") ||
    process.getBuiltinModule("node:os").homedir();
}

/** Pier's own part of that cache. It is fixed at the first call, as an extension may change the environment. */
export function codeFolder(): string {
  return ownCodeFolder ??= `${codeCache({ DENO_DIR: Deno.env.get("DENO_DIR") ?? "" })}/${NAME}-scripts`;
}
let ownCodeFolder: string | undefined;

function codeCache(user: Environment): string {
  return user.DENO_DIR || `${homeDir()}/${CODE_CACHE}`;
}

/** The folders on PATH that mean the same in any working folder. */
export function programFolders(): string[] {
  const { delimiter, isAbsolute } = process.getBuiltinModule("node:path");
  return (Deno.env.get("PATH") ?? "").split(delimiter).filter((folder) => isAbsolute(folder));
}
