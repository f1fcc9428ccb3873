/** The script that runs a payload on a given Deno, from any folder, through any link and in any environment. @module */
import { posix, win32 } from "node:path";
import { stat } from "./disk.ts";
import { AT_DENO_START, CODE_CACHE, SAVED_PREFIX } from "./environment.ts";
import { DENO_FLAGS, NAME, STARTER_VARIABLE } from "./self.ts";
import { commandLine } from "./text.ts";

export function starterName(os: string = Deno.build.os, name: string = NAME): string {
  return os === "windows" ? `${name}.cmd` : name;
}

export function starterScript(deno: string, payload: string, os: string = Deno.build.os, entry = "main.js"): string {
  const main = (os === "windows" ? win32 : posix).join(payload, "app", entry);
  return scriptFor([deno, "run", ...DENO_FLAGS, main], os, os === "windows" ? cmdPreamble() : shPreamble());
}

/** A script that runs a command, adding its own arguments. */
export function scriptFor(command: string[], os: string = Deno.build.os, preamble: string[] = []): string {
  const line = commandLine(command, os);
  if (os !== "windows") {
    // dash drops the variables whose names it could not use. With -p, bash reads no start-up file.
    const shell = stat("/bin/bash") ? "/bin/bash -p" : "/bin/sh";
    return [`#!${shell}`, ...preamble, `exec ${line} "$@"`, ""].join("\n");
  }
  // cmd reads a script in the console's code page, and expands % even between quotes.
  return ["setlocal", "chcp 65001 >nul <nul", ...preamble, `${line.replaceAll("%", "%%")} %*`]
    .map((line) => `@${line}\r\n`).join("");
}

function shPreamble(): string[] {
  const save = (name: string): string => `export ${SAVED_PREFIX}${name}="\${${name}+=$${name}}"`;
  return [
    // An exported SHELLOPTS would pass -p on to the user's commands.
    '[ -z "$BASH" ] || set +p',
    `export ${STARTER_VARIABLE}="$0"`,
    `${save("DENO_DIR")}; [ -n "$DENO_DIR" ] || DENO_DIR=~/${CODE_CACHE}; export DENO_DIR`,
    ...Object.entries(AT_DENO_START).map(([name, value]) =>
      `${save(name)}; ${value === null ? `unset ${name}` : `export ${name}=${value}`}`
    ),
  ];
}

function cmdPreamble(): string[] {
  const save = (name: string): string[] => [
    `set "${SAVED_PREFIX}${name}=unset"`,
    `if defined ${name} set "${SAVED_PREFIX}${name}==%${name}%"`,
  ];
  return [
    `set "${STARTER_VARIABLE}=%~f0"`,
    ...save("DENO_DIR"),
    `if not defined DENO_DIR set "DENO_DIR=%USERPROFILE%/${CODE_CACHE}"`,
    ...Object.entries(AT_DENO_START).flatMap(([name, value]) => [...save(name), `set "${name}=${value ?? ""}"`]),
  ];
}
