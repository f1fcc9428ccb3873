/**
 * Drives sessions at random while things break. The seed fixes what each session is asked; the timing is the machine's.
 * `deno task soak` runs the long form, and `SOAK_SEED` repeats a run.
 */
import assert from "node:assert/strict";
import * as fc from "fast-check";
import { calls } from "../../tasks/scripted_model.ts";
import { air, chooses, never, V2 } from "../support/editor.ts";
import { scriptServer } from "../support/stand_ins/mcp.ts";
import { eventually, scenario } from "../support/world.ts";

const IS_LONG = Deno.args.includes("--long");
const SEED = Number(Deno.env.get("SOAK_SEED") ?? (IS_LONG ? Date.now() % 1e6 : 1));
const [SESSIONS, STEPS] = IS_LONG ? [8, 120] : [3, 10];

/** What the model does with a prompt such as `write 12`, before it answers `answer-12.` */
const JOBS = {
  talk: () => undefined,
  run: (n) => calls("bash", { command: `seq 2000 && touch allowed-${n}` }),
  refused: (n) => calls("bash", { command: `touch refused-${n}` }),
  write: (n) => calls("write", { path: `file-${n % 5}`, content: `${n}\n` }),
  mcp: () => calls("mcp__s__peek"),
  cut: () => ({ text: "Half", cut: true }),
  flood: () => ({ text: Array(5000).fill("word "), ...calls("read", { path: "file-0" }) }),
  endlessCommand: () => calls("bash", { command: "sleep 600 & sleep 600" }),
  endlessQuestion: (n) => calls("bash", { command: `touch unanswered-${n}` }),
  endlessStream: () => ({ text: "Wait", hold: never() }),
};

const UPSETS = {
  nothing() {},
  cancel: ({ thread }) => thread.cancel(),
  steer: ({ thread, next }) => thread.steer(`talk ${next()}`),
  queue: ({ thread, next }) => thread.request("session/prompt", { prompt: [{ type: "text", text: `run ${next()}` }] }),
  mode: ({ thread, pick }) => thread.set("mode", pick(["accept-edits", "standard", "strict", "read-only"])),
  load: ({ thread, servers }) => thread.editor.load(thread.id, servers),
  close: ({ thread }) => thread.request("session/close"),
  killPi: ({ world, pick }) => kill(pick(running(world, "--pier-standby"))),
  killServer: ({ world, pick }) => kill(pick(running(world, "script_server"))),
  stall: ({ thread }) => thread.editor.stalled = new Promise((resolve) => setTimeout(resolve, 200)),
};

const step = fc.record({
  job: fc.constantFrom(...Object.keys(JOBS)),
  upset: fc.constantFrom(...Object.keys(UPSETS)),
  afterUpdates: fc.nat(4),
  choice: fc.nat(),
});

const DIALECTS = { v1: {}, v2: V2, Air: air() };

for (const [index, [dialect, options]] of Object.entries(DIALECTS).entries()) {
  scenario(`soak on ${dialect}, with seed ${SEED}`, { linux: true, limitMs: 3 * 3_600_000 }, async (world) => {
    world.model.keepsRequests = false;
    world.model.otherwise = reply;
    const editor = await world.connect(options);
    editor.handlers["session/request_permission"] = (question) => {
      const text = JSON.stringify(question);
      return text.includes("unanswered-") ? never() : chooses(text.includes("refused-") ? "reject_once" : "allow_once");
    };
    let count = 0;
    const mcpServers = [{ ...scriptServer(world), ...editor.version === 2 && { type: "stdio" } }];
    const shared = { world, editor, servers: { mcpServers }, next: () => ++count };
    await runSession(shared, [{ job: "mcp", upset: "nothing", afterUpdates: 0 }]);
    const handlesAtRest = openFiles(editor);

    const plans = await fc.sample(fc.array(step, { minLength: STEPS, maxLength: STEPS }), {
      seed: SEED + index,
      numRuns: SESSIONS,
      unbiased: true,
    });
    const sessions = await Promise.all(plans.map((plan) => runSession(shared, plan)));

    assert.ok(sessions.flatMap(({ finished }) => finished).length > 0);
    for (const { id, finished } of sessions.filter(({ finished }) => finished.length > 0)) {
      const loaded = await editor.load(id).catch(() => editor.load(id));
      for (const answer of finished) assert.ok(loaded.text.includes(answer), `${answer} is lost`);
      await loaded.request("session/close");
    }
    const answered = editor.frames.filter(({ method }) => !method).map(({ id }) => id).sort((a, b) => a - b);
    assert.deepEqual(answered, Array.from({ length: editor.lastId }, (_, id) => id + 1));
    assert.deepEqual(world.filesIn(world.cwd).filter((path) => /refused-|unanswered-/.test(path)), []);

    // What stays is the adapter, and a standby with its pipes.
    await eventually(() => world.processes().length <= 2 && openFiles(editor) <= handlesAtRest + 4).catch(() =>
      assert.fail(`${openFiles(editor)} files, from ${handlesAtRest}; ${JSON.stringify(world.processes())}`)
    );
    assert.equal((await editor.end()).code, 0);
    await eventually(() => world.processes().length === 0);
    const leftovers = world.filesIn(world.dir).filter((path) => /\.(tmp|lock|holder)$/.test(path));
    assert.deepEqual([...leftovers, ...world.filesIn(world.tmp)], []);
  });
}

/** Resolves with the answers of the turns that ended well, once the session is closed. */
async function runSession(shared, plan) {
  const { editor, servers, next } = shared;
  // Another session's upset may kill this one's pi at any time, so any request may fail. None may hang.
  const settled = (work) => Promise.try(work).catch((error) => void assert.ok(error.code, error));
  const insist = async (work, tries = 20) => tries ? await settled(work) ?? insist(work, tries - 1) : work();
  let { id } = await insist(() => editor.newSession(servers));
  const finished = [];
  for (const { job, upset, afterUpdates, choice } of plan) {
    const thread = editor.thread(id, editor.frames.length);
    const number = next();
    const prompt = [{ type: "text", text: `${job} ${number}` }];
    let ending;
    const turn = settled(() => thread.request("session/prompt", { prompt })).then(async (answer) => {
      const isIdle = () => thread.updates("state_update").find(({ state }) => state === "idle");
      ending = (answer && editor.version === 2 ? await editor.until(isIdle) : answer) ?? {};
    });
    const hasBegun = () => thread.updates().length >= afterUpdates || job.startsWith("endless") && isStuck(thread);
    await Promise.race([turn, editor.until(() => ending || hasBegun())]);
    const pick = (items) => items[choice % items.length];
    const upsetting = settled(() => UPSETS[upset]({ ...shared, thread, pick }));
    if (job.startsWith("endless")) thread.cancel();
    await Promise.all([turn, upsetting]);
    if (ending.stopReason === "end_turn") finished.push(...thread.text.match(/answer-\d+\./g) ?? []);
    if (upset === "close") {
      const isStored = shared.world.sessionFile(id);
      id = (await insist(() => isStored ? editor.resume(id, servers) : editor.newSession(servers))).id;
    }
  }
  await editor.thread(id).request("session/close");
  return { id, finished };
}

function isStuck(thread) {
  return thread.cards.length > 0 || thread.text.includes("Wait");
}

function reply({ messages }) {
  const asked = messages.findLastIndex(({ role }) => role === "user");
  const [, job, number] = JSON.stringify(messages[asked].content).match(/.*\b(\w+) (\d+)"/) ?? [];
  return (asked === messages.length - 1 && JOBS[job]?.(number)) || { text: `answer-${number}.` };
}

function running(world, word) {
  return world.processes().filter(({ command }) => command.includes(word));
}

function kill(victim) {
  try {
    if (victim) Deno.kill(victim.pid, "SIGKILL");
  } catch {
    // It had just ended.
  }
}

function openFiles({ child }) {
  return [...Deno.readDirSync(`/proc/${child.pid}/fd`)].length;
}
