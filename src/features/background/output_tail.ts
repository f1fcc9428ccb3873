/** The end of a task's output, however long the whole of it is. @module */
import { tail } from "../../base/text.ts";
import { OUTPUT_BYTES } from "./runner_protocol.ts";

export class OutputTail {
  #text = "";
  #dropped = false;

  get isEmpty(): boolean {
    return this.#text === "";
  }

  add(text: string): void {
    this.#text += text;
    if (this.#text.length <= 2 * OUTPUT_BYTES) return;
    this.#text = tail(this.#text, OUTPUT_BYTES);
    this.#dropped = true;
  }

  read(): { output: string; truncated: boolean } {
    const bytes = new TextEncoder().encode(this.#text);
    if (bytes.length <= OUTPUT_BYTES) return { output: this.#text, truncated: this.#dropped };
    // The cut may fall inside a character.
    return { output: new TextDecoder().decode(bytes.subarray(-OUTPUT_BYTES)).replace(/^\uFFFD+/, ""), truncated: true };
  }

  /** The output for people, with a mark where some is missing. */
  marked(): string {
    const { output, truncated } = this.read();
    return truncated ? `\n[Output skipped]\n${output}` : output;
  }
}
