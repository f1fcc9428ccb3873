/** All that an editor receives, so that a change on the wire shows up in review. */
import { VERSION } from "../../src/base/self.ts";
import { BUNDLED_PI } from "../../src/pi/launcher.ts";
import { calls } from "../../tasks/scripted_model.ts";
import { air, never, V2, withAir, ZED } from "../support/editor.ts";
import { edit } from "../support/samples.ts";
import { assertSnapshot } from "../support/snapshot.ts";
import { scenario } from "../support/world.ts";

const AIR = [
  "diffPatch",
  "sessionFailure",
  "recommendedValue",
  "agentFileChangeReport",
  "sessionRewind",
  "loadReplayEnd",
];
const EDITORS = { v1: ZED, v2: V2, air_v1: air(AIR), air_v2: air(AIR, V2) };
const REPORT = withAir({ agentFileChangeReportRequest: { version: 1, requestId: "report" } });

async function converse(world, thread) {
  const entries = [{ content: "Fix it", status: "in_progress" }];
  world.model.says({ thinking: "Hm", text: "Looking", ...calls("read", { path: "a.txt" }) }, edit("a.txt", "two", "2"));
  world.model.says(calls("bash", { command: "sh -c 'echo out; exit 3'" }), { text: "Done" });
  await thread.prompt("Fix a.txt", REPORT);

  world.model.says({ error: { status: 429, message: "Slow down" } });
  await thread.prompt("Again").catch(() => {});

  world.model.says({ text: "Half", hold: never() });
  const cancelled = thread.prompt("Go on");
  await thread.sees(/Half/);
  thread.cancel();
  await cancelled;

  await thread.set("mode", "standard");
  await thread.prompt("/goal Keep it short");
  await thread.prompt("/undo");
  world.model.says(calls("update_plan", { entries }));
  await thread.prompt("Plan it");
}

for (const [name, options] of Object.entries(EDITORS)) {
  scenario(
    `${name}: a conversation and its replay`,
    { linux: true, files: { "a.txt": "one\ntwo\n" } },
    async (world) => {
      const check = (part, frames) => {
        // The login command differs from one form of Pier to another.
        for (const method of frames[0].result?.authMethods ?? []) delete method._meta;
        const names = {
          [world.cwd]: "/project",
          [`"${VERSION}"`]: '"<version>"',
          [`pi ${BUNDLED_PI}`]: "pi <version>",
        };
        assertSnapshot(new URL(`snapshots/${name}_${part}.ndjson`, import.meta.url), frames, names);
      };
      const first = await world.open(options);
      await first.sees("available_commands_update");
      await converse(world, first);
      // Air on v1 gets the plan again a moment after the turn.
      await first.editor.until(() => name !== "air_v1" || first.updates("plan").length === 2);
      // On v2, a prompt's answer has no fixed place among the updates of its turn.
      const isAnswer = ({ result }) => Number(result?.messageId !== undefined);
      check("live", first.editor.frames.toSorted((a, b) => isAnswer(a) - isAnswer(b)));
      await first.editor.end();

      const second = await (await world.connect(options)).load(first.id);
      await second.sees("usage_update");
      // Zed is sent the commands again, as time passes.
      const lists = second.editor.frames.filter(({ params }) => params?.update?.availableCommands);
      check("replay", second.editor.frames.slice(1).filter((frame) => lists.indexOf(frame) < 1));
    },
  );
}
