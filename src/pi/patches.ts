/**
 * Makes Deno behave as Node does, wherever pi or an extension could tell them apart.
 * Invariant: this runs before anything imports a `node:` module, as Deno fixes a module's named exports at its first
 * import. So it has no such import itself. @module
 */
import type { ChildProcess, SpawnSyncReturns } from "node:child_process";
import type * as NodeFs from "node:fs";
import { CERTIFICATE_STORES, type Environment, piEnvironment, restoreEnvironment } from "../base/environment.ts";
import { unlessThrown } from "../base/failure.ts";
import { DENO_FLAGS, payloadPath, ROLE_VARIABLE } from "../base/self.ts";
import { reads } from "./extensions/reads.ts";
import { nodeCommandOf } from "./node_arguments.ts";

/** What `node:child_process` has made of its arguments, just before it starts a child. */
interface Launch {
  file: string;
  /** The first is the child's own name. */
  args: string[];
  env?: Record<string, unknown>;
  envPairs: string[];
  input?: string | NodeJS.ArrayBufferView;
}

const fs = process.getBuiltinModule("node:fs");
/** Every way to start a child goes through one of these two. */
const children: {
  ChildProcess: { prototype: ChildProcess & { spawn(launch: Launch): unknown } };
  spawnSync(launch: Launch): SpawnSyncReturns<unknown>;
} = process.getBuiltinModule("node:module").createRequire(import.meta.url)("internal/child_process");

/** The least that a pipe holds, on macOS. */
const PIPE_BYTES = 16 * 1024;

restoreEnvironment();
const ownsCertificateStores = !Deno.env.has(CERTIFICATE_STORES.name);
if (ownsCertificateStores) Deno.env.set(CERTIFICATE_STORES.name, CERTIFICATE_STORES.value);

// A child of pi's has had this module as a preload, and may then load pi, which holds a copy.
const APPLIED = Symbol.for("pier-acp.patches");
if (!(APPLIED in globalThis)) {
  Object.assign(globalThis, { [APPLIED]: true });
  revealWebStreamState();
  keepFileModes();
  checkAccessAsTheSystemDoes();
  refuseToWatchNothing();
  sendEverySignal();
  giveChildrenTheirEnvironment();
  reportReads();
}

/** undici fails a response only while Node's `isReadable` holds. Without this, a dropped stream never ends. */
function revealWebStreamState(): void {
  const symbols = Object.getOwnPropertySymbols(new ReadableStream());
  const state = symbols.find(({ description }) => description === "[[state]]");
  if (!state) throw new Error("Cannot find the state of a web stream in this Deno");
  for (const name of ["readable", "errored"]) {
    Object.defineProperty(ReadableStream.prototype, Symbol.for(`nodejs.stream.${name}`), {
      get(): boolean {
        return this[state] === name;
      },
    });
  }
}

/** Deno sets a write's `mode` on a file that exists, and ignores the umask. An append's is 666 unless it is given. */
function keepFileModes(): void {
  type Write = (file: unknown, data: unknown, ...rest: unknown[]) => unknown;
  type Options = NodeFs.WriteFileOptions & object;
  const defaultFlags = { writeFile: "w", writeFileSync: "w", appendFile: "a", appendFileSync: "a" };
  for (const [name, defaultFlag] of Object.entries(defaultFlags)) {
    const write = fs[name as keyof typeof defaultFlags] as Write;
    const patched: Write = (file, data, ...rest) => {
      const [given, ...callback] = typeof rest[0] === "function" ? [undefined, ...rest] : rest;
      const options = (typeof given === "string" ? { encoding: given } : given ?? {}) as Options;
      const isNew = options.mode !== undefined && !fs.existsSync(file as NodeFs.PathLike);
      const asked = typeof options.mode === "string" ? parseInt(options.mode, 8) : options.mode;
      const mode = isNew && asked ? asked & ~process.umask() : undefined;
      return write(file, data, { flag: defaultFlag, ...options, mode }, ...callback);
    };
    Object.assign(fs, { [name]: patched });
  }
}

/** No difference from Node: a standby must know which files its extensions have read. */
function reportReads(): void {
  for (const [owner, name] of [[fs, "readFileSync"], [fs, "existsSync"], [fs.promises, "readFile"]] as const) {
    const read = Reflect.get(owner, name);
    Reflect.set(owner, name, (path: unknown, ...rest: unknown[]) => {
      if (typeof path === "string") reads.listener?.(path);
      return read(path, ...rest);
    });
  }
}

/** Deno's `access` judges a link instead of its target, knows no groups, and holds root to the mode. */
function checkAccessAsTheSystemDoes(): void {
  if (Deno.build.os === "windows") return;
  const accessSync = (path: NodeFs.PathLike, wanted: number = fs.constants.F_OK): void => {
    const { mode, uid, gid } = fs.statSync(path);
    if (wanted === fs.constants.F_OK || (permittedBits(mode, uid, gid) & wanted) === wanted) return;
    const facts = { code: "EACCES", errno: -13, syscall: "access", path: String(path) };
    throw Object.assign(new Error(`EACCES: permission denied, access '${path}'`), facts);
  };
  const access = (path: NodeFs.PathLike, wanted?: number): Promise<void> => Promise.try(accessSync, path, wanted);
  Object.assign(fs, { accessSync, access: process.getBuiltinModule("node:util").callbackify(access) });
  Object.assign(fs.promises, { access });
}

function permittedBits(mode: number, uid: number, gid: number): number {
  const { R_OK, W_OK, X_OK, S_IFMT, S_IFDIR } = fs.constants;
  if (Deno.uid() === 0) return R_OK | W_OK | (mode & 0o111 || (mode & S_IFMT) === S_IFDIR ? X_OK : 0);
  if (uid === Deno.uid()) return mode >> 6;
  return gid === Deno.gid() || process.getgroups?.().includes(gid) ? mode >> 3 : mode;
}

/** Node throws for a missing path. Deno emits the error later, where a `try` misses it and it ends pi. */
function refuseToWatchNothing(): void {
  const watch = fs.watch as (path: NodeFs.PathLike, ...rest: unknown[]) => NodeFs.FSWatcher;
  Object.assign(fs, {
    watch(path: NodeFs.PathLike, ...rest: unknown[]): NodeFs.FSWatcher {
      fs.statSync(path);
      return watch(path, ...rest);
    },
  });
}

/** Deno sends a child only its first signal, so one that ignores SIGTERM never gets the SIGKILL that follows. */
function sendEverySignal(): void {
  if (Deno.build.os === "windows") return;
  children.ChildProcess.prototype.kill = function (signal = "SIGTERM"): boolean {
    if (this.pid === undefined || this.exitCode !== null || this.signalCode !== null) return false;
    if (!unlessThrown(() => process.kill(Number(this.pid), signal))) return false;
    Object.assign(this, { killed: this.killed || signal !== 0 });
    return true;
  };
}

/** A child gets what it was given and nothing of ours, unless it is this runtime again. */
function giveChildrenTheirEnvironment(): void {
  const { ChildProcess: { prototype }, spawnSync } = children;
  const { spawn } = prototype;
  prototype.spawn = function (launch) {
    return spawn.call(this, prepared(launch));
  };
  children.spawnSync = (given) => {
    using cleanUps = new DisposableStack();
    const launch = prepared(given);
    // Deno adds its own environment to that of a child that it waits for.
    for (const [name, value] of Object.entries(Deno.env.toObject())) {
      if (name in launch.env) continue;
      Deno.env.delete(name);
      cleanUps.defer(() => Deno.env.set(name, value));
    }
    return spawnSync(withInputInFile(launch, cleanUps));
  };
}

function prepared(launch: Launch): Launch & { env: Environment } {
  let env: Environment = Object.fromEntries(launch.envPairs.map((pair) => pair.split(/=(.*)/s, 2)));
  if (ownsCertificateStores && env[CERTIFICATE_STORES.name] === CERTIFICATE_STORES.value) {
    delete env[CERTIFICATE_STORES.name];
  }
  const file = wantsNodeForOurPi(launch, env) ? process.execPath : launch.file;
  let { args } = launch;
  if (file === process.execPath && Deno.build.standalone) {
    // With this, Deno would run a forked script itself, and nothing would put the environment back.
    delete env.DENO_INTERNAL_CHILD_ENTRYPOINT;
    env = piEnvironment(env, { [ROLE_VARIABLE]: nodeCommandOf(args.slice(1)) ? "node" : "pi" });
  } else if (file === process.execPath) {
    // As a preload, this module puts the environment back in whatever script the child runs.
    env = piEnvironment(env, { NODE_OPTIONS: `--require ${JSON.stringify(payloadPath("app", "preload.cjs"))}` });
    // Deno translates Node's other arguments, but drops this one.
    if (args[1] === "--import") args = [file, "run", ...DENO_FLAGS, ...args.slice(1)];
  }
  return { ...launch, file, args, env, envPairs: Object.entries(env).map((entry) => entry.join("=")) };
}

/** pi-subagents runs our pi's code in whichever `node` is on PATH, where an old one dies without a word. */
function wantsNodeForOurPi({ file, args }: Launch, env: Environment): boolean {
  const pi = payloadPath("pi");
  return /^node(\.exe)?$/.test(file) && (env.PI_PACKAGE_DIR === pi || args[1]?.startsWith(pi));
}

/** Deno writes all of a child's input before it reads any output, so a filter given more than a pipeful hangs both. */
function withInputInFile(launch: Launch & { env: Environment }, cleanUps: DisposableStack): Launch {
  const { file, args, input = "" } = launch;
  const size = typeof input === "string" ? input.length : input.byteLength;
  if (size <= PIPE_BYTES || Deno.build.os === "windows" || file === process.execPath) return launch;
  // The shell would turn a missing program's ENOENT into an exit code.
  const folders = (launch.env.PATH ?? "/usr/bin:/bin").split(":");
  const places = file.includes("/") ? [""] : folders.map((folder) => `${folder}/`);
  if (!file.startsWith(".") && !places.some((place) => fs.existsSync(place + file))) return launch;
  const path = cleanUps.adopt(Deno.makeTempFileSync({ prefix: "pier-input-" }), Deno.removeSync);
  fs.writeFileSync(path, input);
  const redirected = ["/bin/sh", "-c", 'exec "$@" < "$0"', path, file, ...args.slice(1)];
  return { ...launch, file: redirected[0], args: redirected, input: undefined };
}
