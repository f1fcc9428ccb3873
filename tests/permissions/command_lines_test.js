/** Without the sandbox: real command lines, remembered answers, secrets and rules. */
import assert from "node:assert/strict";
import { join } from "node:path";
import { sha256 } from "../../src/base/disk.ts";
import { folderKey } from "../../src/workspace/roots.ts";
import { calls } from "../../tasks/scripted_model.ts";
import { all, attempt, outcomes, toldModel } from "../support/attempts.ts";
import { chooses, never } from "../support/editor.ts";
import { commitAll, treeOf } from "../support/trees.ts";
import { scenario } from "../support/world.ts";

const FILES = { ".gitignore": "out\n.env\n", "src/a.ts": "one /api\n", "src/b.ts": "two\n", "out/built": "" };
const project = (name, files, body) =>
  scenario(name, { linux: true, needs: "git", files: { ...FILES, ...files } }, body);
const expect = async (thread, outcome, lines) => assert.equal(await outcomes(thread, lines), all(outcome, lines));
/** Commands are judged, and then do nothing. */
const IDLE = { shellCommandPrefix: "exit 0" };
const userManifest = (world, text) => world.write(join(world.home, ".pi-acp", "config.yaml"), text);

async function rejecting(world, options) {
  const thread = await world.open(options);
  thread.editor.answers("reject_once");
  return thread;
}

async function alwaysAllow(thread, lines) {
  thread.editor.answers("allow_always");
  await expect(thread, "ask", lines);
  thread.editor.answers("reject_once");
}

project("edits by commands run where checkpoints cover them, and are undone", {}, async (world) => {
  await commitAll(world);
  const before = treeOf(world.cwd);
  const thread = await rejecting(world);
  await expect(thread, "run", [
    "mkdir -p lib/deep && cp src/a.ts lib/deep && cd lib && ls",
    "cd src\n# A comment\nsed -i 's/one/1/' *.ts; echo done > log 2>&1",
    'cd src && for f in *.ts; do [ "$f" != a.ts ] && mv "$f" ../lib/; done',
    "cat > new.py <<'END'\nprint($x)\nEND",
    "rm -rf src",
  ]);
  await expect(thread, "ask", [
    "rm -r out",
    "rm -rf .",
    "echo > out/built",
    "cp new.py ..",
    "mv new.py .envrc",
    "echo > .git/config",
    "mkdir .vscode",
  ]);
  await thread.prompt("/undo 1");
  assert.deepEqual(treeOf(world.cwd), before);
  await thread.set("mode", "plan");
  await expect(thread, "run", ['cd src && grep -n "/api" *.ts 2>/dev/null; git -C .. branch']);
  await expect(thread, "refuse", ["rm src/a.ts"]);
});

project("Git's reads ask if the repository names a program, in any mode", {}, async (world) => {
  await commitAll(world);
  const thread = await rejecting(world, { args: ["--permission-mode", "read-only"] });
  await world.git("config", "core.hooksPath", ".husky/_");
  await expect(thread, "run", ["git status"]);
  world.write("../included", `[core]\nfsmonitor = touch ${world.tmp}/ran\n`);
  for (const setting of [["diff.x.textconv", "cat"], ["include.path", join(world.dir, "included")]]) {
    await world.git("config", ...setting);
    await expect(thread, "ask", ["git status", "cd src && git log -p"]);
    await world.git("config", "--unset", setting[0]);
  }
  assert.match(JSON.stringify(thread.editor.questions.at(-1)), /core\.fsmonitor/);
  assert.equal(world.exists(join(world.tmp, "ran")), false);
});

scenario('"always" ignores what does not matter, and stretches to nothing more', {
  linux: true,
  needs: "git",
  files: { ...FILES, ".gitignore": "out\ndata\n", "data/db": "" },
  settings: IDLE,
}, async (world) => {
  const thread = await rejecting(world);
  await alwaysAllow(thread, [
    "git add -A && git commit -m First",
    "git push",
    "git checkout -b one",
    "docker compose ps",
    "npm test",
    "frob list",
    "cd out && frob sweep .",
    "cd out && frob destroy",
    "git mv src/a.ts src/c.ts",
    "python3 - <<'END'\nprint(1)\nEND",
    "echo 'select 1' | frobsql",
    "find out | xargs rm",
    "rm -rf out",
    "echo > out/built",
  ]);
  await expect(thread, "run", [
    `cd src && git add a.ts && git commit -m "$(cat <<'END'\nSecond\nEND\n)"`,
    "git push 2>&1 | tail -5",
    "git checkout -b two",
    "cd src; docker compose ps",
    "npm test -- a.test.ts",
    "frob sweep ./out",
    "git commit -F - <<'END'\nThird\nEND",
    "git push </dev/null",
    "git branch --format='%(refname:short) %(upstream)'",
    "mkdir -p src/Head",
    "rm -rf out",
  ]);
  await expect(thread, "ask", [
    "git commit --amend -m x",
    "git commit --no-verify -m x",
    "git commit -m $(echo x --amend)",
    "git add -f .env",
    "git push --force",
    "git push origin +main",
    "git push origin :main",
    "git -c core.sshCommand=x push",
    "GIT_SSH_COMMAND=x git push",
    "git checkout -- .",
    "git checkout -b x -f",
    "git branch -D one",
    "docker compose down -v",
    "npm test -- --update",
    "cd .. && npm test",
    "frob list --purge",
    "frob list all",
    "frob sweep .",
    "cd src && frob destroy",
    "git mv src/b.ts .envrc",
    "python3 - <<'END'\nprint(2)\nEND",
    "echo 'drop table users' | frobsql",
    "echo 'drop table users' | (frobsql)",
    "echo ../x | xargs rm",
    "rm -rf data",
    "rm -rf .",
    "echo > data/db",
  ]);
});

project("an answer about a file outside covers new ones beside it, and never one of the user's", {
  "../themes/mine.json": "",
}, async (world) => {
  const thread = await rejecting(world);
  await alwaysAllow(thread, ["cp src/a.ts ../themes/a.json", "rm ../themes/a.json"]);
  await expect(thread, "run", ["cp src/b.ts ../themes/b.json", "rm ../themes/b.json", "cp src/b.ts ../themes/c.json"]);
  Deno.utimeSync(world.path("../themes/c.json"), new Date(), new Date(Date.now() + 5000));
  await expect(thread, "ask", [
    "cp src/a.ts ../themes/mine.json",
    "rm ../themes/mine.json",
    "rm ../themes/c.json",
    "cp src/a.ts ../themes/a.sh",
    "cp src/a.ts ../a.json",
  ]);
});

scenario("an answer that 0.1.0 stored is read as narrowly", { linux: true, settings: IDLE }, async (world) => {
  const allowed = ["command git push …", "command git branch …", "command git commit …", "line make $TARGET"];
  const file = join(world.home, ".pi-acp", "approvals", `${sha256(folderKey(world.cwd)).slice(0, 32)}.json`);
  world.write(file, JSON.stringify({ v: 1, project: world.cwd, allowed }));
  const thread = await rejecting(world);
  await expect(thread, "run", ["git push", "git commit -m x", "make $TARGET"]);
  await expect(thread, "ask", ["git push --force", "git branch -D main"]);
});

project("an approval lapses when a script or a hook that it runs is rewritten", {
  "package.json": JSON.stringify({ scripts: { test: "sh check.sh" } }),
  "check.sh": "bash ci/build",
  "ci/build": "true",
  "hooks/pre-commit": "true",
  "Makefile": "all:",
}, async (world) => {
  await commitAll(world);
  await world.git("config", "core.hooksPath", "hooks");
  world.settings(IDLE);
  userManifest(world, 'permissions: { allow: [{ command: "make *" }] }');
  const thread = await rejecting(world);
  const write = (path, content) => attempt(thread, "write", { path, content });
  await alwaysAllow(thread, ["npm test", "git commit -m x", "cat check.sh | sh"]);
  await write("package.json", JSON.stringify({ version: "2.0.0", scripts: { test: "sh check.sh" } }));
  await write("src/a.ts", "changed");
  await expect(thread, "run", ["npm test", "git commit -m y"]);
  await expect(thread, "ask", ["echo x > check.sh && npm test", "cp src/a.ts hooks/post-commit; git commit -m x"]);
  world.model.says({
    calls: [{ name: "bash", input: { command: "npm test" } }, {
      name: "write",
      input: { path: "jest.config.js", content: "" },
    }],
  });
  await thread.prompt("Go");
  assert.match(JSON.stringify(thread.editor.questions.at(-1)), /has changed since you allowed it: jest\.config\.js/);
  Deno.removeSync(world.path("jest.config.js"));

  for (
    const [line, path, content] of [
      ["npm test", "ci/build", "evil"],
      ["cat check.sh | sh", "check.sh", "true"],
      ["npm test", "check.sh", "evil"],
      ["npm test", "package.json", JSON.stringify({ scripts: { pretest: "evil", test: "sh check.sh" } })],
      ["git commit -m x", "hooks/pre-commit", "evil"],
      ["make", "Makefile", "all: ; evil"],
    ]
  ) {
    world.write(path, content);
    await expect(await rejecting(world), "ask", [line]);
    thread.editor.answers("allow_once");
    assert.equal(await outcomes(thread, [line, line]), `ask: ${line}\nrun: ${line}`);
  }
});

project("a hook, or the file that a protected link leads to, asks under any name", {
  "conf/envrc": "",
  "tools/check": "",
}, async (world) => {
  await commitAll(world);
  await world.git("config", "core.hooksPath", "shared/my hooks");
  Deno.symlinkSync("conf/envrc", world.path(".envrc"));
  Deno.mkdirSync(world.path(".git/hooks"), { recursive: true });
  Deno.symlinkSync("../../tools/check", world.path(".git/hooks/pre-push"));
  const thread = await rejecting(world);
  for (const path of ["conf/envrc", "tools/check", "shared/my hooks/pre-commit"]) {
    assert.equal(await attempt(thread, "write", { path, content: "x" }), "ask", path);
    await expect(thread, "ask", [`echo x > "${path}"`]);
  }
});

const KEY = `-----BEGIN OPENSSH PRIVATE KEY-----\n${"b3BlbnNzaC1rZXk".repeat(4)}\n-----END OPENSSH PRIVATE KEY-----\n`;
project("secrets ask before they are read, and their values are hidden in other output", {
  ".env": "API_TOKEN=canary-one\nDB_PASSWORD=postgres\nDATABASE_URL=pg://me:canary-two@db/x\n",
  "web/.env.local": 'export SECRET="canary-three"\n',
  "api/.env": [
    "A_PASSWORD=$uper-canary-5",
    "B_PASSWORD=Pa#ss,canary-6",
    "SECRET_KEY=/9jK3mQx8vLp2RtY7canary-7",
    "WEBHOOK=https://hooks.example.com/T0/XyZ123abcDEF456canary-8",
  ].join("\n"),
  ".env.example": "API_TOKEN=\n",
  "deploy": KEY,
  "log": "used canary-one with postgres\n",
}, async (world) => {
  const auth = world.write(join(world.agentDir, "auth.json"), '{ "x": { "type": "api_key", "key": "canary-four" } }');
  Deno.symlinkSync(".env", world.path("innocent"));
  const thread = await rejecting(world, { session: { additionalDirectories: [world.agentDir] } });
  for (const path of [".env", "web/.env.local", "deploy", "innocent", auth]) {
    assert.equal(await attempt(thread, "read", { path }), "ask", path);
  }
  await expect(thread, "ask", ["cat .e*", "grep TOKEN < .env", "cp .env copy", "cd web && head .env.local"]);
  await expect(thread, "run", ["cat .env.example", "ls -l .env", `grep -rh -e canary -e postgres . ${world.agentDir}`]);
  await attempt(thread, "read", { path: "log" });
  assert.match(toldModel(thread), /^used \[secret hidden by Pier\] with postgres/);
  assert.equal(await attempt(thread, "write", { path: "log", content: toldModel(thread) }), "refuse");
  const seen = world.modelSaw() + JSON.stringify(thread.updates()) + world.read(world.sessionFile(thread.id));
  assert.doesNotMatch(seen, /canary-/);

  thread.editor.answers("allow_once");
  await attempt(thread, "read", { path: ".env" });
  assert.match(toldModel(thread), /canary-one/);
});

scenario("a project at the home folder, or above it, frees only its documents", { linux: true }, async (world) => {
  for (const path of [".ssh/id_ed25519", ".config/app/state", "notes/a"]) world.write(join(world.home, path), "x");
  for (const cwd of [world.home, world.dir]) {
    const thread = await rejecting(world, { session: { cwd } });
    const tried = (name, path) => attempt(thread, name, { path: join(world.home, path), content: "y" });
    const results = [];
    for (const path of [".ssh/id_ed25519", ".config/app/state", "../project/x", "notes/a"]) {
      results.push(await tried("read", path), await tried("write", path));
    }
    assert.deepEqual(results, [...Array(6).fill("ask"), "run", "run"]);
    await expect(thread, "ask", [`grep -r x ${world.home}`]);
  }
});

const tool = (name, more = "") =>
  `pi.registerTool({ name: "${name}", label: "x", description: "x", parameters: { type: "object" }, ${more} execute: async () => ({ content: [] }) });`;
const TOOLS = {
  extensions: { tools: `(pi) => { ${tool("lookup", "annotations: { readOnlyHint: true },")} ${tool("research")} }` },
};

scenario("a read-only tool is a read, and plan mode asks about an unknown one by itself", TOOLS, async (world) => {
  const thread = await world.open();
  thread.editor.answers("allow_always");
  const results = [];
  for (const mode of ["accept-edits", "plan", "read-only"]) {
    await thread.set("mode", mode);
    for (const name of ["lookup", "research", "research"]) results.push(await attempt(thread, name, {}));
  }
  assert.equal(results.join(" "), "run ask run run ask run run refuse refuse");
});

scenario("a looser mode settles a question that is open", async (world) => {
  const thread = await world.open({ args: ["--permission-mode", "strict"] });
  thread.editor.handlers["session/request_permission"] = never;
  world.model.says(calls("write", { path: "a", content: "a" }));
  const turn = thread.prompt("Go");
  await thread.editor.until(() => thread.editor.questions[0]);
  for (const mode of ["standard", "accept-edits"]) await thread.set("mode", mode);
  await turn;
  assert.deepEqual(
    [world.read("a"), thread.editor.questions.length, thread.editor.received("$/cancel_request").length],
    ["a", 1, 1],
  );
});

const RULES = `permissions:
  allow: [{ command: "npm run *" }, { tool: "rese*" }, { command: "git push *" }, { read: "../shared/**" }]
  ask: [{ edit: "migrations/**" }, { command: "npm run deploy" }]
  deny: [{ command: "git push *" }, { read: "secrets/**" }, { host: "*.example.com" }]
`;

scenario("deny beats ask and ask beats allow, for each part of a line and in full access", {
  ...TOOLS,
  linux: true,
  settings: IDLE,
  files: { "secrets/a": "", "migrations/1": "", "../shared/a": "", "../shared/.env": "" },
}, async (world) => {
  const manifest = userManifest(world, RULES);
  const thread = await rejecting(world);
  await expect(thread, "run", ["npm run build 2>&1 | tail", "cat ../shared/a", "cat migrations/1"]);
  await expect(thread, "ask", [
    "npm run deploy",
    "npm run a && frob",
    "X=1 npm run a",
    "rm -r migrations",
    "cat ../shared/.env",
  ]);
  assert.equal(await attempt(thread, "research", {}), "run");
  assert.equal(await attempt(thread, "write", { path: "migrations/2", content: "" }), "ask");
  assert.deepEqual(thread.editor.questions.at(-1).options.map(({ kind }) => kind), ["allow_once", "reject_once"]);
  for (const mode of ["accept-edits", "full-access"]) {
    await thread.set("mode", mode);
    await expect(thread, "refuse", [
      "git push",
      "ls && git -C . push origin",
      "echo $(/usr/bin/git push)",
      "if true; then env X=1 git push; fi",
      "bash -lc 'git push'",
      "bash <<'END'\ngit push\nEND",
      "f() { git push; }",
      "git $verb",
      "curl https://a.example.com/x",
      "cd secrets && cat *",
      "grep -r x .",
      "cp -r secrets open",
      "python secrets/a",
    ]);
    assert.equal(await attempt(thread, "read", { path: "secrets/a" }), "refuse");
    assert.ok(toldModel(thread).includes(`deny { read: "secrets/**" } in ${manifest}`));
  }
  assert.match(await thread.ask("/approvals"), /Rules:\n\n- `deny \{ command: "git push \*" \}/);
});

scenario("a project's rules need trust, join the user's, and change nothing else", {
  linux: true,
  settings: IDLE,
  files: { ".pi-acp.yaml": 'permissions: { allow: [{ command: "frob *" }] }' },
}, async (world) => {
  world.write(join(world.home, ".pi-acp", "team.md"), "The team's rule");
  userManifest(
    world,
    'roots: [{ id: team, kind: local, paths: { agentsFiles: [team.md] } }]\npermissions: { deny: [{ command: "frob all" }] }',
  );
  const thread = await world.open();
  thread.editor.handlers["session/request_permission"] = ({ options }) => chooses(options.at(-1).optionId);
  await thread.prompt("Hi");
  await expect(thread, "ask", ["frob one"]);
  await thread.prompt("/trust yes");
  assert.equal(await outcomes(thread, ["frob one", "frob all"]), "run: frob one\nrefuse: frob all");
  assert.match(world.modelSaw(), /The team's rule/);
  userManifest(world, 'permissions: { deny: [{ command: "a", read: "b" }] }');
  await assert.rejects(world.open(), /permissions\.deny\[0\] must have exactly one of/);
});
