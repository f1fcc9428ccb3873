/** Says what a call to one of pi's tools, or an extension's, would do. @module */
import { basename, dirname, isAbsolute, join, sep } from "node:path";
import { type AdapterCalls, SHELL_TOOLS } from "../channel/protocol.ts";
import type { ParamsOf } from "../channel/peer.ts";
import { isWithin, nativeDrive, realPath, type Roots, spellings } from "../workspace/roots.ts";
import { type Access, editAccess, toolAccess } from "./modes.ts";
import type { Session } from "../session/session.ts";
import { shellAccess } from "./command_line.ts";

export type GatedCall = ParamsOf<AdapterCalls["gate"]>;

export const READING_TOOLS: readonly string[] = ["read", "grep", "find", "ls"];
export const EDITING_TOOLS: readonly string[] = ["edit", "write"];

/** Each call that these make is judged by itself. */
const DISPATCHING_TOOLS = ["tool_search", "codemode"];
const OVERFLOW_LOG = /^pi-(bash|powershell|output|mcp|codemode)-[\w-]+\.\w+$/;

export function accessOf(
  session: Session,
  { name, input, builtin, readOnlyHint }: Omit<GatedCall, "id" | "hosted">,
): Access {
  const { roots } = session;
  if (SHELL_TOOLS.includes(name) && typeof input.command === "string") {
    return commandAccess(session, name, input.command);
  }
  if (READING_TOOLS.includes(name)) {
    const paths = meanings(roots, typeof input.path === "string" ? input.path : ".");
    // A pattern can name a folder too.
    const escapes = [input.glob, name === "find" && input.pattern].some((glob) =>
      typeof glob === "string" && /(^|[\\/])\.\.([\\/]|$)/.test(glob)
    );
    if (!escapes && paths.every((path) => isReadable(session, path))) return toolAccess(name, "read");
    const folder = name === "read" ? dirname(realPath(paths[0])) : realPath(paths[0]);
    // A search also reads every folder below.
    const verb = ["grep", "find"].includes(name) ? "search" : "read";
    const approval = { label: `${verb}ing in ${folder}`, keys: [`${verb} ${folder}`], askAnyway: escapes };
    return { effect: "read_outside", approval };
  }
  if (EDITING_TOOLS.includes(name) && typeof input.path === "string") {
    return editAccess(name, meanings(roots, input.path).every((path) => roots.allowsEdit(path)));
  }
  const reads = (builtin && DISPATCHING_TOOLS.includes(name)) ||
    (readOnlyHint && (builtin || name.startsWith("mcp__")));
  return toolAccess(name, reads ? "read" : "other");
}

export function commandAccess(session: Session, tool: string, line: string): Access {
  const named = new Set<string>();
  const access = shellAccess(tool, line, (spelled, purpose) => {
    const word = tool === "bash" ? nativeDrive(spelled) : spelled;
    // Not normalised, since the system takes `..` from where a link leads.
    const path = realPath(isAbsolute(word) ? word : `${session.roots.cwd}${sep}${word}`);
    named.add(path);
    return purpose === "read" ? isReadable(session, path) : session.roots.allowsEdit(path);
  });
  return access.effect === "read" ? { ...access, reads: [...named].filter(exists) } : access;
}

/** Inside the roots, or one of the files that pi itself points the model to. */
export function isReadable(session: Session, path: string): boolean {
  if (session.roots.contains(path)) return true;
  const real = realPath(path);
  const { packageDir } = session.pi.info;
  const folders = [
    ...["README.md", "docs", "examples"].map((name) => join(packageDir, name)),
    ...skillPlaces(session),
  ];
  return folders.some((folder) => isWithin(realPath(folder), real)) ||
    (OVERFLOW_LOG.test(basename(real)) && dirname(real) === realPath(process.getBuiltinModule("node:os").tmpdir()));
}

/** Each loaded skill's folder, or just its file when it has no folder of its own. */
export function skillPlaces({ pi }: Session): string[] {
  return pi.info.resources.skills.map((file) => basename(file) === "SKILL.md" ? dirname(file) : file);
}

/** Every file that pi might take a path to mean. A look-alike counts only once it exists. */
function meanings(roots: Roots, path: string): string[] {
  const [written, ...others] = spellings(path.startsWith("file://") ? roots.resolve(path) : path).map((form) =>
    roots.resolve(form)
  );
  return [written, ...others.filter((other) => path.startsWith("@") || exists(other))];
}

function exists(path: string): boolean {
  try {
    return Boolean(Deno.lstatSync(path));
  } catch {
    return false;
  }
}
