/** Asks Git about a working tree, without changing it. @module */
import { stat } from "../base/disk.ts";
import { userEnvironment } from "../base/environment.ts";
import { Failure, messageOf } from "../base/failure.ts";
import { oneLine } from "../base/text.ts";

/** Gives Git's output. Any failure is thrown, in Git's own words. */
export async function git(cwd: string, args: string[], signal?: AbortSignal): Promise<string> {
  const command = new Deno.Command("git", {
    // A repository's own settings could name a program to run.
    args: ["--no-optional-locks", "-c", "core.fsmonitor=false", "-c", "core.quotePath=false", ...args],
    cwd,
    clearEnv: true,
    env: { ...userEnvironment(), LANGUAGE: "en" },
    stdin: "null",
    signal,
  });
  const { success, code, stdout, stderr } = await Promise.try(() => command.output()).catch((error) => {
    const missing = stat(cwd) ? "it is not installed, or not on PATH" : `the folder "${cwd}" is not on this machine`;
    throw new Failure(
      "refused",
      `Cannot run Git: ${error instanceof Deno.errors.NotFound ? missing : messageOf(error)}`,
    );
  });
  signal?.throwIfAborted();
  if (success) return new TextDecoder().decode(stdout);
  const words = oneLine(new TextDecoder().decode(stderr), 500) || `it exited with code ${code}`;
  throw new Failure("refused", `Cannot run "git ${args[0]}": ${words}`, { exitCode: code });
}

/** Where a folder lies in its working tree, with a final slash unless it is the top. `undefined` if it is in none. */
export async function placeInRepository(cwd: string, signal?: AbortSignal): Promise<string | undefined> {
  try {
    return (await git(cwd, ["rev-parse", "--show-prefix"], signal)).slice(0, -1);
  } catch (error) {
    if (!/not a git repository \(or any/i.test(messageOf(error))) throw error;
  }
}

/** The working tree's changes as a patch, or only the staged ones. */
export async function gitDiff(cwd: string, which: "all" | "staged", signal: AbortSignal): Promise<string> {
  const plain = ["--no-ext-diff", "--no-textconv", "--no-color", "--no-renames"];
  const names = ["--relative", "--src-prefix=a/", "--dst-prefix=b/"];
  const against = which === "all" && await hasCommits(cwd, signal) ? ["HEAD", "--"] : ["--cached"];
  return await git(cwd, ["diff", ...plain, ...names, ...against], signal);
}

export async function untrackedFiles(cwd: string, signal?: AbortSignal): Promise<string[]> {
  return (await git(cwd, ["ls-files", "--others", "--exclude-standard", "-z"], signal)).split("\0").slice(0, -1);
}

export async function recentSubjects(cwd: string, signal: AbortSignal): Promise<string> {
  if (!await hasCommits(cwd, signal)) return "";
  return await git(cwd, ["log", "--no-show-signature", "-10", "--format=%s"], signal);
}

async function hasCommits(cwd: string, signal: AbortSignal): Promise<boolean> {
  try {
    return Boolean(await git(cwd, ["rev-parse", "--quiet", "--verify", "HEAD"], signal));
  } catch (error) {
    if (error instanceof Failure && error.data?.exitCode === 1) return false;
    throw error;
  }
}
