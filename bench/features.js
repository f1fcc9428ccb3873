/** What single features cost. */
import { dirname, join } from "node:path";

import { calls } from "../tasks/scripted_model.ts";
import { scriptServer } from "../tests/support/stand_ins/mcp.ts";
import { holdBuffers, SERVICES } from "../tests/support/stand_ins/services.ts";
import { barePi, PIER } from "./contenders.js";
import { heading, inWorld, median, medianOf, pause, pssMb, ROUNDS, row, time, verdict } from "./measure.js";

const CALLS = 100;
/** A tool that does nothing, and has pi run each batch one call at a time. */
const IDLE_TOOL =
  `(pi) => pi.registerTool({ name: "idle", label: "idle", description: "Nothing", parameters: { type: "object" }, executionMode: "sequential", execute: async () => ({ content: [] }) })`;

export async function features() {
  heading("Features", "Figure", "Pier", "Target");
  const bounded = (label, value, limit) => row(label, value, verdict(value, limit));
  const read = ["read", { path: "a.txt" }];
  bounded("A gated read through the editor, beyond pi's own, ms", await addedPerCall(read, read), 2);
  bounded(
    "An MCP call with its server's work, beyond an empty tool of pi's, ms",
    await addedPerCall(["mcp__s__peek", {}], ["idle", {}]),
    2,
  );
  const edit = await largeEdit();
  row("An edit of a 5 MB file, ms", edit.ms, "");
  bounded("Sent for that edit, KB", edit.kb, 20);

  const agents = await subagents();
  bounded("From spawn_agent to the subagent's first request, ms", agents.first, 250);
  row("Eight subagents at once, until all have finished, ms", agents.eight, "");
  for (const megabytes of [1000, 4000]) {
    const { runner, adapter, diskKb } = await loudCommand(megabytes);
    row(
      `A background command printing ${megabytes / 1000} GB: peak MB of runner, of adapter; KB on disk`,
      [runner, adapter, diskKb].map(Math.round).join("; "),
      "flat",
    );
  }
}

function addedPerCall(ours, theirs) {
  return inWorld(
    { files: { "a.txt": "A line of text\n".repeat(200) }, extensions: { idle: IDLE_TOOL } },
    async (world) => {
      const thread = await world.open({
        unchecked: true,
        capabilities: SERVICES,
        env: { PI_ACP_PERMISSION_MODE: "accept-edits" },
        session: { mcpServers: [scriptServer(world)] },
      });
      holdBuffers(thread.editor);
      const pi = barePi(world);
      const batch = (driver, [name, input]) => {
        world.model.says({ calls: [{ name: "idle", input: {} }, ...Array(CALLS).fill({ name, input })] });
        return time(() => driver.prompt("Go"));
      };
      await batch(thread, ours);
      await batch(pi, theirs);
      await pause();
      const added = await medianOf(ROUNDS, async () => (await batch(thread, ours) - await batch(pi, theirs)) / CALLS);
      if (thread.cards.some(({ status }) => status !== "completed")) throw new Error("A call failed");
      return added;
    },
  );
}

function largeEdit() {
  const big = Array.from({ length: 220_000 }, (_, index) => `line ${index} of the file\n`).join("");
  return inWorld({ files: { "big.txt": big } }, async (world) => {
    const thread = await world.open(PIER);
    let line = 1000;
    const ms = await medianOf(ROUNDS, () => {
      world.model.says(
        calls("edit", { path: "big.txt", edits: [{ oldText: `line ${line += 20_000} of`, newText: "changed" }] }),
      );
      thread.editor.bytes = 0;
      return time(() => thread.prompt("Edit"));
    });
    return { ms, kb: thread.editor.bytes / 1000 };
  });
}

function subagents() {
  return inWorld({}, async (world) => {
    const thread = await world.open(PIER);
    const spawn = async (count) => {
      await pause(1500);
      let called;
      const arrivals = [];
      world.model.says(() => {
        called = performance.now();
        return { calls: Array(count).fill({ name: "spawn_agent", input: { prompt: "Child" } }) };
      });
      world.model.otherwise = ({ messages }) => {
        if (messages.length === 2) arrivals.push(performance.now() - called);
        return { text: "OK" };
      };
      await thread.prompt("Parent");
      await thread.editor.until(() => thread.cards.every(({ status }) => status === "completed"));
      return { first: arrivals[0], all: performance.now() - called };
    };
    return {
      first: await medianOf(ROUNDS, async () => (await spawn(1)).first),
      eight: median([(await spawn(8)).all, (await spawn(8)).all, (await spawn(8)).all]),
    };
  });
}

function loudCommand(megabytes) {
  return inWorld({}, async (world) => {
    const thread = await world.open(PIER);
    world.model.says(
      calls("background_shell", { command: `yes 'A line of a very long log' | head -c ${megabytes}000000` }),
    );
    await thread.prompt("Go");
    const peak = { runner: 0, adapter: 0, diskKb: 0 };
    const runner = world.processes().find(({ command }) => command.includes("task-runner"));
    const folder = join(dirname(world.sessionFile(thread.id)), ".pier");
    while (!thread.editor.frames.splice(0).some(({ params }) => params?.update?._meta?.terminal_exit)) {
      try {
        const now = {
          runner: pssMb(runner.pid),
          adapter: pssMb(thread.editor.child.pid),
          diskKb: world.filesIn(folder).reduce((sum, file) => sum + Deno.statSync(file).size / 1000, 0),
        };
        for (const key in peak) peak[key] = Math.max(peak[key], now[key]);
      } catch {
        // The runner has just gone.
      }
      await pause(50);
    }
    return peak;
  });
}
