/** The folders that a session may work in, and where a path really leads. @module */
import { basename, dirname, isAbsolute, join, relative, resolve, sep } from "node:path";
import { fileURLToPath } from "node:url";
import { expandHome, stat, tryStat } from "../base/disk.ts";
import { Failure, unlessThrown } from "../base/failure.ts";
import { isGitHead, isProtectedName } from "./protected.ts";

const MAX_LINKS = 40;

export class Roots {
  readonly cwd: string;
  /** As the editor spells them, `cwd` first. */
  readonly folders: string[];
  /** The same, with links followed. */
  readonly real: string[];

  constructor(cwd: string, additional: string[] = []) {
    this.folders = [cwd, ...additional].map((folder) => resolve(folder));
    this.cwd = this.folders[0];
    this.real = this.folders.map((folder) => realPath(folder));
  }

  /** Resolves a path as pi's tools do. pi works in the real folder, so that is where `..` starts. */
  resolve(path: string): string {
    const local = path.startsWith("file://") ? filePath(path) ?? path : expandHome(nativeDrive(path));
    return this.respell(resolve(this.real[0], local));
  }

  contains(path: string): boolean {
    const real = realPath(path);
    return this.real.some((root) => isWithin(root, real));
  }

  /** Whether a write stays inside the roots and off the files that make code run. */
  allowsEdit(path: string): boolean {
    const isPlainIn = (roots: string[], target: string): boolean =>
      roots.some((root) =>
        isWithin(root, target) && !isHeadFile(target) &&
        !relative(root, target).split(sep).some(isProtectedName)
      );
    // `.pi` may itself be a link to a plain folder, so the path counts both as written and as it resolves.
    return isPlainIn(this.real, realPath(path)) &&
      (isPlainIn(this.folders, path) || !this.folders.some((root) => isWithin(root, path)));
  }

  /** A write makes the folders that it needs, but must not make again a root that has been renamed or removed. */
  requireFolderOf(path: string): void {
    const gone = [...this.folders, ...this.real].find((root) => isWithin(root, path) && !stat(root));
    if (!gone) return;
    throw new Failure("refused", `Cannot write "${path}" as the folder "${gone}" no longer exists: open its new place`);
  }

  /** A path for people: relative inside the project, else absolute. */
  display(path: string): string {
    return isWithin(this.cwd, path) ? relative(this.cwd, path) || "." : path;
  }

  displayReal(path: string): string {
    return this.display(this.respell(path));
  }

  /** Editors know a file under the folder as they named it, which may be through a link. */
  respell(path: string): string {
    return moved(path, this.real, this.folders);
  }

  unspell(path: string): string {
    return moved(path, this.folders, this.real);
  }
}

export function isHeadFile(path: string): boolean {
  return isGitHead(basename(path)) && !tryStat(path)?.isDirectory;
}

function moved(path: string, from: string[], to: string[]): string {
  if (from.every((root, index) => root === to[index])) return path;
  const index = from.findIndex((root) => isWithin(root, path));
  return index === -1 ? path : join(to[index], relative(from[index], path));
}

export function isWithin(folder: string, path: string): boolean {
  const route = relative(folder, path);
  return route !== ".." && !route.startsWith(`..${sep}`) && !isAbsolute(route);
}

/** Follows links, also in a path whose end does not exist yet or whose last link dangles. */
export function realPath(path: string, links = 0): string {
  try {
    return Deno.realPathSync(path);
  } catch {
    const parent = dirname(path);
    if (parent === path) return path;
    const here = join(realPath(parent, links), basename(path));
    const target = links < MAX_LINKS ? unlessThrown(() => Deno.readLinkSync(here)) : undefined;
    // Joined as text, so that the system resolves a `..` that follows a link.
    return target ? realPath(isAbsolute(target) ? target : `${dirname(here)}${sep}${target}`, links + 1) : here;
  }
}

/** The same text for every spelling of one folder. */
export function folderKey(path: string): string {
  const real = realPath(resolve(path));
  return Deno.build.os === "windows" ? real.toLowerCase() : real;
}

/** When a file is missing, pi tries these look-alike names for it. Older releases also drop a leading `@`. */
export function spellings(path: string): string[] {
  const forms = [path, path.replace(/[\u00A0\u2000-\u200A\u202F\u205F\u3000]/g, " ")].flatMap((text) => {
    const decomposed = text.normalize("NFD");
    const curly = (form: string): string => form.replaceAll("'", "\u2019");
    return [text, text.replace(/ (AM|PM)\./gi, "\u202F$1."), decomposed, curly(text), curly(decomposed)];
  });
  return [...new Set([...forms, path.replace(/^@/, "")])];
}

export function filePath(url: string): string | undefined {
  return unlessThrown(() => fileURLToPath(url));
}

/** Some editors encode nothing in a file's URI, so a `#`, `?` or `%` may be part of the name. The disk decides. */
export function attachedPath(uri: string): string | undefined {
  if (!uri.startsWith("file:")) return undefined;
  const bare = uri.replace(/(\?(symbol|column)=[^#]*)?(#L\d+([:-]L?\d+)?)?$/, "");
  const encoded = (characters: RegExp): string => bare.replace(characters, encodeURIComponent);
  const readings = [encoded(/[#?]/g), encoded(/[#?%]/g), bare].flatMap((form) => filePath(form) ?? []);
  return readings.find(exists) ?? readings[0];
}

/** On Windows, pi reads the drive in a path from Git Bash, WSL or Cygwin. */
export function nativeDrive(path: string, os: string = Deno.build.os): string {
  const match = os === "windows" ? path.match(/^\/(?:mnt\/|cygdrive\/)?([a-z])(?:\/(.*))?$/i) : null;
  return match ? `${match[1].toUpperCase()}:\\${(match[2] ?? "").replaceAll("/", "\\")}` : path;
}

/** Also true of a link that dangles. */
export function exists(path: string): boolean {
  return unlessThrown(() => Deno.lstatSync(path)) !== undefined;
}
