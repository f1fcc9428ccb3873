/**
 * The record that `--trace` writes. Invariant: a value reaches it only if it is a number or a name from one of the
 * protocols, so no prompt, path or secret can. @module
 */
import { Failure, messageOf } from "./failure.ts";
import { isLogged, log } from "./log.ts";
import { VERSION } from "./self.ts";

export const TRACE_VERSION = 1;

/** An editor may send any text as a method, so only names made of the protocols' own words are written down. */
const EDITOR_METHOD = new RegExp(
  "^([$_/-]|initialize|authenticate|auth|login|logout|status|providers|session|terminal|tool|call|mcp|message|new|load|" +
    "resume|fork|list|close|delete|unarchive|archive|prompt|cancel|request|set|disable|config|option|model|mode|title|" +
    "steering|read|input|goal|rewind|rename|batch|get|unsubscribe|subscribe|async|task|stop|pi|acp|ping|runtime|info){1,12}$",
);

export type Direction = "from_editor" | "to_editor" | "from_pi" | "to_pi";

export interface TraceEntry {
  /** Milliseconds since the adapter started. */
  ms: number;
  direction: Direction;
  /** A method, command or event; absent on an answer. */
  name?: string;
  /** Pairs a request with its answer. */
  id?: string;
  /** The first session seen is 1, the next 2, and so on. */
  session?: number;
  error?: number | true;
  bytes: number;
}

interface Message {
  id?: unknown;
  answer?: unknown;
  method?: unknown;
  type?: unknown;
  success?: boolean;
  error?: { code?: unknown };
  params?: { sessionId?: unknown; update?: { sessionUpdate?: unknown } };
}

let file: Deno.FsFile | undefined;

/** An editor may choose any text as an id, so ids are replaced by numbers. */
const aliases = { id: new Map<unknown, number>(), session: new Map<unknown, number>() };

export function startTrace(path: string): void {
  try {
    file = Deno.openSync(path, { write: true, create: true, truncate: true, mode: 0o600 });
  } catch (error) {
    throw new Failure("invalid", `Cannot write the trace: correct --trace (${messageOf(error)})`);
  }
  const start = new Date().toISOString();
  write({ trace: "pier-acp", version: TRACE_VERSION, pier: VERSION, os: Deno.build.os, start });
}

export function trace(direction: Direction, record: unknown, bytes?: number): void {
  if (!(file || isLogged("debug")) || typeof record !== "object" || !record) return;
  const message = record as Message;
  const sessionId = message.params?.sessionId;
  const code = message.error?.code;
  const entry: TraceEntry = {
    ms: Math.round(performance.now() * 10) / 10,
    direction,
    name: nameOf(direction, message),
    id: idOf(direction, message),
    session: sessionId === undefined ? undefined : alias(aliases.session, sessionId),
    error: typeof code === "number" ? code : (Boolean(message.error) || message.success === false || undefined),
    bytes: bytes ?? JSON.stringify(record).length,
  };
  write(entry);
  if (entry.id) log("debug", JSON.stringify(entry));
}

function nameOf(direction: Direction, { type, method, params }: Message): string | undefined {
  if (direction === "from_editor") {
    return method === undefined ? undefined : EDITOR_METHOD.test(String(method)) ? String(method) : "unknown";
  }
  if (type === "response") return undefined;
  const name = [type, method, params?.update?.sessionUpdate].filter((part) => typeof part === "string").join(" ");
  return /^[\w$/ -]{0,80}$/.test(name) ? name || undefined : "unknown";
}

function idOf(direction: Direction, { id, answer, type }: Message): string | undefined {
  const value = answer ?? id;
  if (value === undefined || value === null || type === "extension_ui_request") return undefined;
  // The channel to our extension counts its calls apart from pi's commands.
  const series = direction.endsWith("_pi") && type === undefined ? "x" : "";
  const plain = typeof value === "number" || (direction.endsWith("_pi") && /^\d+$/.test(String(value)));
  return plain ? `${series}${value}` : `s${alias(aliases.id, value)}`;
}

function alias(known: Map<unknown, number>, value: unknown): number {
  return known.getOrInsert(value, known.size + 1);
}

function write(entry: object): void {
  try {
    file?.writeSync(new TextEncoder().encode(`${JSON.stringify(entry)}\n`));
  } catch {
    file = undefined; // A full disk ends the trace, not the session.
  }
}
