/** Tells Node's command line from pi's. An extension may start `process.execPath` as either. @module */

export interface NodeCommand {
  /** The options, as `process.execArgv` has them. */
  options: string[];
  /** By option, in order: `--require` and `--import`. */
  preloads: [option: "require" | "import", specifier: string][];
  /** With neither this nor a script, the code comes on stdin. */
  code?: string;
  prints: boolean;
  isModule: boolean;
  script?: string;
  args: string[];
}

const TAKES_VALUE = /^(-[epr]|-pe|--(eval|print|require|import|input-type|conditions|disable-warning))$/;
/** Those that change nothing that a script relies on. */
const IGNORED =
  /^--(experimental-|no-experimental-|no-warnings|no-deprecation|trace-|max-|stack-|expose-|enable-source-maps|unhandled-|use-)/;
const SCRIPT = /\.[cm]?[jt]s$/;

/** Gives `undefined` for pi's. Where both would take it, it is Node's, as pi would send it to the model. */
export function nodeCommandOf(given: string[]): NodeCommand | undefined {
  const command: NodeCommand = { options: [], preloads: [], prints: false, isModule: false, args: untranslated(given) };
  const { args, options } = command;
  while (args[0]?.startsWith("-") && args[0] !== "-") {
    const word = args.shift() ?? "";
    if (word === "--") break;
    options.push(word);
    const [name, attached] = word.startsWith("--") ? word.split(/=(.*)/s, 2) : [word];
    if (IGNORED.test(name)) continue;
    if (name === "-v" || name === "--version") return { ...command, code: "process.version", prints: true };
    if (!TAKES_VALUE.test(name)) return undefined;
    const value = attached ?? args.shift();
    if (value === undefined || /^--[a-z]/.test(value)) return undefined;
    if (attached === undefined) options.push(value);
    if (name === "-r" || name === "--require") command.preloads.push(["require", value]);
    else if (name === "--import") command.preloads.push(["import", value]);
    else if (name === "--input-type") command.isModule = value.startsWith("module");
    else if (/^(-[ep]|-pe|--eval|--print)$/.test(name)) command.code = value;
    command.prints ||= /^(-pe?|--print)$/.test(name);
  }
  if (command.code !== undefined) return command;
  const script = args.shift();
  return { ...command, script: script === "-" ? undefined : script };
}

/** For a start that did not come through `node:child_process`, such as a shell's. None of Pier's own commands looks so. */
export function isPlainlyNode(args: string[]): boolean {
  const [first = ""] = untranslated(args);
  return SCRIPT.test(first) || /^(-[epr]$|--(eval|print|require|import|input-type)\b)/.test(first);
}

/** In a shell's command line, Deno turns Node's arguments into its own, even for a binary that does not take those. */
function untranslated(args: string[]): string[] {
  const [command, ...rest] = args;
  if (command !== "run" && command !== "eval") return [...args];
  const own = rest.slice(rest.findIndex((arg) => !/^(-A$|--(unstable|no-config|quiet|ext=))/.test(arg)));
  return command === "eval" && own[0] !== "-p" ? ["-e", ...own] : own;
}
