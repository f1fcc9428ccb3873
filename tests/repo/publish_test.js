/** Publishing, against stand-ins for `gh` and `npm` that answer in those programs' words. */
import assert from "node:assert/strict";
import { delimiter, join } from "node:path";
import { scriptFor, starterName } from "../../src/base/starter.ts";
import { packageName, TARGET_IDS } from "../../tasks/release.ts";
import { ROOT, scenario } from "../support/world.ts";

/** Each change goes into the file `DONE`. With `FAIL_AT` changes made, the next fails. */
const STAND_IN = `const [program, first, second] = Deno.args;
  const done = Deno.readTextFileSync(Deno.env.get("DONE")).split("\\n").filter(Boolean);
  const fail = (words) => { console.error(words); Deno.exit(1); };
  if (program === "gh" && second === "view") done.includes("create") ? console.log(String(!done.includes("edit"))) : fail("release not found");
  else if (first === "view") {
    const [, name, version] = second.match(/(.+)@(.+)/);
    done.includes(name) ? console.log(version) : fail("npm error code E404");
  } else {
    const change = program === "gh" ? second : Deno.cwd().replaceAll("\\\\", "/").split("/npm/")[1];
    if (done.length === Number(Deno.env.get("FAIL_AT"))) fail("Connection reset");
    if (done.includes(change) && !["upload", "edit"].includes(change)) fail("It exists already");
    if (change === "create" && !Deno.args.includes("--draft")) fail("It would be public");
    Deno.writeTextFileSync(Deno.env.get("DONE"), change + "\\n", { append: true });
  }`;

scenario("a publication that fails halfway is finished by the next run, and is made public last", {
  // Windows starts only an .exe by its bare name, and the workflow publishes from Linux.
  skip: Deno.build.os === "windows",
}, async (world) => {
  const packages = [...TARGET_IDS.map(packageName), "pier-acp"];
  for (const name of packages) world.write(join("release", "npm", name, "package.json"), "{}");
  const script = world.write("stand_in.js", STAND_IN);
  for (const program of ["gh", "npm"]) {
    const command = [Deno.execPath(), "run", "-A", "--no-config", script, program];
    world.write(join("bin", starterName(Deno.build.os, program)), scriptFor(command), 0o755);
  }
  const env = { ...Deno.env.toObject(), PIER_RELEASE_DIR: world.path("release"), DONE: world.write("done", "") };
  env.PATH = [world.path("bin"), env.PATH].join(delimiter);
  const publish = (FAIL_AT = "-1") =>
    world.run(["run", "-A", "tasks/publish.ts"], { command: Deno.execPath(), cwd: ROOT, env: { ...env, FAIL_AT } });

  for (const changes of ["1", "4"]) assert.match((await publish(changes)).stderr, /Connection reset/);
  for (const _ of ["the rest", "nothing"]) assert.equal((await publish()).code, 0);
  const [one, two, ...rest] = packages;
  assert.deepEqual(world.read("done").trim().split("\n"), [
    "create",
    "upload",
    one,
    two,
    "upload",
    ...rest,
    "edit",
    "edit",
  ]);
});
