/** Cuts a byte stream into lines. Splits on LF only, since U+2028 is valid inside a JSON string. @module */

/** What to do with a line that is too long to hold. */
export interface LineLimit {
  /** In UTF-16 code units, which is bytes for ASCII. */
  length: number;
  /** Gets the start of the line. The rest is dropped as it arrives. */
  onExceeded(start: string): void;
}

/** Returns a function that takes the next chunk, or nothing at the end of the stream. */
export function lineSplitter(onLine: (line: string) => void, limit?: LineLimit): (chunk?: Uint8Array) => void {
  const decoder = new TextDecoder();
  let held = "";
  let dropping = false;
  const hold = (text: string): void => {
    if (dropping) return;
    held += text;
    if (!limit || held.length <= limit.length) return;
    limit.onExceeded(held.slice(0, 512));
    held = "";
    dropping = true;
  };
  return (chunk) => {
    const text = chunk ? decoder.decode(chunk, { stream: true }) : "\n";
    let start = 0;
    for (let end = text.indexOf("\n"); end !== -1; end = text.indexOf("\n", start)) {
      hold(text.slice(start, end));
      const line = held;
      held = "";
      dropping = false;
      start = end + 1;
      if (line) onLine(line);
    }
    hold(text.slice(start));
  };
}
