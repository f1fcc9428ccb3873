/** The changes that a user means by a branch, a commit or nothing. @module */
import { Failure } from "../base/failure.ts";
import { git, PLAIN_DIFF, splitList, uncommitted, untrackedFiles } from "./git.ts";

export interface Revision {
  /** Completes "Review …". */
  title: string;
  /** Paths from the folder that was asked about: those in the patch, and those that Git does not track. */
  changed: string[];
  added: string[];
  /** A line that prints the patch. */
  command: string;
  patch(without: string[]): Promise<string>;
}

/** Against a branch, that is all that differs from where the two parted, committed or not. */
export async function revisionOf(cwd: string, name: string, signal: AbortSignal): Promise<Revision> {
  const { title, args: [verb, ...range] } = await meaningOf(cwd, name, signal);
  const run = (options: string[], paths: string[] = []): Promise<string> =>
    git(cwd, [verb, ...PLAIN_DIFF, ...options, ...range, "--", ".", ...paths], { signal });
  return {
    title,
    changed: splitList(await run(["--name-only", "-z"])),
    added: verb === "diff" ? await untrackedFiles(cwd, signal) : [],
    command: ["git", verb, ...range].join(" "),
    patch: (without) => run([], without.map((path) => `:(exclude,literal)${path}`)),
  };
}

async function meaningOf(cwd: string, name: string, signal: AbortSignal): Promise<{ title: string; args: string[] }> {
  const ask = async (...args: string[]): Promise<string> => (await git(cwd, args, { signal, may: [1] })).trim();
  if (!name) return { title: "the uncommitted changes", args: ["diff", await uncommitted(cwd, signal)] };
  const resolved = (...args: string[]): Promise<string> => ask("rev-parse", "--quiet", "--verify", ...args);
  const commit = name.startsWith("-") ? "" : await resolved(`${name}^{commit}`);
  if (!/^[\da-f]+$/.test(commit)) throw new Failure("invalid", `Cannot find a branch or a commit named "${name}"`);

  const isBranch = !/^(HEAD|@)$/.test(name) &&
    /^refs\/(heads|remotes)\//.test(await resolved("--symbolic-full-name", name));
  if (!isBranch) {
    const args = ["show", "--format=", "--no-show-signature", "--diff-merges=first-parent", commit];
    return { title: `the commit ${commit.slice(0, 10)}`, args };
  }
  const base = await ask("merge-base", commit, "HEAD");
  if (!base) throw new Failure("invalid", `Cannot compare with "${name}" as it shares no history with this branch`);
  return { title: `the changes against ${name}`, args: ["diff", base] };
}
