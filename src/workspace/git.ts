/** Asks Git about a working tree, without changing it. @module */
import { Buffer } from "node:buffer";
import { ignore } from "../base/async.ts";
import { stat } from "../base/disk.ts";
import { userEnvironment } from "../base/environment.ts";
import { Failure, messageOf } from "../base/failure.ts";
import { oneLine } from "../base/text.ts";

export interface GitOptions {
  input?: string;
  env?: Record<string, string>;
  /** Exit codes that are answers, not failures. */
  may?: number[];
  signal?: AbortSignal;
}

/** These would point Git at another repository than the folder's. */
const PLACES = /^GIT_(DIR|WORK_TREE|INDEX_FILE|COMMON_DIR|OBJECT_DIRECTORY|\w+_PATHSPECS)$/;
const LIMIT_MS = 60_000;
/** Whatever the user's settings say, a patch runs no program and has paths from the folder. */
export const PLAIN_DIFF: string[] =
  "--no-ext-diff --no-textconv --no-color --no-renames --relative --src-prefix=a/ --dst-prefix=b/".split(" ");

/** Gives Git's output. Any failure is thrown, in Git's own words. */
export async function git(cwd: string, args: string[], options?: GitOptions): Promise<string> {
  return (await gitBytes(cwd, args, options)).toString();
}

export async function gitBytes(cwd: string, args: string[], options: GitOptions = {}): Promise<Buffer> {
  const { input, env, may = [], signal } = options;
  const inherited = Object.entries(userEnvironment()).filter(([name]) => !PLACES.test(name));
  const command = new Deno.Command("git", {
    // A repository's own settings could name a program to run, also one that fetches a missing object.
    args: ["--no-optional-locks", "-c", "core.fsmonitor=false", "-c", "core.quotePath=false", ...args],
    cwd,
    clearEnv: true,
    env: { ...Object.fromEntries(inherited), LANGUAGE: "en", GIT_ALLOW_PROTOCOL: "none", ...env },
    stdin: input === undefined ? "null" : "piped",
    stdout: "piped",
    stderr: "piped",
    signal: signal ?? AbortSignal.timeout(LIMIT_MS),
  });
  const child = await Promise.try(() => command.spawn()).catch((error) => {
    const missing = stat(cwd) ? "it is not installed, or not on PATH" : `the folder "${cwd}" is not on this machine`;
    const cause = error instanceof Deno.errors.NotFound ? missing : messageOf(error);
    throw new Failure("refused", `Cannot run Git: ${cause}`);
  });
  // If Git stops reading, its exit tells why.
  if (input !== undefined) new Blob([input]).stream().pipeTo(child.stdin).catch(ignore);
  const { success, code, stdout, stderr } = await child.output();
  signal?.throwIfAborted();
  if (success || may.includes(code)) return Buffer.from(stdout.buffer, stdout.byteOffset, stdout.length);
  const words = oneLine(new TextDecoder().decode(stderr), 500) || `it exited with code ${code}`;
  throw new Failure("refused", `Cannot run "git ${args[0]}": ${words}`);
}

/** Where a folder lies in its working tree, with a final slash unless it is the top. `undefined` if it is in none. */
export async function placeInRepository(cwd: string, signal?: AbortSignal): Promise<string | undefined> {
  try {
    return (await git(cwd, ["rev-parse", "--show-prefix"], { signal })).slice(0, -1);
  } catch (error) {
    if (!/not a git repository \(or any/i.test(messageOf(error))) throw error;
  }
}

/** The working tree's changes as a patch, or only the staged ones. */
export async function gitDiff(cwd: string, which: "all" | "staged", signal: AbortSignal): Promise<string> {
  const base = which === "all" ? await uncommitted(cwd, signal) : "--cached";
  return await git(cwd, ["diff", ...PLAIN_DIFF, base, "--"], { signal });
}

/** What to compare with for all that is not committed. Before the first commit, that is the empty tree. */
export async function uncommitted(cwd: string, signal: AbortSignal): Promise<string> {
  if (await hasCommits(cwd, signal)) return "HEAD";
  return (await git(cwd, ["hash-object", "-t", "tree", "--stdin"], { input: "", signal })).trim();
}

export async function untrackedFiles(cwd: string, signal?: AbortSignal): Promise<string[]> {
  return splitList(await git(cwd, ["ls-files", "--others", "--exclude-standard", "-z"], { signal }));
}

export async function recentSubjects(cwd: string, signal: AbortSignal): Promise<string> {
  if (!await hasCommits(cwd, signal)) return "";
  return await git(cwd, ["log", "--no-show-signature", "-10", "--format=%s"], { signal });
}

/** For what Git prints with `-z`. */
export function splitList(output: string): string[] {
  return output.split("\0").slice(0, -1);
}

async function hasCommits(cwd: string, signal: AbortSignal): Promise<boolean> {
  return (await gitBytes(cwd, ["rev-parse", "--quiet", "--verify", "HEAD"], { signal, may: [1] })).length > 0;
}
