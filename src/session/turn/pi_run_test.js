import assert from "node:assert/strict";
import { Failure } from "../../base/failure.ts";
import { IDLE, stepRun } from "./pi_run.ts";

const failure = new Failure("service", "It broke");

function play(events) {
  let run = IDLE;
  return events.flatMap((event) => {
    const [next, effects] = stepRun(run, event);
    run = next;
    return effects.map((effect) => effect.ending?.reason ?? effect.type);
  });
}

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
