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
const ownImports = (module) => imports.get(module).filter((other) => imports.has(other));
const importersOf = (test) => modules.filter((module) => imports.get(module).some(test));
const layerOf = (module) => module.split("/")[0];

Deno.test("only src/acp knows ACP", () => {
  const users = importersOf((name) => name.startsWith("@agentclientprotocol/"));
  assert.deepEqual([...new Set(users.map(layerOf))], ["acp"]);
});

/** Each may import those after it. */
const LAYERS =
  "main.ts binary cli acp features session permissions history workspace pi extension model_servers loader channel base"
    .split(" ");
const rankOf = (module) => LAYERS.indexOf(layerOf(module));

Deno.test("imports point down the layers", () => {
  assert.deepEqual(modules.filter((module) => rankOf(module) === -1), []);
  const upwards = modules.flatMap((module) =>
    ownImports(module).filter((other) => rankOf(other) < rankOf(module)).map((other) => `${module} → ${other}`)
  );
  assert.deepEqual(upwards, []);
});

Deno.test("only pi's entry loads the extension", () => {
  const users = importersOf((name) => layerOf(name) === "extension");
  assert.deepEqual(users.filter((module) => layerOf(module) !== "extension"), ["pi/entry.ts"]);
});

Deno.test("no import leads back to where it began, types included", () => {
  const cleared = new Set();
  const visit = (module, trail) => {
    assert.ok(!trail.includes(module), [...trail.slice(trail.indexOf(module)), module].join(" → "));
    if (cleared.has(module)) return;
    for (const other of ownImports(module)) visit(other, [...trail, module]);
    cleared.add(module);
  };
  for (const module of modules) visit(module, []);
});

Deno.test("at most eight modules import the session itself, and none of them is a feature", () => {
  const users = importersOf((name) => name === "session/session.ts");
  assert.ok(users.length > 0 && users.length <= 8, users.join(", "));
  assert.deepEqual(users.filter((module) => layerOf(module) === "features"), []);
});

Deno.test("outside acp/air, only the modules that pick a dialect know of Air's", () => {
  const users = importersOf((name) => name.startsWith("acp/air/")).filter((module) => !module.startsWith("acp/air/"));
  assert.deepEqual(users.sort(), ["acp/adapter.ts", "acp/profile.ts"]);
  assert.deepEqual(modules.filter((module) => !module.startsWith("acp/air/") && /\.air\b/.test(textOf(module))), []);
});

Deno.test("no folder has more than sixteen loose files, not counting the tests beside the source", () => {
  const tests = readdirSync(join(ROOT, "tests"), { recursive: true }).filter((name) => /\.[jt]s$/.test(name));
  const folders = Map.groupBy([...modules, ...tests.map((name) => join("tests", name))], dirname);
  assert.deepEqual([...folders].filter(([, files]) => files.length > 16).map(([folder]) => folder), []);
});
