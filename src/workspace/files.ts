/** Reads and writes project files, through the editor when it holds them and on disk otherwise. @module */
import { dirname } from "node:path";
import { ifExists, stat } from "../base/disk.ts";
import { messageOf } from "../base/failure.ts";
import { changeBetween, type FileChange, type Snapshot } from "./changes.ts";
import type { Roots } from "./roots.ts";

export interface EditorFiles {
  /** Gives `undefined` for a missing file. */
  read(path: string): Promise<string | undefined>;
  write(path: string, text: string): Promise<void>;
}

const BOM = "\uFEFF";
const SAMPLE_BYTES = 8000;
/** An editor's answer must fit in one message. */
const MAX_EDITOR_BYTES = 16 * 1024 * 1024;

export class Files {
  readonly #roots: Roots;
  readonly #editor?: EditorFiles;
  readonly #remote: boolean;

  /** @param options.remote The project is not on this disk at all. */
  constructor(roots: Roots, options: { editor?: EditorFiles; remote?: boolean } = {}) {
    this.#roots = roots;
    this.#editor = options.editor;
    this.#remote = options.remote ?? false;
  }

  /** Whether the editor serves this path. It knows nothing of images, binary files or other folders. */
  inEditor(path: string): boolean {
    if (!this.#editor || this.#remote) return this.#remote;
    if (!this.#roots.contains(path)) return false;
    const info = stat(path);
    return !info || (info.isFile && info.size <= MAX_EDITOR_BYTES && startOf(path) !== null);
  }

  async read(path: string): Promise<Snapshot> {
    return this.inEditor(path) ? await this.#readInEditor(path) : await readFromDisk(path);
  }

  /** Writes the file, or removes it when `text` is `undefined`. */
  async write(path: string, text: string | undefined): Promise<FileChange> {
    const before = await this.read(path);
    if (text === undefined) {
      if (this.#remote) throw new Error(`Cannot remove "${path}" through the editor`);
      ifExists(() => Deno.removeSync(path));
      return changeBetween(path, before, undefined);
    }
    if (!this.#remote) await Deno.mkdir(dirname(path), { recursive: true });
    if (!this.inEditor(path)) {
      await Deno.writeTextFile(path, text);
      return changeBetween(path, before, text);
    }
    await this.#writeInEditor(path, before ?? "", text);
    // An editor may format as it saves.
    return changeBetween(path, before, await this.#readInEditor(path).catch(() => text) ?? text);
  }

  async #readInEditor(path: string): Promise<string | undefined> {
    const absent = (): boolean => !this.#remote && !stat(path);
    try {
      const text = await this.#editor!.read(path);
      // Some editors give an empty buffer, or an error of their own, for a file that does not exist.
      return text === "" && absent() ? undefined : text;
    } catch (error) {
      if (absent()) return undefined;
      throw new Error(`Cannot read "${path}" through the editor: ${messageOf(error)}`);
    }
  }

  /** Some editors hide a file's BOM or CRLFs from us. Most put them back as they save; for the rest, we do. */
  async #writeInEditor(path: string, before: string, text: string): Promise<void> {
    const write = (content: string): Promise<void> =>
      this.#editor!.write(path, content).catch((error) => {
        throw new Error(`Cannot write "${path}" through the editor: ${messageOf(error)}`);
      });
    const onDisk = (): string => (this.#remote ? undefined : startOf(path)) ?? "";
    const original = onDisk();
    await write(text);
    const saved = onDisk();
    const lostBom = original.startsWith(BOM) && ![before, saved].some((form) => form.startsWith(BOM));
    const isMostlyCrlf = original.split("\r\n").length > original.split(/(?<!\r)\n/).length;
    const lostCrlf = isMostlyCrlf && saved.includes("\n") &&
      ![before, saved].some((form) => form.includes("\r\n"));
    if (lostBom || lostCrlf) await write((lostBom ? BOM : "") + (lostCrlf ? text.replace(/\r?\n/g, "\r\n") : text));
  }
}

export async function readFromDisk(path: string): Promise<Snapshot> {
  const info = stat(path);
  // Reading a pipe or a device could wait for ever.
  return info && (info.isFile ? asText(await Deno.readFile(path)) : null);
}

function startOf(path: string): Snapshot {
  using file = ifExists(() => Deno.openSync(path));
  if (!file) return undefined;
  const sample = new Uint8Array(SAMPLE_BYTES);
  return asText(sample.subarray(0, file.readSync(sample) ?? 0), { stream: true });
}

function asText(bytes: Uint8Array, options?: { stream: boolean }): string | null {
  if (bytes.subarray(0, SAMPLE_BYTES).includes(0)) return null;
  try {
    return new TextDecoder("utf-8", { fatal: true, ignoreBOM: true }).decode(bytes, options);
  } catch {
    return null;
  }
}
