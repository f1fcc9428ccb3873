/** Keeps the files of a remote root on this machine, where pi can load them. @module */
import { join } from "node:path";
import { readJson, sha256, stat, statePath, writeAtomically } from "../../base/disk.ts";
import { messageOf } from "../../base/failure.ts";
import { logFailure } from "../../base/log.ts";

export const LIMITS = { ms: 10_000, fileBytes: 1024 * 1024, rootBytes: 16 * 1024 * 1024, files: 2000 };
export const KINDS = ["agentsFiles", "skills", "prompts"] as const;
export type Kind = typeof KINDS[number];

/** What a root gives, as paths on this machine. */
export interface Provided extends Record<Exclude<Kind, "agentsFiles"> | "extensions", string[]> {
  contextFiles: { path: string; content: string }[];
  problem?: string;
}

/** One entry of a root's `paths`, fetched. */
export interface Fetched {
  kind: Kind;
  /** Where it came from, for people and for the model. */
  source: string;
  files: { name: string; base64: string; executable?: boolean }[];
}

export function nothingProvided(): Provided {
  return { contextFiles: [], skills: [], prompts: [], extensions: [] };
}

/** Fetches, unless the last good copy is younger than `ttlSeconds`. If fetching fails, that copy serves. */
export async function withLastGood<T>(
  key: unknown,
  ttlSeconds: number,
  fetch: () => Promise<T>,
): Promise<{ value?: T; problem?: string }> {
  const path = statePath("cache", "roots", `${sha256(JSON.stringify(key))}.json`);
  const last = readJson<{ at: number; value: T }>(path);
  const age = Date.now() - (last?.at ?? -Infinity);
  if (age >= 0 && age < ttlSeconds * 1000) return { value: last?.value };
  try {
    const value = await fetch();
    const keep = (): void => writeAtomically(path, JSON.stringify({ at: Date.now(), value }));
    await Promise.try(keep).catch(logFailure("keep a root's copy"));
    return { value };
  } catch (error) {
    return { value: last?.value, problem: `${messageOf(error)}${last ? "; its last good copy is used" : ""}` };
  }
}

/** A folder is named after its content, so a change makes a new one and leaves open sessions' alone. */
export function stage(entries: Fetched[]): Provided {
  const provided = nothingProvided();
  for (const { kind, source, files } of entries) {
    if (kind === "agentsFiles") {
      const contents = files.map(({ base64 }) => new TextDecoder().decode(Uint8Array.fromBase64(base64)));
      provided.contextFiles.push(...contents.map((content) => ({ path: source, content })));
      continue;
    }
    const folder = statePath("cache", "resources", sha256(JSON.stringify(files)).slice(0, 24));
    for (const { name, base64, executable } of files) {
      // The names come from another machine.
      if (name.split("/").some((part) => /^\.{0,2}$|[\\:\0]/.test(part))) {
        throw new Error(`it sent the unsafe file name ${JSON.stringify(name)}`);
      }
      if (!stat(join(folder, name))) {
        writeAtomically(join(folder, name), Uint8Array.fromBase64(base64), executable ? 0o700 : 0o600);
      }
    }
    if (files.length > 0) provided[kind].push(join(folder, files[0].name.split("/")[0]));
  }
  return provided;
}

export async function readAtMost(stream: ReadableStream<Uint8Array<ArrayBuffer>>, limit: number): Promise<Uint8Array> {
  const chunks: Uint8Array<ArrayBuffer>[] = [];
  let size = 0;
  for await (const chunk of stream) {
    if ((size += chunk.length) > limit) throw new Error(`it is larger than ${Math.floor(limit / 1024 / 1024)} MiB`);
    chunks.push(chunk);
  }
  return await new Blob(chunks).bytes();
}
