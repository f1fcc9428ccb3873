/** Where a session works: its roots, the folder that pi runs in, and which side serves files and commands. @module */
import type { SessionEntry } from "@earendil-works/pi-coding-agent";
import { makePrivateDir, remove, stat } from "../base/disk.ts";
import { Failure } from "../base/failure.ts";
import { isScratch, newScratchFolder } from "../history/folders.ts";
import { lastRecord } from "../history/records.ts";
import type { SessionFile } from "../history/session_file.ts";
import { Files } from "../workspace/files.ts";
import { Roots } from "../workspace/roots.ts";
import { Sightings } from "../workspace/sightings.ts";
import type { Session } from "./session.ts";
import type { Setup } from "./setup.ts";

export class Place {
  setup!: Setup;
  roots!: Roots;
  files!: Files;
  /** The project exists only on the editor's side. */
  readonly remote: boolean;
  readonly #session: Session;
  readonly #sightings = new Sightings();
  readonly #stored: boolean;
  /** Stands in for the project's folder. */
  #scratch?: string;

  constructor(session: Session, setup: Setup, file: SessionFile | undefined) {
    this.#session = session;
    this.#stored = file !== undefined;
    this.#scratch = session.parent
      ? session.parent.place.#scratch
      : file && isScratch(file.header.cwd)
      ? file.header.cwd
      : undefined;
    const folder = stat(setup.cwd);
    this.remote = !folder &&
      (!file || (this.#scratch !== undefined && lastRecord("workspace", file.entries)?.remote === true));
    if (folder && !folder.isDirectory) {
      throw new Failure("invalid", `Cannot work in "${setup.cwd}" as it is not a folder`);
    }
    this.update(setup);
  }

  get editorFiles(): boolean {
    const { editor: { can }, host: { settings: { fs } } } = this.#session;
    return can.files && fs !== "local" && (fs === "client" || !can.damagesFiles);
  }

  get editorShell(): boolean {
    const { editor: { can }, host: { settings: { terminal } } } = this.#session;
    return can.runsTerminals && terminal !== "local" && (terminal === "client" || !can.drawsTerminals || this.remote);
  }

  update(setup: Setup): void {
    const session = this.#session;
    this.setup = setup;
    this.roots = new Roots(this.remote ? setup.cwd : this.#scratch ?? setup.cwd, setup.additionalDirectories);
    const editor = {
      read: (path: string) => session.editor.read(session.id, path),
      write: (path: string, text: string) => session.editor.write(session.id, path, text),
    };
    this.files = new Files(this.roots, this.#sightings, {
      editor: this.editorFiles ? editor : undefined,
      remote: this.remote,
    });
  }

  /** A stored session tells when the model last saw each file, though not what it saw. */
  restoreSightings(branch: SessionEntry[]): void {
    const paths = new Map<string, unknown>();
    const times = new Map<string, number>();
    for (const entry of branch) {
      const message = entry.type === "message" ? entry.message : undefined;
      if (message?.role === "assistant" && Array.isArray(message.content)) {
        for (const block of message.content) if (block?.type === "toolCall") paths.set(block.id, block.arguments?.path);
      }
      if (message?.role !== "toolResult" || message.isError) continue;
      const path = paths.get(message.toolCallId);
      const shows = ["read", "write"].includes(message.toolName);
      if (typeof path === "string" && (shows || (message.toolName === "edit" && !times.has(path)))) {
        times.delete(path);
        times.set(path, Date.parse(entry.timestamp));
      }
    }
    for (const [path, time] of times) this.#sightings.saw(this.roots.resolve(path), time);
  }

  /** Chooses pi's folder. Once the session has a file, that names the folder for good. */
  settle(wantsScratch: boolean): void {
    const { cwd } = this.setup;
    if (this.remote && !(this.editorFiles && this.editorShell)) {
      throw new Failure("invalid", `Cannot work in "${cwd}" as the folder does not exist`);
    }
    if (this.#stored || this.#scratch || !(this.remote || wantsScratch)) return;
    this.#scratch = newScratchFolder();
    this.update(this.setup);
    this.#session.recordOrWarn("workspace", { cwd, remote: this.remote });
  }

  piFolder(): string {
    return this.#scratch ? makePrivateDir(this.#scratch) : this.roots.cwd;
  }

  close(): void {
    if (this.#scratch && !this.#session.parent) remove(this.#scratch);
  }
}
