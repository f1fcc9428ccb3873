/**
 * Reads and writes project files, through the editor when it holds them and on disk otherwise.
 * Invariant: a write changes only the bytes that were meant, over content that the writer knew, or changes nothing. @module
 */
import { dirname } from "node:path";
import { abortable, abortsAfter, ignore } from "../base/async.ts";
import { sha256, stat } from "../base/disk.ts";
import { Failure, messageOf } from "../base/failure.ts";
import { fitsInMessage } from "../base/text.ts";
import type { FileRead, Shown } from "../channel/protocol.ts";
import { type Buffers, isDamaged } from "./buffers.ts";
import { changeBetween, type FileChange, type Snapshot } from "./changes.ts";
import { decoded, looksBinary, readBytes, readFromDisk, writeToDisk } from "./disk_files.ts";
import { lockFiles } from "./file_locks.ts";
import {
  fileOf,
  type FileState,
  lstat,
  readState,
  sameBytes,
  stampOf,
  type StateChange,
  textIn,
  writeState,
} from "./file_state.ts";
import { asEditorShows, inFormOf, plainForm } from "./line_ends.ts";
import { realPath, type Roots } from "./roots.ts";
import { changedSinceSeen, type Sightings } from "./sightings.ts";

export interface EditorFiles {
  buffers: Buffers;
  /** Called when the editor has turned out to damage files. */
  onDamage(path: string): void;
  /** Gives `undefined` for a missing file. */
  read(path: string): Promise<string | undefined>;
  write(path: string, text: string): Promise<void>;
}

export interface WriteOptions {
  /** The version that the new text was made from. Without it, the file must be as the session last saw it. */
  basis?: string;
  /** Keeps the change for an undo. If that fails, nothing is written. */
  promise?(change: FileChange, text: string | undefined): Promise<Promised>;
  signal?: AbortSignal;
}

export interface Promised extends AsyncDisposable {
  /** Says what the write did in the end, if anything. */
  settle(change: FileChange | undefined): void;
}

interface DiskChange {
  /** All of the file is to be replaced. */
  whole: boolean;
  record(change: FileChange): Promise<void>;
  signal: AbortSignal;
}

export interface Written {
  /** The editor changed the text as it saved it. */
  reformatted: boolean;
}

/** A file as it is now. */
interface Content {
  /** With any unsaved changes, and with the BOM and line ends that it has on disk. */
  text: Snapshot;
  bytes: Uint8Array | undefined | null;
  /** Set when the editor serves it. */
  editor?: { service: EditorFiles; text: string | undefined; saved: string | undefined };
  /** The buffer and the disk have changes that cannot be joined. */
  conflict?: boolean;
}

const LATE_WRITE_MS = 3000;
const MISSING = "missing";
/** An editor's answer must fit in one message. */
const MAX_READ_BYTES = 16 * 1024 * 1024;

export function versionOf(content: string | Uint8Array | undefined | null): string {
  return content === undefined || content === null ? MISSING : sha256(content);
}

export class Files {
  readonly #service?: EditorFiles;
  readonly #remote: boolean;

  /** @param options.remote The project is not on this disk at all. */
  constructor(
    private readonly roots: Roots,
    readonly sightings: Sightings,
    options: { editor?: EditorFiles; remote?: boolean } = {},
  ) {
    this.#service = options.editor;
    this.#remote = options.remote ?? false;
  }

  get #editor(): EditorFiles | undefined {
    return this.#service?.buffers.distrusted && !this.#remote ? undefined : this.#service;
  }

  async read(path: string, signal?: AbortSignal): Promise<Snapshot> {
    return (await this.#load(path, signal)).text;
  }

  /** The text for one of pi's tools, or `"disk"` if the editor does not serve the file. */
  async readForTool(path: string, shown: Shown, signal?: AbortSignal): Promise<FileRead> {
    if (shown === "part") this.sightings.glimpse(path);
    if (shown !== "whole" && !this.#editor) return "disk";
    // pi reads only as much of a large file as it shows.
    if (!this.#remote && (stat(path)?.size ?? 0) > MAX_READ_BYTES) {
      if (shown === "whole") this.sightings.willSee(path, Date.now());
      return "disk";
    }
    const { text, bytes, editor, conflict } = await this.#load(path, signal);
    if (shown === "whole") this.sightings.willSee(path, versionOf(text ?? bytes));
    if (!editor) return conflict ? "conflict" : "disk";
    return typeof text === "string" ? { text } : "missing";
  }

  /** For a change that the session had another program make. */
  changedByUs(path: string, before: Snapshot, after: string | undefined): void {
    const wasCurrent = this.#isKnown(path, { text: before, bytes: undefined });
    this.sightings.changed(path, { from: versionOf(before), to: versionOf(after), wasCurrent });
  }

  /** Throws unless the file is missing, or is as the session last saw it. */
  async requireSeen(path: string, signal?: AbortSignal): Promise<void> {
    if (!this.#isKnown(path, await this.#load(path, signal))) throw changedSinceSeen(path);
  }

  /** Writes the file, or removes it when `text` is `undefined`. Gives `"stale"` if it is no longer at `basis`. */
  async write(path: string, text: string | undefined, options: WriteOptions = {}): Promise<Written | "stale"> {
    const { basis, promise, signal } = options;
    using _lock = await lockFiles([path], signal);
    if (!this.#remote) this.roots.requireFolderOf(path);
    const before = await this.#load(path, signal);
    if (before.conflict) throw conflictIn(path);
    const version = versionOf(before.text ?? before.bytes);
    const wasCurrent = this.#isKnown(path, before);
    if (basis !== undefined && basis !== version) return "stale";
    if (basis === undefined && !wasCurrent) throw changedSinceSeen(path);

    signal?.throwIfAborted();
    // An editor may carry out a write after a cancel, and then it has to be recorded like any other.
    const patience = signal && abortsAfter(signal, LATE_WRITE_MS);
    // Half a surrogate pair cannot be saved as it is.
    const wanted = text?.toWellFormed();
    const planned = changeBetween(path, before.text, wanted);
    const stamp = stampOf(realPath(path));
    await using promised = await promise?.(planned, wanted);
    if (stampOf(realPath(path)) !== stamp) {
      promised?.settle(undefined);
      if (basis === undefined) throw changedSinceSeen(path);
      return "stale";
    }
    const after = await this.#store(path, before, wanted, patience).catch((error) => {
      if (!patience?.aborted) promised?.settle(undefined);
      throw error;
    });
    promised?.settle(after === wanted ? planned : changeBetween(path, before.text, after));
    this.sightings.changed(path, { from: version, to: versionOf(after), wasCurrent });
    return { reformatted: after !== wanted && plainForm(after ?? "") !== plainForm(wanted ?? "") };
  }

  /** What a path holds, with any text that the editor has not saved. */
  async state(path: string, signal: AbortSignal): Promise<FileState> {
    const onDisk = this.#remote ? undefined : readState(path);
    if (!this.#editor || textIn(onDisk) === null) return onDisk;
    const { text, conflict } = await this.#load(path, signal);
    if (conflict) throw new Failure("refused", "it has changed both on disk and in the editor");
    // An editor may keep the buffer of a file that has been removed.
    return text === null || !(onDisk || this.#remote) ? onDisk : fileOf(text, onDisk?.mode);
  }

  /** Makes a path hold `after`, through the editor if that can be done, unless it no longer holds `before`. */
  async restore({ path, before, after, relinked }: StateChange, signal: AbortSignal): Promise<void> {
    const [from, to] = [textIn(before), textIn(after)];
    const changedSince = new Failure("refused", "it has changed since");
    if (
      this.#remote || (this.#editor && !relinked && typeof from === "string" && typeof to === "string" && from !== to)
    ) {
      if (await this.write(path, to ?? undefined, { basis: versionOf(from), signal }) === "stale") throw changedSince;
      // An editor may format the text as it saves it, or put back the line ends that it had.
      if (!this.#remote) writeState({ path, before: readState(path), after });
      return;
    }
    if (!this.roots.folders.includes(path)) this.roots.requireFolderOf(path);
    const now = readState(path);
    // Unsaved text is gone with its file, and kept for a redo.
    if (!sameBytes(now, before) && !sameBytes(await this.state(path, signal), before)) throw changedSince;
    writeState({ path, before: now, after, relinked });
  }

  isLink(path: string): boolean {
    return !this.#remote && lstat(path)?.isSymlink === true;
  }

  /** Lets other code change a file on disk. Unsaved text is saved first, so that it is changed along with the rest. */
  async changeOnDisk(path: string, work: () => Promise<void>, { whole, record, signal }: DiskChange): Promise<void> {
    using _lock = await lockFiles([path], signal);
    const before = await this.#load(path, signal);
    if (before.conflict) throw conflictIn(path);
    if (whole && !this.#isKnown(path, before)) throw changedSinceSeen(path);
    const unsaved = !this.#remote && before.editor && before.text !== before.editor.saved;
    const old = unsaved ? await this.#store(path, before, before.text ?? undefined, signal) : before.text;
    // Not every editor saves what it is given.
    if (unsaved && readFromDisk(path) !== old) writeToDisk(path, old ?? undefined);
    await work();
    const after = this.#remote ? old : readFromDisk(path);
    if (after === old || after === null) return;
    this.changedByUs(path, old, after);
    await record(changeBetween(path, old, after));
  }

  #isKnown(path: string, { text, bytes, editor }: Content): boolean {
    const hasUnsavedText = editor !== undefined && !this.#remote && text !== editor.saved;
    return text === undefined || this.sightings.isCurrent(path, versionOf(text ?? bytes), hasUnsavedText);
  }

  async #load(path: string, signal?: AbortSignal): Promise<Content> {
    const bytes = this.#remote ? undefined : readBytes(path);
    const saved = bytes && decoded(bytes);
    // The editor knows nothing of other folders, and would drop the bytes that are not text.
    const suitsEditor = !bytes || (bytes.length <= MAX_READ_BYTES && !looksBinary(bytes));
    const editor = this.#remote || (suitsEditor && this.roots.contains(path)) ? this.#editor : undefined;
    if (!editor || saved === null) return { text: saved, bytes };
    let held: string | undefined;
    const read = async (): Promise<string | undefined> => held = await this.#readInEditor(editor, path, signal);
    const buffer = this.#remote ? { text: await read() } : await editor.buffers.reconcile(path, saved, read);
    if (typeof buffer === "string") return { text: saved, bytes, conflict: buffer === "conflict" };
    return { text: buffer.text, bytes, editor: { service: editor, text: held, saved } };
  }

  /** Returns the text that the file then has. */
  async #store(
    path: string,
    before: Content,
    text: string | undefined,
    signal?: AbortSignal,
  ): Promise<string | undefined> {
    if (before.editor && text !== undefined && fitsInMessage(text)) {
      return await this.#storeInEditor(before.editor.service, path, before, text, signal);
    }
    if (this.#remote) {
      const action = text === undefined ? "remove" : "write more than 8 MiB to";
      throw new Failure("refused", `Cannot ${action} "${path}" through the editor`);
    }
    if (text !== undefined && before.editor && before.text !== before.editor.saved) {
      throw new Failure("refused", `Cannot write a file as large as "${path}" while it has unsaved changes: save it`);
    }
    writeToDisk(path, text);
    return text;
  }

  async #storeInEditor(
    editor: EditorFiles,
    path: string,
    before: Content,
    text: string,
    signal?: AbortSignal,
  ): Promise<string> {
    const [whole, shown] = [before.text ?? "", before.editor?.text ?? ""];
    // A model that writes a whole file gives no thought to its line ends.
    const wanted = shown === whole || before.text === undefined ? text : inFormOf(whole, text);
    const sent = asEditorShows(wanted, { whole, shown });
    if (!this.#remote) Deno.mkdirSync(dirname(path), { recursive: true });
    try {
      await abortable(editor.write(path, sent), signal);
    } catch (error) {
      signal?.throwIfAborted();
      if (!this.#remote && isCutShort(path, sent)) writeToDisk(path, before.bytes ?? undefined);
      throw new Failure("refused", `Cannot write "${path}" through the editor: ${messageOf(error)}`);
    }

    // An editor may format as it saves, or not save at all.
    const held = await this.#readInEditor(editor, path, signal).catch(ignore) ?? wanted;
    const saved = this.#remote ? undefined : readFromDisk(path);
    // A side that has not changed yet says nothing of how the editor saves.
    const outcomes = [held !== shown && held, saved !== before.editor?.saved && saved].filter((side) =>
      typeof side === "string"
    );
    if (!this.#remote && outcomes.some((outcome) => isDamaged(plainForm(wanted), plainForm(outcome)))) {
      writeToDisk(path, wanted);
      editor.onDamage(path);
      return wanted;
    }
    const result = plainForm(held) === plainForm(wanted) ? wanted : inFormOf(wanted, held);
    if (saved && plainForm(saved) === plainForm(result)) {
      if (saved !== result) writeToDisk(path, result);
      editor.buffers.noteBase(path, result);
    }
    return result;
  }

  async #readInEditor(editor: EditorFiles, path: string, signal?: AbortSignal): Promise<string | undefined> {
    const absent = (): boolean => !this.#remote && !stat(path);
    try {
      const text = await abortable(editor.read(path), signal);
      // Some editors give an empty buffer, or an error of their own, for a file that does not exist.
      return text === "" && absent() ? undefined : text;
    } catch (error) {
      signal?.throwIfAborted();
      if (absent()) return undefined;
      throw new Failure("refused", `Cannot read "${path}" through the editor: ${messageOf(error)}`);
    }
  }
}

/** An editor that runs out of room leaves the start of what it was sent. Anything else there is somebody's work. */
function isCutShort(path: string, sent: string): boolean {
  const left = new TextDecoder().decode(readBytes(path) ?? undefined, { stream: true });
  return plainForm(sent).startsWith(plainForm(left));
}

function conflictIn(path: string): Failure {
  const remedy = "ask the user to save it, or to drop the unsaved changes";
  return new Failure("refused", `Cannot change "${path}" as it has changed both on disk and in the editor: ${remedy}`);
}
