/** Saves compiled code when no user is waiting for the processor. @module */
import { join } from "node:path";
import { remove, tryListDir, tryStat } from "../base/disk.ts";
import { codeFolder } from "../base/environment.ts";
import { unlessThrown } from "../base/failure.ts";
import { saveCode, STAGES } from "./code_cache.ts";

const IDLE_MS = 250;

const KEPT_MS = 30 * 24 * 3600_000;

let reached: number = STAGES.started;
let timer: ReturnType<typeof setTimeout> | undefined;

export function saveCodeAtExit(): void {
  addEventListener("unload", () => [...saveCode(reached)]);
}

/** Call it as a piece of work ends. */
export function saveCodeSoon(stage: keyof typeof STAGES): void {
  reached = Math.max(reached, STAGES[stage]);
  const scripts = saveCode(reached);
  const step = (savedAny: boolean): void => {
    if (!scripts.next().done) timer = setTimeout(step, 0, true);
    else if (savedAny) prune();
  };
  putSavingOff();
  timer = setTimeout(step, IDLE_MS, false);
}

/** Call it as one begins. */
export function putSavingOff(): void {
  clearTimeout(timer);
}

function prune(): void {
  for (const path of tryListDir(codeFolder()).map(({ name }) => join(codeFolder(), name))) {
    const { atime, mtime } = tryStat(path) ?? {};
    if (Date.now() - Math.max(Number(atime), Number(mtime)) > KEPT_MS) unlessThrown(() => remove(path));
  }
}
