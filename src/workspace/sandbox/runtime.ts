/**
 * Wraps a command with `@anthropic-ai/sandbox-runtime`. It calls the package's wrapper for each platform, not its manager,
 * which cannot say which command wants a host, and puts placeholders into the process's folder. @module
 */
import { delimiter, join } from "node:path";
import {
  cleanupBwrapMountPoints,
  wrapCommandWithSandboxLinux,
} from "@anthropic-ai/sandbox-runtime/dist/sandbox/linux-sandbox-utils.js";
import { quote } from "@anthropic-ai/sandbox-runtime/dist/utils/shell-quote.js";
import { onAbort } from "../../base/async.ts";
import { makePrivateDir, remove } from "../../base/disk.ts";
import { homeDir, userEnvironment } from "../../base/environment.ts";
import { Failure } from "../../base/failure.ts";
import { payloadPath } from "../../base/self.ts";
import { oneLine } from "../../base/text.ts";
import type { ShellLaunch } from "../../channel/protocol.ts";
import { lstat } from "../file_state.ts";
import { exists, isWithin, realPath } from "../roots.ts";
import { type AskHost, Proxy } from "./proxy.ts";
import { type Allowances, allowancesFor } from "./remedies.ts";

export interface Bounds {
  roots: string[];
  writable: string[];
  readOnly: string[];
  hidden: string[];
  /** The session's temporary folder. */
  scratch: string;
  /** Folders of installed packages, whose files may be hard links into a shared store. */
  packages: string[];
  /** Patterns for the names of variables to take away. */
  unset: string[];
  askHost: AskHost;
  /** Aborts once the command has ended. */
  ended: AbortSignal;
}

interface Programs {
  bash: string;
  bwrap?: string;
  socat?: string;
}

/** The command travels in a variable, as three layers of quotes would multiply its length. */
const COMMAND = "PIER_CONFINED_COMMAND";
const PROBE_MS = 10_000;
const IS_LINUX = Deno.build.os === "linux";

export class Runtime {
  readonly #overlays = new Map<string, Promise<boolean>>();

  private constructor(
    private readonly programs: Programs,
    private readonly proxy: Proxy,
    private readonly folder: string,
  ) {}

  static async start(programs: Programs, folder: string): Promise<Runtime> {
    const runtime = new Runtime(programs, await Proxy.listen(IS_LINUX ? join(folder, "proxy") : undefined), folder);
    using done = new DisposableStack();
    const scratch = done.adopt(makePrivateDir(join(folder, "probe")), remove);
    const ended = done.adopt(new AbortController(), (ending) => ending.abort()).signal;
    const nothing = { roots: [], writable: [], readOnly: [], hidden: [], packages: [], unset: [] };
    const bounds = { ...nothing, scratch, ended, askHost: () => Promise.resolve(false) };
    const launch = await runtime.confine({ file: programs.bash, args: ["-c", "true"], cwd: scratch, env: {} }, bounds);
    const problem = await problemOf(launch);
    if (problem) throw new Failure("refused", problem);
    return runtime;
  }

  /** Gives a launch of bash whose last argument is the whole script. */
  async confine({ file, args, cwd, env }: ShellLaunch, bounds: Bounds): Promise<ShellLaunch> {
    const { bash, bwrap, socat } = this.programs;
    const allowances = await allowancesFor(
      { ...bounds, env: { ...userEnvironment(), ...env } },
      (path) => this.#canOverlay(path),
    );
    const settings = Object.entries(allowances.env).map(([name, value]) => `${name}=${value}`);
    const shared = {
      command: `export ${quote(settings)}; set -- "$${COMMAND}"; unset ${COMMAND}; exec ${
        quote([file, ...args.slice(0, -1)])
      } "$1"`,
      commandId: this.proxy.admit(bounds.askHost, bounds.ended),
      needsNetworkRestriction: true,
      proxyAuthToken: this.proxy.token,
      binShell: bash,
      readConfig: { denyOnly: [], literalDenyOnly: bounds.hidden.filter(exists) },
      writeConfig: {
        allowOnly: IS_LINUX ? [] : ["/dev/null", "/dev/stdout", "/dev/stderr", "/dev/tty", "/dev/dtracehelper"],
        literalAllowOnly: [...bounds.writable, ...allowances.writable, bounds.scratch],
        denyWithinAllow: [],
        // A path that does not exist would get a placeholder, which Git would see.
        literalDenyWithinAllow: [...bounds.readOnly, ...allowances.readOnly, payloadPath()].filter((path) =>
          exists(realPath(path))
        ),
        // Without it, the package guards names of its own choice under the process's folder.
        allowByDefault: true as const,
      },
    };
    let wrapped: string;
    if (IS_LINUX) {
      const sockets = { httpSocketPath: join(this.folder, "proxy"), socksSocketPath: join(this.folder, "proxy") };
      const seccompConfig = { applyPath: payloadPath("sandbox", Deno.build.arch, "apply-seccomp") };
      // The package would go on without it, and then every socket on the machine could be reached.
      if (!exists(seccompConfig.applyPath)) throw new Failure("internal", `Cannot find ${seccompConfig.applyPath}`);
      wrapped = await wrapCommandWithSandboxLinux({
        ...shared,
        ...sockets,
        seccompConfig,
        bwrapPath: bwrap,
        socatPath: socat,
      });
      onAbort(bounds.ended, () => cleanupBwrapMountPoints());
      wrapped = this.#withMounts(wrapped, bounds, allowances, [file, env.PATH ?? ""]);
    } else {
      const { wrapCommandWithSandboxMacOS } = await import(
        "@anthropic-ai/sandbox-runtime/dist/sandbox/macos-sandbox-utils.js"
      );
      wrapped = wrapCommandWithSandboxMacOS({
        ...shared,
        httpProxyPort: this.proxy.port,
        allowUnixSockets: [bounds.scratch],
      });
    }
    // Before the sandbox starts, as its first process keeps the environment that it was given.
    const unset = `for name in $(compgen -e); do case $name in ${
      bounds.unset.join("|") || "''"
    }) unset "$name";; esac; done`;
    return {
      file: bash,
      args: ["-c", `${unset}; exec ${wrapped}`],
      cwd,
      env: { ...env, [COMMAND]: args.at(-1) ?? "" },
    };
  }

  /** The package has no option for overlays or for a `/tmp` of one's own. Each goes in ahead of all that it denies. */
  #withMounts(
    wrapped: string,
    { roots, writable, scratch }: Bounds,
    { overlays, kept }: Allowances,
    programs: string[],
  ): string {
    const needed = [
      ...roots,
      homeDir(),
      this.folder,
      payloadPath(),
      Deno.execPath(),
      ...[...programs, Deno.env.get("PATH") ?? ""].flatMap((list) => list.split(delimiter)),
    ];
    const inTmp = [...new Set(needed.flatMap((path) => realPath(path).match(/^\/tmp\/[^/]+/) ?? []))].filter(exists);
    for (const path of inTmp) {
      // An earlier command may have left a link where a mount is to go.
      const mountPoint = join(scratch, path.slice("/tmp".length));
      if (lstat(mountPoint)?.isSymlink) remove(mountPoint);
    }
    const tmp = writable.includes("/tmp")
      ? []
      : ["--bind", scratch, "/tmp", ...inTmp.flatMap((path) => ["--ro-bind", path, path])];
    const isOwn = (path: string): boolean => writable.some((root) => isWithin(root, path));
    const insertions: [after: string[], mounts: string[]][] = [
      [["--ro-bind", "/", "/"], [...tmp, ...overlays.filter((path) => !isOwn(path)).flatMap(overlay)]],
      [["--bind", scratch, scratch], [
        ...overlays.filter(isOwn).flatMap(overlay),
        ...kept.flatMap((path) => ["--bind", path, path]),
      ]],
    ];
    return insertions.reduce((line, [after, mounts]) => {
      const anchor = ` ${quote(after)} `;
      if (!line.includes(anchor)) {
        throw new Failure("refused", "Cannot confine the command, as the project has too many files to guard");
      }
      return line.replace(anchor, () => `${anchor}${quote(mounts)} `);
    }, wrapped);
  }

  /** It takes bubblewrap 0.10, Linux 5.11 and a file system that suits. */
  #canOverlay(path: string): Promise<boolean> {
    const { bash, bwrap } = this.programs;
    const args = ["--unshare-user", "--ro-bind", "/", "/", ...overlay(path), bash, "-c", ""];
    const attempt = async (): Promise<boolean> =>
      IS_LINUX && !!bwrap && !await problemOf({ file: bwrap, args, cwd: "/", env: {} });
    return this.#overlays.getOrInsertComputed(path, attempt);
  }
}

function overlay(path: string): string[] {
  return ["--overlay-src", path, "--tmp-overlay", path];
}

async function problemOf({ file, args, cwd, env }: ShellLaunch): Promise<string | undefined> {
  const options = {
    args,
    cwd,
    clearEnv: true,
    env: { ...userEnvironment(), ...env },
    signal: AbortSignal.timeout(PROBE_MS),
  };
  const { success, code, stderr } = await new Deno.Command(file, { ...options, stdin: "null" }).output();
  return success ? undefined : oneLine(new TextDecoder().decode(stderr), 300) || `it exited with code ${code}`;
}
