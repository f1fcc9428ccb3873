import assert from "node:assert/strict";
import * as fc from "fast-check";
import { Failure } from "../../base/failure.ts";
import { IDLE, step } from "./pi_run.ts";

const failure = new Failure("service", "It broke");
const anyEvent = fc.constantFrom(
  { type: "submitted" },
  ...["started", "queued", "handled"].map((disposition) => ({ type: "accepted", disposition })),
  { type: "rejected", failure },
  { type: "run_started" },
  ...[{ reason: "end_turn" }, { reason: "max_tokens" }, { reason: "error", failure }].map((ending) => ({
    type: "answered",
    ending,
  })),
  { type: "settled", aborted: false },
  { type: "settled", aborted: true },
  { type: "cancel" },
  { type: "pi_exited", failure },
);

function play(events) {
  let run = IDLE;
  return events.flatMap((event) => {
    const [next, effects] = step(run, event);
    run = next;
    return effects.map((effect) => effect.ending?.reason ?? effect.type);
  });
}

Deno.test("in any order of events, each busy spell ends once, never early, and as cancelled after a cancel", async () => {
  await fc.assert(
    fc.property(fc.array(anyEvent, { maxLength: 40 }), (events) => {
      let [run, open, unanswered, running, cancelled] = [IDLE, false, 0, false, false];
      for (const event of [...events, { type: "pi_exited", failure }]) {
        const [next, effects] = step(run, event);
        run = next;
        open ||= event.type === "submitted" || event.type === "run_started";
        if (!open) {
          assert.deepEqual(effects, []);
          continue;
        }
        const begins = event.type === "run_started" || (event.type === "accepted" && event.disposition !== "handled");
        if (event.type === "submitted") unanswered++;
        if (event.type === "accepted" || event.type === "rejected") unanswered = Math.max(0, unanswered - 1);
        if (event.type === "pi_exited") unanswered = 0;
        running = begins || (running && event.type !== "settled" && event.type !== "pi_exited");
        assert.equal(effects.some(({ type }) => type === "abort_pi"), cancelled ? begins : event.type === "cancel");
        cancelled ||= event.type === "cancel";

        const ends = effects.filter(({ type }) => type === "end");
        assert.equal(ends.length, unanswered === 0 && !running ? 1 : 0);
        if (ends.length === 0) continue;
        if (cancelled) assert.equal(ends[0].ending.reason, "cancelled");
        [open, cancelled] = [false, false];
      }
      assert.equal(run.phase, "idle");
    }),
    { seed: 2027, numRuns: 2000 },
  );
});

Deno.test("another run's failure is not the outcome of a prompt that pi had not yet accepted", () => {
  const foreign = [{ type: "run_started" }, { type: "answered", ending: { reason: "error", failure } }, {
    type: "settled",
  }];
  assert.deepEqual(
    play([{ type: "submitted" }, ...foreign, { type: "accepted", disposition: "started" }, { type: "settled" }]),
    ["end_turn"],
  );
});

Deno.test("an error that a retry gets past is not the outcome", () => {
  const answers = [{ reason: "error", failure }, { reason: "max_tokens" }].map((ending) => ({
    type: "answered",
    ending,
  }));
  assert.deepEqual(
    play([{ type: "submitted" }, { type: "accepted", disposition: "started" }, ...answers, { type: "settled" }]),
    ["max_tokens"],
  );
});
