/** The files that make code run later, which the agent may not write unasked. @module */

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

function plainName(name: string): string {
  return name.toLowerCase().replace(/[. ]*(:.*)?$/, "");
}
