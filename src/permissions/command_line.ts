/** Takes a command line apart, if it is plain enough for its words to say all that it does. @module */
import { type Command, parse, type PipelineNode, type Word } from "unbash";

const MAX_PARSED_LENGTH = 10_000;
/** bash's grammar holds for PowerShell only while a line is plain words and pipes. */
const PLAIN_IN_POWERSHELL = /^[\w ./|=-]*$/;

/** The words of each command, if the line is nothing but plain words joined by `|`, `&&`, `||` and `;`. */
export function pipelinesOf(shell: string, line: string): string[][][] | undefined {
  if (line.length > MAX_PARSED_LENGTH || (shell !== "bash" && !PLAIN_IN_POWERSHELL.test(line))) return undefined;
  const script = parse(line);
  if (script.errors?.length || script.commands.some((statement) => statement.background)) return undefined;
  const pipelines = script.commands
    .flatMap(({ command }): PipelineNode[] => command.type === "AndOr" ? [...command.commands] : [command])
    .map((node) => node.type === "Pipeline" && node.prefixes.length === 0 ? node.commands : [node])
    .map((nodes) => nodes.map((node) => node.type === "Command" ? wordsOf(node) : undefined));
  return pipelines.length > 0 && !pipelines.flat().includes(undefined) ? pipelines as string[][][] : undefined;
}

/** Every part of a word that a program might take as a path. */
export function pathsIn(word: string): string[] {
  // As in `--file=PATH`, and Git's `HEAD:PATH`. A URL's slashes start no path.
  const values = [/=(.*)/s, /:(?!\/\/)(.+)/s].flatMap((pattern) => word.match(pattern)?.[1] ?? []);
  // In `-xfFILE`, the value may start after any letter.
  const letters = word.match(/^-[a-z]+/i)?.[0].length ?? 0;
  const tails = Array.from({ length: Math.max(0, letters - 1) }, (_, index) => word.slice(index + 2));
  return [word, ...values, ...tails];
}

function wordsOf({ name, prefix, suffix }: Command): string[] | undefined {
  const words = [name, ...suffix];
  const plain = prefix.length === 0 && words.every((word) => word?.type === "Word" && isLiteral(word));
  return plain ? (words as Word[]).map(({ value }) => value) : undefined;
}

function isLiteral({ text, parts = [] }: Word): boolean {
  return !/(^|[=:])~/.test(text) && parts.every((part) =>
    part.type === "Literal" || part.type === "SingleQuoted" ||
    (part.type === "DoubleQuoted" && part.parts.every(({ type }) => type === "Literal"))
  );
}
