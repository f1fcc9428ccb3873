/**
 * The files that a repository already holds, so that a snapshot need not copy them. Git watches them through a copy of the
 * index, in a Git folder of ours. Invariant: the project's own is only read, and its settings never meet a file's content. @module
 */
import { Buffer } from "node:buffer";
import { basename, dirname, join, resolve, sep } from "node:path";
import { appendText, listDir, makePrivateDir, stat, writeAtomically } from "../../base/disk.ts";
import { logFailure } from "../../base/log.ts";
import type { FileState } from "../file_state.ts";
import { gitBytes, type GitOptions, splitList } from "../git.ts";

export interface Borrowing {
  /** The part of the working tree that is watched. */
  folder: string;
  top: string;
  /** Our Git folder. */
  shadow: string;
}

/** What the index says of a file. */
export interface Indexed {
  id: string;
  mode: number;
  size: number;
  inode: number;
}

/** With any of these, a blob need not be its file's bytes, and its size does not tell. */
const REWRITING = ["filter", "ident", "working-tree-encoding"];
const LINE_ENDS = ["text", "eol", "crlf"];
/** Past this many, as on Windows, files with other line ends than their blobs are not copied but converted again. */
const MAX_CONVERTED = 2000;
/** Past this many, as in a folder that was copied, Git compares their content once. */
const MAX_DIRTY = 500;
const MAX_NAMED = 50;
const INDEX_ENTRY = /(\d+) (\w+) 0\t([^\0]+)\0[^\0]*?ino: (\d+)[^\0]*?size: (\d+)/g;

export class Repository {
  /** By folder, the names of the files that Git watches there. */
  readonly names = new Map<string, Set<string>>();

  private constructor(readonly borrowing: Borrowing) {}

  /** Gives `undefined` for a folder that is in no repository, or that its repository ignores. */
  static async borrow(
    folder: string,
    shadow: string,
  ): Promise<{ repository: Repository; dirty: Promise<string[]> } | undefined> {
    const facts = ["--show-toplevel", "--show-object-format", "--git-path", "index", "--git-path", "objects"];
    const [top, format, index, objects] = (await text(folder, ["rev-parse", ...facts], { may: [128] })).split("\n");
    if (!objects) return undefined;
    if (resolve(top) !== folder && await text(folder, ["check-ignore", "--no-index", "."], { may: [1] })) {
      return undefined;
    }
    makeGitFolder(shadow, format);
    writeAtomically(join(shadow, "objects", "info", "alternates"), `${resolve(folder, objects)}\n`);
    copyIndex(resolve(folder, index), shadow);

    const repository = new Repository({ folder, top, shadow });
    const [, omitted] = await Promise.all([repository.#list(), repository.#notVerbatim()]);
    for (const path of omitted) repository.names.get(dirname(path))?.delete(basename(path));
    // Only now, so that it runs beside the caller's walk instead of holding up the list that this needs.
    return { repository, dirty: repository.#firstChanges() };
  }

  static async reopen(borrowing: Borrowing): Promise<Repository> {
    const repository = new Repository(borrowing);
    await repository.#list();
    return repository;
  }

  has(path: string): boolean {
    const cut = path.lastIndexOf(sep);
    return this.names.get(path.slice(0, cut))?.has(path.slice(cut + 1)) ?? false;
  }

  /** If its own folder has gone, looks for its blobs in that of another working tree too. */
  alsoTry(top: string): void {
    const { folder, shadow } = this.borrowing;
    if (!stat(folder)) appendText(join(shadow, "objects", "info", "alternates"), `${join(top, ".git", "objects")}\n`);
  }

  /** The files that may differ from the index. If Git cannot tell, as when the folder has gone, that is all of them. */
  async changed(): Promise<string[]> {
    const args = ["diff-files", "--name-only", "--relative", "--ignore-submodules", "-z"];
    const names = stat(this.borrowing.folder) && await this.#run(args).catch(logFailure("ask Git what has changed"));
    if (names) return splitList(names.toString()).map((name) => this.#pathOf(name));
    return [...this.names].flatMap(([folder, names]) => [...names].map((name) => folder + sep + name));
  }

  /** What the index says of these files, and perhaps of others. */
  async describe(paths: string[]): Promise<Map<string, Indexed>> {
    const { folder, top } = this.borrowing;
    const prefix = folder.slice(top.length + 1).replaceAll(sep, "/");
    const wanted = paths.length > MAX_NAMED ? [folder] : paths;
    const pathspecs = wanted.map((path) => `:(top,literal)${path.slice(top.length + 1).replaceAll(sep, "/")}`);
    const listing = await this.#run(["ls-files", "--stage", "--debug", "-z", "--", ...pathspecs], { detached: true });
    return new Map(
      listing.toString().matchAll(INDEX_ENTRY).map(([, mode, id, name, inode, size]) => [
        this.#pathOf(prefix ? name.slice(prefix.length + 1) : name),
        { id, mode: parseInt(mode, 8), inode: Number(inode), size: Number(size) },
      ]),
    );
  }

  /** Each file as it was, or `undefined` if Git has dropped its blob or its bytes cannot be told from that. */
  async read(files: Indexed[]): Promise<FileState[]> {
    const input = files.map(({ id }) => `${id}\n`).join("");
    const output = await this.#run(["cat-file", "--batch", "--buffer"], { input, detached: true });
    let at = 0;
    return files.map(({ mode, size }) => {
      const start = output.indexOf("\n", at) + 1;
      const [, type, length] = output.toString("latin1", at, start).split(" ");
      at = type === "blob" ? start + Number(length) + 1 : start;
      if (type !== "blob") return undefined;
      const blob = output.subarray(start, at - 1);
      if (mode === 0o120000) return { type: "link", bytes: blob };
      // Git writes a size of 0 for a file that it has yet to look at again.
      const bytes = blob.length === size || size === 0 ? blob : withCrlf(blob);
      return bytes === blob || bytes.length === size ? { type: "file", bytes, mode: mode & 0o777 } : undefined;
    });
  }

  async #firstChanges(): Promise<string[]> {
    const dirty = await this.changed();
    if (dirty.length <= MAX_DIRTY) return dirty;
    await this.#run(["update-index", "-q", "--unmerged", "--ignore-submodules", "--refresh"]).catch(
      logFailure("refresh an index"),
    );
    return await this.changed();
  }

  async #list(): Promise<void> {
    const listing = await this.#run(["ls-files", "-v", "-z"], { detached: true });
    const { folder, top } = this.borrowing;
    const start = folder === resolve(top) ? "H " : `H ${folder.slice(top.length + 1).replaceAll(sep, "/")}/`;
    let last = { folder: "\0", names: new Set<string>() };
    // Any other letter marks a file that Git has been told not to look at.
    for (const line of splitList(listing.toString()).filter((line) => line.startsWith(start))) {
      const cut = Math.max(start.length, line.lastIndexOf("/") + 1);
      const parent = line.slice(start.length, cut);
      if (parent !== last.folder) last = { folder: parent, names: this.#namesIn(this.#pathOf(parent.slice(0, -1))) };
      last.names.add(line.slice(cut));
    }
  }

  #namesIn(folder: string): Set<string> {
    if (folder !== this.borrowing.folder) this.#namesIn(folder.slice(0, folder.lastIndexOf(sep)));
    return this.names.getOrInsertComputed(folder, () => new Set());
  }

  /** The files whose blobs are not their bytes. Only the project's own settings can say which those may be. */
  async #notVerbatim(): Promise<string[]> {
    const { folder, top } = this.borrowing;
    const having = async (attributes: string[]): Promise<string[]> => {
      const without = `:(exclude,attr:${attributes.map((name) => `!${name}`).join(" ")})`;
      // Below the top, Git looks up the attributes of the wrong paths.
      return splitList(await text(top, ["ls-files", "-z", "--", ".", without])).map((name) => resolve(top, name));
    };
    const [marked, autocrlf] = await Promise.all([
      having([...REWRITING, ...LINE_ENDS]),
      text(folder, ["config", "core.autocrlf"], { may: [1] }),
    ]);
    const convertsAll = autocrlf !== "" && autocrlf.trim() !== "false";
    if (marked.length === 0 && !convertsAll) return [];

    const [rewritten, indexed] = await Promise.all([having(REWRITING), this.describe([folder])]);
    const files = convertsAll ? [...indexed.keys()] : marked.filter((path) => indexed.has(path));
    const input = files.map((path) => `${indexed.get(path)?.id}\n`).join("");
    const sizes = (await this.#run(["cat-file", "--batch-check=%(objectsize)", "--buffer"], { input })).toString()
      .split("\n");
    const converted = files.filter((path, index) => Number(sizes[index]) !== indexed.get(path)?.size);
    return [...rewritten, ...converted.length <= MAX_CONVERTED ? converted : []];
  }

  #pathOf(name: string): string {
    const { folder } = this.borrowing;
    return name ? folder + sep + name.replaceAll("/", sep) : folder;
  }

  /** @param options.detached It needs no working tree, which may have gone. */
  #run(args: string[], { detached, input }: { detached?: boolean; input?: string } = {}): Promise<Buffer> {
    const { folder, top, shadow } = this.borrowing;
    return gitBytes(detached ? shadow : folder, args, { input, env: inGitFolder(shadow, detached ? shadow : top) });
  }
}

/** Makes an empty Git folder in which no attribute converts a file. */
export function makeGitFolder(path: string, format = "sha1"): string {
  const hasModes = Deno.build.os !== "windows";
  const core = `[core]\nrepositoryformatversion = 1\nfilemode = ${hasModes}\nprecomposeunicode = true\n`;
  for (const name of ["refs", "objects"]) makePrivateDir(join(path, name));
  writeAtomically(join(path, "HEAD"), "ref: refs/heads/none\n");
  writeAtomically(join(path, "config"), `${core}[extensions]\nobjectformat = ${format}\n`);
  writeAtomically(
    join(path, "info", "attributes"),
    `* ${[...REWRITING, ...LINE_ENDS].map((name) => `-${name}`).join(" ")}\n`,
  );
  return path;
}

/** The variables that have Git use a folder of ours, and none of the user's settings. */
export function inGitFolder(path: string, workTree: string): Record<string, string> {
  return { GIT_DIR: path, GIT_WORK_TREE: workTree, GIT_CONFIG_NOSYSTEM: "1", GIT_CONFIG_GLOBAL: join(path, "none") };
}

function copyIndex(index: string, shadow: string): void {
  const written = stat(index)?.mtime;
  if (!written) return;
  Deno.copyFileSync(index, join(shadow, "index"));
  // Git looks again at each file that is as new as the index.
  Deno.utimeSync(join(shadow, "index"), written, written);
  const source = join(index, "..");
  for (const { name } of listDir(source)) {
    if (name.startsWith("sharedindex.")) Deno.copyFileSync(join(source, name), join(shadow, name));
  }
}

function withCrlf(blob: Buffer): Buffer {
  return Buffer.from(blob.toString("latin1").replace(/\r?\n/g, "\r\n"), "latin1");
}

async function text(cwd: string, args: string[], options?: GitOptions): Promise<string> {
  return (await gitBytes(cwd, args, options)).toString();
}
