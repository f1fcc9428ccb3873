import assert from "node:assert/strict";
import { join } from "node:path";
import * as fc from "fast-check";
import { scenario } from "../../tests/support/world.ts";
import { changeBetween, revert, textPairs } from "./changes.ts";
import { gitPatch, prefixedNames } from "./git_patch.ts";

const line = fc.constantFrom("a\n", "b\n", "c\r\n", "\n", "-- x\n", "+++ y\n", "\\ z\n", "é😀\n", "@@\n");
const text = fc.tuple(fc.array(line, { maxLength: 25, size: "max" }), fc.constantFrom("", "end", "end\r")).map((
  [lines, end],
) => lines.join("") + end);
const versions = fc.tuple(fc.option(text, { nil: undefined }), fc.option(text, { nil: undefined })).filter((
  [before, after],
) => before !== after);
const name = fc.constantFrom(
  "plain.txt",
  "a b.txt",
  'q"uote',
  "back\\slash",
  "tab\there",
  "new\nline",
  "ünï 名.txt",
  "dir/deep/x",
  "-dash",
);

Deno.test("a stored change gives back both texts, with or without the whole old one", async () => {
  await fc.assert(
    fc.property(versions, ([before, after]) => {
      const change = JSON.parse(JSON.stringify(changeBetween("/f", before, after)));

      assert.deepEqual(textPairs(change), [{ oldText: before ?? "", newText: after ?? "" }]);
      assert.equal(revert(change, after ?? ""), before ?? "");
    }),
    { seed: 2027, numRuns: 2000 },
  );
});

Deno.test("a large file that is rewritten throughout is one hunk, and can be reverted", () => {
  const [before, after] = ["old", "new"].map((word) =>
    `head\n${Array.from({ length: 50_000 }, (_, index) => `${word} ${index}`).join("\n")}`
  );
  const change = changeBetween("/f", before, after);
  assert.equal(change.hunks.length, 1);
  assert.ok(revert(change, after) === before);
});

scenario("git applies our patches, whatever the path and the line endings", { linux: true }, async (world) => {
  const cases = await fc.sample(fc.tuple(name, versions), { seed: 2027, numRuns: 300 });
  for (const form of ["prefixed", "absolute"]) {
    const paths = cases.map(([name], index) => join(world.cwd, form, `${index}`, name));
    const patches = cases.map(([, [before, after]], index) => {
      if (before !== undefined) world.write(paths[index], before);
      const path = paths[index];
      return gitPatch(changeBetween(path, before, after), form === "prefixed" ? prefixedNames(path) : [path, path]);
    });
    const strip = world.cwd.split("/").length;
    await world.git("apply", `-p${strip}`, "--whitespace=nowarn", world.write(join(world.tmp, form), patches.join("")));
    assert.deepEqual(paths.map((path) => world.read(path)), cases.map(([, [, after]]) => after));
  }
});

Deno.test("a Windows path in a patch has forward slashes", () => {
  assert.deepEqual(prefixedNames("C:\\p\\a.ts", "windows"), ["a/C:/p/a.ts", "b/C:/p/a.ts"]);
});
