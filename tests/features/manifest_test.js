import assert from "node:assert/strict";
import { join } from "node:path";
import { NOTICES } from "../support/editor.ts";
import { freePort } from "../support/stand_ins/mcp.ts";
import { makeCertificates } from "../support/stand_ins/tls.ts";
import { eventually, scenario } from "../support/world.ts";

const skill = (name, text) => `---\nname: ${name}\ndescription: ${text}\n---\nThe body of ${text}`;
const USUAL = { id: "usual", kind: "local", paths: { cwd: ".", agentDir: "~/.pi/agent" } };
const rules = (path) => ({ roots: [{ id: "rules", kind: "local", paths: { agentsFiles: [path] } }] });
const open = (world, manifest, options) =>
  world.open({ ...NOTICES, ...options, session: { _meta: { piAcp: { manifest } } } });
const saw = async (world, thread, text = "Go") => {
  await thread.prompt(text);
  return world.modelSaw();
};

scenario("the first manifest that exists is used, and a project's only after a saved yes", {
  files: { "AGENTS.md": "From pi's usual place" },
}, async (world) => {
  const [object, path, project, home] = ["object", "path", "project", "home"].map((name) =>
    rules(world.write(join(world.tmp, `${name}.md`), `From ${name}`))
  );
  const source = async (thread) => (await saw(world, thread)).match(/From \w+/g).join();
  const editor = await world.connect();
  assert.equal(await source(await editor.newSession()), "From pi");
  world.write(join(world.home, ".pi-acp", "config.yaml"), JSON.stringify(home));
  world.write(".pi-acp.yaml", JSON.stringify(project));
  assert.equal(await source(await open(world, object)), "From object");
  assert.equal(await source(await open(world, world.write("given.yaml", JSON.stringify(path)))), "From path");
  assert.equal(await source(await editor.newSession()), "From home", "an answer that was not offered is no yes");
  assert.equal(await source(await world.open({ args: ["--", "--approve"] })), "From home");
  editor.answers("trust");
  assert.equal(await source(await editor.newSession()), "From project");
  assert.equal(await source(await editor.newSession()), "From project");
  assert.equal(editor.questions.length, 2);
});

scenario("roots add up, and the merge strategy decides between two of one name", async (world) => {
  const team = join(world.dir, "team");
  for (const [folder, who] of [[world.agentDir, "mine"], [team, "theirs"]]) {
    world.write(join(folder, "skills", "tidy", "SKILL.md"), skill("tidy", `${who} tidy`));
    world.write(join(folder, "prompts", "ship.md"), `${who} ship`);
    world.write(join(folder, "AGENTS.md"), `${who} rules`);
    world.write(
      join(folder, "extensions", "e.ts"),
      `export default (pi) => pi.registerCommand("${who}", { handler: async () => {} })`,
    );
  }
  const theirs = { id: "team", kind: "local", paths: { agentDir: team } };
  for (
    const [manifest, winner, all] of [
      [{ roots: [USUAL, theirs] }, "mine", "mine,theirs"],
      [{ roots: [theirs, USUAL] }, "theirs", "mine,theirs"],
      [{ roots: [USUAL, theirs], mergeStrategy: "override-by-name" }, "theirs", "mine,theirs"],
      [{ roots: [theirs] }, "theirs", "theirs"],
    ]
  ) {
    const thread = await open(world, { ...manifest, diagnostics: true });
    const text = await saw(world, thread, "/ship");
    const commands = thread.updates("available_commands_update").at(-1).availableCommands.map(({ name }) => name);
    assert.deepEqual([
      text.match(/\w+(?= (tidy|ship))/g),
      text.match(/(mine|theirs)(?= rules)/g).join(),
      commands.filter((name) => /mine|theirs/.test(name)).sort().join(),
    ], [[winner, winner], all, all]);
    assert.match(thread.notices.join(), /^info: Resources: \d context files?, 1 skill, 1 prompt template/);
  }
});

scenario("a root cannot load an untrusted project's extensions", {
  files: { ".pi/extensions/e.ts": "throw new Error('It ran')" },
}, async (world) => {
  assert.equal(
    await (await open(world, { roots: [{ id: "project", kind: "local", paths: { cwd: "." } }] })).ask("Go"),
    "OK",
  );
});

scenario("mode none works in a temporary folder, which goes with the session", async (world) => {
  const thread = await open(world, { mode: "none" });
  const [, folder] = (await saw(world, thread)).match(/<cwd>\\n(.+?)\\n/);
  assert.deepEqual([folder === world.cwd, world.exists(folder)], [false, true]);
  await thread.request("session/close");
  assert.equal(world.exists(folder), false);
  assert.equal((await thread.editor.list({ cwd: world.cwd })).length, 1);
  assert.ok((await saw(world, await thread.editor.load(thread.id))).includes(folder));
});

scenario("a changed manifest restarts pi, and the old pi stays if the new one fails", async (world) => {
  const thread = await open(world, {});
  await thread.prompt("Remember the walrus");
  const resume = (paths) =>
    thread.editor.resume(thread.id, { _meta: { piAcp: { manifest: { roots: [{ id: "r", kind: "local", paths }] } } } });
  await resume({ prompts: [world.write("ship.md", "Ship it")] });
  await assert.rejects(resume({ extensions: [world.write("bad.ts", "throw new Error('No good')")] }), {
    message: /No good/,
  });
  assert.match(await saw(world, thread, "/ship"), /walrus.*Ship it/);
});

scenario("a mistake names the file, the key and what is allowed", async (world) => {
  const editor = await world.connect();
  for (
    const [text, message] of [
      ["mode: remote", /m\.yaml: mode must be local or overlay or none/],
      ["version: 2", /version must be 1/],
      ["root: []", /has no key "root" \(allowed: .*roots\)/],
      ["roots: [{ id: a, kind: ftp }]", /roots\[0\]\.kind must be local, ssh or http/],
      [
        "roots: [{ kind: local, paths: { skills: x } }]",
        /roots\[0\]\.id is required; roots\[0\]\.paths\.skills must be a list/,
      ],
      ["roots: [{ id: a, kind: ssh, host: -oProxyCommand=x }]", /roots\[0\]\.host must be a host name/],
      ["roots: [{ id: a, kind: ssh, host: h, paths: { extensions: [x] } }]", /has no key "extensions"/],
      ["roots: [{ id: a, kind: http, baseUrl: 'http://example.com' }]", /baseUrl must be an https/],
      ["roots: [{ id: a, kind: local }, { id: a, kind: local }]", /different id/],
      ["mode: local\nmode: none", /m\.yaml: .*line 2/],
      [Uint8Array.of(0xff, 0xfe, 109, 0), /save it as UTF-8/],
    ]
  ) {
    await assert.rejects(editor.newSession({ _meta: { piAcp: { manifest: world.write("m.yaml", text) } } }), {
      code: -32602,
      message,
    });
  }
});

scenario("a manifest as people save it works", { files: { "team rules.md": "\uFEFFTeam rules" } }, async (world) => {
  const text =
    '\uFEFF# Ours\r\n---\r\nversion: "1" # one\r\nmode:\r\nroots:\r\n  - id: a  \r\n    kind: local\r\n    paths:\r\n      skills:\r\n      # - none yet\r\n      agentsFiles:\r\n        - team rules.md\r\n        -\r\n\r\n';
  assert.match(await saw(world, await open(world, world.write("m.yaml", text))), /\\nTeam rules/);
  assert.equal(await (await open(world, world.write("m.yaml", "# Nothing yet\n"))).ask("Go"), "OK");
});

scenario(
  "an http root is cached, stays on HTTPS, and falls back to its last good copy",
  { linux: true },
  async (world) => {
    const { ca, cert, key } = await makeCertificates(world);
    const pages = {
      "/r/AGENTS.md": "Web rules",
      "/r/tidy/SKILL.md": skill("tidy", "web tidy"),
      "/r/new ship.md": "Web ship",
      "/r/huge.md": "x".repeat(2_000_000),
    };
    const hits = [];
    const server = Deno.serve({ hostname: "127.0.0.1", port: 0, cert, key, onListen() {} }, (request) => {
      const { pathname, origin } = new URL(request.url);
      hits.push(pathname);
      if (pathname === "/r/ship.md") return Response.redirect(`${origin}/r/new ship.md`);
      if (pathname === "/r/plain.md") return Response.redirect(`${world.model.url}/plain`);
      return new Response(pages[decodeURI(pathname)] ?? "Gone", { status: decodeURI(pathname) in pages ? 200 : 404 });
    });
    world.cleanUps.push(() => server.shutdown());
    const paths = { agentsFiles: ["AGENTS.md"], skills: ["tidy"], prompts: ["ship.md"] };
    const start = (more, env = { SSL_CERT_FILE: ca }) =>
      open(world, {
        roots: [{ id: "web", kind: "http", baseUrl: `https://127.0.0.1:${server.addr.port}/r`, paths, ...more }],
      }, { env });
    const problems = async (thread) => {
      await thread.prompt("Go");
      return thread.notices.join();
    };

    assert.match(await problems(await start({}, {})), /root "web".*certificate/);
    assert.match(await saw(world, await start(), "/ship"), /Web rules.*web tidy.*Web ship/);
    assert.deepEqual([await problems(await start()), hits.length], ["", 4]);
    delete pages["/r/AGENTS.md"];
    assert.match(
      await problems(await start({ cache: { ttl: 0 } })),
      /AGENTS\.md: the server answered 404; its last good copy/,
    );
    assert.match(world.modelSaw(), /Web rules/);
    assert.match(
      await problems(await start({ paths: { agentsFiles: ["plain.md", "huge.md"] } })),
      /not HTTPS\n.*larger than 1 MiB/,
    );
  },
);

const SSHD = "/usr/sbin/sshd";

scenario("an ssh root gives its files, takes paths as data, and falls back to its last good copy", {
  linux: true,
  needs: SSHD,
}, async (world) => {
  const at = (name) => join(world.tmp, name);
  const port = freePort();
  for (const name of ["host", "user"]) {
    await world.run(["-q", "-t", "ed25519", "-N", "", "-f", at(name)], { command: "ssh-keygen" });
  }
  if (Deno.uid() === 0) Deno.mkdirSync("/run/sshd", { recursive: true });
  const settings = [
    `ListenAddress 127.0.0.1:${port}`,
    `HostKey ${at("host")}`,
    `AuthorizedKeysFile ${at("user.pub")}`,
    "StrictModes no",
    "PidFile none",
  ];
  const sshd = new Deno.Command(SSHD, { args: ["-D", "-f", world.write(at("sshd_config"), settings.join("\n"))] })
    .spawn();
  world.cleanUps.push(() => Promise.try(() => sshd.kill()).catch(() => {}));
  await eventually(async () => {
    const connection = await Deno.connect({ hostname: "127.0.0.1", port });
    connection.close();
    return true;
  });
  // ssh finds the user's configuration by the account, not by HOME.
  world.write(
    at("config"),
    `Host box\nHostName 127.0.0.1\nPort ${port}\nIdentityFile ${at("user")}\nUserKnownHostsFile ${
      at("known")
    }\nStrictHostKeyChecking accept-new\nLogLevel ERROR\n`,
  );
  world.write(at("bin/ssh"), `#!/bin/sh\nexec /usr/bin/ssh -F ${at("config")} "$@"\n`, 0o755);

  const odd = world.write(at(`it's $(touch ${at("ran").replaceAll("/", "$IFS")}); x.md`), "Box rules");
  world.write(at("skills/tidy/SKILL.md"), skill("tidy", "box tidy"));
  world.write(at("skills/tidy/run.sh"), "echo", 0o755);
  const paths = { agentsFiles: [odd], skills: [`${at("skills")}/`], prompts: [world.write(at("ship.md"), "Box ship")] };
  const start = (paths) =>
    open(world, { roots: [{ id: "box", kind: "ssh", host: "box", paths }] }, {
      env: { PATH: `${at("bin")}:${world.env.PATH}` },
    });
  const text = await saw(world, await start(paths), "/ship");
  assert.match(text, /Box rules.*box tidy.*Box ship/);
  assert.ok(Deno.statSync(join(text.match(/<location>(.+?)</)[1], "..", "run.sh")).mode & 0o100);
  assert.match(
    (await (await start({ skills: [`-name; touch ${at("ran")}`] })).sees("notice")).description,
    /does not exist/,
  );
  assert.equal(world.exists(at("ran")), false);

  sshd.kill();
  await sshd.status;
  const thread = await start(paths);
  assert.match(await saw(world, thread), /Box rules/);
  assert.match(thread.notices[0], /root "box".*refused.*last good copy/);
});
