/** Our own bugs, and what others report to us, must be seen. */
import assert from "node:assert/strict";
import { join } from "node:path";
import { Output } from "../../src/session/output/output.ts";
import { newCard } from "../../src/session/transcript/open_cards.ts";
import { scenario, World } from "../support/world.ts";

const BROKEN_STATS = `async () => {
  const { AgentSession } = await import("@earendil-works/pi-coding-agent");
  AgentSession.prototype.getSessionStats = () => ({});
}`;

Deno.test("an exception in a turn is logged with its stack, which fails the test", async () => {
  const world = new World({ extensions: { broken: BROKEN_STATS } });
  const thread = await world.open();
  await assert.rejects(thread.prompt("/status"), { data: { kind: "internal" } });
  assert.equal(await thread.ask("Hi"), "OK");
  assert.match(world.log, /Unexpected: TypeError.*\n +at /);
  await assert.rejects(world[Symbol.asyncDispose](), /Unexpected:/);
});

scenario("Git's failures are told in its own words", { files: { a: "a" } }, async (world) => {
  const thread = await world.open();
  assert.match(await thread.ask("/diff git"), /not in a Git repository/);
  await world.git("init");
  world.write(".git/config", "[broken");
  for (const command of ["/diff git", "/commit-message"]) await assert.rejects(thread.prompt(command), /bad config/);
  const without = await world.open({ env: { PATH: join(world.dir, "empty") } });
  await assert.rejects(without.prompt("/diff git"), /Cannot run Git: it is not installed/);
});

Deno.test("held events lose no card, and what is left out is marked", () => {
  const shown = [];
  const out = new Output((event) => shown.push(event));
  for (let index = 0; index < 6000; index++) {
    const card = newCard(`${index}`, "bash", {});
    out.show({ type: "tool", card, changed: card, first: true });
    out.show({ type: "notice", notice: { severity: "info", title: `${index}` } });
    for (const title of ["a", "b"]) out.show({ type: "tool", card, changed: { title }, first: false });
    for (let piece = 0; index === 0 && piece < 1000; piece++) {
      out.show({ type: "output", card, text: "x".repeat(1000) });
    }
    out.show({ type: "tool", card, changed: { status: "completed" }, first: false });
  }
  out.release("unannounced");
  const count = (test) => shown.filter(test).length;
  assert.deepEqual(
    [({ first }) => first, ({ changed }) => changed?.title === "b", ({ changed }) => changed?.status === "completed"]
      .map(count),
    [6000, 6000, 6000],
  );
  assert.match(shown.find(({ type }) => type === "output").text, /^\n\[Output skipped\]\nx+$/);
  assert.match(shown.at(-1).notice.title, /left out 5,900 further notices/);
});
