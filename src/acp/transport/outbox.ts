/** The one writer of stdout: in order, merging streamed text, and telling producers when the editor is behind. @module */
import { trace } from "../../base/trace.ts";
import { OpeningHold } from "./opening_hold.ts";

/** About one screen frame. */
const MERGE_MS = 15;
/** Nobody reads a command's output as it scrolls by, so it goes out on only one tick in so many. */
const OUTPUT_TICKS = 7;
/** Clients limit a message's size, so longer text goes in several. */
const MAX_PIECE_LENGTH = 1024 * 1024;
const BACKLOG_LENGTH = 1024 * 1024;

interface Stream {
  /** Which message the text belongs to; empty for a command's output. */
  key: string;
  text: string;
  render(text: string): object;
}

export class Outbox {
  /** By lane: the text that is streaming there, and what of it waits for the next frame. */
  readonly #streams = new Map<string, Stream>();
  #lines: string[] = [];
  #length = 0;
  #writing?: Promise<void>;
  #timer?: ReturnType<typeof setTimeout>;
  #ticks = 0;
  #broken = false;
  #hold?: OpeningHold;

  constructor(private readonly write: (bytes: Uint8Array) => Promise<number>, private readonly onBroken: () => void) {}

  send(message: object): void {
    this.#releaseText();
    this.#enqueue(message);
  }

  /** Sends text that continues the last of the same lane and key. The first piece, or one after a pause, goes at once. */
  stream(lane: string, key: string, text: string, render: Stream["render"]): void {
    const stream = this.#streams.get(lane);
    if (stream?.key === key) {
      stream.text += text;
      if (stream.text.length > MAX_PIECE_LENGTH) this.#releaseText();
      return;
    }
    this.#releaseText();
    this.#streams.set(lane, { key, text, render });
    this.#releaseText();
    this.#timer ??= setTimeout(() => this.#tick(), MERGE_MS);
  }

  /** For an editor that must get nothing while it waits for a session. */
  holdWhileOpening(): OpeningHold {
    return this.#hold ??= new OpeningHold((message) => this.#queueLine(message));
  }

  /** A promise while too much is waiting to be written. */
  backlog(): Promise<void> | undefined {
    return this.#length > BACKLOG_LENGTH ? this.#writing : undefined;
  }

  async flush(): Promise<void> {
    this.#releaseText();
    await this.#writing;
  }

  #tick(): void {
    this.#ticks++;
    for (const [lane, stream] of this.#streams) {
      if (!stream.key && this.#ticks % OUTPUT_TICKS !== 0) continue;
      if (stream.text) this.#release(stream);
      else this.#streams.delete(lane);
    }
    this.#timer = this.#streams.size > 0 ? setTimeout(() => this.#tick(), MERGE_MS) : undefined;
  }

  #releaseText(): void {
    for (const stream of this.#streams.values()) this.#release(stream);
  }

  #release(stream: Stream): void {
    while (stream.text) {
      // A cut must not part a surrogate pair.
      const end = MAX_PIECE_LENGTH + (/[\udc00-\udfff]/.test(stream.text[MAX_PIECE_LENGTH] ?? "") ? 1 : 0);
      this.#enqueue(stream.render(stream.text.slice(0, end)));
      stream.text = stream.text.slice(end);
    }
  }

  #enqueue(message: object): void {
    if (this.#hold) this.#hold.send(message);
    else this.#queueLine(message);
  }

  #queueLine(message: object): void {
    if (this.#broken) return;
    // Some clients cut lines at these, and half a surrogate pair makes strict parsers drop the whole message.
    const line = JSON.stringify(message).replace(/[\u2028\u2029]|\\\\|\\ud[89a-f]../g, escapeRisky);
    trace("to_editor", message, line.length);
    this.#lines.push(line);
    this.#length += line.length;
    this.#writing ??= this.#drain();
  }

  async #drain(): Promise<void> {
    try {
      // What is sent in the same tick shares a write.
      await undefined;
      while (this.#lines.length > 0) {
        const [lines, length] = [this.#lines, this.#length];
        this.#lines = [];
        let bytes = new TextEncoder().encode(`${lines.join("\n")}\n`);
        while (bytes.length > 0) bytes = bytes.subarray(await this.write(bytes));
        this.#length -= length;
      }
    } catch {
      this.#broken = true;
      this.onBroken();
    }
    this.#length = 0;
    this.#writing = undefined;
  }
}

function escapeRisky(match: string): string {
  if (match === "\\\\") return match;
  return match.length === 1 ? `\\u${match.charCodeAt(0).toString(16)}` : "\\ufffd";
}
