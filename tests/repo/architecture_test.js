import assert from "node:assert/strict";
import { readdirSync } from "node:fs";
import { dirname, join, relative } from "node:path";
import { ROOT } from "../support/world.ts";

const SOURCE = join(ROOT, "src");
const modules = readdirSync(SOURCE, { recursive: true }).filter((name) => name.endsWith(".ts"))
  .map((name) => name.replaceAll("\\", "/"));
const textOf = (module) => Deno.readTextFileSync(join(SOURCE, module));
/** By module, what it imports, types included: a module's path, or a package's name. */
const imports = new Map(modules.map((module) => {
  const specifiers = textOf(module).match(/(?<=(from |import |import\()")[^"]+/g) ?? [];
  const resolved = (specifier) => relative(SOURCE, join(SOURCE, dirname(module), specifier)).replaceAll("\\", "/");
  return [module, specifiers.map((specifier) => specifier.startsWith(".") ? resolved(specifier) : specifier)];
}));
const importersOf = (test) => modules.filter((module) => imports.get(module).some(test));
const layerOf = (module) => module.split("/")[0];

Deno.test("only src/acp knows ACP", () => {
  const users = importersOf((name) => name.startsWith("@agentclientprotocol/"));
  assert.deepEqual([...new Set(users.map(layerOf))], ["acp"]);
});
