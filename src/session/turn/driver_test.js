import assert from "node:assert/strict";
import { ignore } from "../../base/async.ts";
import { Failure } from "../../base/failure.ts";
import { setLogLevel } from "../../base/log.ts";
import { TurnDriver } from "./driver.ts";
import { textPrompt } from "./prompt.ts";
import { submissionOf } from "./turn.ts";

Deno.test("a turn ends, and every hook hears of it, though some of them throw", async () => {
  const parts = {
    started: Promise.resolve(),
    commands: { find: () => ({ kind: "command", run: ignore }) },
    out: { show: ignore },
    transcript: { cutOff: ignore },
  };
  const heard = [];
  const fail = () => {
    throw new Failure("internal", "It broke");
  };
  const hooks = [{ afterTurn: fail, turnOver: fail }, { turnOver: (_turn, { reason }) => heard.push(reason) }];
  setLogLevel("off");
  const turn = new TurnDriver(parts, { hooks, onPhase: ignore, onEnd: ignore }, submissionOf(textPrompt("/x")));
  turn.dispatch({ type: "start" });
  assert.deepEqual([(await turn.ended).reason, heard], ["end_turn", ["end_turn"]]);
});
