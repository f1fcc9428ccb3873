/** What checkpoints cost in a clean repository, against Git's own work there. */
import { randomBytes } from "node:crypto";
import { dirname, join } from "node:path";
import { calls } from "../tasks/scripted_model.ts";
import { commitAll, shell } from "../tests/support/trees.ts";
import { PIER } from "./contenders.js";
import { heading, inWorld, median, medianOf, pause, ROUNDS, row, time, verdict } from "./measure.js";

const FILE_BYTES = 4000;
const UNDONE = 1000;

export async function checkpoints() {
  heading("Checkpoints", "Figure", "Files", "Pier", "Yardstick", "Ratio", "Target");
  for (const count of [1000, 50_000]) await inWorld({}, (world) => measure(world, count));
}

async function measure(world, count) {
  for (let index = 0; index < count; index++) {
    const folder = Math.floor(index / 25);
    const content = randomBytes(FILE_BYTES * 0.75).toString("base64").replace(
      /.{79}./g,
      (line) => `${line.slice(1)}\n`,
    );
    world.write(`${index < UNDONE ? "changed" : `module${folder % 50}`}/folder${folder}/file${index}.ts`, content);
  }
  world.write(join(world.home, ".gitconfig"), "[gc]\nauto = 0\n");
  await commitAll(world);
  await world.git("gc");
  await pause(2500);
  await world.git("status");
  const status = await medianOf(ROUNDS, () => time(() => world.git("status")));
  const compared = (label, ours, yardstick, limit) =>
    row(label, count, ours, yardstick, ours / yardstick, limit && verdict(ours / yardstick, limit, "×"));

  const editor = await world.connect(PIER);
  const turn = (thread, reply) => {
    world.model.says(reply);
    return time(() => thread.prompt("Go"));
  };
  // Both lines do nothing, but Pier can tell that only of the first.
  const [reads, mayWrite] = [shell("true"), shell("eval true")];
  const samples = [];
  let thread;
  for (let round = 0; round <= ROUNDS; round++) {
    await thread?.request("session/close");
    thread = await editor.newSession();
    await turn(thread, reads);
    await pause(1500);
    const before = await turn(thread, reads);
    const first = await turn(thread, mayWrite);
    const later = await medianOf(5, () => turn(thread, mayWrite));
    const after = await medianOf(5, () => turn(thread, reads));
    const making = await medianOf(5, () => turn(thread, shell(`echo > new-${crypto.randomUUID()}`)));
    const changing = await medianOf(5, () => turn(thread, shell("echo >> $(ls new-* | head -1)")));
    await world.git("clean", "-f");
    if (round > 0) samples.push({ before, after, first, later, making, changing });
  }
  const of = (figure) => median(samples.map(figure));
  compared(
    "A turn that only reads, after a checkpoint against before any, ms",
    of(({ after }) => after),
    of(({ before }) => before),
  );
  compared(
    "Wait added to a command that may write, against `git status` + 10, ms",
    of(({ later, after }) => later - after),
    status + 10,
    1,
  );
  compared("The same if it makes a file, ms", of(({ making, after }) => making - after), status + 10, 1);
  // The look after the command is half of the usual wait.
  const taking = of(({ first, later, after }) => first - after - (later - after) / 2);
  compared("The first checkpoint, against `git status`, ms", taking, status, 2);
  const sizeOf = (folder) => world.filesIn(folder).reduce((sum, path) => sum + Deno.statSync(path).size / 1000, 0);
  compared(
    "Its size, against the tree's, KB",
    sizeOf(join(dirname(world.sessionFile(thread.id)), ".pier", thread.id, "checkpoints")),
    count * FILE_BYTES / 1000,
    0.05,
  );

  const CHANGE = "sed -i 1d changed/*/*";
  const undo = await medianOf(ROUNDS, async () => {
    await turn(thread, calls("bash", { command: CHANGE }));
    return await time(() => thread.prompt("/undo"));
  });
  if (await world.git("status", "--porcelain")) throw new Error("The undo left changes");
  const checkout = await medianOf(ROUNDS, async () => {
    await world.run(["-c", CHANGE], { command: "bash" });
    return await time(() => world.git("checkout", "--", "changed"));
  });
  compared(`Undo of ${UNDONE.toLocaleString("en-US")} files, against \`git checkout\`, ms`, undo, checkout, 2);
}
