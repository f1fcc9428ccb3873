/** The roles that a subagent can be given, and what its own role makes of a session. @module */
import { join } from "node:path";
import { tryListDir } from "../../base/disk.ts";
import { messageOf, oneOf } from "../../base/failure.ts";
import { oneLine } from "../../base/text.ts";
import { READING_TOOLS } from "../../permissions/action.ts";
import type { Needs, Role } from "../../session/context.ts";
import type { Feature } from "../../session/feature.ts";

const BUILT_IN: Role[] = [{
  name: "explore",
  description: "finds things out, read-only",
  mode: "read-only",
  instructions: "You explore a project for another agent, and change nothing. Search widely, then read what matters. " +
    "Answer briefly with what you found, each fact with its path:line.",
}, {
  name: "review",
  description: "finds faults, read-only",
  mode: "read-only",
  instructions: "You review changes, and change nothing. Look for faults that their author would want to fix: wrong " +
    "results, lost data, security holes and broken callers. Read the code around a change before you judge it, and " +
    "leave out matters of taste. List the findings, the most serious first. Start each with its path:line, then say " +
    "what goes wrong and when. If there are none, say so.",
}];

export class Roles implements Feature {
  #roles = BUILT_IN;
  #usesProjectFiles = false;

  constructor(
    private readonly needs: Needs<"folders" | "out" | "self" | "workplace">,
    private readonly parent?: Roles,
  ) {}

  /** For the model to choose from. */
  get summary(): string {
    return this.#roles.map(({ name, description }) => `${name}: ${oneLine(description, 200)}`).join("; ");
  }

  /** For a subagent of this session, which gets no tool that this one's role lacks. */
  get(name: string | undefined): Role | undefined {
    const names = this.#roles.map((role) => role.name);
    const role = name ? this.#roles[names.indexOf(oneOf("the agent", name, names))] : undefined;
    const own = this.needs.self.role;
    if (!own?.tools) return role;
    const tools = own.tools.filter((tool) => role?.tools?.includes(tool) ?? true);
    return { name: own.name, description: "", instructions: "", ...role, tools };
  }

  needsTrust(): boolean {
    const { folders, workplace } = this.needs;
    return !this.#usesProjectFiles && this.#projectFiles.length > 0 && folders.trusts(workplace.project) !== false;
  }

  async setUp(): Promise<void> {
    const { folders, out, workplace } = this.needs;
    if (this.parent) return void (this.#roles = this.parent.#roles);
    const projectFiles = this.#projectFiles;
    this.#usesProjectFiles = projectFiles.length > 0 && folders.trusts(workplace.project) === true;
    const roles = new Map(BUILT_IN.map((role) => [role.name, role]));
    for (const path of [...filesIn(join(folders.agentDir, "agents")), ...this.#usesProjectFiles ? projectFiles : []]) {
      const { readRole } = await import("./role_files.ts");
      try {
        const role = readRole(path);
        if (role) roles.set(role.name, { ...role, mode: modeOf(role) });
      } catch (error) {
        out.notify("warning", `Cannot read the role ${path}`, oneLine(messageOf(error), 300));
      }
    }
    this.#roles = [...roles.values()];
  }

  loadout: Feature["loadout"] = () => {
    const { role } = this.needs.self;
    return role ? { sections: { role: role.instructions }, onlyTools: role.tools } : {};
  };

  /** A tool that calls others could reach one that the model is not offered. */
  veto(name: string): string | undefined {
    const { role } = this.needs.self;
    return role?.tools?.includes(name) === false ? `The role "${role.name}" does not have this tool` : undefined;
  }

  get #projectFiles(): string[] {
    const { project, remote } = this.needs.workplace;
    return remote ? [] : filesIn(join(project, ".pi", "agents"));
  }
}

function filesIn(folder: string): string[] {
  const entries = tryListDir(folder);
  const names = entries.filter(({ name, isDirectory }) => !isDirectory && /^[^.].*\.md$/i.test(name)).map(({ name }) =>
    name
  );
  return names.sort().map((name) => join(folder, name));
}

/** A role that replaces a built-in one stays read-only, as is one whose tools can do nothing else. */
function modeOf({ name, mode, tools }: Role): Role["mode"] {
  const onlyReads = BUILT_IN.some((role) => role.name === name) || tools?.every((tool) => READING_TOOLS.includes(tool));
  return onlyReads ? "read-only" : mode;
}
