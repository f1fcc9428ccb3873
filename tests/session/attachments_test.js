/** Whatever is attached reaches the model in a form that providers take, or the user is told. */
import assert from "node:assert/strict";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { NOTICES } from "../support/editor.ts";
import { PNG } from "../support/samples.ts";
import { scenario } from "../support/world.ts";

const lastMessage = (world) => world.model.requests.at(-1).messages.at(-1).content;
const textSent = (world) => lastMessage(world)[0].text;
const blob = (uri, mimeType, text) => ({ type: "resource", resource: { uri, mimeType, blob: btoa(text) } });
const QUIET = `(pi) => pi.registerCommand("quiet", { handler: async () => {} })`;

scenario("a template or a skill keeps its attachments, intact", { extensions: { quiet: QUIET } }, async (world) => {
  world.write(join(world.agentDir, "prompts", "plain.md"), "Look at it");
  world.write(join(world.agentDir, "prompts", "args.md"), "Look at $@");
  world.write(join(world.agentDir, "skills", "s", "SKILL.md"), "---\nname: s\ndescription: d\n---\nLook at it");
  const text = `it's  "quoted"\n\t$1 \\`;
  const file = { type: "resource", resource: { uri: pathToFileURL(world.path("a")).href, text } };
  const link = { type: "resource_link", uri: pathToFileURL(world.path("linked")).href, name: "linked" };
  const thread = await world.open(NOTICES);
  for (const command of ["/plain ", "/args ", "/skill:s "]) {
    await thread.prompt([command, file, link]);
    for (const part of ["Look at", text, world.path("linked")]) {
      assert.equal(textSent(world).split(part).length, 2, part);
    }
  }
  await thread.prompt(["/quiet ", file]);
  assert.match(thread.notices.at(-1), /has not seen the attachments/);
  await thread.prompt("Plain");
  assert.equal(textSent(world), "Plain");
});

scenario("a file's name may hold #, ? or %, encoded or not", async (world) => {
  // v2 sends each link back, and the schema has to accept it.
  const thread = await world.open({ version: 2 });
  for (const name of ["C# notes.md", "Why now?.md", "100%.md", "a%20b.md"]) {
    const path = world.write(name, "");
    for (const uri of [`file://${path}`, pathToFileURL(path).href]) {
      await thread.prompt([{ type: "resource_link", uri, name }]);
      assert.equal(textSent(world), path);
    }
  }
  await thread.prompt([{ type: "resource_link", uri: `file://${world.path("a.rs")}?symbol=main#L2:4`, name: "main" }]);
  assert.equal(textSent(world), `${world.path("a.rs")} (lines 2-4)`);
});

scenario("an attachment goes by what it is, not by its label", { files: { "own.pdf": "%PDF-1.7" } }, async (world) => {
  const thread = await world.open(NOTICES);
  await thread.prompt(["See", { type: "image", mimeType: "image/jpeg", data: PNG }]);
  assert.match(lastMessage(world)[1].image_url.url, /^data:image\/png;/);
  const svg = "<svg><title>Logo</title></svg>";
  for (
    const block of [{ type: "image", mimeType: "image/svg+xml", data: btoa(svg) }, blob("a:b", "image/svg+xml", svg)]
  ) {
    await thread.prompt(["See", block]);
    assert.ok(textSent(world).includes(svg));
  }
  await thread.prompt(["See", blob(pathToFileURL(world.path("own.pdf")).href, "application/pdf", "%PDF-1.7")]);
  assert.equal(textSent(world), `See ${world.path("own.pdf")}`);
  await thread.prompt([blob("https://example.com/far.pdf", "application/pdf", "%PDF-2.0")]);
  assert.equal(world.read(textSent(world)), "%PDF-2.0");
  assert.match(thread.notices.at(-1), /far.pdf itself, so it gets the file's path/);
});
