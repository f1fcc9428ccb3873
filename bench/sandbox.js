/** What the sandbox costs, and how often Pier asks about the commands of real sessions. */
import { cpSync } from "node:fs";
import { delimiter, isAbsolute } from "node:path";
import { readSessionFile } from "../src/history/session_file.ts";
import { calls } from "../tasks/scripted_model.ts";
import { HAS_SANDBOX } from "../tests/support/attempts.ts";
import { commitAll, shell } from "../tests/support/trees.ts";
import { heading, interleaved, inWorld, medianOf, pause, row, time, verdict } from "./measure.js";

const SIDES = { auto: { env: { PI_ACP_SANDBOX: "auto" }, unchecked: true }, off: { unchecked: true } };

export async function sandbox() {
  if (!HAS_SANDBOX) throw new Error("Cannot measure the sandbox without bubblewrap and socat");
  heading("The sandbox", "Figure", "With", "Without", "Target");
  const { auto, off } = await interleaved(
    SIDES,
    (options) => inWorld({ files: FILES }, (world) => costs(world, options)),
  );
  const added = (label, key, limit) =>
    row(label, auto[key], off[key], limit && verdict(auto[key] - off[key], limit, " added"));
  added("Spawn to the first answer, ms", "start");
  added("The first command, ms", "first");
  added("A command that only reads, ms", "reads", 40);
  added("A command that may write, ms", "writes", 40);

  const [sessions, project] = ["BENCH_SESSIONS", "BENCH_PROJECT"].map((name) => Deno.env.get(name));
  if (!sessions || !project) return;
  const [inside, outside] = [await asked(sessions, project, SIDES.auto), await asked(sessions, project, SIDES.off)];
  const percent = ({ questions, commands }) => questions / commands * 100;
  const targets = `${verdict(percent(inside), 4, "%")}; ${verdict(percent(outside), 12, "%")}`;
  row(`Of ${inside.commands} real commands, those that ask`, inside.questions, outside.questions, targets);
}

const FILES = {
  "package.json": "{}",
  "node_modules/a/index.js": "",
  "../home/.npm/a": "",
  "../home/.m2/a": "",
  "../home/.gradle/a": "",
  "../home/.ssh/id_rsa": "",
};

async function costs(world, options) {
  await commitAll(world);
  let thread;
  const start = await time(async () => await (thread = await world.open(options)).prompt("Hi"));
  thread.editor.answers("allow_always");
  await pause(1500);
  const turn = (command) => {
    world.model.says(shell(command));
    return time(() => thread.prompt("Go"));
  };
  return {
    start,
    first: await turn("true"),
    reads: await medianOf(9, () => turn("true")),
    writes: await medianOf(9, () => turn("eval true")),
  };
}

/** Answers "always". The sessions' edits are made, but their commands are only judged: each ends before it begins. */
async function asked(sessions, project, options) {
  const count = { commands: 0, questions: 0 };
  for (const path of sessions.split(delimiter)) {
    await inWorld({ settings: { shellCommandPrefix: "exit 0" } }, async (world) => {
      cpSync(project, world.cwd, { recursive: true, verbatimSymlinks: true });
      await commitAll(world);
      const thread = await world.open(options);
      thread.editor.answers("allow_always");
      const { header, entries } = readSessionFile(path);
      const blocks = entries.flatMap(({ message }) => message?.role === "assistant" ? message.content : []);
      for (const { name, arguments: given } of blocks.filter(({ type }) => type === "toolCall")) {
        const input = JSON.parse(JSON.stringify(given).replaceAll(header.cwd, world.cwd));
        const isInside = input.path &&
          (isAbsolute(input.path) ? input.path.startsWith(`${world.cwd}/`) : !/^(~|\.\.)/.test(input.path));
        if (name !== "bash" && !(["edit", "write"].includes(name) && isInside)) continue;
        thread.editor.frames.length = 0;
        world.model.says(calls(name, input));
        await thread.prompt("Go");
        if (name !== "bash") continue;
        count.commands++;
        if (thread.editor.questions.length === 0) continue;
        count.questions++;
        if (Deno.env.get("BENCH_VERBOSE")) {
          console.error(input.command.replaceAll(world.cwd, ".").slice(0, 150).replaceAll("\n", "⏎"));
        }
      }
    });
  }
  return count;
}
