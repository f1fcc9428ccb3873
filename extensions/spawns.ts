/** Sees each child process that pi or an extension starts. pi's shell code does not hand out its child. @module */
import { ChildProcess } from "node:child_process";

/** The options of Node's `ChildProcess.prototype.spawn`, which every asynchronous way to start a child goes through. */
export interface SpawnOptions {
  file: string;
  envPairs?: string[];
  env?: Record<string, string | undefined>;
  detached?: boolean;
}

export function watchSpawns(
  hooks: { before?(options: SpawnOptions): void; after?(child: ChildProcess, options: SpawnOptions): void },
): void {
  const prototype = ChildProcess.prototype as ChildProcess & { spawn(options: SpawnOptions): unknown };
  const spawn = prototype.spawn;
  prototype.spawn = function (options) {
    hooks.before?.(options);
    const result = spawn.call(this, options);
    hooks.after?.(this, options);
    return result;
  };
}
