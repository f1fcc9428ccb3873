/** The script that runs a payload on a given Deno, from any folder and through any link. @module */
import { posix, win32 } from "node:path";
import { DENO_FLAGS, NAME } from "./self.ts";
import { commandLine } from "./text.ts";

const QUIET = "DENO_NO_UPDATE_CHECK";

export function starterName(os: string = Deno.build.os): string {
  return os === "windows" ? `${NAME}.cmd` : NAME;
}

export function starterScript(deno: string, payload: string, os: string = Deno.build.os): string {
  const script = (os === "windows" ? win32 : posix).join(payload, "app", "main.js");
  const command = commandLine([deno, "run", ...DENO_FLAGS, script], os);
  if (os !== "windows") return `#!/bin/sh\n${QUIET}="\${${QUIET}:-${NAME}}" exec ${command} "$@"\n`;
  // cmd reads a script in the console's code page, and expands % even between quotes.
  const lines = ["setlocal", "chcp 65001 >nul <nul", `if not defined ${QUIET} set ${QUIET}=${NAME}`];
  return [...lines, `${command.replaceAll("%", "%%")} %*`].map((line) => `@${line}\r\n`).join("");
}
