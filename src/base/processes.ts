/** Ending a process together with all that it started. Also runs under Node, inside another pi. @module */
import { unlessThrown } from "./failure.ts";

/** On Windows, `detached` instead takes a process's console away, and PowerShell does not run without one. */
export const HAS_PROCESS_GROUPS: boolean = process.platform !== "win32";

export function killTree(pid: number): void {
  if (process.platform === "win32") {
    const taskkill = `${process.env.SystemRoot ?? "C:\\Windows"}\\System32\\taskkill.exe`;
    process.getBuiltinModule("node:child_process")
      .spawnSync(taskkill, ["/F", "/T", "/PID", String(pid)], { stdio: "ignore", windowsHide: true });
  } else if (!signal(-pid, "SIGKILL")) signal(pid, "SIGKILL");
}

/** Whether anything is left of the process group that `pid` led. */
export function groupExists(pid: number): boolean {
  return HAS_PROCESS_GROUPS && signal(-pid, 0);
}

export function isAlive(pid: number): boolean {
  return signal(pid, 0);
}

export function isRunning(pid: number): boolean {
  return isAlive(pid) || groupExists(pid);
}

function signal(target: number, name: "SIGKILL" | 0): boolean {
  return unlessThrown(() => process.kill(target, name)) ?? false;
}
