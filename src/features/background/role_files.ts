/** Reads a role from the Markdown file that pi's users keep it in. It is loaded only if there is one. @module */
import { basename } from "node:path";
import { parse } from "yaml";
import * as z from "zod";
import { unlessThrown } from "../../base/failure.ts";
import { SHELL_TOOLS } from "../../channel/protocol.ts";
import { EDITING_TOOLS, READING_TOOLS } from "../../permissions/action.ts";
import { MODE_IDS } from "../../permissions/modes.ts";
import type { Role } from "../../session/context.ts";

const MAX_FILE_BYTES = 256 * 1024;
const FRONT_MATTER = /^\s*---[ \t]*\n([^]*?)\n---[ \t]*(?:\n|$)([^]*)/;

/** Up to the next key of ours. People write in it what YAML would want quoted, such as a colon. */
const DESCRIPTION = /(?<=^description:).*(\n(?!(name|model|tools|mode):).*)*/m;
const PI_TOOLS = [...READING_TOOLS, ...EDITING_TOOLS, ...SHELL_TOOLS];

const QUIET = { logLevel: "error" } as const;

const list = z.string().transform((text) => text.match(/[^\s,]+/g) ?? ["*"]);
const FIELDS = z.object({
  name: z.string().trim().nullish(),
  description: z.coerce.string().trim().nullish(),
  model: z.string().trim().nullish(),
  tools: z.union([list, z.array(z.string())], "give names with commas between").nullish(),
  mode: z.enum(MODE_IDS).nullish().catch(({ value }) => {
    // Other agents' files use this key to say where a role may run.
    if (value === "subagent" || value === "primary" || value === "all") return undefined;
    throw new Error(`its mode must be one of ${MODE_IDS.join(", ")}`);
  }),
});

/** Gives `undefined` for a file that is no role, such as a README. */
export function readRole(path: string): Role | undefined {
  if (Deno.statSync(path).size > MAX_FILE_BYTES) throw new Error("it is larger than 256 KiB");
  const text = new TextDecoder("utf-8", { fatal: true }).decode(Deno.readFileSync(path)).replace(/\r\n?/g, "\n");
  const [, head, body] = text.match(FRONT_MATTER) ?? [];
  if (head === undefined) return undefined;
  const { data, error } = FIELDS.safeParse(
    unlessThrown(() => parse(head, QUIET)) ?? parse(
      head.replace(DESCRIPTION, (text) => ` ${JSON.stringify(text)}`),
      QUIET,
    ),
  );
  if (error) throw new Error(error.issues.map(({ path, message }) => `${path.join(".")}: ${message}`).join("; "));
  return {
    name: data.name || basename(path, ".md"),
    description: data.description ?? "",
    instructions: body.trim(),
    model: data.model && data.model !== "inherit" ? data.model : undefined,
    tools: data.tools?.includes("*") ? undefined : data.tools?.map(toolNamed),
    mode: data.mode ?? undefined,
  };
}

/** Files that were written for other agents have `Read`, `Bash` and `Glob`. */
function toolNamed(name: string): string {
  if (name === "Glob") return "find";
  return PI_TOOLS.includes(name.toLowerCase()) ? name.toLowerCase() : name;
}
