/** The session's file: reading it, and adding Pier's records to it. @module */
import { Failure, messageOf } from "../../base/failure.ts";
import { toFailure } from "../../base/log.ts";
import { sideFolder } from "../../history/folders.ts";
import { type Records, type RecordType, toEntry } from "../../history/records.ts";
import { readSessionFile, type SessionFile } from "../../history/session_file.ts";
import type { Output } from "../output/output.ts";
import type { PiLink } from "./link.ts";

export class Journal {
  constructor(private readonly parts: { pi: PiLink; out: Output }) {}

  /** Holds the session's subagents, task logs and changes. */
  get sideFolder(): string {
    const { sessionFile, sessionId } = this.parts.pi.info;
    if (!sessionFile) throw new Failure("internal", "Cannot store anything as the session has no file");
    return sideFolder(sessionFile, sessionId);
  }

  /** The session as it is on disk, if pi has written it yet. */
  read(): SessionFile | undefined {
    const { file } = this.parts.pi;
    return file ? readSessionFile(file) : undefined;
  }

  /** The same, once pi has caught up with whatever another program has added. */
  async readFresh(): Promise<SessionFile | undefined> {
    await this.parts.pi.get();
    return this.read();
  }

  /** Rejects if it cannot be written. It does not wake pi. */
  append<T extends RecordType>(type: T, data: Records[T]): Promise<void> {
    return this.parts.pi.append(toEntry(type, data)).catch((error) => {
      throw new Failure("internal", `Cannot save the session's ${type}: ${toFailure(error).message}`);
    });
  }

  /** For a record that nobody waits for. The user is told if it is lost. */
  appendOrWarn<T extends RecordType>(type: T, data: Records[T]): Promise<void> {
    return this.append(type, data).catch((error) => this.parts.out.notify("warning", messageOf(error)));
  }
}
