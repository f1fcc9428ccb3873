/** Checks the options that users pass on to pi after `--`. @module */
import { resolve } from "node:path";
import { expandHome } from "../base/disk.ts";
import { Failure } from "../base/failure.ts";

const REFUSED: [RegExp, string][] = [
  [/^(--mode|--print|-p|--export|--list-models|--help|-h|--version|-v)$/, "Pier always runs pi in RPC mode"],
  [
    /^(--session|--session-id|--continue|-c|--resume|-r|--fork|--no-session|--name|-n)$/,
    "the editor chooses the session",
  ],
];
/** pi's options that take no value. Any other takes the word after it, as an extension's may. */
const SWITCHES = /^(-(nt|nbt|ne|ns|np|nc|a|na)|--(no-[a-z-]+|verbose|approve|offline))$/;

export function checkedPiArgs(args: string[]): string[] {
  return args.map((arg, index) => {
    const previous = args[index - 1] ?? "";
    const isValue = /^-[^=]*$/.test(previous) && !SWITCHES.test(previous) && !/^[-@]/.test(arg);
    // pi runs in each session's folder, where a relative path would mean another place every time.
    if (isValue) return previous === "--agent-dir" ? resolve(expandHome(arg)) : arg;
    const reason = REFUSED.find(([names]) => names.test(arg.split("=")[0]))?.[1] ??
      (arg === "--" || !arg.startsWith("-") ? "prompts come from the editor" : undefined);
    if (reason) throw new Failure("invalid", `Cannot pass "${arg}" to pi: ${reason}`);
    return arg;
  });
}
