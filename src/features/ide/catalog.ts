/** What Pier knows of the IDE's tools, over all releases. Old builds mark none as read-only, so this goes by name. @module */
import type { Input } from "../../channel/protocol.ts";
import type { CardKind } from "../../session/events.ts";

export const CAPABILITIES = ["read", "open", "edit", "create", "search", "inspect"] as const;
export type Capability = typeof CAPABILITIES[number];

export interface Known {
  kind: CardKind;
  title: string;
  /** For when the IDE gives no schema: `*` marks what is required, and `#`, `?` and `[]` a number, a flag and a list. */
  args: string;
  gives?: Capability[];
}

const SEARCH = "q* paths[] limit#";
const OLD_SEARCH = "directoryToSearch fileMask";
const row = (kind: CardKind, title: string, args = "", ...gives: Capability[]): Known => ({ kind, title, args, gives });

export const KNOWN_TOOLS: ReadonlyMap<string, Known> = new Map(Object.entries({
  read_file: row("read", "Read", "file_path* offset# limit#", "read"),
  get_file_text_by_path: row("read", "Read", "pathInProject* maxLinesCount#", "read"),
  list_directory_tree: row("read", "List", "directoryPath* maxDepth#"),
  get_all_open_file_paths: row("read", "List the open files"),
  open_file_in_editor: row("read", "Open", "filePath*", "open"),
  get_symbol_info: row("read", "Look up a symbol in", "filePath* line#* column#*"),
  analyze_calls: row("read", "Analyse the calls of", "symbolFqn* analysisKind*"),
  get_file_problems: row("read", "Inspect", "filePath* errorsOnly?", "inspect"),
  lint_files: row("read", "Inspect", "files[]* min_severity", "inspect"),
  get_project_modules: row("read", "List the modules"),
  get_project_dependencies: row("read", "List the dependencies"),
  get_repositories: row("read", "List the repositories"),
  git_status: row("read", "Git status", "includeUntracked? limit#"),
  get_run_configurations: row("read", "List the run configurations", "filePath"),
  search_text: row("search", "Search for", SEARCH, "search"),
  search_regex: row("search", "Search for the pattern", SEARCH, "search"),
  search_file: row("search", "Find the files", SEARCH),
  search_symbol: row("search", "Find the symbol", `${SEARCH} include_external?`),
  skill_search: row("search", "Search for", `mode* ${SEARCH}`),
  search_in_files_by_text: row("search", "Search for", `searchText* ${OLD_SEARCH}`, "search"),
  search_in_files_by_regex: row("search", "Search for the pattern", `regexPattern* ${OLD_SEARCH}`, "search"),
  find_files_by_glob: row("search", "Find the files", "globPattern*"),
  find_files_by_name_keyword: row("search", "Find the files", "nameKeyword*"),
  apply_patch: row("edit", "Patch", "input*", "edit", "create"),
  replace_text_in_file: row("edit", "Edit", "pathInProject* oldText* newText* replaceAll?", "edit"),
  create_new_file: row("edit", "Create", "pathInProject* text overwrite?", "create"),
  rename_refactoring: row("edit", "Rename", "pathInProject* symbolName* newName*"),
  reformat_file: row("edit", "Reformat", "files[]*"),
  build_project: row("execute", "Build the project", "rebuild? filesToRebuild[] timeout#"),
  execute_run_configuration: row("execute", "Run", "configurationName filePath line# waitForExit? timeout#"),
  execute_terminal_command: row("execute", "Run", "command* executeInShell? timeout#"),
}));

const DEBUGGER = /^(xdebug|jvm_debug)_/;
const DEBUGGER_READS =
  /^(xdebug|jvm_debug)_(get_debugger_status|list_breakpoints|get_threads|get_stack|get_frame_values|get_value_by_path)$/;
const PATH_ARGUMENT =
  /^(file_path|filePath|path|pathInProject|directoryPath|directoryToSearch|contextPath|files|filesToRebuild|\w+RelativeToProject)$/;
const LIST = { type: "array", items: { type: "string" } };
const TYPES = new Map<string, Input>([["#", { type: "integer" }], ["?", { type: "boolean" }], ["[]", LIST]]);

export const ROUTER = "execute_tool";

/** A name that Pier does not know may do anything. */
export function effectOf(tool: string): "read" | "edit" | "other" {
  const kind = KNOWN_TOOLS.get(tool)?.kind;
  if (kind === "read" || kind === "search" || DEBUGGER_READS.test(tool)) return "read";
  return kind === "edit" ? "edit" : "other";
}

/** The router would get round every rule here, and the debugger's many tools would crowd the model's context. */
export function isHidden(tool: string, extra: string[]): boolean {
  const named = extra.some((name) => name === tool || (name.endsWith("*") && tool.startsWith(name.slice(0, -1))));
  return !named && (tool === ROUTER || DEBUGGER.test(tool));
}

export function pathArguments(input: Input): string[] {
  return Object.entries(input).flatMap(([name, value]) => PATH_ARGUMENT.test(name) ? [value].flat() : [])
    .filter((value) => typeof value === "string");
}

/** A schema for a tool behind the router, which gives only names. */
export function assumedSchema(tool: string, available: string[]): Input {
  // The release that brought `apply_patch` also changed these two.
  const older = available.includes("apply_patch")
    ? undefined
    : { read_file: "file_path* start_line# max_lines#", reformat_file: "path*" }[tool];
  const args = [...(older ?? KNOWN_TOOLS.get(tool)?.args ?? "").matchAll(/(\w+)([^\s*]*)(\*?)/g)];
  const properties = Object.fromEntries(args.map(([, name, type]) => [name, TYPES.get(type) ?? { type: "string" }]));
  return { type: "object", properties, required: args.filter(([, , , star]) => star).map(([, name]) => name) };
}
