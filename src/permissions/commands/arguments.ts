/** Takes a program's arguments apart. @module */
import type { Known } from "./words.ts";

export interface Arguments<Word extends Known = string> {
  /** A cluster of letters gives one for each. */
  options: { name: string; value?: Word }[];
  operands: Word[];
}

/** @param valued The options that take a value, which may be the next word. */
export function splitArguments<Word extends Known>(args: Word[], valued: string[] = []): Arguments<Word> {
  const split: Arguments<Word> = { options: [], operands: [] };
  const rest = args.values();
  for (const arg of rest) {
    if (arg === "--") {
      split.operands.push(...rest);
    } else if (arg === undefined || !/^-./.test(arg)) {
      split.operands.push(arg);
    } else if (arg.startsWith("--")) {
      const [name, given] = arg.split(/=(.*)/s);
      split.options.push({ name, value: given as Word ?? (valued.includes(name) ? rest.next().value : undefined) });
    } else {
      const letters = [...arg.slice(1)].map((letter) => `-${letter}`);
      const at = letters.findIndex((name) => valued.includes(name));
      split.options.push(...letters.slice(0, at === -1 ? undefined : at).map((name) => ({ name })));
      if (at !== -1) split.options.push({ name: letters[at], value: arg.slice(at + 2) as Word || rest.next().value });
    }
  }
  return split;
}

/** Every part of a word that a program might take as a path. */
export function pathsIn(word: string): string[] {
  // As in `--file=PATH`, and Git's `HEAD:PATH`. A URL's slashes start no path.
  const values = [/=(.+)/s, /:(?!\/\/)(.+)/s, /^@(.+)/s].flatMap((pattern) => word.match(pattern)?.[1] ?? []);
  // In `-xfFILE`, the value may start after any letter.
  const letters = word.match(/^-[a-z]+/i)?.[0].length ?? 0;
  const tails = Array.from({ length: Math.max(0, letters - 1) }, (_, index) => word.slice(index + 2));
  return [word, ...values, ...tails].filter(Boolean);
}

/** `git -C DIR …` is `cd DIR && git …`. */
export function withoutGitPrefix(command: Known[]): { words: Known[]; folders: Known[] } {
  const [program, ...args] = command;
  const folders: Known[] = [];
  while (program === "git" && ["-C", "-P", "--no-pager", "--no-optional-locks"].includes(args[0] ?? "")) {
    if (args.shift() === "-C") folders.push(args.shift());
  }
  return { words: command.length > 0 ? [program, ...args] : [], folders };
}

export function words(text: string): string[] {
  return text.split(" ");
}
