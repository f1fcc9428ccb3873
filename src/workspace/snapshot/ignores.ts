/** Which paths a snapshot leaves out. Git decides, by the rules of the nearest repository. @module */
import { basename, dirname, sep } from "node:path";
import { stat } from "../../base/disk.ts";
import { gitBytes, splitList } from "../git.ts";
import { inGitFolder, makeGitFolder } from "./repository.ts";

/** Tools make these again, so they count as ignored unless a repository tracks them. */
const GENERATED = new Set(
  (".git .hg .svn .jj node_modules bower_components .pnpm-store .venv __pycache__ .tox .mypy_cache .pytest_cache " +
    ".ruff_cache .gradle .dart_tool .terraform .next .nuxt").split(" "),
);

export class Ignores {
  /** The folders whose rules hold below them, and whether each is in a repository. */
  readonly owners = new Map<string, boolean>();

  /**
   * @param spare A Git folder to make, through which `.gitignore` files count outside any repository.
   * @param own Pier's and pi's own folders, which may lie in a project.
   */
  constructor(private readonly spare: string, private readonly own: string[]) {}

  async among(paths: string[]): Promise<Set<string>> {
    const ignored = new Set(paths.filter((path) => GENERATED.has(basename(path)) || this.own.includes(path)));
    const open = Map.groupBy(paths.filter((path) => !ignored.has(path)), (path) => this.#ownerOf(path));
    const answers = await Promise.all([...open].map(([owner, paths]) => this.#ask(owner, paths)));
    return ignored.union(new Set(answers.flat()));
  }

  #ownerOf(path: string): string {
    const folder = dirname(path);
    return this.owners.has(folder) || folder === path ? folder : this.#ownerOf(folder);
  }

  async #ask(owner: string, paths: string[]): Promise<string[]> {
    // The dot keeps a name that starts with a colon from being taken for a pattern.
    const input = paths.map((path) => `.${path.slice(owner.length).replaceAll(sep, "/")}\0`).join("");
    const ask = (env?: Record<string, string>): ReturnType<typeof gitBytes> =>
      gitBytes(owner, ["check-ignore", "--no-index", "--stdin", "-z"], { input, env, may: [1] });
    const alone = (): ReturnType<typeof gitBytes> =>
      ask(inGitFolder(stat(this.spare) ? this.spare : makeGitFolder(this.spare), owner));
    // A command may have removed or broken the repository.
    const answer = await (this.owners.get(owner) ? ask().catch(alone) : alone());
    return splitList(answer.toString()).map((name) => owner + name.slice(1).replaceAll("/", sep));
  }
}
