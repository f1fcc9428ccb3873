/** The manifest's format, and reading one. Only a session that has a manifest loads this. @module */
import { parseDocument } from "yaml";
import * as z from "zod";
import { Failure, messageOf } from "../../base/failure.ts";

const MAX_MANIFEST_BYTES = 256 * 1024;
const TYPE_NAMES: Record<string, string> = {
  array: "a list",
  object: "a map",
  boolean: "true or false",
  int: "a whole number",
};

// deno-lint-ignore no-control-regex
const path = z.string().regex(/^[^\x00-\x1f]+$/, "must be a path on one line");
const paths = z.array(path).max(200).default([]);
const shared = {
  agentsFiles: paths.describe("Files of instructions, like AGENTS.md"),
  skills: paths.describe("Skills, or folders of them"),
  prompts: paths.describe("Prompt templates, or folders of them"),
};
const id = z.string().min(1).describe("Names the root in notices");

const localRoot = z.strictObject({
  id,
  kind: z.literal("local"),
  paths: z.strictObject({
    cwd: path.optional().describe("A project whose AGENTS.md and .pi folder are used"),
    agentDir: path.optional().describe("A folder laid out like ~/.pi/agent"),
    ...shared,
    extensions: paths.describe("Extensions, which only a local root may give"),
  }).prefault({}),
});

const sshRoot = z.strictObject({
  id,
  kind: z.literal("ssh"),
  host: z.string().regex(/^\w[\w.:-]*$/, "must be a host name, an address or an alias from the ssh configuration"),
  user: z.string().regex(/^\w[\w.@-]*$/, "must be a user name").optional(),
  port: z.int().min(1).max(65535).optional(),
  paths: z.strictObject(shared).prefault({}),
});

const httpRoot = z.strictObject({
  id,
  kind: z.literal("http"),
  baseUrl: z.string().regex(/^https:\/\/[^\s/@]+(\/\S*)?$/i, "must be an https:// URL without a user name or password"),
  cache: z.strictObject({ ttl: z.number().min(0).default(300).describe("In seconds; 0 fetches every time") }).prefault(
    {},
  ),
  paths: z.strictObject(shared).prefault({}),
});

const pattern = z.string().regex(/\S/, "must not be blank").max(1000).optional();
const rule = z.strictObject({
  command: pattern.describe("A command, in which * stands for any text"),
  host: pattern.describe("A host, such as *.example.com"),
  tool: pattern.describe("The name of a tool"),
  read: pattern.describe("Paths, from the project's folder"),
  edit: pattern.describe("Paths, from the project's folder"),
}).refine((given) => Object.keys(given).length === 1, "must have exactly one of command, host, tool, read and edit");
const rules = z.array(rule).max(500).default([]);

export const manifestSchema = z.strictObject({
  $schema: z.string().optional(),
  version: z.literal([1, "1"]).default(1),
  mode: z.enum(["local", "overlay", "none"]).default("local").describe(
    "none works in a temporary folder, not the editor's",
  ),
  mergeStrategy: z.enum(["append", "override-by-name"]).default("append").describe(
    "Which of two skills or prompts of one name is used: the earlier root's, or the later's",
  ),
  diagnostics: z.boolean().default(false).describe("Show a summary of the resources at the first prompt"),
  permissions: z.strictObject({ allow: rules, ask: rules, deny: rules }).optional().describe(
    "Your own rules. deny beats ask, and ask beats allow",
  ),
  roots: z.array(z.discriminatedUnion("kind", [localRoot, sshRoot, httpRoot], "must be local, ssh or http")).max(32)
    .default([])
    .refine((roots) => new Set(roots.map(({ id }) => id)).size === roots.length, "must each have a different id"),
}).meta({ title: "Pier manifest" });

export type Manifest = z.infer<typeof manifestSchema> & { hasOnlyRules: boolean };
export type Root<Kind = string> = Extract<Manifest["roots"][number], { kind: Kind }>;

export function readManifest(file: string): Manifest {
  try {
    if (Deno.statSync(file).size > MAX_MANIFEST_BYTES) throw new Error("it is larger than 256 KiB");
    const document = parseDocument(new TextDecoder("utf-8", { fatal: true }).decode(Deno.readFileSync(file)), {
      merge: true,
    });
    if (document.errors.length > 0) throw new Error(document.errors[0].message.split(":\n")[0]);
    return checkManifest(document.toJS() ?? {}, file);
  } catch (error) {
    if (error instanceof Failure) throw error;
    const cause = error instanceof TypeError ? "save it as UTF-8" : messageOf(error);
    throw new Failure("invalid", `Cannot read the manifest ${file}: ${cause}`);
  }
}

export function checkManifest(value: unknown, source: string): Manifest {
  const given = withoutEmptyKeys(value);
  const result = manifestSchema.safeParse(given, { error: explain });
  if (result.success) {
    const keys = Object.keys(Object(given)).filter((key) => key !== "version" && key !== "$schema");
    return {
      ...result.data,
      hasOnlyRules: "permissions" in Object(value) && keys.every((key) => key === "permissions"),
    };
  }
  const problems = result.error.issues.map(({ path, message }) =>
    `${z.core.toDotPath(path) || "its top level"} ${message}`
  );
  throw new Failure("invalid", `Cannot use the manifest ${source}: ${problems.join("; ")}`);
}

function explain(issue: z.core.$ZodRawIssue): string | undefined {
  const keysOf = ({ shape }: z.ZodObject): string => Object.keys(shape).join(", ");
  switch (issue.code) {
    case "unrecognized_keys":
      return `has no key "${issue.keys.join('", "')}" (allowed: ${keysOf(issue.inst as z.ZodObject)})`;
    case "invalid_value":
      return `must be ${[...new Set(issue.values.map(String))].join(" or ")}`;
    case "invalid_type":
      return issue.input === undefined
        ? "is required"
        : `must be ${TYPE_NAMES[issue.expected] ?? `a ${issue.expected}`}`;
    case "too_small":
      return `must be at least ${issue.minimum}${issue.origin === "string" ? " character long" : ""}`;
    case "too_big":
      return `must be at most ${issue.maximum}${issue.origin === "array" ? " entries long" : ""}`;
  }
}

/** A key or a list item with nothing after it, as when its lines are commented out, is as good as absent. */
function withoutEmptyKeys(value: unknown): unknown {
  if (Array.isArray(value)) return value.filter((item) => item !== null).map(withoutEmptyKeys);
  if (typeof value !== "object" || value === null) return value;
  return Object.fromEntries(
    Object.entries(value).filter(([, inner]) => inner !== null).map(([key, inner]) => [key, withoutEmptyKeys(inner)]),
  );
}
