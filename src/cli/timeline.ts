/** `pier-acp trace FILE`: prints a trace, with the slow steps marked. @module */
import { Failure, messageOf } from "../base/failure.ts";
import { plural } from "../base/text.ts";
import { type Direction, TRACE_VERSION, type TraceEntry } from "../base/trace.ts";

const SLOW_MS = 250;

const DIRECTIONS: Record<Direction, { label: string; opposite: Direction }> = {
  from_editor: { label: "editor → pier     ", opposite: "to_editor" },
  to_editor: { label: "editor ← pier     ", opposite: "from_editor" },
  to_pi: { label: "         pier → pi", opposite: "from_pi" },
  from_pi: { label: "         pier ← pi", opposite: "to_pi" },
};

interface Step extends TraceEntry {
  /** How many alike this stands for. */
  count: number;
  /** On an answer, the time since its request. */
  took?: number;
  /** The time since the entry before, if a request was open. */
  silence?: number;
}

export function printTimeline(path: string): void {
  const { title, entries } = readTrace(path);
  const { steps, unanswered } = pair(entries);
  const lines = steps.map((step) => format(step, unanswered.has(step)));
  const slow = steps.filter(isSlow).length;
  const summary = `${plural(entries.length, "message")}, ${plural(slow, "slow step")}, ${unanswered.size} unanswered`;
  console.log([title, "", ...lines, "", summary].join("\n"));
}

function readTrace(path: string): { title: string; entries: TraceEntry[] } {
  const refuse = (reason: string): Failure => new Failure("invalid", `Cannot read the trace ${path}: ${reason}`);
  let text: string;
  try {
    text = new TextDecoder().decode(Deno.readFileSync(path));
  } catch (error) {
    throw refuse(messageOf(error));
  }
  const lines = text.trimEnd().split("\n");
  const [header, ...entries] = lines.flatMap((line, index) => {
    try {
      return line.trim() ? [JSON.parse(line)] : [];
    } catch {
      // A crash or a full disk cuts the last line short.
      if (index > 0 && index === lines.length - 1) return [];
      throw refuse(`line ${index + 1} is not JSON`);
    }
  });
  if (header?.trace !== "pier-acp") throw refuse("it was not written by --trace");
  if (header.version > TRACE_VERSION) throw refuse(`its version is ${header.version}, so update Pier`);
  const stray = entries.findIndex((entry) => !Object.hasOwn(DIRECTIONS, entry?.direction) || !(entry.ms >= 0));
  if (stray >= 0) throw refuse(`entry ${stray + 1} has no time or no direction`);
  return { title: `Pier ${header.pier} on ${header.os}, started ${header.start}`, entries };
}

/** Gives each answer its request's name, and folds each stretch of notifications into one step for each kind. */
function pair(entries: TraceEntry[]): { steps: Step[]; unanswered: Set<Step> } {
  const steps: Step[] = [];
  const open = new Map<string, Step>();
  const stretch = new Map<string, Step>();
  for (const [index, entry] of entries.entries()) {
    const silence = open.size > 0 ? entry.ms - entries[index - 1].ms : 0;
    const step: Step = { ...entry, count: 1, silence };
    if (entry.id !== undefined || silence >= SLOW_MS) stretch.clear();
    const kind = `${entry.direction} ${entry.session} ${entry.name}`;
    const alike = stretch.get(kind);
    if (alike) Object.assign(alike, { count: alike.count + 1, bytes: alike.bytes + entry.bytes });
    else steps.push(step);
    if (entry.id === undefined) stretch.set(kind, alike ?? step);
    else if (entry.name) open.set(`${entry.direction} ${entry.id}`, step);
    else {
      const key = `${DIRECTIONS[entry.direction].opposite} ${entry.id}`;
      const request = open.get(key);
      open.delete(key);
      Object.assign(step, { name: request?.name, took: request && entry.ms - request.ms });
    }
  }
  return { steps, unanswered: new Set(open.values()) };
}

function isSlow({ took, silence = 0 }: Step): boolean {
  return (took ?? silence) >= SLOW_MS;
}

function format(step: Step, unanswered: boolean): string {
  const { ms, direction, name = "answer", id, session, error, bytes, count, took, silence = 0 } = step;
  const outcome = error ? `failed${error === true ? "" : ` with ${error}`}` : "answered";
  const notes = [
    name,
    id !== undefined && `#${id}`,
    count > 1 && `×${count}`,
    session && `(session ${session})`,
    took !== undefined && `${outcome} in ${took.toFixed(1)} ms`,
    `${bytes} B`,
    isSlow(step) && `◀ SLOW${took === undefined ? `: after ${Math.round(silence)} ms of silence` : ""}`,
    unanswered && "◀ NO ANSWER",
  ];
  return `${ms.toFixed(1).padStart(10)}  ${DIRECTIONS[direction].label}  ${notes.filter(Boolean).join(" ")}`;
}
