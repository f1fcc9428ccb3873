/** Hands out pi processes, keeping one standby loaded so that a session need not wait for pi's modules. @module */
import config from "../../deno.json" with { type: "json" };
import { ignore, within } from "../base/async.ts";
import { Failure } from "../base/failure.ts";
import { killTree } from "../base/processes.ts";
import { payloadPath } from "../base/self.ts";
import type { Ahead } from "../channel/protocol.ts";
import { spawnOtherPi, spawnStandby } from "./child.ts";
import { type PiListener, PiProcess } from "./process.ts";

export const BUNDLED_PI: string = config.imports["@earendil-works/pi-coding-agent"].replace(/.*@/, "");
/** The first release with every extension API that we use. */
export const OLDEST_PI = "1.8.0";

const STANDBY_LIFE_MS = 5 * 60_000;
/** An extension can keep a standby busy as it is imported. */
const AHEAD_WAIT_MS = 20_000;
const VERSION_WAIT_MS = 20_000;

export interface Launch {
  cwd: string;
  args: string[];
}

export class PiLauncher {
  readonly #command?: string;
  #standby?: { child: Deno.ChildProcess; ahead?: Ahead; expiry: ReturnType<typeof setTimeout> };
  #versionChecked?: Promise<void>;
  readonly #standbyLifeMs: number;
  #closed = false;

  /** @param options.standby A standby that was started before this code was loaded. */
  constructor(options: { command?: string; standby?: Deno.ChildProcess; idleMs?: number }) {
    this.#standbyLifeMs = Math.min(STANDBY_LIFE_MS, options.idleMs ?? Infinity);
    this.#command = options.command;
    if (options.standby) this.#keep(options.standby);
  }

  /** Starts a standby unless one is waiting. Call it when no user is waiting for the processor. */
  replenish(ahead?: Ahead): void {
    if (!this.#standby && !this.#command && !this.#closed) this.#keep(spawnStandby(ahead), ahead);
  }

  async launch({ cwd, args }: Launch, listener: PiListener): Promise<PiProcess> {
    const rpc = ["--mode", "rpc", ...args];
    if (this.#command) {
      await (this.#versionChecked ??= checkVersion(this.#command)).catch((error) => {
        this.#versionChecked = undefined;
        throw error;
      });
      const extension = payloadPath("app", "pier-extension.ts");
      const pi = new PiProcess(spawnOtherPi(this.#command, [...rpc, "-e", extension], cwd), listener);
      pi.requireExtension();
      return pi;
    }
    const ahead = this.#standby?.ahead;
    if (ahead && ahead.cwd !== cwd) this.#dismiss();
    const pi = new PiProcess(this.#take() ?? spawnStandby(), listener);
    const launching = pi.extension.call("launch", { cwd, args: rpc }).catch(() => false);
    if (ahead?.cwd !== cwd || await within(AHEAD_WAIT_MS, launching)) return pi;
    void pi.kill(new Failure("pi_died", "The standby was out of date"));
    return await this.launch({ cwd, args }, listener);
  }

  close(): void {
    this.#closed = true;
    this.#dismiss();
  }

  #keep(child: Deno.ChildProcess, ahead?: Ahead): void {
    this.#standby = { child, ahead, expiry: setTimeout(() => this.#dismiss(), this.#standbyLifeMs) };
    void child.status.then(() => this.#standby?.child === child && this.#dismiss());
  }

  #take(): Deno.ChildProcess | undefined {
    const standby = this.#standby;
    this.#standby = undefined;
    clearTimeout(standby?.expiry);
    return standby?.child;
  }

  #dismiss(): void {
    const child = this.#take();
    if (!child) return;
    // It exits at the end of its stdin. A kill could cut short the write of the code cache.
    for (const ending of [child.stdin.close(), child.stdout.cancel(), child.stderr.cancel()]) ending.catch(ignore);
  }
}

/** The version that a pi command prints, if it prints one. */
export async function versionOf(command: string): Promise<string | undefined> {
  const child = spawnOtherPi(command, ["--version"]);
  child.stdin.close().catch(ignore);
  const output = await within(VERSION_WAIT_MS, child.output());
  if (!output) killTree(child.pid);
  const printed = [output?.stdout, output?.success ? output.stderr : undefined];
  return printed.map((bytes) => new TextDecoder().decode(bytes)).join("\n").match(/\d+\.\d+\.\d+/)?.[0];
}

export function isOlder(version: string, than: string): boolean {
  return version.localeCompare(than, "en", { numeric: true }) < 0;
}

/** A command that prints no version is left to fail at its start, which shows its stderr. */
async function checkVersion(command: string): Promise<void> {
  const version = await versionOf(command);
  if (!version || !isOlder(version, OLDEST_PI)) return;
  const remedy = `update it to ${OLDEST_PI} or later, or remove --pi-command`;
  throw new Failure("pi_died", `Cannot use pi ${version} from "${command}": ${remedy}`);
}
