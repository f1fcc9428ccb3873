/** The programs that only make, change, move or remove the files that they name. @module */
import { basename } from "node:path";
import { splitArguments, words } from "./arguments.ts";
import { readSed } from "./sed.ts";

/** `copies` is a source that stays. The others say what becomes of what the path holds. */
export type How = "creates" | "appends" | "writes" | "removes" | "copies";

export interface Writing {
  /** The program and its options. */
  verb: string[];
  reads: string[];
  writes: { path: string; how: How }[];
  /** It has an option that may make it do more. */
  doubtful?: boolean;
}

const PLAIN_OPTIONS = new Map([
  ["mkdir", words("-p -v --parents")],
  ["rmdir", words("-v")],
  ["rm", words("-r -R -f -v -d --recursive --force")],
  ["unlink", []],
  ["shred", words("-u")],
  ["truncate", words("-s --size")],
  ["mv", words("-f -n -v")],
  ["cp", words("-r -R -f -n -p -a -v --recursive")],
  ["tee", words("-a --append")],
]);

/** @param isFolder Gives `undefined` for a path that holds nothing yet. */
export function writingOf(
  [program, ...args]: string[],
  isFolder: (path: string) => boolean | undefined,
): Writing | undefined {
  const all = (paths: string[], how: How): Writing["writes"] => paths.map((path) => ({ path, how }));
  if (program === "sed") {
    const { files = [], inPlace } = readSed(args) ?? {};
    if (inPlace === undefined) return undefined;
    const backups = inPlace ? files.map((file) => file + inPlace) : [];
    return { verb: ["sed", "-i"], reads: files, writes: all([...files, ...backups], "writes") };
  }
  if (program === "find" && /(^| )-(delete|exec(dir)? rm)( |$)/.test(args.join(" "))) {
    const starts = args.slice(0, args.findIndex((arg) => /^[-(!]/.test(arg)));
    return { verb: [program], reads: [], writes: all(starts.length > 0 ? starts : ["."], "removes"), doubtful: true };
  }
  const plain = PLAIN_OPTIONS.get(program);
  if (!plain) return undefined;

  const { options, operands } = splitArguments(args, program === "truncate" ? plain : []);
  const names = [...new Set(options.map(({ name }) => name))].sort();
  const writing = { verb: [program, ...names], reads: [], doubtful: !names.every((name) => plain.includes(name)) };
  if (program === "mkdir") return { ...writing, writes: all(operands, "creates") };
  if (program === "tee") return { ...writing, writes: all(operands, names.length > 0 ? "appends" : "writes") };
  if (program === "truncate") return { ...writing, writes: all(operands, "writes") };
  if (program !== "mv" && program !== "cp") return { ...writing, writes: all(operands, "removes") };

  const [sources, [target = "."]] = [operands.slice(0, -1), operands.slice(-1)];
  const inside = sources.map((source) => `${target}/${basename(source)}`);
  // An earlier command of the line may make the folder.
  const targets = isFolder(target) ? inside : isFolder(target) === false ? [target] : [target, ...inside];
  return {
    ...writing,
    reads: sources,
    writes: [...all(sources, program === "mv" ? "removes" : "copies"), ...all(targets, "writes")],
    // A copy into a folder's twin writes through any links that are there.
    doubtful: writing.doubtful || targets.some(isFolder),
  };
}
