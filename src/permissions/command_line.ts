/** Works out what a command line does. Invariant: in doubt, it is not a read, and only the exact line is remembered. @module */
import { type Command, parse, type PipelineNode, type Word } from "unbash";
import { commandLine, oneLine } from "../base/text.ts";
import type { Access } from "./modes.ts";

const NO_OPTION = /^$./;

/**
 * Programs that only read, each with the options that make it write, run something, follow links or take its file
 * names from elsewhere. Long options match by their start, since most programs accept an abbreviation.
 */
const READERS = new Map<string, RegExp>([
  ...["cat", "head", "tail", "pwd", "echo", "cut", "tr", "nl", "stat", "basename", "dirname", "true"]
    .map((name): [string, RegExp] => [name, NO_OPTION]),
  ["ls", /^-[^-]*L|^--de/],
  ["wc", /^--f/],
  ["sort", /^-[^-]*[oT]|^--(o|co|te|fi|ra)/],
  ["grep", /^-[^-]*[RSf]|^--(der|file(=|$)|exclude-f)/],
  ["rg", /^-[^-]*[Lzf]|^--(pre|fol|search-z|hostname|file(=|$)|ignore-file)/],
  ["find", /^-(exec|ok|delete|fprint|fls|follow|files0|[Lf]$)/],
]);
const GIT_READERS = new Set(["status", "log", "diff", "show", "blame", "ls-files", "rev-parse"]);
const GIT_UNSAFE = /^-[^-]*[OX]|^--(ou|ext|textc|no-i|show-sig|cont|exclude-[fp]|ignore-revs|he)|%G/;

/** Programs whose arguments are themselves a program, so that no subcommand tells what will run. */
const LAUNCHERS = new RegExp(
  "^(" +
    "(ba|z|da|k|fi|c)?sh|pwsh|powershell|cmd|sudo|doas|su|env|xargs|exec|eval|command|builtin|source|\\.|trap|alias|" +
    "export|nohup|nice|time|timeout|watch|setsid|stdbuf|busybox|ssh|find|g?awk|sed|cd|pushd" +
    ")(\\.exe)?$",
);
const LAUNCHING_SUBCOMMANDS = /^(exec|eval|run|x|dlx|config|submodule|bisect|rebase)$/;
/** Programs whose first argument is only the first of the things that they act on. */
const FILE_TOOLS =
  /^(rm|rmdir|unlink|shred|mv|cp|ln|install|rsync|scp|touch|mkdir|truncate|tee|chmod|chown|chgrp|tar|zip|unzip|patch|p?kill(all)?|curl|wget)(\.exe)?$/;
const SUBCOMMAND = /^[a-z][\w:-]*$/i;
const MAX_PARSED_LENGTH = 10_000;

/** @param inRoots Whether a word, taken as a path, stays inside the roots: for reading, or for editing. */
export function shellAccess(
  tool: string,
  line: string,
  inRoots: (word: string, purpose: "read" | "edit") => boolean,
): Access {
  const exact = { label: "this exact command", keys: [`line ${line}`] };
  // bash's grammar holds for PowerShell only while a line is plain words and pipes.
  const parsable = line.length <= MAX_PARSED_LENGTH && (tool === "bash" || /^[\w ./|=-]*$/.test(line));
  const pipelines = parsable ? pipelinesOf(line) : undefined;
  if (!pipelines) return { effect: "other", approval: exact };

  const staysInside = (words: string[], purpose: "read" | "edit"): boolean =>
    words.slice(1).flatMap(pathsIn).every((path) => inRoots(path, purpose));
  const reads = (words: string[]): boolean => onlyReads(words) && staysInside(words, "read");
  const commands = pipelines.flat();
  const others = commands.filter((words) => !reads(words));
  const named = others.length > 0 ? others : commands;
  const effect = others.length === 0 && pipelines.length === 1 ? "read" : "other";
  const names = named.map((words) => reads(words) || staysInside(words, "edit") ? nameOf(words) : undefined);
  if (names.includes(undefined)) return { effect, approval: exact };
  const unique = [...new Set(names)];
  return { effect, approval: { label: oneLine(unique.join(", "), 60), keys: unique.map((name) => `command ${name}`) } };
}

/** The words of each command, if the line is nothing but plain words joined by `|`, `&&`, `||` and `;`. */
function pipelinesOf(line: string): string[][][] | undefined {
  const script = parse(line);
  if (script.errors?.length || script.commands.some((statement) => statement.background)) return undefined;
  const pipelines = script.commands
    .flatMap(({ command }): PipelineNode[] => command.type === "AndOr" ? [...command.commands] : [command])
    .map((node) => node.type === "Pipeline" && node.prefixes.length === 0 ? node.commands : [node])
    .map((nodes) => nodes.map((node) => node.type === "Command" ? wordsOf(node) : undefined));
  return pipelines.length > 0 && !pipelines.flat().includes(undefined) ? pipelines as string[][][] : undefined;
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

function onlyReads(words: string[]): boolean {
  const unsafe = unsafeOptionsOf(words);
  return unsafe !== undefined && !words.slice(1).some((arg) => unsafe.test(arg));
}

function unsafeOptionsOf([program, first]: string[]): RegExp | undefined {
  return program === "git" && GIT_READERS.has(first) ? GIT_UNSAFE : READERS.get(program);
}

/** Every part of a word that a program might take as a path. */
function pathsIn(word: string): string[] {
  // As in `--file=PATH`, and Git's `HEAD:PATH`. A URL's slashes start no path.
  const values = [/=(.*)/s, /:(?!\/\/)(.+)/s].flatMap((pattern) => word.match(pattern)?.[1] ?? []);
  // In `-xfFILE`, the value may start after any letter.
  const letters = word.match(/^-[a-z]+/i)?.[0].length ?? 0;
  return [
    word,
    ...values,
    ...Array.from({ length: Math.max(0, letters - 1) }, (_, index) => word.slice(index + 2)),
  ];
}

/** The program with its subcommand, or all the words when they alone say what will happen. */
function nameOf(words: string[]): string {
  const [program, first = ""] = words;
  const name = program.replace(/.*[\\/]/, "");
  const isReaderThatDoesMore = unsafeOptionsOf([name, first]) && !onlyReads(words);
  const opaque = !SUBCOMMAND.test(first) || LAUNCHING_SUBCOMMANDS.test(first) || LAUNCHERS.test(name) ||
    FILE_TOOLS.test(name) || isReaderThatDoesMore;
  return opaque ? commandLine(words, "linux") : `${commandLine([program, first], "linux")} …`;
}
