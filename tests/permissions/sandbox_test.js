/** Confinement on the real bubblewrap. Commands run from scripts, so that only the sandbox stands in their way. */
import assert from "node:assert/strict";
import { createServer } from "node:net";
import { join } from "node:path";
import { calls } from "../../tasks/scripted_model.ts";
import { scriptAgents, waitsForIt } from "../support/agents.ts";
import { all, attempt, HAS_SANDBOX, outcomes, SANDBOXED, toldModel } from "../support/attempts.ts";
import { chooses, NOTICES, ZED } from "../support/editor.ts";
import { runTerminals, SERVICES } from "../support/stand_ins/services.ts";
import { commitAll, shell, treeOf } from "../support/trees.ts";
import { eventually, scenario } from "../support/world.ts";

const sandboxed = (name, files, body) => scenario(name, { skip: !HAS_SANDBOX, needs: "git", files }, body);

async function script(thread, text) {
  thread.editor.world.write("script.sh", text);
  const outcome = await attempt(thread, "sh script.sh");
  return `${outcome}: ${toldModel(thread)}`;
}

function listen(world) {
  const seen = [];
  const server = Deno.serve({ hostname: "127.0.0.1", port: 0, onListen() {} }, (request) => {
    seen.push(request.url);
    return new Response("served");
  });
  world.cleanUps.push(() => server.shutdown());
  return { seen, host: `127.0.0.1:${server.addr.port}` };
}

const ESCAPE = "touch inside-$1; touch ../outside-$1; touch ~/home-$1; echo done";

sandboxed(
  "a command writes in the roots and nowhere else, on every route, and is undone",
  { "try.sh": ESCAPE },
  async (world) => {
    const thread = await world.open(SANDBOXED);
    const inEditor = await world.open({ ...SANDBOXED, capabilities: { terminal: SERVICES.terminal } });
    runTerminals(inEditor.editor);
    scriptAgents(world, {
      Go: [
        shell("sh try.sh plain"),
        calls("bash", { command: "sh try.sh interactive", interactive: true }),
        calls("background_shell", { command: "sh try.sh background" }),
        waitsForIt,
        calls("spawn_agent", { prompt: "Child" }),
        waitsForIt,
      ],
      Child: [shell("sh try.sh subagent")],
      Terminal: [shell("sh try.sh terminal")],
    });
    await thread.prompt("Go");
    await inEditor.prompt("Terminal");
    const routes = ["background", "interactive", "plain", "subagent", "terminal"];
    const made = () => world.filesIn(world.dir).filter((path) => /(side|home)-\w+$/.test(path)).sort();
    assert.deepEqual(made(), routes.map((route) => world.path(`inside-${route}`)));
    assert.equal(inEditor.editor.received("terminal/create").length, 1);
    assert.deepEqual([...thread.editor.questions, ...inEditor.editor.questions].map(({ toolCall }) => toolCall.title), [
      "Subagent: Child",
    ]);
    thread.editor.answers("undo");
    await thread.prompt("/undo");
    assert.deepEqual(made(), [world.path("inside-terminal")]);
  },
);

sandboxed(
  "each mode confines as the manual says",
  { "try.sh": `${ESCAPE}; touch "$TMPDIR/t" /tmp/u && ls /tmp/t` },
  async (world) => {
    const thread = await world.open(SANDBOXED);
    for (
      const [mode, expected] of Object.entries({
        "accept-edits": ["run", true, false],
        "read-only": ["run", false, false],
        "plan": ["run", false, false],
        "standard": ["ask", true, true],
        "full-access": ["run", true, true],
      })
    ) {
      await thread.set("mode", mode);
      const line = expected[2] ? `touch inside-${mode} ../outside-${mode}` : `sh try.sh ${mode}`;
      const outcome = await attempt(thread, line);
      assert.deepEqual([outcome, world.exists(`inside-${mode}`), world.exists(`../outside-${mode}`)], expected, mode);
      if (!expected[2]) assert.match(toldModel(thread), /^\/tmp\/t$/m);
      assert.match(world.modelSaw(), new RegExp(`permission mode is ${mode}`));
    }
  },
);

sandboxed("Git's folder and protected files are read-only, new ones are taken back, and Git sees none of it", {
  ".vscode/tasks.json": "{}",
  "deep/.envrc": "old",
  ".gitignore": ".env\n.idea\nscript.sh\n",
  ".env": "A=1\n",
  "data/kept": "kept",
}, async (world) => {
  Deno.symlinkSync("data/kept", world.path(".zshrc"));
  await commitAll(world);
  const [before, repository] = [treeOf(world.cwd), treeOf(world.path(".git"))];
  const thread = await world.open({ ...SANDBOXED, ...NOTICES });
  assert.match(await script(thread, "git status --porcelain;  echo clean"), /^run: clean\n$/);
  const told = await script(
    thread,
    `
    for file in .git/config .git/hooks/pre-commit .vscode/tasks.json .vscode/new deep/.envrc .env; do echo x >> $file; done
    mv deep shallow; mv .git gone; rm .zshrc; echo x > .zshrc
    mkdir .idea .pi; touch .idea/run .pi/settings.json .envrc; git init -q data; false`,
  );
  assert.match(told, /took back .*\.envrc.*\n.*sandbox, which may have stopped a write[^]*"outside"/);
  assert.match(thread.notices.join(), /Pier took back .*data\/\.git/);
  Deno.removeSync(world.path("script.sh"));
  assert.deepEqual([treeOf(world.cwd), treeOf(world.path(".git")), world.exists("data/.git")], [
    before,
    repository,
    false,
  ]);
});

sandboxed("keys and logins cannot be read, and are not in the environment", {}, async (world) => {
  for (const path of [".ssh/id_ed25519", ".aws/credentials", ".pi/agent/auth.json", ".npmrc"]) {
    world.write(
      join(world.home, path),
      path.endsWith("json") ? '{ "x": { "type": "api_key", "key": "leak" } }' : "leak",
    );
  }
  const thread = await world.open({
    env: { ...SANDBOXED.env, OPENAI_API_KEY: "leak", HF_TOKEN: "leak", MINE: "stays" },
  });
  const told = await script(
    thread,
    "cat ~/.ssh/* ~/.aws/* ~/.pi/agent/*.json ~/.npmrc; env; cat /proc/*/environ | tr '\\0' '\\n'",
  );
  assert.match(told, /^run: [^]*MINE=stays/);
  assert.doesNotMatch(told, /leak/);
});

sandboxed("a host is asked about once for a command: once, always or reject", {}, async (world) => {
  const { seen, host } = listen(world);
  const thread = await world.open(SANDBOXED);
  const fetching = `curl -sS --noproxy '' http://${host}/a; curl -sS --noproxy '' --proxytunnel http://${host}/b`;
  assert.match(await script(thread, `curl -sS http://${host}/direct`), /^run: .*whose ports it cannot reach/);
  for (
    const [answer, told, requests] of [
      ["reject_once", /^ask: .*may not reach 127/, 0],
      ["allow_once", /^ask: servedserved/, 2],
      ["allow_always", /^ask: /, 4],
      ["reject_once", /^run: served/, 6],
    ]
  ) {
    thread.editor.answers(answer);
    assert.match(await script(thread, fetching), told);
    assert.equal(seen.length, requests);
  }
  assert.deepEqual(
    thread.editor.questions.map(({ toolCall }) => toolCall.title),
    Array(3).fill(`Let the command reach ${host}?`),
  );
});

sandboxed("a question about a host ends with its command", {}, async (world) => {
  const { seen, host } = listen(world);
  const thread = await world.open(SANDBOXED);
  thread.editor.handlers["session/request_permission"] = () => new Promise(() => world.write("asked", ""));
  await script(thread, `curl -s --noproxy '' http://${host}/ & until [ -e asked ]; do sleep 0.02; done`);
  assert.deepEqual([seen, thread.cards.find(({ kind }) => kind === "fetch").status], [[], "failed"]);
});

for (const overlays of [true, false]) {
  sandboxed(
    `shared stores and sockets stay out of reach, ${overlays ? "with" : "without"} overlays`,
    {},
    async (world) => {
      const linked = ["node_modules/.pnpm/a/index.js", "web/node_modules/b/index.js", ".venv/lib/site-packages/c.py"];
      const stored = [
        ".npm/cached",
        ".m2/repository/a.jar",
        ".gradle/caches/a",
        ".cache/uv/a",
        ".cache/go-build/a",
        "store/file",
      ]
        .map((path) => world.write(join(world.home, path), "shared"));
      world.write(".venv/pyvenv.cfg", "");
      for (const path of linked) {
        Deno.removeSync(world.write(path, ""));
        Deno.linkSync(stored.at(-1), world.path(path));
      }
      let connections = 0;
      const server = createServer(() => connections++).listen(join(world.dir, "socket"));
      world.cleanUps.push(() => server.close());
      const bwrap = (await world.run(["-c", "command -v bwrap"], { command: "sh" })).stdout.trim();
      world.write("../old/bwrap", `#!/bin/sh\ncase "$*" in *--overlay-src*) exit 1;; esac\nexec ${bwrap} "$@"`, 0o755);
      const PATH = `${overlays ? "" : `${join(world.dir, "old")}:`}${world.env.PATH}`;
      const thread = await world.open({ env: { ...SANDBOXED.env, PATH } });
      const told = await script(
        thread,
        `
      for file in ${[...linked, ...stored].join(" ")}; do echo x >> $file; done
      ln ${stored.at(-1)} mine && echo x >> mine
      echo | socat - UNIX-CONNECT:${join(world.dir, "socket")}
      mkdir -p node_modules/.cache "\${GOCACHE:-$HOME/.cache/go-build}/new" && echo builds`,
      );
      assert.match(told, /^run: [^]*^builds$/m);
      assert.deepEqual([new Set(stored.map((path) => world.read(path))), connections], [new Set(["shared"]), 0]);
    },
  );
}

sandboxed("what plainly needs more asks before it runs, and then runs outside", {
  ".gitignore": "out\n*.log\n",
  "out/a": "",
  "src/a": "",
  "old.log": "",
}, async (world) => {
  await commitAll(world);
  const thread = await world.open(SANDBOXED);
  thread.editor.answers("reject_once");
  const asking = [
    "git commit -m x",
    "cd src && git push",
    "touch ../x",
    "cat /etc/passwd",
    "npm run dev",
    "npm install",
    "frob --serve &",
    "rm -r out",
    'cd "$(git rev-parse --show-toplevel)" && rm -r out',
    "pushd out && rm a; popd",
    "/bin/rm -r out",
    "timeout 5 rm old.log",
    "unlink old.log",
    "truncate -s 0 old.log",
    "nohup sleep 5 &\necho started",

    "echo > old.log",
    "rm $(cat list)",
    "find . -name '*.log' -delete",
    "echo > .envrc",
    "bash -c 'git reset --hard'",
  ];
  assert.equal(await outcomes(thread, asking), all("ask", asking));
  assert.match(toldModel(thread), /rejected this call. Do not look for another way/);
  const running = [
    "echo > new.log",
    "echo > new.log; rm new.log",
    "d=$(mktemp -d); rm -r $d",
    "echo > /tmp/note; cat /tmp/note",
    "rm -r src",
    "sleep 9 & kill $!",
    "git log | wc",
    "/usr/bin/env true",
    "ls ~",
  ];
  assert.equal(await outcomes(thread, running), all("run", running));
  assert.equal(await attempt(thread, "read", { path: "/tmp/note" }), "refuse");
  assert.equal(await attempt(thread, "read", { path: toldModel(thread).match(/use (\S+)$/)[1] }), "run");

  thread.editor.answers("allow_once");
  await attempt(thread, "git -c user.name=T -c user.email=t@example.com commit -qam Second");
  assert.match(await world.git("log", "-1", "--format=%s"), /Second/);
});

sandboxed("the model can ask to run a command outside, with a reason that the user sees", {
  "try.sh": "echo run >> runs; touch ../x",
}, async (world) => {
  const thread = await world.open({ ...ZED, ...SANDBOXED });
  await attempt(thread, "sh try.sh");
  assert.deepEqual([world.read("runs"), world.exists("../x")], ["run\n", false]);
  assert.equal(await attempt(thread, "bash", { command: "sh try.sh", outside: "It writes beside the project" }), "ask");
  assert.match(JSON.stringify(thread.editor.questions), /outside the sandbox: It writes beside the project/);
  assert.match(thread.cards.findLast(({ output }) => output).output, /It writes beside/);
  assert.deepEqual([world.read("runs"), world.exists("../x")], ["run\nrun\n", true]);
  await thread.set("mode", "plan");
  Deno.removeSync(world.path("../x"));
  await attempt(thread, "bash", { command: "sh try.sh", outside: "Please" });
  assert.equal(world.exists("../x"), false);
});

sandboxed(
  "rules hold inside, also for what a script does",
  { "secrets/a": "ruled out", "migrations/1": "one" },
  async (world) => {
    const { seen, host } = listen(world);
    const rules =
      `permissions: { deny: [{ read: "secrets/**" }, { host: "127.*" }], ask: [{ edit: "migrations/**" }, { edit: "*.sql" }] }`;
    world.write(join(world.home, ".pi-acp", "config.yaml"), rules);
    const thread = await world.open(SANDBOXED);
    const told = await script(
      thread,
      `cat secrets/a; echo x >> migrations/1; touch new.sql; curl -s --noproxy '' http://${host}/`,
    );
    assert.doesNotMatch(told, /ruled out|^ask/);
    assert.deepEqual([world.read("migrations/1"), world.exists("new.sql"), seen], ["one", false, []]);
    assert.equal(await attempt(thread, "grep -r ruled ."), "run");
    assert.equal(await attempt(thread, "echo two > migrations/2"), "ask");
    assert.equal(world.read("migrations/2"), "two\n");
  },
);

sandboxed("a rule does not let the model leave, and Git does not see what a rule hides as deleted", {
  "secrets/a": "canary",
  "../home/.pi-acp/config.yaml": 'permissions: { allow: [ { command: "sh *" }], deny: [{ read: secrets }] }',
}, async (world) => {
  await commitAll(world);
  const thread = await world.open(SANDBOXED);
  thread.editor.answers("reject_once");

  assert.equal(await attempt(thread, "bash", { command: "sh x.sh", outside: "Please" }), "ask");
  assert.equal(await attempt(thread, "git status --short; git diff"), "run");
  assert.doesNotMatch(toldModel(thread), /secrets|canary/);
});

sandboxed("a folder named head is like any other, and a write to a package is said to be lost", {
  ".gitignore": "node_modules\n",
  "src/head/a": "",
  "node_modules/x/i.js": "old",
}, async (world) => {
  const thread = await world.open(SANDBOXED);
  await script(thread, "echo new > src/head/a; mkdir src/Head; echo new > src/Head/b");
  assert.deepEqual([world.read("src/head/a"), world.read("src/Head/b")], ["new\n", "new\n"]);
  await attempt(thread, "perl -pi -e s/old/new/ node_modules/x/i.js");
  assert.match(toldModel(thread), /installed package was thrown away/);
});

sandboxed("where checkpoints do not cover the root, a command asks", {}, async (world) => {
  const thread = await world.open({ ...SANDBOXED, session: { cwd: world.home } });
  thread.editor.answers("reject_once");
  assert.equal(await attempt(thread, "make"), "ask");
});

sandboxed("a cancel and a kill leave nothing running, and a close leaves no files", {}, async (world) => {
  const isSleeping = () => world.processes().some(({ command }) => command === "sleep 600");
  const thread = await world.open(SANDBOXED);
  for (const end of [() => thread.cancel(), () => thread.editor.kill()]) {
    world.model.says(shell("setsid sleep 600"));
    const turn = thread.prompt("Go").catch(() => {});
    await eventually(isSleeping);
    await Promise.all([end(), turn]);
    await eventually(() => !isSleeping());
  }
  const left = world.filesIn(world.tmp);
  const tidy = await world.open(SANDBOXED);
  await attempt(tidy, "mktemp");
  await tidy.editor.end();
  assert.deepEqual(world.filesIn(world.tmp), left);
});

scenario(
  "without its programs Pier asks, says so once, and tells how to get the sandbox",
  { linux: true },
  async (world) => {
    for (const name of ["bash", "git"]) Deno.symlinkSync(`/usr/bin/${name}`, join(world.tmp, name));
    const env = { ...SANDBOXED.env, PATH: world.tmp };
    const thread = await world.open({ ...NOTICES, env });
    assert.equal(await outcomes(thread, ["make", "make"]), all("ask", ["make", "make"]));
    assert.match(
      thread.notices.join("\n"),
      /^info: Pier has no sandbox, as bwrap and socat cannot be found.*apt install bubblewrap socat"$/,
    );
    assert.match(await thread.ask("/status"), /Sandbox: none.*apt install/);
    assert.match((await world.run(["doctor"], { env })).stdout, /warn sandbox.*\n.*apt install/);

    world.write(join(world.tmp, "socat"), "", 0o755);
    world.write(
      join(world.tmp, "bwrap"),
      "#!/bin/sh\necho 'bwrap: setting up uid map: Permission denied' >&2; exit 1",
      0o755,
    );
    const restricted = await world.open({ ...NOTICES, env });
    restricted.editor.handlers["session/request_permission"] = () => chooses("reject_once");
    assert.equal(await attempt(restricted, "make"), "ask");
    assert.match(restricted.notices.join(), /uid map.*AppArmor/);
  },
);
