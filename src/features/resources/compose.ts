/** Turns a manifest into pi's arguments. Of two skills or prompts of one name pi keeps the first, so order decides. @module */
import { dirname } from "node:path";
import { sha256, stat, statePath, writeAtomically } from "../../base/disk.ts";
import { messageOf } from "../../base/failure.ts";
import { loadHttpRoot } from "./http_root.ts";
import { isUsual, loadLocalRoot, type LocalPlaces } from "./local_root.ts";
import type { Manifest, Root } from "./manifest.ts";
import { loadSshRoot } from "./ssh_root.ts";
import { nothingProvided, type Provided } from "./staging.ts";

/** Turning off pi's discovery of extensions turns these off too. */
const BUILT_IN = ["mcp", "codemode", "tool-search", "llama.cpp"].flatMap((name) => ["-e", `builtin:${name}`]);
const NO_DISCOVERY = ["--no-skills", "--no-prompt-templates", "--no-context-files", "--no-extensions", ...BUILT_IN];

export interface Composed {
  args: string[];
  contextFiles: Provided["contextFiles"];
  problems: { id: string; problem: string }[];
}

export async function compose({ roots, mergeStrategy, mode }: Manifest, places: LocalPlaces): Promise<Composed> {
  // In a temporary folder, pi would not find the project's resources by itself.
  const usual = roots.find((root) => root.kind === "local" && mode !== "none" && isUsual(root, places));
  const load = (root: Root): Provided | Promise<Provided> => {
    if (root.kind === "local") return loadLocalRoot(root, places, root !== usual);
    return root.kind === "ssh" ? loadSshRoot(root) : loadHttpRoot(root);
  };
  const failed = (error: unknown): Provided => ({ ...nothingProvided(), problem: messageOf(error) });
  const loaded = await Promise.all(
    roots.map(async (root) => ({ root, ...await Promise.try(load, root).catch(failed) })),
  );

  const ranked = mergeStrategy === "append" ? loaded : loaded.toReversed();
  const ahead = ranked.slice(0, Math.max(0, ranked.findIndex(({ root }) => root === usual)));
  const behind = ranked.slice(ahead.length);
  const flags = (flag: string, paths: string[]): string[] => paths.flatMap((path) => [flag, path]);
  return {
    args: [
      ...usual || roots.length === 0 ? [] : NO_DISCOVERY,
      ...ahead.length > 0 ? ["-e", packageOf(ahead)] : [],
      ...flags("--skill", behind.flatMap(({ skills }) => skills)),
      ...flags("--prompt-template", behind.flatMap(({ prompts }) => prompts)),
      ...flags("-e", loaded.flatMap(({ extensions }) => extensions)),
    ],
    contextFiles: loaded.flatMap(({ contextFiles }) => contextFiles),
    problems: loaded.flatMap(({ root: { id }, problem }) => problem ? { id, problem } : []),
  };
}

/** pi ranks `--skill` below what it finds by itself, but a package on its command line above. */
function packageOf(roots: Provided[]): string {
  const text = JSON.stringify({
    pi: { skills: roots.flatMap(({ skills }) => skills), prompts: roots.flatMap(({ prompts }) => prompts) },
  });
  const path = statePath("cache", "resources", sha256(text).slice(0, 24), "package.json");
  if (!stat(path)) writeAtomically(path, text);
  return dirname(path);
}
