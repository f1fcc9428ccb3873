/** Asks Git about a working tree, without changing it. @module */
import { userEnvironment } from "../pi/environment.ts";

/** Gives Git's output, or `undefined` if there is no Git or no repository. */
export async function git(cwd: string, args: string[], signal?: AbortSignal): Promise<string | undefined> {
  try {
    const { success, stdout } = await new Deno.Command("git", {
      // A repository's own settings could name a program to run.
      args: ["--no-optional-locks", "-c", "core.fsmonitor=false", "-c", "core.quotePath=false", ...args],
      cwd,
      clearEnv: true,
      env: userEnvironment(),
      stdin: "null",
      stderr: "null",
      signal,
    }).output();
    return success ? new TextDecoder().decode(stdout) : undefined;
  } catch {
    return undefined;
  }
}

/** The working tree's changes as a patch, or only the staged ones. */
export async function gitDiff(cwd: string, which: "all" | "staged", signal: AbortSignal): Promise<string | undefined> {
  const diff = [
    "diff",
    "--no-ext-diff",
    "--no-textconv",
    "--no-color",
    "--no-renames",
    "--relative",
    "--src-prefix=a/",
    "--dst-prefix=b/",
  ];
  // A repository without a commit has no HEAD.
  return (which === "all" ? await git(cwd, [...diff, "HEAD", "--"], signal) : undefined) ??
    await git(cwd, [...diff, "--cached"], signal);
}

export async function untrackedFiles(cwd: string, signal?: AbortSignal): Promise<string[]> {
  return (await git(cwd, ["ls-files", "--others", "--exclude-standard", "-z"], signal) ?? "").split("\0").slice(0, -1);
}
