/** Writes a change in Git's patch format. `diff`'s own headers escape non-ASCII names, which Air does not take. @module */
import { formatPatch, OMIT_HEADERS } from "diff";
import { asPatch, type FileChange } from "./changes.ts";

const ESCAPES = new Map([['"', '\\"'], ["\\", "\\\\"], ["\n", "\\n"], ["\t", "\\t"], ["\r", "\\r"]]);
// deno-lint-ignore no-control-regex
const NEEDS_QUOTES = /["\\\x00-\x1f\x7f]/g;

/** @param names The file's name on the old and the new side, with any prefix. */
export function gitPatch({ kind, hunks }: FileChange, names: [string, string]): string {
  const [from, to] = names.map(quoted);
  // Git ends an unquoted name that has a space with a tab.
  const marker = (name: string): string => !name.startsWith('"') && name.includes(" ") ? `${name}\t` : name;
  const lines = [`diff --git ${from} ${to}`];
  if (kind !== "modify") lines.push(`${kind === "add" ? "new" : "deleted"} file mode 100644`);
  if (hunks.length === 0) return `${lines.join("\n")}\n`;
  lines.push(`--- ${kind === "add" ? "/dev/null" : marker(from)}`);
  lines.push(`+++ ${kind === "delete" ? "/dev/null" : marker(to)}`);
  return [...lines, formatPatch(asPatch(hunks), OMIT_HEADERS)].join("\n");
}

/** Git's usual `a/` and `b/` names for a path. */
export function prefixedNames(path: string, os: string = Deno.build.os): [string, string] {
  const name = (os === "windows" ? path.replaceAll("\\", "/") : path).replace(/^\//, "");
  return [`a/${name}`, `b/${name}`];
}

function quoted(name: string): string {
  const escaped = name.replace(
    NEEDS_QUOTES,
    (character) => ESCAPES.get(character) ?? `\\${character.charCodeAt(0).toString(8).padStart(3, "0")}`,
  );
  return escaped === name ? name : `"${escaped}"`;
}
