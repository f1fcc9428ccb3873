/** The conformance kit's rules on resuming, subagents, archiving, skills and providers. */
import assert from "node:assert/strict";
import { calls } from "../../tasks/scripted_model.ts";
import { scriptAgents, waitsForIt } from "../support/agents.ts";
import { never, V2 } from "../support/editor.ts";
import { LINGER } from "../support/samples.ts";
import { scenario } from "../support/world.ts";

const OPEN = { ...V2, args: ["--permission-mode", "full-access"] };
const spawn = (prompt) => calls("spawn_agent", { prompt });
const childrenOf = (thread) => [...new Set(thread.updates("subagent_update").map(({ sessionId }) => sessionId))];
const kinds = (updates) => updates.map(({ sessionUpdate }) => sessionUpdate);

for (const when of ["between turns", "during the turn that started them"]) {
  scenario(`RESUME-205, -213, -223, -224, -225, SUBAGENT-011: an open session is resumed ${when}`, async (world) => {
    const first = await world.open(OPEN);
    const { editor } = first;
    scriptAgents(world, {
      Go: [spawn("Quick"), waitsForIt, spawn("Slow"), calls("background_shell", { command: LINGER }), {
        text: "Started",
        hold: when === "between turns" ? undefined : never(),
      }],
      Quick: [{ text: "Finished" }],
      Slow: [{ text: "Thinking", hold: never() }],
    });
    const turn = first.prompt("Go");
    await Promise.all([editor.until(() => first.cards.at(-1)?.output?.includes("pids")), first.sees(/Started/)]);
    const [quick, slow] = childrenOf(first);
    await editor.thread(slow).sees(/Thinking/);
    if (when === "between turns") await turn;

    const thread = await editor.load(first.id);
    for (const [id, text] of [[quick, "Finished"], [slow, "Thinking"]]) {
      const updates = editor.thread(id, thread.from).updates();
      assert.deepEqual([editor.thread(id).text, kinds(updates).slice(0, 3)], [text, [
        "session_message",
        "agent_message",
        "replay_complete",
      ]]);
    }
    const afterReplay = thread.updates().slice(kinds(thread.updates()).indexOf("replay_complete"));
    assert.ok(afterReplay.some(({ sessionId, state }) => sessionId === slow && state.state === "running"));
    assert.equal(thread.cards.at(-1).output.match(/pids/g).length, 1);

    const updates = (await editor.resume(first.id)).updates();
    const snapshot = updates.findLast(({ background }) => background);
    assert.deepEqual(snapshot.background.map(({ type }) => type), ["subagent", "terminal"]);
    for (const { type, ...id } of snapshot.background) {
      const [[key, value]] = Object.entries(id);
      const announces = (update) => update.sessionUpdate === `${type}_update` && update[key] === value;
      assert.ok(updates.slice(0, updates.indexOf(snapshot)).some(announces), type);
    }
    first.cancel();
    await turn;
  });
}

scenario("SUBAGENT-005: a fork shows its source's subagents without becoming their parent", async (world) => {
  const source = await world.open(OPEN);
  scriptAgents(world, { Go: [spawn("Job"), waitsForIt], Job: [spawn("Inner"), waitsForIt, { text: "Finished" }] });
  await source.prompt("Go");
  const { sessionId } = await source.request("session/fork", { cwd: world.cwd, mcpServers: [] });
  const fork = await source.editor.load(sessionId);
  const addressed = source.editor.frames.slice(fork.from).flatMap(({ params }) => params?.sessionId ?? []);
  assert.deepEqual([childrenOf(fork), [...new Set(addressed)]], [[], [sessionId]]);
  assert.match(fork.cards[0].text, /Finished/);
});

scenario("SUBAGENT-016: a child that is cancelled as it starts says so itself", async (world) => {
  const thread = await world.open(OPEN);
  scriptAgents(world, { Go: [spawn("Job"), waitsForIt], Job: [{ hold: never() }] });
  const turn = thread.prompt("Go");
  const child = thread.editor.thread((await thread.sees("subagent_update")).sessionId);
  child.cancel();
  await turn;
  assert.deepEqual(child.updates("state_update").flatMap(({ stopReason }) => stopReason ?? []), ["cancelled"]);
});

for (const version of [1, 2]) {
  scenario(`ARCHIVE-002, -005: on v${version} a session with no prompt is archived and brought back`, async (world) => {
    const thread = await world.open({ version });
    await thread.set("mode", "strict");
    const flags = async () => (await thread.editor.list({ archived: "include" })).map(({ archived }) => archived);
    await thread.request("session/archive");
    assert.deepEqual(await flags(), [true]);
    await thread.request("session/unarchive");
    assert.deepEqual(await flags(), [false]);
    const again = await thread.editor.load(thread.id);
    assert.deepEqual([again.option("mode").currentValue, await again.ask("Hi")], ["strict", "OK"]);
  });
}

scenario("PROMPTCAP-202: an unknown skill is refused, and starts no turn", async (world) => {
  const thread = await world.open(V2);
  await assert.rejects(thread.prompt({ type: "skill", name: "nothing" }), { code: -32602, message: /"nothing"/ });
  assert.deepEqual([world.model.requests, thread.updates("user_message")], [[], []]);
});

scenario("every provider that is listed has an address that is a URL", async (world) => {
  const { providers } = await (await world.connect(V2)).request("providers/list", {});
  assert.ok(providers.length > 10);
  assert.deepEqual(providers.filter(({ current }) => !URL.canParse(current.baseUrl)), []);
});
