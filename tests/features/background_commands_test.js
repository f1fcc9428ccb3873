import assert from "node:assert/strict";
import { join } from "node:path";
import { calls } from "../../tasks/scripted_model.ts";
import { never, ZED } from "../support/editor.ts";
import { LINGER, lingering } from "../support/samples.ts";
import { lastResult, waitsForIt } from "../support/agents.ts";
import { COMMAND, eventually, isAlive, ROOT, scenario } from "../support/world.ts";

const FULL = { ...ZED, args: ["--permission-mode", "full-access"] };
const GATED = "echo before; echo run >> runs; while [ ! -e go ]; do sleep 0.02; done; echo after; exit 5";

const printed = ({ output }) => output.replace(/^\[Running in the background.*\n/, "");

scenario("a background command streams after its turn, and the model hears of its end", {
  settings: { shellCommandPrefix: "echo prefix" },
}, async (world) => {
  const thread = await world.open(ZED);
  world.model.says(calls("background_shell", { command: GATED }));
  await thread.prompt("Start");
  assert.deepEqual([thread.cards[0].status, thread.editor.questions.length], ["in_progress", 1]);
  const { taskId } = lastResult(world.model.requests.at(-1));
  assert.match(await thread.ask("/tasks"), new RegExp(`${taskId}\` running`));
  world.write("go", "");
  await thread.sees(/terminal_exit/);
  assert.deepEqual([printed(thread.cards[0]), thread.cards[0].exitCode, thread.cards[0].status], [
    "prefix\nbefore\nafter\n",
    5,
    "failed",
  ]);
  await thread.set("mode", "strict");
  world.model.says(calls("task_status", { taskId }));
  await thread.prompt("And?");
  assert.match(world.modelSaw(-2), /background task has ended.*after/);
  assert.deepEqual(lastResult(world.model.requests.at(-1)), {
    taskId,
    state: "failed",
    exitCode: 5,
    output: "prefix\nbefore\nafter\n",
    truncated: false,
  });
  assert.equal(thread.editor.questions.length, 1, "asking for a status needs no permission");
  for (const file of world.filesIn(join(world.sessionFile(thread.id), "..", ".pier"))) {
    assert.equal(Deno.statSync(file).mode & 0o077, 0);
  }

  world.model.says(calls("task_status", { taskId }));
  await (await thread.editor.newSession()).prompt("Peek");
  assert.match(world.modelSaw(), /Cannot find the task/);
});

scenario("task_status waits, and gives the last 256 KiB of a large output, whose log stays small", async (world) => {
  const thread = await world.open(FULL);
  world.model.says(
    calls("background_shell", { command: "yes 0123456789 | head -c 50000000; echo END" }),
    (request) => calls("task_status", { ...lastResult(request), wait: true }),
  );
  await thread.prompt("Start");
  const { state, output, truncated } = lastResult(world.model.requests.at(-1));
  assert.deepEqual([state, output.length, output.slice(-4), truncated], ["completed", 256 * 1024, "END\n", true]);
  assert.ok(
    world.filesIn(join(world.sessionFile(thread.id), "..", ".pier")).every((file) =>
      Deno.statSync(file).size < 300_000
    ),
  );
});

scenario("a timeout, stop_task and /tasks stop end a command's whole group, but a cancel does not", async (world) => {
  const thread = await world.open(FULL);
  world.model.says(calls("background_shell", { command: LINGER }), { text: "Waiting", hold: never() });
  const turn = thread.prompt("Start");
  const pids = await lingering(thread);
  await thread.sees(/Waiting/);
  thread.cancel();
  await turn;
  assert.ok(pids.every(isAlive));
  assert.match(await thread.ask("/tasks stop all"), /stopped/);
  await eventually(() => !pids.some(isAlive));

  for (const [input, tool, expected] of [[{ timeout: 0.2 }, "task_status", "failed"], [{}, "stop_task", "stopped"]]) {
    world.model.says(
      calls("background_shell", { command: "sleep 600", ...input }),
      (request) => calls(tool, { ...lastResult(request), wait: true }),
    );
    await thread.prompt("Again");
    assert.equal(lastResult(world.model.requests.at(-1)).state, expected);
  }
});

for (const method of ["session/close", "session/archive", "session/delete", "exit"]) {
  scenario(`${method} ends background commands`, async (world) => {
    const thread = await world.open(FULL);
    world.model.says(calls("background_shell", { command: LINGER }));
    await thread.prompt("Start");
    const pids = await lingering(thread);
    await (method === "exit" ? thread.editor.end() : thread.request(method));
    await eventually(() => !pids.some(isAlive) && !world.filesIn(world.tmp).some((path) => path.includes("pier-task")));
  });
}

for (const reopen of ["load", "resume"]) {
  scenario(`after the adapter is killed, ${reopen} reattaches to a command without running it again`, async (world) => {
    const first = await world.open(FULL);
    world.model.says(calls("background_shell", { command: GATED }));
    await first.prompt("Start");
    await first.sees(/"data":"before/);
    const tasks = await first.ask("/tasks");
    await first.editor.kill();
    const editor = await world.connect(FULL);
    const fork = await editor.load(
      (await editor.request("session/fork", { sessionId: first.id, cwd: world.cwd })).sessionId,
    );
    assert.deepEqual([await fork.ask("/tasks"), fork.cards[0].status], ["There are no tasks.", "failed"]);
    await fork.request("session/close");

    const thread = await editor[reopen](first.id);
    assert.equal(await thread.ask("/tasks"), tasks);
    world.write("go", "");
    await thread.sees(/terminal_exit/);
    assert.deepEqual([thread.cards[0].id, printed(thread.cards[0]), thread.cards[0].exitCode, world.read("runs")], [
      first.cards[0].id,
      "before\nafter\n",
      5,
      "run\n",
    ]);
    assert.deepEqual(
      (await editor.load(first.id)).cards.filter(({ kind }) => kind === "execute").map((
        card,
      ) => [printed(card), card.exitCode]),
      [[
        "before\nafter\n",
        5,
      ]],
    );
  });
}

scenario("deleting a session after a crash ends the command that it left running", async (world) => {
  const thread = await world.open(FULL);
  world.model.says(calls("background_shell", { command: LINGER }));
  await thread.prompt("Start");
  const pids = await lingering(thread);
  await thread.editor.kill();
  await (await world.connect()).request("session/delete", { sessionId: thread.id });
  await eventually(() => !pids.some(isAlive));
});

scenario("a runner that nobody comes back to ends its command", async (world) => {
  const files = { log: world.path("log"), status: world.path("status") };
  Deno.mkdirSync(join(world.tmp, "socket"));
  const job = {
    launch: { file: "sh", args: ["-c", LINGER], cwd: world.cwd, env: {} },
    socket: join(world.tmp, "socket", "s"),
    files,
    orphanMs: 500,
  };
  const runner = new Deno.Command(join(ROOT, "dist", "pier-acp"), {
    args: ["--pier-task-runner"],
    env: world.env,
    stdin: "piped",
    stdout: "null",
  }).spawn();
  await new Blob([JSON.stringify(job)]).stream().pipeTo(runner.stdin);
  await runner.status;
  assert.equal(JSON.parse(world.read("status")).outcome.state, "stopped");
  await eventually(() => !world.read("log").match(/\d+/g).map(Number).some(isAlive));
});

scenario("an editor that drops output between turns gets it with the next prompt", async (world) => {
  const thread = await world.open({ ...FULL, name: "agent-shell" });
  world.model.says(calls("background_shell", { command: GATED }));
  await thread.prompt("Start");
  world.write("go", "");
  await eventually(() => /background task has ended/.test(world.read(world.sessionFile(thread.id))));
  assert.equal(thread.cards[0].status, "in_progress");
  await thread.prompt("Next");
  assert.deepEqual([thread.cards[0].output, thread.cards[0].exitCode], ["before\nafter\n", 5]);
});

scenario("a background command that is cancelled as it starts does not run on", { linux: true }, async (world) => {
  const thread = await world.open({ args: ["--permission-mode", "full-access"] });
  for (const moment of [({ status }) => status === "in_progress", ({ content }) => content]) {
    const since = thread.editor.thread(thread.id, thread.editor.frames.length);
    world.model.says(calls("background_shell", { command: "sleep 601" }));
    const turn = thread.prompt("Go");
    await since.sees((update) => update.sessionUpdate === "tool_call_update" && moment(update));
    thread.cancel();
    await turn;
    await thread.prompt("Next");
    // The cancel may also have come too late, and then the model has the task's id.
    const result = world.model.requests.at(-1).messages.findLast(({ role }) => role === "tool").content;
    if (result.includes("taskId")) await thread.prompt("/tasks stop all");
    await since.sees(({ status }) => status === "failed");
    await eventually(async () => !/running/.test(await thread.ask("/tasks")));
    assert.ok(!world.processes().some(({ command }) => command.includes("sleep 601")));
  }
});

scenario("a background command runs however long the temporary folder's path is", async (world) => {
  const TMPDIR = join(world.tmp, "long".repeat(30));
  Deno.mkdirSync(TMPDIR);
  const thread = await world.open({ args: ["--permission-mode", "full-access"], env: { TMPDIR } });
  world.model.says(calls("background_shell", { command: "echo ran > ran" }), waitsForIt);
  await thread.prompt("Go");
  assert.equal(world.read("ran"), "ran\n");
});

scenario("a runner that cannot start says why", async (world) => {
  const options = { args: ["--pier-task-runner"], clearEnv: true, env: world.env, stdin: "piped", stdout: "piped" };
  const runner = new Deno.Command(COMMAND, options).spawn();
  await new Blob([JSON.stringify({ socket: world.path("no/such/folder") })]).stream().pipeTo(runner.stdin);
  assert.match(await new Response(runner.stdout).text(), /E[A-Z]+.*folder/);
});
