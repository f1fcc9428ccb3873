/** What Pier knows of the programs that a command line may run. @module */
import { commandLine } from "../base/text.ts";

interface Reader {
  /** The options that make it write, run something, follow links or take its file names from elsewhere. */
  unsafe: string[];
  /** Options that would otherwise pass for an abbreviation of one of those. */
  safe?: string[];
  /** Its options are whole words after one dash, so they are neither combined nor abbreviated. */
  wholeWords?: boolean;
  /** Unsafe inside any argument. */
  unsafeText?: string;
}

const PLAIN_READERS = words("cat head tail pwd echo cut tr nl stat basename dirname true");
const GIT_READERS = words("status log diff show blame ls-files rev-parse");

const GIT: Reader = {
  unsafe: words(
    "-O -X --output --ext-diff --textconv --no-index --show-signature --contents --exclude-from " +
      "--exclude-per-directory --ignore-revs-file --help",
  ),
  safe: words("--text --exclude --ignore-rev"),
  // A format that checks a signature runs gpg.
  unsafeText: "%G",
};

const READERS = new Map<string, Reader>([
  ...PLAIN_READERS.map((name): [string, Reader] => [name, { unsafe: [] }]),
  ...GIT_READERS.map((name): [string, Reader] => [`git ${name}`, GIT]),
  ["ls", { unsafe: words("-L --dereference --dereference-command-line --dereference-command-line-symlink-to-dir") }],
  ["wc", { unsafe: words("--files0-from") }],
  ["sort", { unsafe: words("-o -T --output --compress-program --temporary-directory --files0-from --random-source") }],
  ["grep", { unsafe: words("-R -S -f --dereference-recursive --file --exclude-from"), safe: words("--exclude") }],
  ["rg", {
    unsafe: words("-L -z -f --pre --pre-glob --follow --search-zip --hostname-bin --file --ignore-file"),
    safe: words("--ignore"),
  }],
  ["find", {
    unsafe: words("-exec -execdir -ok -okdir -delete -fprint -fprint0 -fprintf -fls -follow -files0-from -L -f"),
    wholeWords: true,
  }],
]);

/** Programs whose arguments are themselves a program, so that no subcommand tells what will run. */
const LAUNCHERS = words(
  "sh bash zsh dash ksh fish csh pwsh powershell cmd sudo doas su env xargs exec eval command builtin source . trap " +
    "alias export nohup nice time timeout watch setsid stdbuf busybox ssh find awk gawk sed cd pushd",
);
const LAUNCHING_SUBCOMMANDS = words("exec eval run x dlx config submodule bisect rebase");
/** Programs whose first argument is only the first of the things that they act on. */
const FILE_TOOLS = words(
  "rm rmdir unlink shred mv cp ln install rsync scp touch mkdir truncate tee chmod chown chgrp tar zip unzip patch " +
    "kill pkill killall pkillall curl wget",
);
const SUBCOMMAND = /^[a-z][\w:-]*$/i;

export function onlyReads([program, ...args]: string[]): boolean {
  const reader = readerOf(program, args[0]);
  return reader !== undefined && !args.some((arg) => isUnsafe(reader, arg));
}

/** The program with its subcommand, or all the words when they alone say what will happen. */
export function approvalName(command: string[]): string {
  const [program, first = ""] = command;
  const name = program.replace(/.*[\\/]/, "");
  const isReaderThatDoesMore = readerOf(name, first) && !onlyReads(command);
  const hasSubcommand = SUBCOMMAND.test(first) && !LAUNCHING_SUBCOMMANDS.includes(first) &&
    ![...LAUNCHERS, ...FILE_TOOLS].includes(name.replace(/\.exe$/, ""));
  return hasSubcommand && !isReaderThatDoesMore
    ? `${commandLine([program, first], "linux")} …`
    : commandLine(command, "linux");
}

function readerOf(program: string, first: string | undefined): Reader | undefined {
  if (program.includes(" ")) return undefined;
  return READERS.get(program === "git" ? `git ${first}` : program);
}

function isUnsafe({ unsafe, safe = [], wholeWords, unsafeText }: Reader, arg: string): boolean {
  if (unsafeText && arg.includes(unsafeText)) return true;
  if (wholeWords) return unsafe.includes(arg);
  if (!arg.startsWith("--")) {
    return arg.startsWith("-") && [...arg.slice(1)].some((letter) => unsafe.includes(`-${letter}`));
  }
  // Most programs accept any start of a long option.
  const [name] = arg.split("=");
  return name !== "--" && !safe.includes(name) && unsafe.some((option) => option.startsWith(name));
}

function words(text: string): string[] {
  return text.split(" ");
}
