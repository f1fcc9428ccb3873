/** The log file. Nothing goes to stderr, because some editors show each line there as an error. @module */
import { dirname } from "node:path";
import { makePrivateDir, stat, statePath } from "./disk.ts";
import { messageOf } from "./failure.ts";

export const LOG_LEVELS = ["off", "error", "warn", "info", "debug"] as const;
export type LogLevel = typeof LOG_LEVELS[number];

const MAX_FILE_BYTES = 2 * 1024 * 1024;
const MAX_ENTRY_LENGTH = 4096;
let threshold: LogLevel = "warn";

export function setLogLevel(level: LogLevel): void {
  threshold = level;
}

export function logPath(): string {
  return statePath("logs", "pier-acp.log");
}

export function isLogged(level: LogLevel): boolean {
  return LOG_LEVELS.indexOf(level) <= LOG_LEVELS.indexOf(threshold);
}

export function log(level: Exclude<LogLevel, "off">, message: string): void {
  if (!isLogged(level)) return;
  const entry = `${new Date().toISOString()} ${Deno.pid} ${level} ${message.slice(0, MAX_ENTRY_LENGTH)}\n`;
  try {
    const path = logPath();
    makePrivateDir(dirname(path));
    if ((stat(path)?.size ?? 0) > MAX_FILE_BYTES) Deno.renameSync(path, `${path}.1`);
    Deno.writeTextFileSync(path, entry, { append: true, mode: 0o600 });
  } catch {
    // A full disk or a read-only home must not fail the work being logged.
  }
}

/** A `catch` handler for work whose failure concerns nobody but the log. */
export function logFailure(action: string): (error: unknown) => undefined {
  return (error) => void log("warn", `Cannot ${action}: ${messageOf(error)}`);
}
