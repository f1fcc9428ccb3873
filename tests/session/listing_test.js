import assert from "node:assert/strict";
import { join } from "node:path";
import { assistant, storeSession, user } from "../support/stored.ts";
import { scenario } from "../support/world.ts";

const titles = (sessions) => sessions.map(({ title }) => title);

scenario("the list is newest first, paged and by project, and needs neither pi nor a login", async (world) => {
  for (let index = 0; index < 130; index++) {
    storeSession(world, [user(`Task ${index}`), assistant("Done")], { time: Date.UTC(2026, 0, 1, 0, index) });
  }
  storeSession(world, [user("Ignored"), { type: "session_info", name: "Named élsewhere" }], {
    cwd: world.tmp,
    time: Date.UTC(2026, 5),
  });
  storeSession(world, [user("In a subfolder")], { cwd: world.path("sub") });
  const editor = await world.connect({ args: ["--pi-command", "no-such-pi"] });
  const first = await editor.request("session/list", { cwd: world.cwd });
  const second = await editor.request("session/list", { cwd: world.cwd, cursor: first.nextCursor });
  assert.deepEqual(
    titles([...first.sessions, ...second.sessions]),
    Array.from({ length: 130 }, (_, index) => `Task ${129 - index}`),
  );
  assert.deepEqual([first.sessions.length, second.nextCursor, first.sessions[0].updatedAt], [
    100,
    undefined,
    "2026-01-01T02:09:00.001Z",
  ]);
  assert.equal((await editor.list({}))[0].title, "Named élsewhere");
  assert.deepEqual(await editor.list({ cwd: world.home }), []);
  await assert.rejects(editor.list({ cursor: first.nextCursor }), { code: -32602 });
});

scenario("the list sees at once what terminal pi has made or changed", async (world) => {
  const editor = await world.connect();
  assert.deepEqual(await editor.list({ cwd: world.cwd }), []);
  await world.run(["pi", "-p", "From the\n  terminal"]);
  assert.deepEqual(titles(await editor.list({ cwd: world.cwd })), ["From the terminal"]);
  await world.run(["pi", "--continue", "--name", "Renamed", "-p", "More"]);
  assert.deepEqual(titles(await editor.list({ cwd: world.cwd })), ["Renamed"]);
  assert.deepEqual(
    titles(await (await world.connect()).list({})),
    ["Renamed"],
    "a cache from another run is checked too",
  );
});

scenario("a corrupt file is skipped and logged, and text that looks like an entry is only text", async (world) => {
  const fake = '{"type":"session_info","name":"Forged"}';
  const id = storeSession(world, [user("Real"), assistant(fake), {
    type: "custom",
    customType: "x",
    data: JSON.parse(fake),
  }]);
  for (const [name, content] of [["bad", "{not json"], ["empty", ""], ["other", '{"type":"message"}\n']]) {
    world.write(join(world.sessionFile(id), "..", `${name}.jsonl`), content);
  }
  assert.deepEqual(titles(await (await world.connect()).list({})), ["Real"]);
  assert.match(world.read(join(world.home, ".pi-acp/logs/pier-acp.log")), /Skipped .*bad\.jsonl/);
});

scenario("other spellings of a folder find the same sessions", async (world) => {
  const link = join(world.dir, "link");
  Deno.symlinkSync(world.cwd, link);
  storeSession(world, [user("Stored under the link")], { cwd: link });
  const thread = await world.open({ session: { cwd: link } });
  await thread.prompt("Made through the link");
  for (const cwd of [world.cwd, `${world.cwd}/`, link]) {
    assert.deepEqual(
      titles(await thread.editor.list({ cwd })),
      ["Made through the link", "Stored under the link"],
      cwd,
    );
  }
});

scenario("sessions are kept and found where pi's flags, variables and settings put them", async (world) => {
  for (const name of ["flag", "variable", "setting"]) {
    const folder = join(world.dir, name);
    world.settings(name === "setting" ? { sessionDir: folder } : {});
    const options = {
      flag: { args: ["--", "--session-dir", folder] },
      variable: { env: { PI_CODING_AGENT_SESSION_DIR: folder } },
    }[name];
    const thread = await world.open(options);
    await thread.prompt(name);
    await thread.editor.end();
    assert.ok(world.sessionFile(thread.id).startsWith(folder));
    const editor = await world.connect(options);
    assert.deepEqual([titles(await editor.list({})), titles(await editor.list({ cwd: world.cwd }))], [[name], [name]]);
    assert.equal((await editor.load(thread.id)).text, "OK");
  }
});

const RENAMER =
  `(pi) => pi.on("agent_end", ({ messages }) => JSON.stringify(messages).includes("rename") && pi.setSessionName("By the extension"))`;

scenario(
  "titles are pushed live and last, and the user's own is never replaced",
  { extensions: { renamer: RENAMER } },
  async (world) => {
    const thread = await world.open();
    const pushed = () => thread.updates("session_info_update").map(({ title }) => title);
    world.model.says(async () => {
      await thread.sees("session_info_update");
      return { text: "Yes" };
    });
    await thread.prompt("Fix the\nparser");
    await thread.prompt("rename");
    assert.deepEqual([pushed(), world.model.requests.length], [["Fix the parser", "By the extension"], 2]);
    assert.deepEqual(await thread.request("session/set_title", { title: "  My   title " }), { title: "My title" });
    await thread.prompt("rename");
    await thread.prompt("/status");
    assert.deepEqual([pushed().at(-1), titles(await thread.editor.list({}))], ["My title", ["My title"]]);
    await thread.prompt("/name Second");
    assert.equal(pushed().at(-1), "Second");
    await thread.request("session/close");

    const [before] = await thread.editor.list({});
    await thread.request("session/set_title", { title: "While closed" });
    assert.deepEqual(await thread.editor.list({}), [{ ...before, title: "While closed" }]);
    assert.equal((await (await thread.editor.load(thread.id)).sees("session_info_update")).title, "While closed");
    await assert.rejects(thread.editor.thread("nope").request("session/set_title", { title: "x" }), { code: -32002 });
  },
);

scenario("archiving closes and hides a session, and unarchiving brings it back", async (world) => {
  const thread = await world.open();
  await thread.prompt("Hi");
  for (const _twice of [1, 2]) await thread.request("session/archive");
  assert.deepEqual(await thread.editor.list({}), []);
  assert.equal((await thread.editor.list({ archived: "only" }))[0].archived, true);
  await assert.rejects(thread.prompt("Hi"), { code: -32002 });
  await thread.request("session/unarchive");
  assert.equal((await thread.editor.list({})).length, 1);
  assert.equal((await thread.editor.load(thread.id)).text, "OK");
});

scenario(
  "delete moves a session to the trash, which can restore it whole and forgets it after 30 days",
  async (world) => {
    const thread = await world.open();
    await thread.prompt("Precious");
    const path = world.sessionFile(thread.id);
    const log = world.write(join(path, "..", ".pier", thread.id, "task.log"), "output");
    const content = world.read(path);
    await thread.request("session/delete");
    assert.deepEqual([await thread.editor.list({}), world.exists(path), world.exists(log)], [[], false, false]);
    assert.match((await world.run(["trash"])).stdout, new RegExp(`^${thread.id} .* Precious`));
    assert.equal((await world.run(["trash", "restore", thread.id])).code, 0);
    assert.deepEqual([world.read(path), world.read(log)], [content, "output"]);
    assert.match((await world.run(["trash", "restore", thread.id])).stderr, /Cannot find/);

    const other = storeSession(world, [user("Old")]);
    for (const id of [other, thread.id]) await thread.editor.thread(id).request("session/delete");
    const note = world.filesIn(join(world.home, ".pi-acp", "trash")).find((file) =>
      file.includes(other) && file.endsWith("trashed.json")
    );
    world.write(
      note,
      JSON.stringify({ ...JSON.parse(world.read(note)), deletedAt: new Date(Date.now() - 31 * 86_400_000) }),
    );
    assert.doesNotMatch((await world.run(["trash"])).stdout, /Old/);
    assert.equal((await world.run(["trash", "empty"])).stdout, "Erased 1 session.\n");
  },
);

scenario("a session id never reaches the file system unchecked", async (world) => {
  const id = storeSession(world, [user("Hi")], {
    id: "../../escape",
    folder: join(world.agentDir, "sessions", "x", "y", "z"),
  });
  const editor = await world.connect();
  for (const sessionId of [id, "..", "", "a/b", "a\0b", "x".repeat(5000)]) {
    await assert.rejects(editor.load(sessionId), { code: -32002 });
    await assert.rejects(editor.request("session/archive", { sessionId }), { code: -32002 });
    assert.deepEqual(await editor.request("session/delete", { sessionId }), {});
  }
  assert.equal(world.exists(join(world.home, ".pi-acp", "trash")), false);
});
