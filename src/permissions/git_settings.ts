/** Whether a repository's own settings would have one of Git's reads run a program. The user's settings are their own. @module */
import { join, resolve } from "node:path";
import { stat } from "../base/disk.ts";
import { git } from "../workspace/git.ts";
import { expandGlob } from "../workspace/glob.ts";

const PROGRAM_KEYS = [
  /^core\.(fsmonitor|pager|alternaterefscommand)$/,
  /^pager\./,
  /^diff\.(external|.+\.(command|textconv))$/,
  /^filter\..+\.(clean|smudge|process)$/,
  /^gpg\.(.+\.)?program$/,
  /^merge\..+\.driver$/,
  /^hook\..+\.command$/,
];
/** These run when a read has to fetch an object that a partial clone lacks. */
const FETCHING_KEYS =
  /^(core\.(sshcommand|gitproxy|askpass)|remote\..+\.(uploadpack|vcs)|credential\.(.+\.)?helper|protocol\.(.+\.)?allow)$/;
const PARTIAL_CLONE = /^(extensions\.partialclone|remote\..+\.promisor)$/;
/** A switch names no program, and Git LFS's own filter is no project's choice. */
const HARMLESS_VALUE = /^(true|false|yes|no|on|off|0|1|git-lfs (clean -- %f|smudge -- %f|filter-process)|)$/i;

/** Gives the name of the setting or the hook. */
export async function programNamedIn(cwd: string): Promise<string | undefined> {
  const run = (args: string[]): Promise<string> => git(cwd, args, { may: [1, 128] });
  const [places, listing] = await Promise.all([
    run(["rev-parse", "--git-path", "modules", "--git-path", "hooks/post-index-change"]),
    run(["config", "--list", "--show-scope", "-z"]),
  ]);
  const [modules, hook] = places.split("\n").map((path) => path && resolve(cwd, path));
  if (hook && stat(hook)) return "the post-index-change hook";

  const own = listing.matchAll(/(\w+)\0([^\0]*)\0/g).filter(([, scope]) => scope === "local" || scope === "worktree");
  const settings = [...own.map(([, , setting]) => setting)];
  // A read of the repository goes into its submodules too.
  for (const depth of modules && stat(modules) ? ["*", "*/*", "*/*/*"] : []) {
    for (const file of expandGlob(`${depth}/config`, modules, true) ?? []) {
      const listing = await run(["config", "--list", "--includes", "-z", "--file", join(modules, file)]);
      settings.push(...listing.split("\0"));
    }
  }
  const pairs = settings.map((setting) => setting.split(/\n(.*)/s));
  const keys = pairs.some(([key]) => PARTIAL_CLONE.test(key)) ? [...PROGRAM_KEYS, FETCHING_KEYS] : PROGRAM_KEYS;
  return pairs.find(([key, value = ""]) => keys.some((pattern) => pattern.test(key)) && !HARMLESS_VALUE.test(value))
    ?.[0];
}
