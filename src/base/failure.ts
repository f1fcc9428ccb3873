/** The one error type that users see. The ACP edge chooses a JSON-RPC code from its kind. @module */

export type FailureKind =
  // Why a turn failed.
  | "auth"
  | "limit"
  | "context_full"
  | "request"
  | "service"
  | "pi_died"
  // Why a request was not carried out.
  | "invalid"
  | "not_found"
  | "refused"
  | "cancelled"
  | "internal";

export class Failure extends Error {
  override readonly name = "Failure";
  constructor(readonly kind: FailureKind, message: string, readonly data?: Record<string, unknown>) {
    super(message);
  }

  /** Whether the model or pi failed, rather than a request of the user's. */
  get endsTurn(): boolean {
    return ["auth", "limit", "context_full", "request", "service", "pi_died"].includes(this.kind);
  }

  /** The same failure, with what a turn's features have to add. */
  with(facts: Record<string, unknown>): Failure {
    return Object.keys(facts).length === 0
      ? this
      : new Failure(this.kind, this.message, { ...this.data, piAcp: facts });
  }
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

/** For an attempt whose failure is itself the answer, such as parsing what may not be JSON. */
export function unlessThrown<T>(attempt: () => T): T | undefined {
  try {
    return attempt();
  } catch {
    return undefined;
  }
}

export function sessionNotFound(sessionId: string): Failure {
  return new Failure("not_found", `Cannot find the session ${JSON.stringify(sessionId)}`, { sessionId });
}

export function folderGone(action: string, folder: string): Failure {
  const remedy = "restore it, or fork the session into another";
  return new Failure("invalid", `Cannot ${action} as the folder "${folder}" no longer exists: ${remedy}`);
}

/** Returns `value` if it is one of `valid`, and otherwise throws an error that lists them. */
export function oneOf<T extends string>(what: string, value: unknown, valid: readonly T[]): T {
  if (valid.includes(value as T)) return value as T;
  throw new Failure("invalid", `Cannot use ${JSON.stringify(value)} as ${what}: choose one of ${valid.join(", ")}`);
}
