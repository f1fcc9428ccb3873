/**
 * Keeps what V8 has compiled, for the next process. Deno's own cache is missing from a compiled binary, and holds no
 * function that was compiled later than its module. Invariant: a cache that is stale, damaged or unwritable costs only time. @module
 */
import type { Script } from "node:vm";
import { checksum } from "../base/text.ts";
import { codeFolder } from "../base/environment.ts";
import { unlessThrown } from "../base/failure.ts";

/** How much of a script's code had run, and so been compiled, when it was saved. A later stage replaces an earlier. */
export const STAGES = { started: 1, answered: 2, usedTools: 3 } as const;

/** The stage, and the checksums of the source and of the code. V8 checks only the source's length, and crashes on damage. */
const HEADER_WORDS = 4;
const HEADER_BYTES = HEADER_WORDS * 4;

interface Compiled {
  script: Script;
  path: string;
  sourceSum: number;
  stage: number;
}

/** The loader and the scripts that it loads each have a copy of this module. */
const compiled: Map<string, Compiled> = Object(globalThis)[Symbol.for("pier-acp.compiled")] ??= new Map();

export function compile(source: string, filename: string, sourceSum: number): Script {
  const path = pathFor(filename);
  const { stage = 0, code } = unlessThrown(() => read(path, sourceSum)) ?? {};
  const { Script, constants } = process.getBuiltinModule("node:vm");
  const importModuleDynamically = constants.USE_MAIN_CONTEXT_DEFAULT_LOADER;
  const script = new Script(source, { filename, cachedData: code, importModuleDynamically });
  compiled.set(path, { script, path, sourceSum, stage: script.cachedDataRejected ? 0 : stage });
  return script;
}

export function wasCompiled(filename: string): boolean {
  return unlessThrown(() => Deno.statSync(pathFor(filename))) !== undefined;
}

/** Yields between scripts, so that the caller can get on with other work. */
export function* saveCode(stage: number): Generator<void> {
  for (const entry of compiled.values().filter((entry) => entry.stage < stage)) {
    entry.stage = stage;
    unlessThrown(() => write(entry));
    yield;
  }
}

function pathFor(filename: string): string {
  return `${codeFolder()}/${checksum(filename)}`;
}

/** V8 pads its data to whole words. `node:zlib` has a checksum, but takes longer to load than this does to run. */
function sumOf(code: Uint8Array): number {
  const words = new Uint32Array(code.buffer, code.byteOffset, code.length >> 2);
  let sum = code.length;
  for (let index = 0; index < words.length; index++) sum = Math.imul(sum ^ words[index], 16_777_619) ^ (sum >>> 15);
  return sum >>> 0;
}

function read(path: string, sourceSum: number): { stage: number; code: Uint8Array } | undefined {
  const bytes = Deno.readFileSync(path);
  const [stage, forSource, codeSum] = new Uint32Array(bytes.buffer, bytes.byteOffset, HEADER_WORDS);
  const code = bytes.subarray(HEADER_BYTES);
  return forSource === sourceSum && codeSum === sumOf(code) ? { stage, code } : undefined;
}

function write({ script, path, sourceSum, stage }: Compiled): void {
  const code = new Uint8Array(script.createCachedData());
  const header = new Uint8Array(Uint32Array.of(stage, sourceSum, sumOf(code), 0).buffer);
  Deno.mkdirSync(codeFolder(), { recursive: true, mode: 0o700 });
  // A reader that finds half of it, or two writers' halves, takes it for damaged.
  Deno.writeFileSync(path, header, { mode: 0o600 });
  Deno.writeFileSync(path, code, { append: true });
}
