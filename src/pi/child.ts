/** Starts pi's process: a standby of the bundled pi, or the one that the user named. @module */
import { piEnvironment, userEnvironment } from "../base/environment.ts";
import { Failure, messageOf } from "../base/failure.ts";
import { selfCommand, STANDBY_FLAG } from "../base/self.ts";
import type { Ahead } from "../channel/protocol.ts";

/**
 * pi leads a process group, so that we can end its children with it, and so that it survives to end ours.
 * On Windows it would lose its console instead, and each program that it starts would open a window.
 */
const detached = Deno.build.os !== "windows";
const PIPED = { stdin: "piped", stdout: "piped", stderr: "piped", clearEnv: true, detached } as const;

export function spawnStandby(ahead?: Ahead): Deno.ChildProcess {
  const [file, ...args] = selfCommand([STANDBY_FLAG, ...ahead ? [JSON.stringify(ahead)] : []]);
  // The adapter's own folder may be deleted while it runs.
  return new Deno.Command(file, { ...PIPED, args, env: piEnvironment(), cwd: import.meta.dirname }).spawn();
}

export function spawnOtherPi(command: string, args: string[], cwd?: string): Deno.ChildProcess {
  try {
    return new Deno.Command(command, { ...PIPED, args, cwd, env: userEnvironment() }).spawn();
  } catch (error) {
    const remedy = "correct --pi-command, or remove it to use the bundled pi";
    throw new Failure("pi_died", `Cannot start pi as "${command}": ${remedy} (${messageOf(error)})`);
  }
}
