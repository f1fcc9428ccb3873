import assert from "node:assert/strict";
import { readdirSync } from "node:fs";
import { dirname, join, relative } from "node:path";
import { ROOT } from "./support/world.js";

const FOUNDATIONS = ["base", "extensions"];
const SESSION = [...FOUNDATIONS, "pi", "history", "workspace", "session"];
const MAY_IMPORT = {
  base: [],
  extensions: ["base"],
  pi: FOUNDATIONS,
  workspace: [...FOUNDATIONS, "pi"],
  history: [...FOUNDATIONS, "workspace"],
  session: SESSION,
  mcp: SESSION,
  background: SESSION,
  resources: SESSION,
  ide: [...SESSION, "mcp"],
  acp: SESSION,
  cli: [...SESSION, "acp", "mcp", "ide", "background", "resources"],
};

const partOf = (path) => relative(ROOT, path).split(/[\\/]/).find((name) => name !== "src");

const imports = ["src", "extensions"].flatMap((top) =>
  readdirSync(join(ROOT, top), { recursive: true }).filter((name) => name.endsWith(".ts")).flatMap((name) => {
    const file = join(ROOT, top, name);
    const specifiers = Deno.readTextFileSync(file).match(/(?<=(from |import\()")[^"]+/g) ?? [];
    return specifiers.map((specifier) => ({ file, from: partOf(file), specifier }));
  })
);

Deno.test("imports point one way", () => {
  assert.ok(imports.length > 100);
  const wrong = imports.filter(({ file, from, specifier }) => {
    const to = /^\..*\.ts$/.test(specifier) ? partOf(join(dirname(file), specifier)) : from;
    return from !== "main.ts" && to !== from && !MAY_IMPORT[from].includes(to);
  });
  assert.deepEqual(wrong, []);
});

Deno.test("only src/acp knows ACP", () => {
  const users = imports.filter(({ specifier }) => specifier.startsWith("@agentclientprotocol/"));
  assert.deepEqual([...new Set(users.map(({ from }) => from))], ["acp"]);
});
