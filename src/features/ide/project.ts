/** The IDE as this session's project sees it: which tools it has, and calls to them that cannot reach another project. @module */
import { relative, resolve } from "node:path";
import type { CallToolResult, Tool } from "@modelcontextprotocol/client";
import { Failure, unlessThrown } from "../../base/failure.ts";
import type { Input } from "../../channel/protocol.ts";
import { textOf } from "../../history/summary.ts";
import type { Needs } from "../../session/context.ts";
import { folderKey, isWithin, realPath } from "../../workspace/roots.ts";
import type { Caller, CallOptions } from "../mcp/caller.ts";
import type { Connection } from "../mcp/connection.ts";
import { assumedSchema, CAPABILITIES, type Capability, KNOWN_TOOLS, ROUTER } from "./catalog.ts";
import { declaredRoot } from "./descriptor.ts";

/** What the IDE's code needs of a session. */
export type IdeParts = Caller & Needs<"cards" | "conversation" | "edits" | "out" | "workplace">;

/** Rider has its own name for the first. */
const PROJECT_ARGUMENTS = ["projectPath", "rootFolder"];
const PROBES = ["get_all_open_file_paths", "get_project_modules", "get_repositories"];
const PATCH_HELP =
  ' The input is "*** Begin Patch", then "*** Add File: path" with "+" lines, "*** Update File: path" ' +
  'with "@@" hunks of " ", "-" and "+" lines, or "*** Delete File: path", then "*** End Patch".';

export class IdeProject {
  /** Where the IDE's relative paths start. */
  root: string;
  /** Without the argument that picks the project. */
  tools: Tool[] = [];
  #routed = false;
  /** The server's own list that `tools` was made from. */
  #source?: Tool[];

  private constructor(readonly connection: Connection, cwd: string) {
    this.root = declaredRoot(connection.server) ?? cwd;
  }

  /** Asks the IDE afresh. Throws, with the cause, if it cannot serve this folder. */
  static async find(connection: Connection, cwd: string, options: CallOptions): Promise<IdeProject> {
    const project = new IdeProject(connection, cwd);
    await project.#readCatalog(options);
    await project.#locate(cwd, options);
    return project;
  }

  /** Whether the connection still has the tools that this was made from. */
  get current(): boolean {
    return this.connection.tools === this.#source;
  }

  get lacks(): Capability[] {
    return CAPABILITIES.filter((capability) => !this.toolFor(capability));
  }

  has(tool: string): boolean {
    return this.tools.some(({ name }) => name === tool);
  }

  toolFor(capability: Capability): string | undefined {
    return KNOWN_TOOLS.entries().find(([name, { gives }]) => gives?.includes(capability) && this.has(name))?.[0];
  }

  resolve(path: string): string {
    return resolveFrom(this.root, path);
  }

  relative(path: string): string {
    return relative(realPath(this.root), realPath(path)).replaceAll("\\", "/");
  }

  /** The model's own choice of project is dropped, since it would outrank the chat's. */
  async call(tool: string, given: Input, options: CallOptions, projectPath = this.root): Promise<CallToolResult> {
    const input = withoutProject(given);
    const direct = !this.#routed || tool === ROUTER;
    const name = direct ? tool : ROUTER;
    const properties = this.#source?.find((other) => other.name === name)?.inputSchema.properties ?? {};
    const pin = { [PROJECT_ARGUMENTS.find((key) => key in properties) ?? PROJECT_ARGUMENTS[0]]: projectPath };
    const own = direct ? input : { command: routerCommand(tool, input) };
    return await this.connection.call(name, { ...own, ...pin }, options);
  }

  async #readCatalog(options: CallOptions): Promise<void> {
    const listed = this.#source = this.connection.tools;
    this.tools = listed.map(({ inputSchema: { properties = {}, required, ...schema }, ...tool }) => ({
      ...tool,
      inputSchema: {
        ...schema,
        properties: withoutProject(properties),
        required: required?.filter((name) => !PROJECT_ARGUMENTS.includes(name)),
      },
    }));
    this.#routed = listed.length === 1 && listed[0].name === ROUTER;
    if (!this.#routed) return;
    // The router names its tools only when asked for one that it lacks.
    const refusal = textOf((await this.call(ROUTER, { command: "list_tool_names" }, options)).content);
    const names = refusal.match(/Available tools:([^]*)/)?.[1].match(/\w+/g) ?? [];
    if (names.length === 0) throw new Failure("refused", `it did not name its tools: ${refusal}`);
    for (const name of names.filter((name) => KNOWN_TOOLS.has(name))) {
      const description = `${name.replaceAll("_", " ")}, in the IDE.${name === "apply_patch" ? PATCH_HELP : ""}`;
      this.tools.push({ name, description, inputSchema: assumedSchema(name, names) as Tool["inputSchema"] });
    }
  }

  async #locate(cwd: string, options: CallOptions): Promise<void> {
    const holdsCwd = (root: string): boolean => isWithin(folderKey(root), folderKey(cwd));
    const declared = declaredRoot(this.connection.server) !== undefined;
    if (declared && !holdsCwd(this.root)) throw new Failure("refused", `it has another project open, ${this.root}`);
    const probe = PROBES.find((tool) => this.has(tool));
    if (!probe) return;
    // Asked for a project that it does not have, the IDE lists those that it has.
    const { content } = await this.call(probe, {}, options, declared ? this.root : resolve("/", crypto.randomUUID()));
    const listed = textOf(content).match(/Currently open projects: (\{.*\})/)?.[1];
    if (!listed) return;
    const open: string[] = JSON.parse(listed).projects.map(({ path }: { path: string }) => path);
    const [innermost] = open.filter(holdsCwd).sort((a, b) => b.length - a.length);
    if (!innermost) throw new Failure("refused", ["it has another project open", ...open].join(", "));
    this.root = innermost;
  }
}

function withoutProject<T>(values: Record<string, T>): Record<string, T> {
  return Object.fromEntries(Object.entries(values).filter(([name]) => !PROJECT_ARGUMENTS.includes(name)));
}

/** The IDE takes either kind of slash, and folds `..` before it looks at the disk. */
export function resolveFrom(root: string, path: string): string {
  return resolve(root, path.replaceAll("\\", "/"));
}

/** An IDE's result as data, whether it came structured or, through the router, as text. */
export function dataOf<T>({ content, structuredContent }: CallToolResult): T | undefined {
  return structuredContent as T ?? unlessThrown(() => JSON.parse(textOf(content)));
}

/** The router splits at spaces and honours both kinds of quote. Whether it has escapes is not known, so none is relied on. */
function routerCommand(tool: string, input: Input): string {
  const given = Object.entries(input).filter(([, value]) => value !== undefined && value !== null);
  const words = given.map(([name, value]) => {
    const text = typeof value === "string" ? value : JSON.stringify(value);
    if (/^\w+$/.test(name) && !/\\(['"]|$)|^--/.test(text)) return `--${name} '${text.replaceAll("'", `'"'"'`)}'`;
    const remedy = 'avoid a backslash before a quote or at the end, and "--" at the start';
    throw new Failure("refused", `Cannot pass "${name}" safely through the IDE's router: ${remedy}`);
  });
  return [tool, ...words].join(" ");
}
