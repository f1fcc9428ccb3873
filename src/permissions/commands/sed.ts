/** Tells a sed that only edits text from one that reads, writes or runs something else. @module */
import { splitArguments, words } from "./arguments.ts";

export interface Sed {
  files: string[];
  /** With `-i`, what a backup's name ends in, if there is one. */
  inPlace?: string;
}

const PLAIN_OPTIONS = words("-n -E -r -s -u -z -e -i --quiet --silent --regexp-extended --expression --in-place");
const BRACKET = String.raw`\[\^?\]?(?:\[:\w+:\]|[^[\]\n])*\]`;
const ADDRESS = String.raw`(?:[+~]?\d+(?:~\d+)?|\$|/(?:\\.|${BRACKET}|[^\\[/\n])*/[IM]*)`;
const SUBSTITUTION = String
  .raw`s(?<d>[/|#,@:!%])(?:\\.|${BRACKET}|(?!\k<d>)[^\\[\n])*\k<d>(?:\\[^]|(?!\k<d>)[^\\\n])*\k<d>[gpiImM\d]*`;
const ADDED_TEXT = String.raw`[aic](?:\\[^]|[^\\\n])*(?=\n|$)`;
const OTHERS = String.raw`[dDgGhHlnNpPxz=]|[qQ]\d*|[bt:] *\w*`;
const COMMAND = new RegExp(
  String
    .raw`[\s;{}]+|#.*|(?:${ADDRESS}(?:, *${ADDRESS})?)? *!? *(?:\{|${ADDED_TEXT}|(?:${SUBSTITUTION}|${OTHERS})(?= *(?:[;\n}]|$)))`,
  "gy",
);

/** Gives `undefined` unless all of it is understood. */
export function readSed(given: string[]): Sed | undefined {
  // The suffix of `-i` is part of the same word, except that BSD's sed takes an empty one after it.
  const suffix = given.map((arg) => arg.match(/^(?:-[nErsuz]*i|--in-place=)(.+)/)?.[1]).find(Boolean) ?? "";
  const args = given.filter((arg, index) => !(arg === "" && given[index - 1] === "-i"))
    .map((arg) =>
      suffix && /^-[nErsuz]*i/.test(arg) && arg.endsWith(`i${suffix}`) ? arg.slice(0, -suffix.length) : arg
    );
  const { options, operands } = splitArguments(args, ["-e", "--expression"]);
  if (!options.every(({ name }) => PLAIN_OPTIONS.includes(name)) || !/^(\.[\w.-]+|~|)$/.test(suffix)) return undefined;
  const expressions = options.filter(({ name }) => /^(-e|--expression)$/.test(name)).map(({ value }) => value);
  const script = expressions.length > 0 ? expressions.join("\n") : operands.shift();
  if (script === undefined || script.replace(COMMAND, "") !== "") return undefined;
  return { files: operands, inPlace: options.some(({ name }) => /^(-i|--in-place)$/.test(name)) ? suffix : undefined };
}
