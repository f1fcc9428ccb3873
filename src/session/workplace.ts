/** Where a session works: its roots, the folder that pi runs in, and which side serves files and commands. @module */
import { join } from "node:path";
import { makePrivateDir, remove, stat } from "../base/disk.ts";
import { Failure } from "../base/failure.ts";
import { logFailure } from "../base/log.ts";
import { isScratch, newScratchFolder, type SessionFolders } from "../history/folders.ts";
import { lastRecord } from "../history/records.ts";
import type { SessionFile } from "../history/session_file.ts";
import type { Rule } from "../permissions/rules.ts";
import { Territory } from "../permissions/territory.ts";
import type { PiEvent } from "../pi/records.ts";
import { Buffers } from "../workspace/buffers.ts";
import { type EditorFiles, Files } from "../workspace/files.ts";
import { exists, Roots } from "../workspace/roots.ts";
import { namesIn, Sightings } from "../workspace/sightings.ts";
import type { Editor } from "./editor.ts";
import type { Output } from "./output/output.ts";
import type { Journal } from "./pi/journal.ts";
import type { PiLink } from "./pi/link.ts";
import type { SessionSettings, Setup } from "./setup.ts";
import { filesSeenIn } from "./transcript/branches.ts";

interface Parts {
  editor: Editor;
  folders: SessionFolders;
  journal: Journal;
  out: Output;
  pi: PiLink;
  settings: SessionSettings;
}

export class Workplace {
  setup!: Setup;
  roots!: Roots;
  files!: Files;
  /** The project exists only on the editor's side. */
  readonly remote: boolean;
  readonly #sightings = new Sightings();
  readonly #buffers: Buffers;
  /** By call id, what ends the time in which that call may change files. */
  readonly #changing = new Map<string, () => void>();
  readonly #isNew: boolean;
  /** Stands in for the project's folder. */
  #scratch?: string;
  #temporary?: string;
  #rules: Rule[] = [];

  constructor(private readonly parts: Parts, setup: Setup, file?: SessionFile, private readonly parent?: Workplace) {
    this.#isNew = !file;
    this.#buffers = parent ? parent.#buffers : new Buffers();
    if (parent) this.#scratch = parent.#scratch;
    else if (file && isScratch(file.header.cwd)) this.#scratch = file.header.cwd;
    const folder = stat(setup.cwd);
    if (folder && !folder.isDirectory) {
      throw new Failure("invalid", `Cannot work in "${setup.cwd}" as it is not a folder`);
    }
    const wasRemote = file && this.#scratch !== undefined && lastRecord("workspace", file.entries)?.remote;
    this.remote = !folder && (!file || wasRemote === true);
    this.update(setup);
    this.recallSightings(file?.branch ?? []);
  }

  /** The editor's folder, which is the key for trust and for the list. */
  get project(): string {
    return this.setup.cwd;
  }

  get territory(): Territory {
    const { folders: { agentDir }, pi } = this.parts;
    return new Territory(this.roots, pi.info, { agentDir, remote: this.remote, temporary: this.temporary });
  }

  /** The user's rules. A subagent follows its parent's. */
  get rules(): Rule[] {
    return this.parent?.rules ?? this.#rules;
  }

  set rules(rules: Rule[]) {
    this.#rules = rules;
  }

  /** Where commands in the sandbox keep temporary files, once one has run. A subagent shares its parent's. */
  get temporary(): string | undefined {
    return this.parent?.temporary ?? this.#temporary;
  }

  makeTemporary(inside: string): string {
    return this.parent?.makeTemporary(inside) ??
      makePrivateDir(this.#temporary ??= join(inside, crypto.randomUUID().slice(0, 8)));
  }

  get editorFiles(): boolean {
    const { editor: { can }, settings: { fs } } = this.parts;
    return can.files && !this.setup.elsewhere && fs !== "local" && (fs === "client" || !can.damagesFiles);
  }

  get editorShell(): boolean {
    const { editor: { can }, settings: { terminal } } = this.parts;
    return can.runsTerminals && terminal !== "local" && (terminal === "client" || !can.drawsTerminals || this.remote);
  }

  update(setup: Setup): void {
    const { editor, pi } = this.parts;
    this.setup = setup;
    this.roots = new Roots(this.remote ? setup.cwd : this.#scratch ?? setup.cwd, setup.additionalDirectories);
    const service: EditorFiles = {
      buffers: this.#buffers,
      onDamage: (path) => {
        this.#buffers.distrusted = true;
        const consequence = "Pier has mended it, and now works on the disk, where it does not see unsaved text.";
        this.parts.out.notify("warning", `The editor damaged ${this.roots.display(path)} as it saved it`, consequence);
      },
      read: (path: string) => editor.read(pi.info.sessionId, path),
      write: (path: string, text: string) => editor.write(pi.info.sessionId, path, text),
    };
    const options = { editor: this.editorFiles ? service : undefined, remote: this.remote };
    this.files = new Files(this.roots, this.#sightings, options);
  }

  /** The files that a command line names, as far as that can be told. */
  filesIn(line: string): string[] {
    return namesIn(line).map((name) => this.roots.resolve(name)).filter(exists);
  }

  /** A call is about to run that may change files behind the editor's back, most likely those that it names. */
  expectChanges(callId: string, named: string[]): void {
    if (this.editorFiles) this.#changing.set(callId, this.#buffers.expectChanges(named));
  }

  callEnded(callId: string): void {
    this.#changing.get(callId)?.();
    this.#changing.delete(callId);
  }

  observe(event: PiEvent): void {
    if (event.type === "message_start" && event.message.role === "assistant") this.#sightings.catchUp();
    if (event.type === "tool_execution_end") this.callEnded(event.toolCallId);
  }

  /** The model now knows of files only what this branch showed it. */
  recallSightings(branch: SessionFile["branch"]): void {
    this.#sightings.reset(filesSeenIn(branch).entries().map(([path, time]) => [this.roots.resolve(path), time]));
  }

  /** Chooses pi's folder. Once the session has a file, that names the folder for good. */
  settle(wantsScratch: boolean): void {
    if (this.remote && !(this.editorFiles && this.editorShell)) {
      throw new Failure("invalid", `Cannot work in "${this.project}" as the folder does not exist`);
    }
    if (!this.#isNew || this.#scratch || !(this.remote || wantsScratch)) return;
    this.#scratch = newScratchFolder();
    this.update(this.setup);
    this.parts.journal.appendOrWarn("workspace", { cwd: this.project, remote: this.remote });
  }

  piFolder(): string {
    return this.#scratch ? makePrivateDir(this.#scratch) : this.roots.cwd;
  }

  close(): void {
    if (this.#scratch && !this.parent) remove(this.#scratch);
    if (this.#temporary) Promise.try(remove, this.#temporary).catch(logFailure("remove a temporary folder"));
  }
}
