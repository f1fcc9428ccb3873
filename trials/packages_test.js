/** Popular pi packages, which show their results through pi's terminal interface. */
import assert from "node:assert/strict";
import { join } from "node:path";
import { calls } from "../tasks/scripted_model.ts";
import { scenario } from "../tests/support/world.ts";

/** A `node_modules` folder that has the packages named below. */
const FOLDER = Deno.env.get("PI_PACKAGES");
const using = (name) => ({ skip: !FOLDER, settings: { packages: [join(FOLDER ?? "", name)] } });

scenario(
  "pi-subagents: a slash command shows its result, and /status no JSON",
  using("pi-subagents"),
  async (world) => {
    const thread = await world.open();
    await thread.prompt("Hi");

    await thread.prompt("/run delegate Look around");
    await thread.sees(/Look around.* completed/);
    assert.doesNotMatch(await thread.ask("/status"), /\{/);
  },
);

scenario("pi-mermaid: a diagram is drawn", using("pi-mermaid"), async (world) => {
  const thread = await world.open();
  world.model.says({ text: "```mermaid\ngraph LR\n  Left --> Right\n```" });
  await thread.prompt("Draw");
  await thread.sees(/│ +Left +[├│].*Right/);
});

scenario("pi-processes: the question shows the command", using("@aliou/pi-processes"), async (world) => {
  const thread = await world.open();
  world.model.says(calls("process", { action: "start", name: "greeter", command: "echo hello" }));
  await thread.prompt("Start");
  assert.match(thread.editor.questions[0].toolCall.title, /echo hello/);
});
