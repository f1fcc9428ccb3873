/** Resolves the imports that can mean only one file. jiti tries every ending in turn, and builds an error for each miss. @module */
import { basename, dirname, join } from "node:path";
import { tryListDir } from "../../base/disk.ts";

const ENDING = /\.[cm]?[jt]sx?$/;
/** How long a folder's list is trusted: for one burst of imports. */
const LISTED_MS = 100;

const listings = new Map<string, Deno.DirEntry[]>();

/** Gives `undefined` if jiti has to decide. */
export function plainTarget(specifier: unknown, from: string): string | undefined {
  if (typeof specifier !== "string" || !/^\.\.?\/.*[^./]$/.test(specifier)) return undefined;
  const path = join(from, specifier);
  const name = basename(path);
  const [only, ...others] = namesakes(dirname(path), name.replace(ENDING, ""));
  if (!only || others.length > 0) return undefined;
  if (only.isDirectory) {
    const isPackage = namesakes(path, "package.json").length > 0;
    return only.name === name && !isPackage ? plainTarget("./index", path) : undefined;
  }
  // TypeScript is imported under the name that it will have once it is compiled.
  const fits = [name, name.replace(/js(x?)$/, "ts$1"), `${name}.ts`, `${name}.js`].includes(only.name);
  return only.isFile && fits ? Deno.realPathSync(join(dirname(path), only.name)) : undefined;
}

function namesakes(folder: string, stem: string): Deno.DirEntry[] {
  if (listings.size === 0) Deno.unrefTimer(Number(setTimeout(() => listings.clear(), LISTED_MS)));
  return listings.getOrInsertComputed(folder, tryListDir).filter(({ name }) => name.replace(ENDING, "") === stem);
}
