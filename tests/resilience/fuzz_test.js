/** Feeds the parsers that we wrote, and the adapter itself, input that nobody meant to send. */
import assert from "node:assert/strict";
import * as fc from "fast-check";
import { lineSplitter } from "../../src/base/lines.ts";
import { setLogLevel } from "../../src/base/log.ts";
import { summarize } from "../../src/history/summary.ts";
import { patchPaths } from "../../src/features/ide/patch_paths.ts";
import { parseRecord } from "../../src/pi/records.ts";
import { air, V2 } from "../support/editor.ts";
import { assistant, storeSession, user } from "../support/stored.ts";
import { scenario } from "../support/world.ts";

const SEEDED = { seed: 10, numRuns: 300 };
const text = fc.string({ unit: "binary" });
const oneLine = text.map((line) => line.replace(/[\r\n\uFEFF]/g, "")).filter((line) => line.trim());
setLogLevel("off");

Deno.test("lines come out whole wherever the bytes are cut", async () => {
  const property = fc.property(fc.array(oneLine), fc.integer({ min: 1, max: 9 }), (lines, size) => {
    const seen = [];
    const feed = lineSplitter((line) => seen.push(line));
    const bytes = new TextEncoder().encode(lines.join("\n"));
    for (let start = 0; start < bytes.length; start += size) feed(bytes.subarray(start, start + size));
    feed();
    assert.deepEqual(seen, lines);
  });
  await fc.assert(property, SEEDED);
});

Deno.test("pi's record is found behind any stray text", async () => {
  const property = fc.property(oneLine, text, (stray, delta) => {
    const record = { type: "message_update", delta };
    assert.deepEqual(parseRecord(stray + JSON.stringify(record)), record);
  });
  await fc.assert(property, SEEDED);
});

Deno.test("a patch's paths are found among any lines, however Git quotes them", async () => {
  const name = fc.stringMatching(/^[a-zé"\\][a-zé "\\/]{0,9}[a-zé]$/);
  const octal = (byte) => `\\${byte.toString(8).padStart(3, "0")}`;
  const property = fc.property(name, text, (path, noise) => {
    const quoted = `"b/${[...new TextEncoder().encode(path)].map(octal).join("")}"`;
    for (const line of [`+++ ${quoted}`, `*** Update File: ${path}`, `diff --git a/old ${quoted}`]) {
      assert.ok(patchPaths(`${noise}\n${line}\r\n${noise}`).includes(path), line);
    }
  });
  await fc.assert(property, SEEDED);
});

scenario("a list's summary is not misled by what messages say", async (world) => {
  const needles = ['"role":"user"', '"type":"session_info","name":"x"', '"cost":{"input":1,"total":9}', "\n", "é"];
  const misleading = fc.array(fc.constantFrom(...needles)).map((parts) => parts.join(""));
  const property = fc.property(fc.array(misleading, { maxLength: 4 }), (texts) => {
    const id = storeSession(world, [user("First"), ...texts.flatMap((words) => [assistant(words), user(words)])]);
    const { title, cost } = summarize(Deno.readFileSync(world.sessionFile(id)));
    assert.deepEqual([title, Math.round(cost * 100)], ["First", texts.length]);
  });
  await fc.assert(property, { ...SEEDED, numRuns: 50 });
});

/** A copy of `value` with one of its parts, chosen by number, replaced. */
function damaged(value, place, replacement) {
  let parts = 0;
  JSON.stringify(value, (_key, part) => {
    parts++;
    return part;
  });
  let index = 0;
  return JSON.parse(JSON.stringify(value, (_key, part) => index++ === 1 + place % (parts - 1) ? replacement : part));
}

const damage = fc.tuple(
  fc.nat(),
  fc.constantFrom(null, undefined, 0, -1, 1e99, true, "", "constructor", "../..", "\0", [], [null], {}, { type: "x" }),
);
const sampleDamage = (numRuns) => fc.sample(damage, { ...SEEDED, numRuns, unbiased: true });

scenario("a damaged session file keeps no other from the list", async (world) => {
  const call = { type: "toolCall", id: "c", name: "read", arguments: { path: "a" } };
  const record = (type, data) => ({ type: "custom", customType: `pier.${type}`, data: { v: 1, ...data } });
  const items = [
    user("Hi"),
    assistant([call]),
    { type: "session_info", name: "Name" },
    record("title", { title: "T" }),
  ];
  const sound = storeSession(world, items, { time: Date.UTC(2026, 5, 1) });
  for (const [place, replacement] of await sampleDamage(300)) {
    const path = world.sessionFile(storeSession(world, items.slice(0, 2 + place % 3)));
    const entries = damaged(world.read(path).trim().split("\n").map((line) => JSON.parse(line)), place, replacement);
    world.write(path, entries.map((entry) => `${JSON.stringify(entry)}\n`).join(""));
  }
  for (const options of [{}, V2, air(["sessionIndex"])]) {
    const editor = await world.connect(options);
    const ids = [];
    for (let page = {}, first = true; first || page.nextCursor; first = false) {
      page = await editor.request("session/list", { cursor: page.nextCursor });
      ids.push(...page.sessions.map(({ sessionId }) => sessionId));
    }
    assert.ok(ids.includes(sound) && ids.length > 200);
  }
});

const AIR = air(["sessionIndex", "sessionRewind", "asyncTasks"]);

for (const [dialect, options] of Object.entries({ v1: {}, v2: V2, Air: AIR })) {
  scenario(`damaged requests on ${dialect} each get an answer that is no crash`, async (world) => {
    const thread = await world.open(options);
    const { editor, id: sessionId } = thread;
    await thread.prompt("Hi");
    const prompt = [{ type: "text", text: "/status" }, { type: "resource", resource: { uri: "file:///a", text: "a" } }];
    const requests = Object.entries({
      "session/prompt": { sessionId, prompt },
      "session/list": { cwd: world.cwd, cursor: null, _meta: { jetbrains: { air: { list: { limit: 5 } } } } },
      "session/set_config_option": {
        sessionId,
        configId: "mode",
        ...dialect === "v2" && { type: "id" },
        value: "standard",
      },
      ...dialect !== "v2" && { "session/set_mode": { sessionId, modeId: "standard" } },
      "session/resume": { sessionId, cwd: world.cwd, mcpServers: [], additionalDirectories: [world.tmp] },
      "_session/steering": { sessionId, prompt },
      ...dialect === "Air" && {
        "_session/rename": { sessionId, title: "Title" },
        "_session/rewind": { sessionId, cursorId: thread.updates("cursor_update")[0].cursorId },
        "_session/goal": { sessionId, action: "set", objective: "Goal" },
        "_session/async_task/stop": { sessionId, asyncTaskId: "t" },
      },
    });
    // Damage to a request that no handler would take tests nothing.
    for (const [method, sound] of requests) await editor.request(method, sound);
    for (const [index, [place, replacement]] of (await sampleDamage(250)).entries()) {
      const [method, sound] = requests[index % requests.length];
      const params = damaged(sound, place, replacement);
      await editor.request(method, params).catch((error) => {
        const crash = /Cannot (read|destructure) prop|is not (a function|iterable)|Gave up|exited/;
        assert.doesNotMatch(error.message + JSON.stringify(error.data), crash, `${method} ${JSON.stringify(params)}`);
      });
    }
    assert.equal(await (await editor.newSession()).ask("Hi"), "OK");
  });
}
