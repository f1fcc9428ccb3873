/** Random commands and edits, with the user's in between. The oracle is a twin folder to which only the user's are made. */
import assert from "node:assert/strict";
import { cpSync } from "node:fs";
import { join } from "node:path";
import * as fc from "fast-check";
import { calls } from "../../tasks/scripted_model.ts";
import { commitAll, shell, treeOf, UNASKED } from "../support/trees.ts";
import { scenario } from "../support/world.ts";

const SEED = Number(Deno.env.get("CHECKPOINT_SEED") ?? 25);
const path = fc.constantFrom("a", "b", "d", "d/a", "d/e", "d/e/f", "n", "n/m");
const word = fc.nat(999).map(String);
const command = fc.oneof(
  fc.tuple(path, word).map(([path, word]) => `echo ${word} >> ${path}`),
  fc.tuple(path, word).map(([path, word]) => `printf '\\0\\377${word}' > ${path}`),
  fc.tuple(fc.constantFrom("mv -T", "cp -RT", "ln -sfrT"), path, path).map((words) => words.join(" ")),
  fc.tuple(fc.constantFrom("rm -rf", "mkdir -p", "chmod +x"), path).map((words) => words.join(" ")),
  word.map((word) => `sed -i '1s/.*/agent ${word}/' shared`),
);
const step = fc.oneof(
  fc.array(command, { minLength: 1, maxLength: 3 }).map((commands) => ({ reply: shell(commands.join("; ")) })),
  fc.tuple(path, word).map(([path, content]) => ({ reply: calls("write", { path, content }) })),
  fc.tuple(fc.constantFrom("shared", "mine", "theirs/new"), word).map((user) => ({ user })),
);
const turns = fc.array(fc.array(step, { minLength: 2, maxLength: 6 }), { minLength: 1, maxLength: 3 });

scenario(
  "random changes are undone turn by turn and redone, and the user's stay",
  { linux: true, needs: "git" },
  async (world) => {
    const editor = await world.connect(UNASKED);
    let run = 0;
    const property = fc.asyncProperty(turns, fc.boolean(), async (turns, inRepository) => {
      const [cwd, twin] = [`real${++run}`, `twin${run}`].map((name) => join(world.dir, name));
      for (const name of ["a", "d/a", "d/e/f", "mine", "shared"]) world.write(join(cwd, name), `${name}\n1\n2\n`);
      cpSync(cwd, twin, { recursive: true });
      if (inRepository) await commitAll(world, cwd);
      const save = ([name, line]) => {
        for (const file of [join(cwd, name), join(twin, name)]) world.write(file, `${world.read(file) ?? ""}${line}\n`);
      };

      const thread = await editor.newSession({ cwd });
      for (const steps of turns) {
        const waiting = [...steps];
        world.model.otherwise = () => {
          while (waiting[0]?.user) save(waiting.shift().user);
          return waiting.shift()?.reply ?? { text: "Done" };
        };
        await thread.prompt("Go");
      }
      const end = treeOf(cwd);
      for (const command of ["/undo", "/redo", "/undo 1", "/redo"]) {
        const answers = [];
        for (const _turn of command === "/undo 1" ? [1] : turns) answers.push(await thread.ask(command));
        assert.deepEqual(treeOf(cwd), command === "/redo" ? end : treeOf(twin), `${command}: ${answers.join("\n")}`);
      }
      await thread.request("session/close");
    });
    await fc.assert(property, {
      seed: SEED,
      numRuns: Number(Deno.env.get("CHECKPOINT_RUNS") ?? 15),
      endOnFailure: true,
    });
  },
);
