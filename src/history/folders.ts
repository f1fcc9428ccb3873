/** Where pi keeps sessions, worked out without starting it. @module */
import { dirname, join, resolve } from "node:path";
import { expandHome, listDir, readJson, statePath } from "../base/disk.ts";
import { homeDir } from "../base/environment.ts";
import { folderKey, isWithin, realPath } from "../workspace/roots.ts";

interface Settings {
  sessionDir?: unknown;
  defaultProjectTrust?: string;
}

export class SessionFolders {
  readonly agentDir: string;
  readonly #chosen?: string;
  readonly #approved?: boolean;

  /** @param piArgs The options that the user passes on to pi. */
  constructor(piArgs: string[]) {
    const option = (name: string): string | undefined =>
      piArgs.includes(name) ? piArgs[piArgs.lastIndexOf(name) + 1] : undefined;
    const agentDir = option("--agent-dir") || Deno.env.get("PI_CODING_AGENT_DIR");
    this.agentDir = agentDir ? resolve(expandHome(agentDir)) : join(homeDir(), ".pi", "agent");
    this.#chosen = option("--session-dir") || Deno.env.get("PI_CODING_AGENT_SESSION_DIR") || undefined;
    const approval = piArgs.findLast((arg) => ["--approve", "-a", "--no-approve", "-na"].includes(arg));
    this.#approved = approval === undefined ? undefined : ["--approve", "-a"].includes(approval);
  }

  /** The folder whose subfolders hold each project's sessions by default. */
  get defaultRoot(): string {
    return join(this.agentDir, "sessions");
  }

  /** Whether `--approve` or `--no-approve` has settled trust for this run. */
  get trustIsForced(): boolean {
    return this.#approved !== undefined;
  }

  /** `undefined` if the user has yet to say. */
  trusts(cwd: string): boolean | undefined {
    const usual = (): unknown => readJson<Settings>(join(this.agentDir, "settings.json"))?.defaultProjectTrust;
    return this.#approved ?? this.savedTrust(cwd) ?? { always: true, never: false }[String(usual())];
  }

  /** Where a new session of this project goes. pi would obey an untrusted project's setting; we do not. */
  forProject(cwd: string): string {
    const global = readJson<Settings>(join(this.agentDir, "settings.json"));
    const project = readJson<Settings>(join(cwd, ".pi", "settings.json"));

    const setting = this.#chosen ?? (project?.sessionDir && this.trusts(cwd) ? project : global)?.sessionDir;
    const real = realPath(cwd);
    return setting && typeof setting === "string" ? resolve(real, expandHome(setting)) : this.defaultFor(real);
  }

  defaultFor(cwd: string): string {
    return join(this.defaultRoot, `--${cwd.replace(/^[/\\]/, "").replace(/[/\\:]/g, "-")}--`);
  }

  defaults(): string[] {
    return listDir(this.defaultRoot).filter((entry) => !entry.isFile).map(({ name }) => join(this.defaultRoot, name));
  }

  /** The folders that settings name, for the given projects and for those that the user has trusted. */
  configured(projects: Iterable<string>): string[] {
    const trusted = Object.entries(this.#trustStore()).filter(([, yes]) => yes).map(([folder]) => folder);
    return [homeDir(), ...trusted, ...projects].map((cwd) => this.forProject(cwd))
      .filter((folder) => dirname(folder) !== this.defaultRoot);
  }

  /** The answer in pi's trust store for this folder, or else for the nearest one above it. */
  savedTrust(cwd: string): boolean | undefined {
    const keyOf = (path: string): string => Deno.build.os === "windows" ? path.toLowerCase() : path;
    const answers = new Map(Object.entries(this.#trustStore()).map(([path, answer]) => [keyOf(path), answer]));
    for (let folder = folderKey(cwd);; folder = dirname(folder)) {
      const answer = answers.get(folder);
      if (typeof answer === "boolean") return answer;
      if (dirname(folder) === folder) return undefined;
    }
  }

  #trustStore(): Record<string, boolean | null> {
    return readJson(join(this.agentDir, "trust.json")) ?? {};
  }
}

/** Holds a session's subagents and task logs, one level too deep for pi or us to list. */
export function sideFolder(sessionFile: string, sessionId: string): string {
  return join(dirname(sessionFile), ".pier", checkedId(sessionId));
}

/** A new name for a folder that pi works in when it cannot work in the editor's. */
export function newScratchFolder(): string {
  return join(realPath(statePath("scratch")), crypto.randomUUID());
}

export function isScratch(folder: string): boolean {
  return folder.includes("scratch") && dirname(folder) === realPath(statePath("scratch")) &&
    isWithin(dirname(folder), resolve(folder)) && /^[\da-f-]{36}$/.test(folder.slice(-36));
}

/** pi's own rule for ids, which also makes one safe as a file name. */
export function isSessionId(id: string): boolean {
  return /^[a-z\d]([\w.-]{0,200}[a-z\d])?$/i.test(id);
}

export function checkedId(id: string): string {
  if (!isSessionId(id)) throw new Error(`Cannot use ${JSON.stringify(id)} as an id`);
  return id;
}
