/** The files that make code run later, which the agent may not write unasked. @module */
import { dirname, join, resolve } from "node:path";
import { tryListDir, tryStat } from "../base/disk.ts";
import { unlessThrown } from "../base/failure.ts";

const NAMES = {
  "pi and Pier": ".pi .agents .pi-acp .pi-acp.yaml",
  "Git": ".git .gitconfig .gitmodules",
  "hook managers": ".husky .githooks .lefthook .lefthook.yml lefthook.yml lefthook.yaml lefthook-local.yml " +
    ".pre-commit-config.yaml .simple-git-hooks.json .overcommit.yml",
  "editors": ".vscode .idea .run .fleet .zed .devcontainer .dir-locals.el .nvim.lua .nvimrc .exrc .vimrc",
  "other agents": ".mcp.json .claude .cursor .codex .gemini",
  "shells": ".envrc .direnv .profile .bashrc .bash_profile .bash_login .bash_logout .bash_aliases .zshenv .zprofile " +
    ".zshrc .zlogin .zlogout .kshrc .cshrc config.fish .ripgreprc",
};
const PROTECTED = new Set(Object.values(NAMES).flatMap((names) => names.split(" ")));

/** Windows' short name for `.git`, and an editor's settings under any name. */
const OTHER_SPELLINGS = /^git~\d$|\.code-workspace$/;

/** For a file or a folder. Some file systems ignore case, and Windows what follows a colon and any final dots. */
export function isProtectedName(name: string): boolean {
  const plain = plainName(name);
  return PROTECTED.has(plain) || OTHER_SPELLINGS.test(plain);
}

/** With a file of this name, Git takes any folder for a repository, and obeys the `config` beside it. */
export function isGitHead(name: string): boolean {
  return plainName(name) === "head";
}

/** The protected links at the top of a root, the hooks that are links, and the folder that Git's settings name for hooks. */
export function protectedElsewhere(root: string): string[] {
  const linksIn = (folder: string): string[] =>
    tryListDir(folder).filter(({ isSymlink }) => isSymlink).map(({ name }) => name);
  let top = root;
  while (!tryStat(join(top, ".git")) && dirname(top) !== top) top = dirname(top);
  const hooks = join(top, ".git", "hooks");
  const settings = unlessThrown(() => Deno.readTextFileSync(join(top, ".git", "config"))) ?? "";
  return [
    ...linksIn(root).filter(isProtectedName).map((name) => join(root, name)),
    ...linksIn(hooks).map((name) => join(hooks, name)),
    ...settings.matchAll(/^\s*hooksPath\s*=\s*"?(.+?)"?\s*$/gim).map(([, folder]) => resolve(top, folder)),
  ];
}

function plainName(name: string): string {
  return name.toLowerCase().replace(/[. ]*(:.*)?$/, "");
}
