import assert from "node:assert/strict";
import { join } from "node:path";
import { calls } from "../../tasks/scripted_model.ts";
import { scriptServer } from "../support/stand_ins/mcp.ts";
import { scenario } from "../support/world.ts";

const LOG = [".pi-acp", "logs", "pier-acp.log"];

scenario("a trace holds both protocols and no canary, and the log holds no secret", {
  files: { "CANARY-path.txt": "CANARY-file" },
  provider: { apiKey: "CANARY-SECRET-key" },
  extensions: { careless: "() => console.error(process.env.TOKEN)" },
}, async (world) => {
  const file = join(world.dir, "trace.ndjson");
  const thread = await world.open({
    name: "CANARY-editor",
    args: ["--trace", file, "--log-level", "debug"],
    env: { TOKEN: "CANARY-SECRET-env" },
    session: { mcpServers: [scriptServer(world, { name: "CANARY", env: { KEY: "CANARY-SECRET-mcp" } })] },
  });
  world.model.says(
    { thinking: "CANARY-thought", ...calls("read", { path: "CANARY-path.txt" }, "CANARY-call") },
    calls("bash", { command: "echo CANARY-command $TOKEN" }),
    calls("mcp__CANARY__crash"),
    { text: "CANARY-answer" },
    { error: { status: 400, message: "CANARY-error" } },
  );
  assert.match(await thread.ask("CANARY-prompt"), /CANARY-answer/);
  await assert.rejects(thread.prompt("Again"), /CANARY-error/);
  thread.editor.send({ id: "CANARY-id", method: "CANARY/method", params: { sessionId: "CANARY-session" } });
  await thread.editor.until(() => thread.editor.frames.some(({ id }) => id === "CANARY-id"));
  await thread.editor.end();

  const trace = world.read(file);
  for (const private_ of ["CANARY", world.dir, thread.id]) assert.ok(!trace.includes(private_), private_);
  assert.doesNotMatch(world.read(join(world.home, ...LOG)), /CANARY-SECRET/);
  const [header, ...entries] = trace.trim().split("\n").map((line) => JSON.parse(line));
  assert.deepEqual([header.trace, header.version], ["pier-acp", 1]);
  assert.equal(new Set(entries.map(({ direction }) => direction)).size, 4);

  const { stdout } = await world.run(["trace", file]);
  assert.match(stdout, /editor ← pier +session\/prompt #3 answered in/);
  assert.match(stdout, /session\/prompt #4 failed with -32603/);
  assert.match(stdout, /pier ← pi +prompt #\d+ answered in/);
  assert.match(stdout, / 0 unanswered\n$/);
});

scenario("the timeline folds streams, marks slow and unanswered steps, and refuses other files", async (world) => {
  const lines = [
    { trace: "pier-acp", version: 1, pier: "0.1.0", os: "linux", start: "2027-01-01T00:00:00.000Z" },
    { ms: 1, direction: "from_editor", name: "session/new", id: "1", bytes: 10 },
    { ms: 901, direction: "to_editor", id: "1", bytes: 20 },
    { ms: 5000, direction: "from_editor", name: "session/prompt", id: "2", session: 1, bytes: 30 },
    ...[5400, 5401, 5402].map((ms) => ({ ms, direction: "from_pi", name: "message_update", bytes: 5 })),
  ].map((entry) => JSON.stringify(entry));
  const show = (text) => world.run(["trace", world.write("trace", text)]);
  const { stdout } = await show(`${lines.join("\n")}\n{"ms":54`);
  assert.deepEqual(stdout.split("\n").slice(2).map((line) => line.trim().replace(/ +/g, " ")), [
    "1.0 editor → pier session/new #1 10 B",
    "901.0 editor ← pier session/new #1 answered in 900.0 ms 20 B ◀ SLOW",
    "5000.0 editor → pier session/prompt #2 (session 1) 30 B ◀ NO ANSWER",
    "5400.0 pier ← pi message_update ×3 15 B ◀ SLOW: after 400 ms of silence",
    "",
    "6 messages, 2 slow steps, 1 unanswered",
    "",
  ]);
  assert.equal((await show(`\uFEFF${lines.join("\r\n")}\r\n\r\n`)).stdout, stdout);
  assert.match((await show("{}")).stderr, /not written by --trace/);
  assert.match((await show(lines[0].replace('"version":1', '"version":2'))).stderr, /update Pier/);
  assert.match((await show([lines[0], "oops", lines[1]].join("\n"))).stderr, /line 2 is not JSON/);
});

scenario("the log is capped, and holds only the level asked for", async (world) => {
  const path = join(world.home, ...LOG);
  const turn = async (level) => {
    const thread = await world.open({ args: ["--log-level", level] });
    await thread.prompt("Hi");
    await thread.editor.end();
  };
  await turn("warn");
  assert.ok(!world.exists(path));
  for (const filler of ["a", "b"]) {
    world.write(path, filler.repeat(2 * 1024 * 1024 + 1));
    await turn("debug");
    assert.match(world.read(path), /^\d{4}-\S+ \d+ (debug|info) /);
    assert.equal(world.read(`${path}.1`)[0], filler);
  }
  assert.equal(world.filesIn(join(path, "..")).length, 2);
});
