/** The programs that only read, and which of their arguments are paths. @module */
import type { Shows } from "../territory.ts";
import { pathsIn, splitArguments, words } from "./arguments.ts";
import { readSed } from "./sed.ts";

export interface Reading {
  paths: string[];
  shows: Shows;
}

interface Reader {
  /** `nothing` is for a program that takes no path. */
  shows: Shows | "nothing";
  /** The options that make it write, run something, follow links or take its file names from elsewhere. */
  unsafe?: string[];
  /** Options that would otherwise pass for an abbreviation of one of those. */
  safe?: string[];
  /** Options whose value is no path. */
  texts?: string[];
  /** Its first operand is a pattern, unless one of these options is given. */
  patternUnless?: string[];
  /** What its arguments, with spaces between, must or must not be. */
  only?: RegExp;
  never?: RegExp;
}

const GIT: Reader = {
  shows: "content",
  unsafe: words(
    "-O -X --output --ext-diff --textconv --filters --no-index --show-signature --contents --exclude-from " +
      "--exclude-per-directory --ignore-revs-file --help --open-files-in-pager --pathspec-from-file",
  ),
  safe: words("--text --exclude --ignore-rev --filter"),
  texts: words("--grep --author --since --until"),
  // A format that checks a signature runs gpg.
  never: /%G|%\(\*?signature/,
};
const LISTING = String.raw`(-[arv]+|--(all|remotes|verbose|show-current|no-color|(sort|format)=\S+)|-n\d*)`;
const FILTERING = String.raw`(-l|--(list|contains|no-contains|merged|no-merged|points-at))( [^-\s]\S*)*`;
/** With a name and no filter, these make a branch or a tag. */
const GIT_LIST: Reader = { ...GIT, only: new RegExp(`^((${LISTING}|${FILTERING})( |$))*$`) };
const CONTEXT = "-A -B -C -m -e --regexp --after-context --before-context --context --max-count";
const GREP: Reader = {
  shows: "tree",
  unsafe: words("-R -S -f --dereference-recursive --file --exclude-from"),
  safe: words("--exclude"),
  texts: words(`${CONTEXT} --include --exclude --exclude-dir`),
  patternUnless: words("-e --regexp"),
};

const READERS = new Map<string, Reader>([
  ...each(
    "pwd echo true false : tr basename dirname sleep seq which type uname whoami id nproc cd exit wait break continue",
    { shows: "nothing" },
  ),
  ...each("stat realpath readlink", { shows: "names" }),
  ...each("cat head tail nl tac rev od cmp comm paste column fold", { shows: "content" }),
  ...each(
    "git status,git log,git diff,git show,git blame,git ls-files,git rev-parse,git describe,git shortlog,git ls-tree,git cat-file,git merge-base,git rev-list,git check-ignore,git show-ref,git diff-tree",
    GIT,
    ",",
  ),
  ...each("grep egrep fgrep", GREP),
  ...each("test [", { shows: "names", never: /(^| )-[vR]( |$)/ }),
  ...each("md5sum sha1sum sha256sum shasum", { shows: "content", unsafe: words("-c --check") }),
  ["git branch", GIT_LIST],
  ["git tag", { ...GIT_LIST, never: /(^| )-[arv]|%G|%\(\*?signature/ }],
  ["git remote", { ...GIT, only: /^(-v|--verbose|get-url \w+|)$/ }],
  ["git stash", { ...GIT, only: /^(list|show)( |$)/ }],
  ["git worktree", { ...GIT, only: /^list( |$)/ }],
  ["git reflog", { ...GIT, only: /^(show( |$)|-n? ?\d+$|$)/ }],
  ["git grep", {
    ...GREP,
    unsafe: [...GIT.unsafe ?? [], ...words("-f --untracked")],
    safe: GIT.safe,
    texts: words(CONTEXT),
  }],
  ["command", { shows: "nothing", only: /^-v [\w.-]+$/ }],
  ["set", { shows: "nothing", only: /^([-+][eux]+|-[eux]*o pipefail)$/ }],
  ["printf", { shows: "nothing", never: /^-|%[^a-z%]*n/i }],
  ["date", { shows: "nothing", only: /^(-u ?)?(\+[^-\s][^]*|-I\w*|)$/, never: / -/ }],
  ["cut", { shows: "content", texts: words("-d -f -c") }],
  ["uniq", { shows: "content", only: /^(-[cdiu]+ ?)*([^-\s]\S*)?$/ }],
  ["diff", { shows: "tree", unsafe: words("-r -l -X --recursive --paginate --exclude-from") }],
  ["file", { shows: "names", unsafe: words("-C -f -m -z -Z --compile --files-from --magic-file --uncompress") }],
  ["du", {
    shows: "names",
    unsafe: words("-L -X --dereference --files0-from --exclude-from"),
    safe: words("--exclude"),
  }],
  ["tree", { shows: "names", unsafe: words("-l -o -R --fromfile") }],
  ["ls", {
    shows: "names",
    unsafe: words("-L --dereference --dereference-command-line --dereference-command-line-symlink-to-dir"),
  }],
  ["wc", { shows: "names", unsafe: words("--files0-from") }],
  ["sort", {
    shows: "content",
    unsafe: words("-o -T --output --compress-program --temporary-directory --files0-from --random-source"),
    texts: words("-t -k"),
  }],
  ["rg", {
    shows: "tree",
    unsafe: words("-L -z -f --pre --pre-glob --follow --search-zip --hostname-bin --file --ignore-file"),
    safe: words("--ignore --type --glob"),
    texts: words(`${CONTEXT} -g -t -T -r --glob --iglob --type --type-not --replace`),
    patternUnless: words("-e --regexp --files --type-list"),
  }],
  ["awk", {
    shows: "content",
    only: /^(-F ?\S+ |-v \S+ )*[^-]/,
    never: /system|getline|ENVIRON|ARG[CV]|SYMTAB|@|(?<!\|)\|(?!\|)|print[^]*>| -[a-zA-Z-]/,
    texts: words("-F -v"),
    patternUnless: [],
  }],
  ["jq", {
    shows: "content",
    unsafe: words("-f -L --from-file --run-tests"),
    never: /env|import|include/i,
    patternUnless: [],
  }],
]);

const FIND_UNSAFE = words(
  "-exec -execdir -ok -okdir -delete -fprint -fprint0 -fprintf -fls -follow -files0-from -L -f",
);
const FIND_TEXTS = words("-name -iname -path -ipath -regex -iregex -wholename -printf");

/** Gives `undefined` for a command that may do more than read. */
export function readingOf([program, ...all]: string[]): Reading | undefined {
  if (program === "find") {
    const paths = all.filter((_, index) => !FIND_TEXTS.includes(all[index - 1]) || FIND_TEXTS.includes(all[index - 2]));
    return all.some((arg) => FIND_UNSAFE.includes(arg)) ? undefined : { paths, shows: "names" };
  }
  if (program === "sed") {
    const sed = readSed(all);
    return sed && sed.inPlace === undefined ? { paths: sed.files, shows: "content" } : undefined;
  }
  const [name, args] = program === "git" ? [`git ${all[0]}`, all.slice(1)] : [program, all];
  const reader = program.includes(" ") ? undefined : READERS.get(name);
  // A format may have spaces in it.
  const line = args.map((arg) => arg.startsWith("--format=") ? arg.replaceAll(" ", "_") : arg).join(" ");
  if (!reader || reader.only?.test(line) === false || reader.never?.test(args.join(" "))) return undefined;
  if (reader.shows === "nothing") return { paths: [], shows: "names" };

  const { texts = [], patternUnless } = reader;
  const { options, operands } = splitArguments(args, texts);
  // An unsafe option counts even where it seems to be a value, in case some other option took the one before it.
  const suspects = [...options, ...splitArguments(args.filter((arg) => /^--./.test(arg))).options];
  if (suspects.some(({ name }) => isUnsafe(reader, name))) return undefined;
  if (patternUnless && !options.some(({ name }) => patternUnless.includes(name))) operands.shift();
  const values = options.flatMap(({ name, value }) => value && !texts.includes(name) ? value : []);
  const attached = args.filter((arg) => /^-[^-]/.test(arg) && !texts.includes(arg.slice(0, 2))).flatMap(pathsIn);
  const paths = [...operands.flatMap(pathsIn), ...values, ...attached];
  const searchesHere = reader.shows === "tree" && operands.length === 0 &&
    (program !== "grep" || /(^| )-(\w*r|-rec)/.test(args.join(" ")));
  return { paths: searchesHere ? [...paths, "."] : paths, shows: reader.shows };
}

/** Most programs accept any start of a long option. */
function isUnsafe({ unsafe = [], safe = [], texts = [] }: Reader, name: string): boolean {
  if (unsafe.includes(name)) return true;
  const isAbbreviation = name.startsWith("--") && !safe.includes(name) && !texts.includes(name);
  return isAbbreviation && [...unsafe, ...texts].some((option) => option.startsWith(name));
}

function each(names: string, reader: Reader, separator = " "): [string, Reader][] {
  return names.split(separator).map((name) => [name, reader]);
}
