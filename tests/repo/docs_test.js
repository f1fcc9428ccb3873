import assert from "node:assert/strict";
import { existsSync, readdirSync } from "node:fs";
import { dirname, join } from "node:path";
import { generatedDocs } from "../../tasks/docs.ts";
import { ROOT, scenario } from "../support/world.ts";

const read = (path) => Deno.readTextFileSync(join(ROOT, path));
const PAGES = readdirSync(join(ROOT, "docs")).filter((name) => name.endsWith(".md")).map((name) => `docs/${name}`);

Deno.test("the generated pages are up to date; if not, run the docs task", () => {
  const unformatted = (text) => text.replace(/\s+|-{3,}/g, "");
  for (const [path, text] of generatedDocs()) assert.equal(unformatted(Deno.readTextFileSync(path)), unformatted(text));
});

Deno.test("both READMEs list every page, and every link leads to a file", () => {
  const readmes = ["README.md", "README.zh-CN.md"];
  for (const readme of readmes) assert.deepEqual(PAGES.filter((page) => !read(readme).includes(`(${page})`)), []);
  for (const page of [...readmes, ...PAGES]) {
    const targets = read(page).match(/(?<=\]\()(?!https:)[^)#]+/g) ?? [];
    assert.deepEqual(targets.filter((target) => !existsSync(join(ROOT, dirname(page), target))), [], page);
  }
});

scenario("the manual lists every slash command and subcommand", async (world) => {
  const thread = await world.open();
  const { availableCommands } = await thread.sees("available_commands_update");
  const subcommands = (await world.run(["--help"])).stdout.split("Commands:")[1].match(/(?<=^ {2})\w+/gm);
  // pi's own extension supplies /llama.
  const slashCommands = availableCommands.map(({ name }) => `\`/${name}`).filter((name) => name !== "`/llama");
  const names = [...slashCommands, ...subcommands.map((name) => `\`pier-acp ${name}`)];
  assert.deepEqual(names.filter((name) => !read("docs/commands.md").includes(name)), []);
});
