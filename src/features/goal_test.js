import assert from "node:assert/strict";
import { Goal } from "./goal.ts";

Deno.test("a goal that cannot be stored is neither shown nor given to the model", async () => {
  const shown = [];
  const journal = { append: () => Promise.reject(new Error("The disk is full")) };
  const goal = new Goal({
    journal,
    conversation: { sync() {} },
    out: { show: (event) => shown.push(event.goal.objective) },
  });
  await assert.rejects(goal.change("set", "First"), /disk is full/);
  assert.deepEqual([shown, goal.loadout().notes[0].implied], [[], true]);

  journal.append = () => Promise.resolve();
  await goal.change("set", "Second");
  assert.deepEqual(shown, ["Second"]);
  assert.match(goal.loadout().notes[0].text, /Second$/);
});
