import assert from "node:assert/strict";
import { join } from "node:path";
import { scenario } from "../../tests/support/world.ts";
import { MAX_ENTRIES, watchChanges } from "./scan.ts";

function fill(world, folder) {
  Deno.mkdirSync(world.path(folder));
  for (let index = 0; index <= MAX_ENTRIES; index++) Deno.writeTextFileSync(world.path(`${folder}/${index}`), "");
}

scenario("the scan sees changes and deletions, follows no link, and skips dependencies", {
  files: { kept: "k", changed: "a", removed: "r" },
}, async (world) => {
  Deno.symlinkSync(world.tmp, world.path("link"));
  fill(world, "node_modules");
  const changes = await watchChanges([world.cwd]);
  for (const path of ["changed", "new/file", "node_modules/0", join(world.tmp, "behind-link")]) world.write(path, "bb");
  Deno.removeSync(world.path("removed"));
  assert.deepEqual(
    await changes(),
    [["changed", false], ["new/file", true], ["removed", false]].map(([name, isNew]) => ({
      path: world.path(name),
      isNew,
    })),
  );
});

scenario("past its limit the scan asks Git, or says that it cannot know", {
  files: { ".gitignore": "big", "sub/clean": "c", "sub/dirty": "d", "sub/still": "s" },
}, async (world) => {
  fill(world, "sub/big");
  assert.equal(await (await watchChanges([world.cwd]))(), undefined);
  for (const args of [["init"], ["add", "sub/clean"], ["commit", "-m", "First"]]) await world.git(...args);
  const changes = await watchChanges([world.path("sub")]);
  for (const path of ["sub/clean", "sub/dirty"]) world.write(path, "longer");
  assert.deepEqual((await changes()).map(({ path }) => path), [world.path("sub/clean"), world.path("sub/dirty")]);
});
