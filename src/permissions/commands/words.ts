/** What a word of a command line becomes once bash has expanded it, as far as that can be told beforehand. @module */
import type { Word, WordPart } from "unbash";
import { escapeGlob, expandGlob, globToRegExp, unescapeGlob, wildcardsIn } from "../../workspace/glob.ts";

/** `undefined` is a word that cannot be known before the command runs. */
export type Known = string | undefined;

export interface Scope {
  cwd: Known;
  variables: Record<string, Known>;
}

/** Stands for the temporary folder, and for whatever `mktemp` makes in it. */
export const SOME_TEMPORARY = "/(temporary)";

/** More could make matching slow. */
const MAX_WILDCARDS = 4;
const MAX_ALTERNATIVES = 100;

/** @param onDisk Whether the project's files are here to match a glob against. */
export function expand(word: Word, scope: Scope, onDisk: boolean): Known[] {
  // Without quotes, it may become several words.
  const unknown = word.parts?.every(({ type }) => /Literal|Quoted/.test(type)) ? [undefined] : [undefined, undefined];
  const patterns = patternsOf(word, scope);
  if (!patterns) return unknown;
  return patterns.flatMap((pattern): Known[] => {
    if (wildcardsIn(pattern) === 0) return [unescapeGlob(pattern)];
    const matches = onDisk && scope.cwd && isTame(pattern) ? expandGlob(pattern, scope.cwd, true) : undefined;
    return !matches ? unknown : matches.length > 0 ? matches : [unescapeGlob(pattern)];
  });
}

function patternsOf({ text, value, parts }: Word, scope: Scope): string[] | undefined {
  let patterns = [""];
  for (const part of parts ?? [{ type: "Literal", text, value } as WordPart]) {
    const pieces = piecesOf(part, scope, false);
    if (!pieces || patterns.length * pieces.length > MAX_ALTERNATIVES) return undefined;
    patterns = patterns.flatMap((start) => pieces.map((piece) => start + piece));
  }
  const { HOME } = scope.variables;
  if (/^~(\/|$)/.test(text) && HOME) return patterns.map((pattern) => escapeGlob(HOME) + pattern.slice(1));
  return /^~|^\w+=(.*:)?~/.test(text) ? undefined : patterns;
}

function piecesOf(part: WordPart, scope: Scope, quoted: boolean): string[] | undefined {
  const variable = (value: Known): string[] | undefined =>
    value !== undefined && (quoted || /^[^\s*?[\\]+$/.test(value)) ? [escapeGlob(value)] : undefined;
  switch (part.type) {
    case "Literal":
    case "SingleQuoted":
      return [escapeGlob(part.value)];
    case "DoubleQuoted": {
      const pieces = part.parts.map((inner) => piecesOf(inner, scope, true));
      return pieces.includes(undefined) ? undefined : [pieces.join("")];
    }
    case "Glob":
      return /^(\*|\?|\[[!^]?[\w.]+\]|\[(0-9|a-z|A-Z)\])$/.test(part.text) ? [part.text] : undefined;
    case "BraceExpansion":
      return /^\{[\w./-]+(,[\w./-]+)+\}$/.test(part.text) ? part.text.slice(1, -1).split(",") : undefined;
    case "SimpleExpansion":
    case "ParameterExpansion": {
      const name = part.text.match(/^\$\{?(\w+|\?)\}?$/)?.[1] ?? "";
      return variable(
        name === "PWD" ? scope.cwd : Object.hasOwn(scope.variables, name) ? scope.variables[name] : undefined,
      );
    }
    case "CommandExpansion":
      return variable(
        part.text === "$(pwd)" ? scope.cwd : /^\$\(mktemp( -d)?\)$/.test(part.text) ? SOME_TEMPORARY : undefined,
      );
  }
}

/** An old bash lets `.*` match `..`. */
function isTame(pattern: string): boolean {
  const mayGoUp = (segment: string): boolean => segment[0] === "." && globToRegExp(segment).test("..");
  return pattern.split("/").every((segment) => {
    const count = wildcardsIn(segment);
    return count === 0 || (count <= MAX_WILDCARDS && !mayGoUp(segment));
  });
}
