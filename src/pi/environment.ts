/** The environment of the processes that we start: the user's own, without anything of ours. @module */
import { NAME, ROLE_VARIABLE } from "../base/self.ts";

export const STANDBY_FLAG = "--pier-standby";

/** With `--no-lazy` all of pi's functions go into the code cache, which nearly halves a standby's time to its first token. */
export const PI_V8_FLAGS = "--max-semi-space-size=1,--no-lazy";

/** Carries the user's values of the variables that we change for Deno's sake. */
const SAVED = "PI_ACP_SAVED_ENV";

/** pi keeps these. Deno reads its certificate store only at the first connection, and a relaunched pi needs them all. */
const KEPT_IN_PI: Record<string, string> = {
  DENO_TLS_CA_STORE: Deno.env.get("DENO_TLS_CA_STORE") ?? "system,mozilla",
  DENO_NO_UPDATE_CHECK: "1",
  DENO_V8_FLAGS: PI_V8_FLAGS,
};

const ONLY_AT_START: Record<string, string | undefined> = {
  // Deno fails to start on Node options that it does not know.
  NODE_OPTIONS: undefined,
  // A code cache serves one set of V8 flags. In a shared one, pi and the adapter would evict each other at every start.
  DENO_DIR: piCacheFolder(),
};

/** Whatever starts us stops Deno from looking for its updates, with a value that marks the variable as ours. */
export const NO_UPDATE_CHECK = { DENO_NO_UPDATE_CHECK: NAME };

export function userEnvironment(): Record<string, string> {
  const isOurs = ([name, value]: [string, string]): boolean =>
    name.startsWith("PI_ACP") || (name in NO_UPDATE_CHECK && value === NAME);
  return Object.fromEntries(Object.entries(Deno.env.toObject()).filter((entry) => !isOurs(entry)));
}

/** The environment for a copy of this program in the pi role. */
export function piRoleEnvironment(): Record<string, string> {
  const user = userEnvironment();
  const changed = { ...KEPT_IN_PI, ...ONLY_AT_START };
  const saved = Object.fromEntries(Object.keys(changed).map((name) => [name, user[name] ?? null]));
  const all = { ...user, ...changed, [SAVED]: JSON.stringify(saved), [ROLE_VARIABLE]: "pi" };
  return Object.fromEntries(Object.entries(all).filter(([, value]) => value !== undefined));
}

/** Undoes `piRoleEnvironment` inside pi. Returns the user's values, with `null` for a variable that was unset. */
export function restoreEnvironment(): Record<string, string | null> {
  const saved: Record<string, string | null> = { ...JSON.parse(Deno.env.get(SAVED) ?? "{}"), [SAVED]: null };
  for (const [name, value] of Object.entries(saved)) {
    if (name in KEPT_IN_PI) continue;
    if (value === null) Deno.env.delete(name);
    else Deno.env.set(name, value);
  }
  return saved;
}

function piCacheFolder(): string | undefined {
  const [own, home] = ["DENO_DIR", Deno.build.os === "windows" ? "USERPROFILE" : "HOME"].map((name) =>
    Deno.env.get(name)
  );
  return own ? `${own}/${NAME}` : home && `${home}/.pi-acp/cache/deno`;
}
