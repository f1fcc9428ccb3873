/** Patterns of paths, as bash and the user's rules write them. A backslash makes the next character plain. @module */
import { isAbsolute, sep } from "node:path";
import { tryListDir } from "../base/disk.ts";
import { exists } from "./roots.ts";

const TOKEN = /\\.|\/\*\*$|\*\*\/|\*+|\?|\[[!^]?[\w.-]+\]|./gs;
const MAX_MATCHES = 5000;
/** `**` does not search these. */
const SKIPPED = [".git", "node_modules"];

export function escapeGlob(text: string): string {
  return text.replace(/[\\*?[]/g, "\\$&");
}

export function unescapeGlob(pattern: string): string {
  return pattern.replace(/\\(.)/gs, "$1");
}

export function wildcardsIn(pattern: string): number {
  return pattern.replace(/\\./gs, "").match(/\*+|[?[]/g)?.length ?? 0;
}

export function globToRegExp(pattern: string, flags = ""): RegExp {
  const source = pattern.replace(TOKEN, (token) => {
    if (token === "/**") return "(/.*)?";
    if (token === "**/") return "(.*/)?";
    if (token[0] === "*") return "[^/]*";
    if (token === "?") return "[^/]";
    return /^\[.+\]$/.test(token) ? token.replace("[!", "[^") : RegExp.escape(unescapeGlob(token));
  });
  return new RegExp(`^${source}$`, `su${flags}`);
}

/**
 * The paths that match, spelled as the pattern is, or `undefined` if they are too many.
 * @param asShell A wildcard matches no leading dot, and `**` is no more than `*`.
 */
export function expandGlob(pattern: string, cwd: string, asShell: boolean): string[] | undefined {
  const onDisk = (path: string): string => isAbsolute(path) ? path : cwd + sep + path;
  const list = (folder: string): Deno.DirEntry[] => tryListDir(onDisk(folder));
  const below = (folder: string): string[] => [
    folder,
    ...list(folder).flatMap(({ name, isDirectory }) =>
      isDirectory && !SKIPPED.includes(name) ? below(`${folder}${name}/`) : []
    ),
  ];
  const matching = (segment: string): (folder: string) => string[] => {
    const regExp = globToRegExp(segment);
    const isShown = (name: string): boolean => !asShell || name[0] !== "." || segment[0] === ".";
    return (folder) =>
      list(folder).map(({ name }) => name).filter((name) => regExp.test(name) && isShown(name)).sort().map((name) =>
        folder + name
      );
  };

  let paths = [""];
  const segments = pattern.split("/");
  for (const [index, segment] of segments.entries()) {
    if (segment === "**" && !asShell) {
      paths = paths.flatMap(below);
      continue;
    }
    paths = wildcardsIn(segment) > 0
      ? paths.flatMap(matching(segment))
      : paths.map((path) => path + unescapeGlob(segment));
    if (index < segments.length - 1) paths = paths.map((path) => `${path}/`);
    if (asShell && paths.length > MAX_MATCHES) return undefined;
  }
  return paths.filter((path) => exists(onDisk(path)));
}
