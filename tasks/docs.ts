/** Writes the parts of the manual that come from the code. @module */
import { join } from "node:path";
import * as z from "zod";
import { type Setting, SETTINGS } from "../src/cli/settings.ts";
import { manifestSchema } from "../src/features/resources/manifest.ts";
import { ROOT, run } from "./release.ts";

const SETTINGS_TABLE = /^\| Flag +\| Variable[^]*?\n\n/m;

if (import.meta.main) {
  const files = generatedDocs();
  for (const [path, text] of files) Deno.writeTextFileSync(path, text);
  await run(Deno.execPath(), ["fmt", ...files.keys()], ROOT);
}

/** By path, each file as it should be, before formatting. */
export function generatedDocs(): Map<string, string> {
  const page = join(ROOT, "docs", "configuration.md");
  return new Map([
    [page, Deno.readTextFileSync(page).replace(SETTINGS_TABLE, settingsTable)],
    [
      join(ROOT, "docs", "manifest.schema.json"),
      JSON.stringify(z.toJSONSchema(manifestSchema, { io: "input" }), null, 2),
    ],
  ]);
}

function settingsTable(): string {
  const code = (text?: string): string => text ? `\`${text}\`` : "";
  const rows = Object.values<Setting<unknown>>(SETTINGS).map(({ flag, variable, default: fallback, values, help }) => [
    code(flag),
    code(variable),
    code(fallback),
    values ? `${help}. Values: ${values.replace("*", "`*`")}` : help,
  ]);
  const table = [["Flag", "Variable", "Default", "Meaning"], Array(4).fill("---"), ...rows];
  return `${table.map((cells) => `| ${cells.join(" | ")} |\n`).join("")}\n`;
}
