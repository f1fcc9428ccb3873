/** How this program starts itself and finds its files.  @module */
import manifest from "../../package.json" with { type: "json" };

export const NAME: string = manifest.name;
export const VERSION: string = manifest.version;

/** Selects the role `pi` or `node`, also in a copy that a pi extension starts with `process.execPath`. */
export const ROLE_VARIABLE = "PI_ACP_ROLE";

/** Makes the pi role wait to be told where to work. */
export const STANDBY_FLAG = "--pier-standby";

/** The script that started this process, and the Node that ran it if it is the npm launcher. */
export const STARTER_VARIABLE = "PI_ACP_LAUNCHER";
const NODE_VARIABLE = "PI_ACP_LAUNCHER_NODE";

/** Makes the pi role ask for a login. */
export const LOGIN_FLAG = "--pier-login";

/** Selects the role of a background command's runner. */
export const RUNNER_FLAG = "--pier-task-runner";

/** Flags that every form runs with: users' own Deno and npm files must not affect us. */
export const DENO_FLAGS: string[] = [
  "-A",
  "--no-config",
  "--no-lock",
  "--no-code-cache",
  "--node-modules-dir=manual",
  "--v8-flags=--max-semi-space-size=1",
];

/** A path in the payload. The bundled code, this module included, lies in its `app` folder. */
export function payloadPath(...parts: string[]): string {
  // Loading `node:path` would hold up the start of pi.
  const [, payload, separator] = import.meta.dirname!.match(/^(.*)([\\/])/)!;
  return [payload, ...parts].join(separator);
}

/** Beside the payload of a compiled binary, its copy. */
export const RUNTIME_FILE: string = Deno.build.os === "windows" ? `${NAME}.exe` : NAME;

/** The command that starts this program. */
export function selfCommand(args: string[]): [string, ...string[]] {
  if (Deno.build.standalone) return [payloadPath().replace(/node_modules$/, RUNTIME_FILE), ...args];
  return [Deno.execPath(), "run", ...DENO_FLAGS, payloadPath("app", "main.js"), ...args];
}

/** The same for a person or an editor to run. Only the script that started us prepares the environment for Deno. */
export function publicCommand(args: string[]): [string, ...string[]] {
  const [starter, node] = [Deno.env.get(STARTER_VARIABLE), Deno.env.get(NODE_VARIABLE)];
  if (Deno.build.standalone) return [Deno.execPath().replace(/ \(deleted\)$/, ""), ...args];
  if (!starter) return selfCommand(args);
  const script = starter.startsWith("/") ? starter : process.getBuiltinModule("node:path").resolve(starter);
  return node ? [node, script, ...args] : [script, ...args];
}

/** How npx gets this very program. Anyone might own the name, unless this copy came from npm's registry. */
export function npxArguments(): string[] | undefined {
  return Deno.env.has("PI_ACP_FROM_NPM") ? ["-y", `${NAME}@${VERSION}`] : undefined;
}

/** Lies beside each copy that `install` makes. While anyone holds its lock, the copy is not pruned. */
export const IN_USE_FILE = "pier-acp.in-use";

export function holdInstalledCopies(): void {
  for (const path of [Deno.execPath(), payloadPath()]) {
    try {
      // Never closed, so the lock lasts as long as this process.
      heldCopies.push(Deno.openSync(path.replace(/[^\\/]+$/, IN_USE_FILE)));
      heldCopies.at(-1)?.lockSync(false);
    } catch {
      // It is not such a copy.
    }
  }
}
const heldCopies: Deno.FsFile[] = [];
