/** A root on this machine. @module */
import { join, resolve } from "node:path";
import { expandHome, listDir, stat } from "../../base/disk.ts";
import type { SessionFolders } from "../../history/folders.ts";
import { folderKey } from "../../workspace/roots.ts";
import type { Root } from "./manifest.ts";
import { LIMITS, nothingProvided, type Provided } from "./staging.ts";

/** In pi's order of preference. */
const CONTEXT_FILES = ["AGENTS.override.md", "AGENTS.md", "CLAUDE.md"];

export interface LocalPlaces {
  /** The editor's folder, which a relative `cwd` starts from. */
  project: string;
  /** Where other relative paths start. */
  base: string;
  folders: SessionFolders;
}

/** The folders that a root names. One that names nothing at all means the usual two. */
function placesOf({ paths }: Root<"local">, places: LocalPlaces): { cwd?: string; agentDir?: string } {
  const { project, base, folders } = places;
  if (Object.values(paths).every((value) => !value?.length)) return { cwd: project, agentDir: folders.agentDir };
  return {
    cwd: paths.cwd && resolve(project, expandHome(paths.cwd)),
    agentDir: paths.agentDir && resolve(base, expandHome(paths.agentDir)),
  };
}

/** Whether the root is what pi would find by itself. pi then does the finding, which covers its installed packages too. */
export function isUsual(root: Root<"local">, places: LocalPlaces): boolean {
  const { cwd, agentDir } = placesOf(root, places);
  if (!cwd || !agentDir) return false;
  return folderKey(cwd) === folderKey(places.project) && folderKey(agentDir) === folderKey(places.folders.agentDir);
}

/** @param discover Whether to look in the root's `cwd` and `agentDir`, or take only the paths that it lists. */
export function loadLocalRoot(root: Root<"local">, places: LocalPlaces, discover: boolean): Provided {
  const provided = nothingProvided();
  const problems: string[] = [];
  const existing = (paths: (string | undefined)[]): string[] => {
    const given = paths.filter((path) => path !== undefined);
    problems.push(...given.filter((path) => !stat(path)).map((path) => `${path} does not exist`));
    return given.filter(stat);
  };
  const listed = (paths: string[]): string[] => existing(paths.map((path) => resolve(places.base, expandHome(path))));

  const { cwd, agentDir } = discover ? placesOf(root, places) : {};
  // A project's own resources can run code, whoever names the project.
  const trusted = cwd && places.folders.savedTrust(cwd) ? [join(cwd, ".pi"), join(cwd, ".agents")] : [];
  const found = (name: string): string[] =>
    [...trusted, ...agentDir ? [agentDir] : []].map((folder) => join(folder, name)).filter(stat);
  const context = existing([agentDir, cwd]).flatMap((folder) =>
    CONTEXT_FILES.map((name) => join(folder, name)).find(stat) ?? []
  );

  for (const path of [...context, ...listed(root.paths.agentsFiles)]) {
    const info = stat(path);
    if (!info?.isFile || info.size > LIMITS.fileBytes) problems.push(`${path} is not a file of at most 1 MiB`);
    else provided.contextFiles.push({ path, content: new TextDecoder().decode(Deno.readFileSync(path)) });
  }
  provided.skills = [...found("skills"), ...listed(root.paths.skills)];
  provided.prompts = [...found("prompts"), ...listed(root.paths.prompts)];
  provided.extensions = [...found("extensions").flatMap(extensionsIn), ...listed(root.paths.extensions)];
  return { ...provided, problem: problems.join("\n") };
}

function extensionsIn(folder: string): string[] {
  const isExtension = (path: string): boolean =>
    /\.[jt]s$/.test(path) || ["index.ts", "index.js", "package.json"].some((name) => stat(join(path, name)));
  return listDir(folder).map(({ name }) => join(folder, name)).filter(isExtension).sort();
}
