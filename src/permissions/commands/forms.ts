/** The commands that one command may launch, as `sudo` or `sh -c` does. @module */
import { basename } from "node:path";
import type { Invocation } from "./command_line.ts";
import type { Known } from "./words.ts";

/** These run the rest of their words as one command. */
const WRAPPERS = /^(sudo|doas|env|exec|command|builtin|nohup|nice|time|timeout|watch|setsid|stdbuf)$/;
const LAUNCHING = /^(xargs|find|npx|bunx|uvx|(npm|pnpm|yarn|uv|poetry|bundle) (exec|run|dlx))( |$)/;
const SHELLS = /^(ba|z|da|k)?sh$/;

/** The command without its path and Git's own options, and each that it may launch. */
export function formsOf(command: Known[]): Known[][] {
  const first = plain(command);
  const launches = WRAPPERS.test(first[0] ?? "") || LAUNCHING.test(first.slice(0, 2).join(" "));
  const launched = launches ? command.slice(1, 50).map((_, index) => plain(command.slice(index + 1))) : [];
  return [first, ...launched];
}

/** Those of its forms that may be what it comes down to, with all their arguments. */
export function wholeForms(forms: Known[][]): string[][] {
  const candidates = WRAPPERS.test(forms[0][0] ?? "") ? forms : forms.slice(0, 1);
  return candidates.map((form) => form.filter((word) => word !== undefined));
}

/** The text that `sh -c`, `sh <<END` or `eval` is to run. */
export function scriptIn({ words, input }: Invocation): Known {
  if (words[0] === "eval") return words.includes(undefined) ? undefined : words.slice(1).join(" ");
  const shell = formsOf(words).find(([program]) => SHELLS.test(program ?? ""));
  if (!shell) return undefined;
  const flag = shell.findIndex((word) => /^-[a-z]*c$/.test(word ?? ""));
  return flag === -1 ? input?.text : shell[flag + 1];
}

function plain([program, ...args]: Known[]): Known[] {
  const name = program && basename(program).replace(/\.exe$/, "");
  // Git's own options come before its subcommand.
  while (name === "git" && args[0]?.startsWith("-")) {
    args.splice(0, /^(-[cC]|--git-dir|--work-tree)$/.test(args[0]) ? 2 : 1);
  }
  return [name, ...args];
}
