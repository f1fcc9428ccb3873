/** Chooses the JSON-RPC error for a failure. @module */
import { RequestError } from "@agentclientprotocol/sdk/unstable";
import { Failure, type FailureKind } from "../../base/failure.ts";
import { toFailure } from "../../base/log.ts";
import { commandLine } from "../../base/text.ts";
import { loginCommand } from "../methods/login_methods.ts";
import type { Profile } from "../profile.ts";

const CODES = new Map<FailureKind, number>([
  ["auth", -32000],
  ["not_found", -32002],
  ["invalid", -32602],
  ["refused", -32600],
  ["cancelled", -32800],
]);

export function toRequestError(error: unknown, profile: Profile): RequestError {
  if (error instanceof RequestError) return error;
  const { kind, message, data } = toFailure(error);
  const line = withLoginRemedy({ kind, message }, profile).trim().replace(/\s*\n\s*/g, " | ") || "Unknown error";
  const facts = { kind, ...data, ...profile.readsErrorDetails && { details: line } };
  return new RequestError(CODES.get(kind) ?? -32603, line, profile.printsErrorData ? undefined : facts);
}

/** An editor that cannot open the login itself has to be told the command. */
export function withLoginRemedy({ kind, message }: Pick<Failure, "kind" | "message">, profile: Profile): string {
  if (kind !== "auth" || profile.terminalAuth) return message;
  return `${message.replace(/\.?\s*$/, "")}. To log in, run: ${commandLine(loginCommand())}`;
}

export function invalid(message: string, data?: Record<string, unknown>): Failure {
  return new Failure("invalid", message, data);
}
