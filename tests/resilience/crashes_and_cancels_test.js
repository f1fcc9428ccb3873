import assert from "node:assert/strict";
import { join } from "node:path";
import { calls } from "../../tasks/scripted_model.ts";
import { never, NOTICES, ZED } from "../support/editor.ts";
import { LINGER, lingering, PID_COMMAND, piPid } from "../support/samples.ts";
import { eventually, isAlive, scenario } from "../support/world.ts";

const FULL = { ...ZED, args: ["--permission-mode", "full-access"] };

scenario(
  "a provider's error carries its reason and its kind",
  { settings: { compaction: { enabled: false } } },
  async (world) => {
    const thread = await world.open();
    for (
      const [status, message, kind, code] of [
        [401, "Incorrect API key provided", "auth", -32000],
        [429, "Slow down", "limit", -32603],
        [400, "This model's maximum context length is 8192 tokens", "context_full", -32603],
        [400, "Unknown parameter: 401 flavours", "request", -32603],
        [500, "Our side\nbroke", "service", -32603],
      ]
    ) {
      world.model.says({ error: { status, message } });
      const error = await thread.prompt("Go").catch((error) => error);
      assert.deepEqual([error.data?.kind, error.code], [kind, code], message);
      assert.ok(error.message.includes(message.split("\n")[0]), error.message);
    }
    world.model.says({ text: "Half", cut: true });
    await assert.rejects(thread.prompt("Go"), { data: { kind: "service" } });
    assert.equal(await thread.ask("Go"), "OK");
  },
);

scenario("an extension that stops pi from starting is named, with the way round it", {
  extensions: { bad: "() => { throw new Error('No good'); }" },
}, async (world) => {
  await assert.rejects(world.open(), { message: /exited with code 1.*bad\.ts.*-- --no-extensions.*No good/ });
  assert.equal(await (await world.open({ args: ["--", "--no-extensions"] })).ask("Hi"), "OK");
});

scenario("a pi that dies fails the turn and its calls, and the next prompt restarts it with the history", {
  extensions: { pid: PID_COMMAND },
}, async (world) => {
  const thread = await world.open(FULL);
  await thread.prompt("Remember the walrus");
  const pid = await piPid(thread);
  world.model.says(calls("bash", { command: LINGER }));
  const turn = thread.prompt("Run");
  const pids = await lingering(thread);
  process.kill(pid, "SIGKILL");
  await assert.rejects(turn, { code: -32603, message: /SIGKILL/ });
  assert.equal(thread.cards[0].status, "failed");
  await eventually(() => !pids.some(isAlive));
  assert.equal(await thread.ask("Again"), "OK");
  assert.match(world.modelSaw(), /walrus/);
  assert.equal(thread.cards.length, 1, "the history is not shown a second time");
});

scenario("a pi that dies just as it has started a command leaves nothing running", {
  linux: true,
  extensions: {
    fatal: `() => {
      const { prototype } = process.getBuiltinModule("node:child_process").ChildProcess;
      const { spawn } = prototype;
      prototype.spawn = function (options) {
        spawn.call(this, options);
        if (options.detached) process.kill(process.pid, "SIGKILL");
      };
    }`,
  },
}, async (world) => {
  const thread = await world.open(FULL);
  world.model.says(calls("bash", { command: "sleep 600 & sleep 600" }));
  for (const prompt of ["Run", "!sleep 600"]) await assert.rejects(thread.prompt(prompt), /SIGKILL/);
  await eventually(() => !world.processes().some(({ command }) => command.includes("sleep 600")), 5000);
});

scenario("cancel ends the command's whole tree and drops queued input", async (world) => {
  const thread = await world.open(FULL);
  world.model.says(calls("bash", { command: LINGER }));
  const turns = [thread.prompt("Run"), thread.prompt("Queued prompt")];
  const pids = await lingering(thread);
  await thread.steer("Queued steer");
  thread.cancel();
  assert.deepEqual((await Promise.all(turns)).map(({ stopReason }) => stopReason), ["cancelled", "cancelled"]);
  await eventually(() => !pids.some(isAlive));
  assert.equal(thread.cards[0].status, "failed");
  await thread.prompt("Next");
  assert.doesNotMatch(world.modelSaw(), /Queued/);
});

for (
  const [hook, body] of [["input", "await new Promise(() => {})"], ["agent_start", "await new Promise(() => {})"], [
    "turn_start",
    "for (;;);",
  ]]
) {
  const stuck = `(pi) => { let stuck = false; pi.on("input", ({ text }) => { stuck = text === "Hang"; });
    pi.on("${hook}", async (_, ctx) => { if (!stuck) return; ctx.ui.notify("Stuck"); await new Promise((go) => setTimeout(go, 20)); ${body} }); }`;
  scenario(`cancel returns though an extension is stuck in ${hook}`, { extensions: { stuck } }, async (world) => {
    const thread = await world.open(NOTICES);
    const turn = thread.prompt("Hang");
    await thread.sees("notice");
    thread.cancel();
    assert.equal((await turn).stopReason, "cancelled");
    assert.equal(await thread.ask("Next"), "OK");
  });
}

const SLOW_TO_ACCEPT =
  `(pi) => pi.on("input", async (_, ctx) => { ctx.ui.notify("Thinking"); await new Promise((go) => setTimeout(go, 300)); })`;

scenario("a cancel that pi gets before it accepts the prompt still holds", {
  extensions: { slow: SLOW_TO_ACCEPT, pid: PID_COMMAND },
}, async (world) => {
  const thread = await world.open({ ...NOTICES, args: FULL.args });
  const pid = await piPid(thread);
  world.model.otherwise = calls("write", { path: "late.txt", content: "x" });
  const turn = thread.prompt("Go");
  await thread.sees(/Thinking/);
  thread.cancel();
  assert.equal((await turn).stopReason, "cancelled");
  assert.equal(world.exists("late.txt"), false);
  assert.equal(await piPid(thread), pid, "the second abort was enough");
});

scenario("cancel withdraws an open permission request, and a late yes runs nothing", async (world) => {
  const thread = await world.open();
  const answer = Promise.withResolvers();
  thread.editor.handlers["session/request_permission"] = () => answer.promise;
  world.model.says(calls("bash", { command: "touch late" }));
  const turn = thread.prompt("Go");
  await thread.editor.until(() => thread.editor.questions[0]);
  thread.cancel();
  assert.equal((await turn).stopReason, "cancelled");
  answer.resolve({ outcome: { outcome: "selected", optionId: "allow_once" } });
  await thread.prompt("Next");
  assert.equal(thread.editor.received("$/cancel_request").length, 1);
  assert.equal(world.exists("late"), false);
});

const NOISY = `(pi) => {
  const { writeSync } = process.getBuiltinModule("node:fs");
  writeSync(1, "banner\\n42\\nno newline");
  for (const event of ["agent_start", "message_start", "agent_settled", "tool_call"]) pi.on(event, () => void writeSync(1, Uint8Array.of(255, 0, 123, 34)));
}`;

scenario("stray bytes on pi's stdout and U+2028 break nothing", {
  extensions: { noisy: NOISY },
  files: { "a.txt": "a" },
}, async (world) => {
  world.model.says(calls("read", { path: "a.txt" }), { text: "one\u2028two\u2029😀" });
  const thread = await world.open();
  assert.equal(await thread.ask("in\u2028put"), "one\u2028two\u2029😀");
  assert.ok(world.modelSaw().includes("in\u2028put"));
});

scenario("20 MB messages pass both ways, and a larger one is refused by name", async (world) => {
  const big = "0123456789".repeat(2_000_000);
  world.model.says({ text: big });
  const thread = await world.open();
  assert.ok(await thread.ask(big) === big);
  assert.ok(world.model.requests[0].messages.at(-1).content[0].text === big);
  await assert.rejects(thread.prompt(big + big), { code: -32600, message: /32 MiB/ });
  assert.equal((await thread.editor.request("_pi-acp/ping")).ok, true);
});

scenario("a command does not outlive a killed adapter and a pi that exits with no clean-up", {
  linux: true,
  extensions: { hasty: '() => process.stdin.prependListener("end", () => process.exit(1))' },
}, async (world) => {
  const thread = await world.open(FULL);
  world.model.says(calls("bash", { command: LINGER }));
  thread.prompt("Run").catch(() => {});
  await lingering(thread);
  await thread.editor.kill();
  await eventually(() => world.processes().length === 0, 5000);
});

for (const ending of ["end", "kill"]) {
  scenario(`nothing outlives an adapter that meets its ${ending}`, { linux: true }, async (world) => {
    const thread = await world.open(FULL);
    world.model.says(
      calls("bash", { command: "sleep 600 > /dev/null 2>&1 &" }),
      {
        calls: [{ name: "bash", input: { command: LINGER } }, {
          name: "bash",
          input: { command: "echo ready; sleep 600", interactive: true },
        }],
      },
    );
    thread.prompt("Run").catch(() => {});
    await Promise.all([lingering(thread), thread.sees(/"data":"ready/)]);
    await thread.editor[ending]();
    await eventually(() => world.processes().length === 0);
    assert.deepEqual(world.filesIn(join(world.home, ".pi-acp", "locks")).length, ending === "end" ? 0 : 2);
  });
}

scenario("the adapter exits by itself in the middle of a turn when its input ends", async (world) => {
  const thread = await world.open();
  world.model.says({ text: "Working", hold: never() });
  const turn = thread.prompt("Go");
  await thread.sees("agent_message_chunk");
  assert.equal((await thread.editor.end()).code, 0);
  assert.equal((await turn).stopReason, "cancelled");
});

scenario("a deleted project folder is named", { extensions: { pid: PID_COMMAND } }, async (world) => {
  const thread = await world.open(NOTICES);
  await thread.prompt("Hi");
  process.kill(await piPid(thread), "SIGKILL");
  await thread.sees(/next prompt restarts it/);
  Deno.removeSync(world.cwd);
  await assert.rejects(thread.prompt("Hi"), { message: /folder .* no longer exists/ });
  await assert.rejects(thread.editor.newSession(), { code: -32602, message: /does not exist/ });
});
