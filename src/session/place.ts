/** Where a session works: its roots, the folder that pi runs in, and which side serves files and commands. @module */
import { makePrivateDir, remove, stat } from "../base/disk.ts";
import { Failure } from "../base/failure.ts";
import { isScratch, newScratchFolder } from "../history/folders.ts";
import { lastRecord } from "../history/records.ts";
import type { SessionFile } from "../history/session_file.ts";
import { Files } from "../workspace/files.ts";
import { Roots } from "../workspace/roots.ts";
import type { Session } from "./session.ts";
import type { Setup } from "./setup.ts";

export class Place {
  setup!: Setup;
  roots!: Roots;
  files!: Files;
  /** The project exists only on the editor's side. */
  readonly remote: boolean;
  readonly #session: Session;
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
    this.files = new Files(this.roots, { editor: this.editorFiles ? editor : undefined, remote: this.remote });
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
    this.#session.pi.record("workspace", { cwd, remote: this.remote });
  }

  piFolder(): string {
    return this.#scratch ? makePrivateDir(this.#scratch) : this.roots.cwd;
  }

  close(): void {
    if (this.#scratch && !this.#session.parent) remove(this.#scratch);
  }
}
