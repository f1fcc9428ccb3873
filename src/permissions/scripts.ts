/** The project's files that decide what a command runs, so that an approval can lapse when one of them changes. @module */
import { basename, dirname, extname, join, resolve } from "node:path";
import { sha256, stat, tryListDir, tryStat } from "../base/disk.ts";
import { unlessThrown } from "../base/failure.ts";
import { git } from "../workspace/git.ts";
import { expandGlob } from "../workspace/glob.ts";
import { realPath, type Roots } from "../workspace/roots.ts";
import { namesIn } from "../workspace/sightings.ts";
import type { Part } from "./commands/parts.ts";

/** By program, the names of the files that it obeys, in its folder or one above. */
const RECIPES: [program: RegExp, files: RegExp][] = [
  [
    /^(npm|npx|pnpm|yarn|bunx?|lint-staged)$/,
    /^(package\.json|\.npmrc|\.yarnrc(\.yml)?|\.pnpmfile\.cjs|\.lintstagedrc.*|.*(\.config|rc)\.[cm]?[jt]s)$/,
  ],
  [/^(make|just|task|rake)$/, /^((gnu)?makefile|.*\.mk|justfile|taskfile\.ya?ml|rakefile)$/i],
  [/^gradlew?$/, /^(.*\.gradle(\.kts)?|gradle\.properties)$/],
  [/^mvnw?$/, /^pom\.xml$/],
  [/^cargo$/, /^(build\.rs|Cargo\.toml)$/],
  [/^(pytest|tox|nox|uv|poetry|pip3?|python3?)$/, /^(conftest\.py|setup\.py|noxfile\.py|tox\.ini|pyproject\.toml)$/],
  [/^deno$/, /^deno\.jsonc?$/],
  [/^docker(-compose)?$/, /^(Dockerfile|(docker-)?compose.*\.ya?ml)$/],
];
/** A build that has modules obeys theirs too. */
const OF_MODULES = /^(package\.json|pom\.xml|build\.gradle(\.kts)?|build\.rs)$/;
const INTERPRETERS = /^((ba|z|da)?sh|source|\.|node|deno|bun|tsx|ts-node|python[\d.]*|ruby|perl|php|awk|sed)$/;
const SCRIPT_NAME = /\.(sh|bash|[cm]?[jt]s|py|rb|pl|php)$/;
const RUNS_HOOKS = /^(commit|push|merge|pull|rebase|checkout|switch|am|cherry-pick|revert)$/;
/** Of a `package.json`, only these say what runs. */
const PACKAGE_KEYS = ["scripts", "lint-staged", "husky", "simple-git-hooks", "packageManager"];
const MAX_TEXT_BYTES = 1024 * 1024;

/** @param coming Paths that are about to be written, which count even if they do not exist yet. */
export async function scriptsOf(
  { forms, words, cwd, inputs = [] }: Part,
  roots: Roots,
  coming: string[],
): Promise<string[]> {
  if (!cwd) return [];
  const [found, searched] = [new Set<string>(), new Set<string>()];
  const isFile = (path: string): boolean => coming.includes(path) || tryStat(path)?.isFile === true;
  const filesIn = (folder: string): string[] => [
    ...tryListDir(folder).map(({ name }) => join(folder, name)),
    ...coming.filter((path) => dirname(path) === folder),
  ];
  const foldersUp = (folder: string): string[] =>
    roots.contains(folder) ? [folder, ...dirname(folder) === folder ? [] : foldersUp(dirname(folder))] : [];

  const add = (spelled: string, from: string): void => {
    const path = realPath(resolve(from, spelled));
    if (found.has(path) || !roots.contains(path) || !isFile(path)) return;
    found.add(path);
    // Only shell text is followed. What a program imports is the project's code, which changes all the time.
    const text = commandsIn(path);
    const folder = basename(path) === "package.json" ? dirname(path) : from;
    for (const name of namesIn(text.replace(/\\?"/g, " "))) {
      if (SCRIPT_NAME.test(name) || name.startsWith("./") || !extname(name)) add(name, folder);
      addRecipes(name, folder);
    }
  };
  const addRecipes = (program: string, folder: string): void => {
    const names = RECIPES.find(([programs]) => programs.test(program))?.[1];
    if (!names || searched.has(`${names} ${folder}`)) return;
    searched.add(`${names} ${folder}`);
    const own = foldersUp(folder).flatMap(filesIn).filter((path) => names.test(basename(path)));
    const modules = own.filter((path) => dirname(path) === folder && OF_MODULES.test(basename(path))).flatMap((path) =>
      ["*", "*/*"].flatMap((depth) => expandGlob(`${depth}/${basename(path)}`, folder, true) ?? [])
    );
    for (const path of [...own, ...modules.filter((path) => !path.includes("node_modules"))]) add(path, folder);
  };

  if (words[0]?.includes("/")) add(words[0], cwd);
  for (const [program = "", ...args] of forms) {
    addRecipes(program, realPath(cwd));
    const operands = args.filter((arg) => arg !== undefined).filter((arg) => isFile(realPath(resolve(cwd, arg))));
    if (INTERPRETERS.test(program) && !args.includes("-m")) {
      for (const script of operands[0] ? [operands[0]] : inputs) add(script, cwd);
    }
    if (program === "git" && RUNS_HOOKS.test(args[0] ?? "")) {
      const { top, folders } = await hookFolders(cwd);
      for (const hook of folders.flatMap(filesIn)) if (!hook.endsWith(".sample")) add(hook, top);
    }
  }
  return [...found];
}

/** Differs once the file would run something else. */
export function fingerprintOf(path: string): string {
  return sha256(
    basename(path) === "package.json" ? commandsIn(path) : unlessThrown(() => Deno.readFileSync(path)) ?? "",
  );
}

function commandsIn(path: string): string {
  const text =
    unlessThrown(() =>
      Deno.statSync(path).size <= MAX_TEXT_BYTES && new TextDecoder().decode(Deno.readFileSync(path))
    ) || "";
  if (basename(path) !== "package.json") return /\.(sh|bash)$|\/[^./]+$/.test(path) ? text : "";
  return unlessThrown(() => JSON.stringify(PACKAGE_KEYS.map((key) => JSON.parse(text)[key]))) ?? text;
}

/** Husky's own hooks lie in a folder `_`, and run those beside it. */
async function hookFolders(cwd: string): Promise<{ top: string; folders: string[] }> {
  const answer = stat(cwd) &&
    await git(cwd, ["rev-parse", "--show-toplevel", "--git-path", "hooks"], { may: [128] });
  const [top, hooks] = (answer ?? "").split("\n");
  const folder = hooks && resolve(cwd, hooks);
  return { top, folders: !folder ? [] : basename(folder) === "_" ? [folder, dirname(folder)] : [folder] };
}
