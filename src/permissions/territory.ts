/** Where a session may read and edit without leaving its own ground. @module */
import { basename, dirname, join, relative, resolve, sep } from "node:path";
import { homeDir, programFolders } from "../base/environment.ts";
import type { Description } from "../channel/protocol.ts";
import { isGitHead, isProtectedName, protectedElsewhere } from "../workspace/protected.ts";
import { exists, isWithin, realPath, type Roots } from "../workspace/roots.ts";
import { SOME_TEMPORARY } from "./commands/words.ts";
import { isSecretFile, isSecretName, loginPlaces } from "./secrets.ts";

export interface Target {
  path: string;
  /** With its links followed. */
  real: string;
  readable: boolean;
  editable: boolean;
  /** It makes code run later. */
  guarded: boolean;
  /** Its content would be shown, and is a secret. */
  secret: boolean;
  shows: Shows;
  /** In the sandbox, it lies in the session's own temporary folder. */
  temporary: boolean;
  /** Set by `examine` on a folder: the paths in it that the user's rules name. */
  holds?: string[];
}

/** What a read shows: only the names and sizes of files, their content, or that of all the files below a folder too. */
export type Shows = "names" | "content" | "tree";

interface Options {
  agentDir: string;
  remote?: boolean;
  /** The temporary folder of the session's sandbox, once it has one. */
  temporary?: string;
}

const OVERFLOW_LOG = /^pi-(bash|powershell|output|mcp|codemode)-[\w-]+\.\w+$/;
/** In a home folder, these hold programs' settings and logins. */
const NOT_DOCUMENTS = /^(\.|(Library|AppData|snap)$)/;

export class Territory {
  readonly remote: boolean;
  readonly #home = realPath(homeDir());
  #logins?: string[];
  #programPlaces?: string[];

  constructor(
    readonly roots: Roots,
    readonly pi: Pick<Description, "packageDir" | "resources">,
    private readonly options: Options,
  ) {
    this.remote = options.remote ?? false;
  }

  /** Each loaded skill's folder, or just its file when it has no folder of its own. */
  get skills(): string[] {
    return this.pi.resources.skills.map((file) => basename(file) === "SKILL.md" ? dirname(file) : file);
  }

  /** What makes code run later though its name does not say so: folders on PATH, Git's hooks, and where protected links lead. */
  get programPlaces(): string[] {
    if (this.remote) return [];
    return this.#programPlaces ??= [
      ...programFolders(),
      ...this.roots.real.flatMap(protectedElsewhere).map((path) => realPath(path)),
    ]
      .filter((place) => this.roots.real.some((root) => place !== root && isWithin(root, place)));
  }

  locateWritten(spelled: string, { isFolder = false } = {}): Target {
    const target = this.locate(spelled, "names");
    // Only a file can be Git's HEAD.
    const { editable } = isFolder ? this.locate(join(spelled, "file"), "names") : target;
    const runsLater = this.programPlaces.some((place) => isWithin(place, target.real));
    return { ...target, editable: editable && !runsLater, guarded: target.guarded || runsLater };
  }

  locate(spelled: string, shows: Shows = "content"): Target {
    const [path, real] = [resolve(spelled), realPath(spelled)];
    const isOwn = this.#isOwn(real);
    const inScratch = this.options.temporary !== undefined && isWithin(this.options.temporary, real);
    const isPlain = isOwn && this.roots.allowsEdit(real) &&
      (path === real || this.roots.allowsEdit(path) || !this.roots.contains(path));
    return {
      path,
      real,
      readable: isOwn || inScratch || (real === this.#home && shows === "names" && this.roots.contains(real)) ||
        this.#isPis(real),
      editable: inScratch || isPlain,
      guarded: [path, real].some((form) => form.split(sep).some(isProtectedName)),
      secret: shows !== "names" && (isSecretFile(path) || (real !== path && isSecretFile(real)) || this.#isLogin(real)),
      shows,
      temporary: inScratch || isWithin(SOME_TEMPORARY, real) || (!isOwn && isPrivateTmp(real)),
    };
  }

  /** Inside the roots, or one of the files that pi itself points the model to. */
  isReadable(path: string): boolean {
    return this.locate(path, "names").readable;
  }

  /** A root at the home folder, or above it, gives only the documents in that. */
  #isOwn(real: string): boolean {
    const isDocument = (): boolean =>
      real !== this.#home && isWithin(this.#home, real) &&
      !NOT_DOCUMENTS.test(relative(this.#home, real).split(sep)[0]);
    return this.roots.real.some((root) => isWithin(root, real) && (!isWithin(root, this.#home) || isDocument()));
  }

  #isLogin(real: string): boolean {
    this.#logins ??= loginPlaces(realPath(this.options.agentDir), this.#home);
    return this.#logins.some((place) => real === place || real.startsWith(place + sep));
  }

  #isPis(real: string): boolean {
    const docs = ["README.md", "docs", "examples"].map((name) => join(this.pi.packageDir, name));
    return [...docs, ...this.skills].some((folder) => isWithin(realPath(folder), real)) ||
      (OVERFLOW_LOG.test(basename(real)) && dirname(real) === realPath(process.getBuiltinModule("node:os").tmpdir()));
  }
}

/** On Linux the sandbox has a `/tmp` of its own. A name that is taken in the real one means that one. */
function isPrivateTmp(real: string): boolean {
  const [top] = real.match(/^\/tmp(\/[^/]+|$)/) ?? [];
  return Deno.build.os === "linux" && top !== undefined && (top === "/tmp" || !exists(top));
}

export const PACKAGE_FOLDERS = /^(node_modules|\.?venv)$/;

export function isInPackage(path: string): boolean {
  return dirname(path).split(sep).some((name) => PACKAGE_FOLDERS.test(name));
}

/** The names that a snapshot keeps a list of, for the sandbox and for hiding secrets. */
export function isNotable(name: string): boolean {
  return isProtectedName(name) || isGitHead(name) || isSecretName(name) || PACKAGE_FOLDERS.test(name);
}
