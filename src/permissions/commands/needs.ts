/** The commands that plainly cannot work inside the sandbox, and are asked about before they run. @module */

interface Need {
  /** Completes "It has to run outside the sandbox, as …". */
  why: string;
  commands: string[];
  /** A line that starts a job of its own may mean that job. */
  unlessOwnJob?: boolean;
}

const NEEDS: Need[] = [
  {
    why: "it changes the repository",
    commands: [
      "git (add|am|bisect|branch|checkout|cherry-pick|clean|clone|commit|fetch|gc|init|lfs|merge|mv|notes|prune|pull|push|" +
      "rebase|reflog|remote|reset|restore|revert|rm|sparse-checkout|stash|switch|tag|update-index|update-ref|worktree)",
      "git submodule (add|deinit|init|sync|update)",
      String.raw`git config( --\w+)? [^-\s]\S* \S+`,
      "(npm|pnpm|yarn) version [a-z0-9.]+",
    ],
  },
  {
    why: "it installs packages",
    commands: [
      "(npm|pnpm|yarn|bun) (i|install|ci|add|update|up|upgrade|remove|rm|uninstall|link|rebuild|dedupe)",
      "yarn$",
      String
        .raw`(pip3?|python[\d.]* -m pip|uv pip|pipx|conda|gem|bundle|poetry|composer) (install|uninstall|sync|add|require)`,
      "uv (sync|add|remove|lock|venv|tool install)",
      "cargo (install|fetch|add|update)",
      "go (get|install|mod (download|tidy))",
    ],
  },
  {
    why: "it needs your logins",
    commands: [
      "(npm|pnpm|yarn|bun|cargo|uv|poetry) (publish|login)",
      "(npm|pnpm|yarn|bun) run (publish|deploy|release)",
      "ssh|scp|sftp|gh|glab|aws|gcloud|az|kubectl|helm|sudo|su|doas",
    ],
  },
  {
    why: "it starts a server for you to reach",
    commands: [
      String.raw`(npm|pnpm|yarn|bun)( run)? (dev|start|serve|preview|storybook)(:\S+)?`,
      "vite$|(vite|next|nuxt|astro|ng|webpack) (dev|serve|start|preview)",
      String.raw`python[\d.]* (-m (http\.server|uvicorn|flask run)|manage\.py runserver)`,
      "uvicorn|gunicorn|flask run|streamlit run|rails s(erver)?|hugo server|mkdocs serve",
      String.raw`(gradlew?|mvnw?)( \S+)* (bootRun|spring-boot:run|quarkus:dev|quarkusDev)`,
    ],
  },
  {
    why: "it talks to other programs on this machine",
    commands: [
      "docker|docker-compose|podman|systemctl|launchctl|apt|apt-get|brew|open|xdg-open|code|idea|zed|tmux|adb",
    ],
  },
  {
    why: "it talks to other programs on this machine",
    commands: [
      "ps|pgrep|kill|pkill|killall|lsof|ss|netstat|psql|mysql|redis-cli|mongosh",
      String.raw`(curl|wget|nc) .*\b(localhost|127\.0\.0\.1|0\.0\.0\.0)\b\S*`,
    ],
    unlessOwnJob: true,
  },
];

const TESTS = NEEDS.map((need) => ({ ...need, test: new RegExp(`^(${need.commands.join("|")})( |$)`, "s") }));

/** @param forms The command as text, and each that it may launch. */
export function needOf(forms: string[], hasJobs: boolean): string | undefined {
  return TESTS.find(({ test, unlessOwnJob }) => !(unlessOwnJob && hasJobs) && forms.some((form) => test.test(form)))
    ?.why;
}

/** Inside, Gradle has to start its daemon for every build. */
export function isFasterOutside(program: string): boolean {
  return /(^|\/)gradlew?$/.test(program);
}
