import assert from "node:assert/strict";
import * as fc from "fast-check";
import { Failure } from "../../base/failure.ts";
import { queued, step } from "./machine.ts";

const failure = new Failure("service", "It broke");
const FAILED = { reason: "error", failure };
const DONE = { reason: "end_turn" };

/** All that surrounds a turn: the user, the driver and pi. It knows what each may do next, and nothing of the machine. */
class Surroundings {
  inputs = [];
  effects = [];
  /** For each input, what became of it. */
  fates = new Map();
  cancelled = false;
  started = false;
  preparing = [];
  wrapping = 0;
  pi = { inbox: [], queue: [], running: false, aborted: false };

  constructor(firstForPi) {
    this.turn = queued(this.newInput(firstForPi));
  }

  get over() {
    return this.effects.some(({ type }) => type === "end");
  }

  newInput(forPi) {
    const input = { forPi, prompt: { text: `input ${this.inputs.length}` } };
    this.inputs.push(input);
    this.fates.set(input, []);
    return input;
  }

  send(event) {
    const [turn, effects] = step(this.turn, event);
    this.turn = turn;
    for (const effect of effects) this.perform(effect);
  }

  perform(effect) {
    assert.ok(!this.over, `${effect.type} came after the end`);
    this.effects.push(effect);
    if (effect.type === "prepare") this.preparing.push(effect.input);
    if (effect.type === "wrap_up") this.wrapping++;
    if (effect.type === "abort_pi") this.pi.aborted = this.pi.running;
    if (effect.type === "insert" && effect.input) this.fates.get(effect.input).push("inserted");
    if (effect.type === "submit") {
      assert.ok(!this.cancelled, "Input reached pi after a cancel");
      this.pi.inbox.push(effect.input);
    }
    if (effect.type === "end") {
      assert.ok(!this.pi.running && this.pi.inbox.length === 0, "The turn ended while pi was busy");
      assert.ok(!this.cancelled || effect.ending.reason === "cancelled");
      for (const input of effect.lost) this.fates.get(input).push("lost");
    }
  }

  /** What happens next if nothing goes wrong and nobody interferes. */
  ordinaryMoves() {
    const { pi } = this;
    return [
      !this.started && (() => this.start()),
      this.preparing.length > 0 && (() => this.finishPreparing()),
      pi.inbox.length > 0 && (() => this.accept()),
      pi.running && pi.queue.length > 0 && !pi.aborted && (() => this.insert()),
      pi.running && (pi.queue.length === 0 || pi.aborted) && (() => this.settle(DONE)),
      this.wrapping > 0 && (() => this.finishWrapping()),
    ].filter(Boolean);
  }

  surprises() {
    const { pi } = this;
    return [
      () => this.send({ type: "input", input: this.newInput(true) }),
      () => this.send({ type: "input", input: this.newInput(false) }),
      () => this.cancel(),
      this.started && (() => this.send({ type: "blocked", blocked: !this.turn.blocked })),
      this.started && (() => this.exit()),
      this.started && !pi.running && (() => this.startRun()),
      this.started && this.cancelled && (() => this.send({ type: "overdue" })),
      this.preparing.length > 0 &&
      (() => this.send({ type: "finished", input: this.preparing.shift(), ending: FAILED })),
      pi.inbox.length > 0 && (() => this.send({ type: "rejected", input: pi.inbox.shift(), failure })),
      pi.inbox.length > 0 && (() => this.handle()),
      pi.running && (() => this.settle(FAILED)),
    ].filter(Boolean);
  }

  start() {
    this.started = true;
    this.send({ type: "start" });
  }

  cancel() {
    this.cancelled = true;
    this.send({ type: "cancel" });
  }

  finishPreparing() {
    const input = this.preparing.shift();
    if (input.forPi) return this.send({ type: "prepared", input });
    // A command that outlasts a cancel's deadline has been reported as lost by then.
    if (this.turn.preparing === input) this.fates.get(input).push("answered");
    this.send({ type: "finished", input, ending: DONE });
  }

  finishWrapping() {
    this.wrapping--;
    this.send({ type: "wrapped" });
  }

  accept() {
    const input = this.pi.inbox.shift();
    const wasRunning = this.pi.running;
    this.pi.queue.push(input);
    this.pi.running = true;
    this.send({ type: "accepted", input, disposition: wasRunning ? "queued" : "started" });
    if (!wasRunning) this.startRun();
  }

  handle() {
    const input = this.pi.inbox.shift();
    this.fates.get(input).push("handled");
    this.send({ type: "accepted", input, disposition: "handled" });
  }

  startRun() {
    Object.assign(this.pi, { running: true, aborted: false });
    this.send({ type: "run_started" });
  }

  insert() {
    const { text } = this.pi.queue.shift().prompt;
    this.send({ type: "message", id: text, text });
  }

  settle(ending) {
    this.pi.running = false;
    this.send({ type: "answered", ending });
    this.send({ type: "settled", aborted: this.pi.aborted });
  }

  exit() {
    this.pi = { inbox: [], queue: [], running: false, aborted: false };
    this.send({ type: "pi_exited", failure });
  }
}

const move = fc.record({ surprising: fc.boolean(), pick: fc.nat() });

Deno.test("whatever happens in whatever order, a turn ends once, and no input is lost unsaid or used twice", async () => {
  await fc.assert(
    fc.property(fc.boolean(), fc.array(move, { maxLength: 40, size: "max" }), (firstForPi, moves) => {
      const world = new Surroundings(firstForPi);
      for (const { surprising, pick } of moves) {
        if (world.over) break;
        const possible = surprising ? world.surprises() : world.ordinaryMoves();
        assert.ok(possible.length > 0, "The turn hangs");
        possible[pick % possible.length]();
      }
      while (!world.over) {
        const [next] = world.ordinaryMoves();
        assert.ok(next, "The turn hangs");
        next();
      }
      world.cancel();
      world.exit();

      for (const [input, fate] of world.fates) assert.equal(fate.length, 1, `${input.prompt.text}: ${fate}`);
      const submitted = world.effects.filter(({ type }) => type === "submit").map(({ input }) => input);
      assert.equal(new Set(submitted).size, submitted.length);
    }),
    { seed: 2027, numRuns: 5000 },
  );
});

Deno.test("if nothing fails and nobody cancels, every input is used", async () => {
  await fc.assert(
    fc.property(fc.array(fc.record({ input: fc.option(fc.boolean()), pick: fc.nat() }), { maxLength: 30 }), (moves) => {
      const world = new Surroundings(true);
      for (const { input, pick } of moves) {
        if (world.over) break;
        if (input !== null) world.send({ type: "input", input: world.newInput(input) });
        const possible = world.ordinaryMoves();
        possible[pick % possible.length]();
      }
      while (!world.over) world.ordinaryMoves()[0]();
      assert.deepEqual([...world.fates.values()], world.inputs.map(({ forPi }) => [forPi ? "inserted" : "answered"]));
    }),
    { seed: 2027, numRuns: 2000 },
  );
});
