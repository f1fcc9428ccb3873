/** What one of the doctor's checks found. It may go into a bug report, so it never holds a secret. @module */

export type Finding =
  & { check: string; detail: string; timings?: Record<string, number> }
  & ({ status: "ok"; remedy?: never } | { status: "warn" | "fail"; remedy: string });

export function ok(check: string, detail: string): Finding {
  return { check, status: "ok", detail };
}

export function warn(check: string, detail: string, remedy: string): Finding {
  return { check, status: "warn", detail, remedy };
}

export function fail(check: string, detail: string, remedy: string): Finding {
  return { check, status: "fail", detail, remedy };
}
