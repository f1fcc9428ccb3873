/** The log file. Nothing goes to stderr, because some editors show each line there as an error. @module */
import { dirname } from "node:path";
import { makePrivateDir, stat, statePath } from "./disk.ts";
import { Failure, messageOf } from "./failure.ts";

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
  return (error) => {
    log("warn", `Cannot ${action}: ${messageOf(error)}`);
    logIfBug(error);
  };
}

/** Logs, with its stack, an error that nobody planned for. The tests fail on such a line. */
export function logIfBug(error: unknown): undefined {
  // The system's errors, aborts and the editor's answers all have a code.
  const code = (error as { code?: unknown } | undefined)?.code;
  const isPlanned = error instanceof Failure || (code !== undefined && !String(code).startsWith("ERR_"));
  if (!isPlanned) log("error", `Unexpected: ${error instanceof Error ? error.stack : error}`);
}

/** What to tell the user of an error. */
export function toFailure(error: unknown): Failure {
  logIfBug(error);
  return error instanceof Failure ? error : new Failure("internal", messageOf(error));
}
