/** What checkpoints cover in real repositories, what they leave out, and that they leave the repository alone. */
import assert from "node:assert/strict";
import { join } from "node:path";
import { Snapshot } from "../../src/workspace/snapshot/snapshot.ts";
import { GAPS, LIMITS } from "../../src/workspace/snapshot/walk.ts";
import { calls } from "../../tasks/scripted_model.ts";
import { NOTICES } from "../support/editor.ts";
import { commitAll, shell, treeOf, UNASKED } from "../support/trees.ts";
import { eventually, scenario } from "../support/world.ts";

const withFiles = (files) => ({ linux: true, needs: "git", files });

/** Runs the commands in one turn, and checks that `/undo` brings the folders back. */
async function undoes(world, commands, { folders = [world.cwd], ...options } = {}) {
  const before = folders.map((folder) => treeOf(folder));
  const thread = await world.open({ ...UNASKED, ...options });
  world.model.says(...commands.map(shell));
  await thread.prompt("Go");
  assert.notDeepEqual(folders.map((folder) => world.exists(folder) && treeOf(folder)), before);
  const answer = await thread.ask("/undo");
  assert.deepEqual(folders.map((folder) => treeOf(folder)), before, answer);
}

/** Git trusts a file's stamp only once the index is newer. */
async function age(world) {
  const old = new Date(Date.now() - 60_000);
  for (const path of Object.keys(treeOf(world.cwd))) Deno.utimeSync(world.path(path), old, old);
  await world.git("status");
}

scenario(
  "bytes come back as they were under every conversion, and no program of the repository's runs",
  withFiles({
    ".gitattributes": "*.bat eol=crlf\n*.auto text=auto\n*.rot filter=rot diff=rot\n*.id ident\n",
    "a.bat": "one\r\ntwo\r\n",
    "mixed.auto": "one\r\ntwo\n",
    "plain.auto": "one\n",
    "secret.rot": "same size\n",
    "a.id": "$Id: old $\n",
    "assumed": "one\n",
    "skipped": "one\n",
  }),
  async (world) => {
    await world.git("init");
    const marks = (name) => `touch ${world.tmp}/ran; ${name}`;
    for (const side of ["clean", "smudge"]) await world.git("config", `filter.rot.${side}`, marks("tr a-z n-za-m"));
    await commitAll(world);
    await age(world);
    await world.git("update-index", "--assume-unchanged", "assumed");
    await world.git("update-index", "--skip-worktree", "skipped");
    await world.git("update-index", "--split-index");
    for (const key of ["core.fsmonitor", "diff.rot.textconv"]) await world.git("config", key, marks("cat"));
    world.write(".git/hooks/post-index-change", `#!/bin/sh\n${marks("true")}`, 0o755);
    Deno.removeSync(join(world.tmp, "ran"));
    const repository = () => [treeOf(world.path(".git")), Deno.statSync(world.path(".git")).mtime];
    const before = repository();
    await undoes(world, ["for file in *; do echo changed > $file; done"]);
    assert.deepEqual([repository(), world.exists(join(world.tmp, "ran"))], [before, false]);
  },
);

scenario(
  "line ends come back after the setting that made them has gone",
  withFiles({ a: "one\r\ntwo\r\n" }),
  async (world) => {
    await world.git("init");
    await world.git("config", "core.autocrlf", "true");
    await commitAll(world);
    await age(world);
    await world.git("config", "--unset", "core.autocrlf");
    await undoes(world, ["rm a"]);
  },
);

scenario("a file under LFS comes back", { ...withFiles({ "a.psd": "picture\0" }), needs: "git-lfs" }, async (world) => {
  for (const args of [["init"], ["lfs", "install", "--local"], ["lfs", "track", "*.psd"]]) await world.git(...args);
  await commitAll(world);
  await age(world);
  await undoes(world, ["echo other > a.psd"]);
});

scenario(
  "a filter in a project below the top of its repository is seen",
  withFiles({ "app/.gitattributes": "a filter=rot\n", "app/a": "hello\n" }),
  async (world) => {
    await world.git("init");
    await world.git("config", "filter.rot.clean", "tr a-z n-za-m");
    await commitAll(world);
    await age(world);
    await undoes(world, ["rm a"], { session: { cwd: world.path("app") } });
  },
);

for (
  const [name, command] of Object.entries({
    "a hard link over a file": "ln -f b a",
    "a change to a read-only file": "chmod -w a; sed -i s/one/1/ a",
    "the removal of the root": 'rm -r "$PWD"',
  })
) {
  scenario(`${name} is undone`, withFiles({ a: "one\n", b: "two\n", "nested/c": "three\n" }), async (world) => {
    await undoes(world, [command]);
  });
}

scenario(
  "a renamed repository gets its files back, and a private folder its mode",
  withFiles({ "app/a": "one\n", "private/b": "" }),
  async (world) => {
    await commitAll(world, "app");
    Deno.chmodSync(world.path("private"), 0o700);
    const thread = await world.open(UNASKED);
    world.model.says(shell("mv app web; rm -r private; touch new; rm -f __pycache__"));
    world.write("__pycache__", "");
    await thread.prompt("Go");
    await thread.prompt("/undo");
    assert.deepEqual([world.read("app/a"), world.exists("new"), Deno.statSync(world.path("private")).mode & 0o777], [
      "one\n",
      false,
      0o700,
    ]);
  },
);

scenario("too much beside a repository leaves its own files covered", withFiles({ a: "one\n" }), async (world) => {
  await commitAll(world);
  // Files with holes take no room.
  for (let index = 0; index < 20; index++) Deno.truncateSync(world.write(`data/${index}`, ""), LIMITS.fileBytes);
  const thread = await world.open(UNASKED);
  world.model.says(shell("rm a"));
  await thread.prompt("Go");
  assert.equal(await thread.ask("/undo"), "Reverted:\n\n- `a`");
});

scenario("old content outlasts the repository that held it", withFiles({ a: "one\n", b: "two\n" }), async (world) => {
  await commitAll(world);
  await undoes(world, ["git mv a c; git rm -q b", "rm -rf .git"]);
});

scenario(
  "submodules, nested repositories, a linked worktree and further roots are covered",
  withFiles({
    "top": "top\n",
    "sub/inner": "inner\n",
    "../library/code": "code\n",
    "../plain/note": "note\n",
  }),
  async (world) => {
    await commitAll(world, "../library");
    await commitAll(world);
    await world.git("worktree", "add", "../linked");
    const [linked, plain] = ["linked", "plain"].map((name) => join(world.dir, name));
    await world.git(
      "-C",
      linked,
      "-c",
      "protocol.file.allow=always",
      "submodule",
      "add",
      join(world.dir, "library"),
      "module",
    );
    world.write("../linked/nested/.gitignore", "out\n");
    await commitAll(world, "../linked/nested");
    Deno.symlinkSync(linked, join(world.dir, "alias"));
    const session = { cwd: join(world.dir, "alias"), additionalDirectories: [plain, world.path("sub")] };
    const command =
      "echo x | tee top module/code module/new nested/new ../plain/note ../project/sub/inner; rm nested/.gitignore";
    await undoes(world, [command], { folders: [linked, plain, world.cwd], session });
  },
);

scenario(
  "ignored and large files are named, and covered once a tool has edited them",
  withFiles({
    ".gitignore": ".env\nlocal\nout/\n*.key\n",
    ".env": "A=1\n",
    "local": "L=1\n",
    "only.key": "the only copy",
    "out/old": "old",
    "large": new Uint8Array(LIMITS.fileBytes + 1),
    "first": "",
  }),
  async (world) => {
    await commitAll(world);
    await age(world);
    const thread = await world.open(UNASKED);
    world.model.says(
      shell("echo earlier > first"),
      { text: "Done" },
      shell("echo x | tee -a local large; touch out/new"),
    );
    for (const text of ["One", "Two"]) await thread.prompt(text);
    assert.equal(
      await thread.ask("/undo"),
      `Left as they are:\n\n- \`large\`: ${GAPS.large}\n- \`local\`: ${GAPS.ignored}\n\n` +
        `Not covered, so not undone:\n\n- \`out\`: ${GAPS.ignored}`,
    );

    const born = Deno.statSync(world.path("only.key")).birthtime;
    await eventually(() => Date.now() - born > 200);
    world.model.says(
      calls("write", { path: ".env", content: "A=2\n" }),
      shell("echo B=3 > .env; mv only.key moved; rm .gitignore"),
      shell("true; touch later"),
    );
    await thread.prompt("Three");
    assert.match(await thread.ask("/undo"), /`moved`: it was moved here/);
    assert.deepEqual([".env", "moved", "out/old", "first"].map((path) => world.read(path)), [
      "A=1\n",
      "the only copy",
      "old",
      "earlier\n",
    ]);
  },
);

for (
  const [name, prepare] of Object.entries({
    "a home folder": (world) => ({ session: { cwd: world.home } }),
    "a folder with too many files": (world) => {
      for (let index = 0; index <= LIMITS.files; index++) Deno.writeTextFileSync(world.path(`${index}`), "");
    },
    "a machine without Git": (world) => ({ env: { PATH: world.tmp } }),
  })
) {
  scenario(
    `in ${name}, that commands are not covered is said once, and edits are undone`,
    withFiles({}),
    async (world) => {
      const thread = await world.open({ ...UNASKED, ...NOTICES, ...prepare(world) });
      world.model.says(shell("echo > one"), shell("echo > two"), calls("write", { path: "three", content: "" }));
      await thread.prompt("Go");
      assert.equal(thread.notices.filter((notice) => /cannot be undone/.test(notice)).length, 1);
      assert.match(
        await thread.ask("/undo"),
        /^Reverted:\n\n- `three` \(removed\)\n\nNot covered.*\n\n- `\.`: .*(too large|Git)/,
      );
    },
  );
}

scenario("the store is private, and old checkpoints are pruned", withFiles({ a: "one\n" }), async (world) => {
  const stored = () => world.filesIn(world.agentDir).filter((path) => path.includes("checkpoints"));
  const run = async (command) => {
    const thread = await world.open(UNASKED);
    world.model.says(shell(command));
    await thread.prompt("Go");
    await thread.editor.end();
    return thread.id;
  };
  const id = await run("rm a");
  const old = stored();
  assert.deepEqual(old.map((path) => Deno.statSync(path).mode & 0o777), [0o600, 0o600]);
  for (const path of old) Deno.utimeSync(path, new Date(0), new Date(0));
  await run("touch b");
  assert.deepEqual([stored().length, old.some((path) => world.exists(path))], [2, false]);

  // Files with holes take no room.
  const older = stored().find((path) => path.endsWith(".bin"));
  Deno.truncateSync(older, 3 * 2 ** 30);
  await run("touch c");
  assert.ok(!world.exists(older));
  assert.match(await (await (await world.connect()).load(id)).ask("/undo"), /no longer stored/);
});

scenario(
  "a snapshot says whether a path is covered",
  withFiles({ ".gitignore": "out\n*.log\n", "src/a": "", "lib/a.log": "", "out/a": "" }),
  async (world) => {
    await commitAll(world);
    using snapshot = new Snapshot(join(world.tmp, "snapshot"), [], () => false);
    await snapshot.take([world.cwd]);
    const gaps = (paths) => Promise.all(paths.map((path) => snapshot.gapAt(world.path(path))));
    assert.deepEqual(await gaps(["src", "src/a", "src/new/file", "new"]), Array(4).fill(undefined));
    const ignored = ["out", "out/a", "out/new", "lib", "new.log", "new/out/file", ".git/config"];
    assert.deepEqual(await gaps(ignored), ignored.map(() => GAPS.ignored));
    assert.deepEqual(await gaps([world.tmp]), [GAPS.outside]);
  },
);
