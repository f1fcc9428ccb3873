/** Text: shortening it, and keeping outside text from turning into Markdown. @module */

/** Collapses white space and cuts to `length` characters. */
export function oneLine(text: string, length: number): string {
  const characters = [...text.trimStart().slice(0, length * 8).replace(/\s+/g, " ").trim()];
  return characters.length <= length ? characters.join("") : `${characters.slice(0, length - 1).join("")}…`;
}

/** The last `length` code units, without half a surrogate pair in front. */
export function tail(text: string, length: number): string {
  return text.length <= length ? text : text.slice(-length).replace(/^[\udc00-\udfff]/, "");
}

/** A code block that nothing in `text` can close. */
export function fence(text: string, language = ""): string {
  const ticks = "`".repeat(Math.max(3, longestTicks(text) + 1));
  return `${ticks}${language}\n${text.replace(/\n$/, "")}\n${ticks}`;
}

/** A code span that nothing in `text` can close. */
export function code(text: string): string {
  const ticks = "`".repeat(longestTicks(text) + 1);
  const padding = ticks.length > 1 ? " " : "";
  return `${ticks}${padding}${text.replace(/\s*[\r\n]\s*/g, " ")}${padding}${ticks}`;
}

export function escapeMarkdown(text: string): string {
  return text.replace(/[\\`*[\]<>|~&]|(?<![a-z0-9])_|_(?![a-z0-9])/gi, "\\$&").replace(/^(\s*)([#=+-])/gm, "$1\\$2");
}

export function bullets(lines: string[]): string {
  return lines.map((line) => `- ${line}`).join("\n");
}

export function stripAnsi(text: string): string {
  // deno-lint-ignore no-control-regex
  return text.replace(/\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b]*(?:\x07|\x1b\\))/g, "");
}

/** A command line that a user can paste into their shell. */
export function commandLine(words: string[], os: string = Deno.build.os): string {
  const quote = (word: string): string => os === "windows" ? `"${word}"` : `'${word.replaceAll("'", `'\\''`)}'`;
  const plain = os === "windows" ? /^[\w@+=:,./\\-]+$/ : /^[\w@%+=:,./-]+$/;
  return words.map((word) => plain.test(word) ? word : quote(word)).join(" ");
}

export function plural(count: number, noun: string): string {
  return `${count.toLocaleString("en-US")} ${noun}${count === 1 ? "" : "s"}`;
}

/** Whether a text is safe to send an editor in one piece. Some hang on a message of 10 MiB. */
export function fitsInMessage(text: string): boolean {
  const limit = 8 * 1024 * 1024;
  // In JSON, no code unit takes more than six bytes.
  return text.length * 6 <= limit || new TextEncoder().encode(JSON.stringify(text)).length <= limit;
}

function longestTicks(text: string): number {
  return (text.match(/`+/g) ?? []).reduce((longest, run) => Math.max(longest, run.length), 0);
}

/** A short stand-in for a text, where nobody gains by forging one. Unlike `sha256`, it has no module to load. */
export function checksum(text: string): string {
  let sum = 0xcbf29ce484222325n;
  for (const character of text) {
    sum = BigInt.asUintN(64, (sum ^ BigInt(character.codePointAt(0) ?? 0)) * 0x100000001b3n);
  }
  return sum.toString(36);
}
