/** What a session does with all that its pi sends. @module */
import { ignore } from "../../base/async.ts";
import { Failure } from "../../base/failure.ts";
import { logFailure } from "../../base/log.ts";
import type { PiListener } from "../../pi/process.ts";
import type { WriteOptions } from "../../workspace/files.ts";
import { realPath } from "../../workspace/roots.ts";
import type { SessionContext } from "../context.ts";
import { type Feature, toolsOf } from "../feature.ts";
import { gate } from "../guard/gate.ts";
import type { Transcript } from "../transcript/transcript.ts";

/** pi's listener is made before the other parts, so they are looked up only when pi speaks. */
type Parts = SessionContext & { hooks: Feature[]; transcript: Transcript };

export function piListener(parts: Parts): PiListener {
  return {
    calls: extensionCalls(parts),
    backlog: () => parts.editor.backlog(),

    event(event, pi) {
      parts.transcript.live(event);
      if (event.type === "message_update") return;
      parts.workplace.observe(event);
      if (event.type === "tool_execution_end") parts.hider.ended(event.toolCallId);
      parts.turns.observe(event);
      for (const feature of parts.hooks) feature.piEvent?.(event, pi);
    },

    exited(failure) {
      const { asker, out, transcript, turns } = parts;
      const unnoticed = !turns.current && failure.data;
      asker.withdrawAll();
      transcript.cutOff(failure.message);
      turns.piExited(failure);
      const [title, description] = failure.message.split(/\n([^]*)/, 2);
      if (unnoticed) out.notify("warning", title, description);
    },
  };
}

function extensionCalls(parts: Parts): PiListener["calls"] {
  return {
    changed: () => void parts.pi.describe().catch(ignore),
    async beforeStep() {
      const turn = parts.turns.current;
      for (const feature of parts.hooks) if (turn?.signal.aborted === false) await feature.beforeStep?.(turn);
      return !turn?.signal.aborted;
    },
    gate: (call, signal) => gate(parts, parts.hooks, call, signal),
    runCommand: (request, signal) => parts.shell.run(request, signal),

    readFile({ path, shown }, signal) {
      const { files, roots } = parts.workplace;
      return files.readForTool(roots.resolve(path), shown, signal);
    },

    async writeFile({ id, path, text, basis }, signal) {
      const { files, roots } = parts.workplace;
      const promise: WriteOptions["promise"] = (change, text) => parts.edits.promise(change, text, id);
      const written = await files.write(roots.resolve(path), text, { basis, promise, signal });
      if (written === "stale") return written;
      return written.reformatted ? "reformatted" : "written";
    },
    async changeOnDisk({ id, path, whole }, signal) {
      const { edits, workplace: { files, roots } } = parts;
      const work = async (): Promise<void> => await parts.pi.running?.extension.call("runHeld", { id });
      await using _held = await edits.checkpoints.hold([realPath(roots.resolve(path))], { byTool: true });
      await files.changeOnDisk(roots.resolve(path), work, {
        whole,
        signal,
        record: (change) => edits.record(change, id),
      });
    },
    callBegins: ({ id }) => parts.edits.callBegins(id),
    async callEnded({ id, ...result }) {
      const { cards, confinement, edits, hider, hooks } = parts;
      if (await edits.callEnded(id)) hider.forget();
      const card = cards.get(id);
      if (card) {
        await Promise.all(hooks.map((feature) => feature.afterCall?.({ ...result, card }))).catch(
          logFailure("look at a call's result"),
        );
      }
      return { secrets: hider.valuesFor(id), note: await confinement.ended(id, result) };
    },
    drawn: (drawing) => parts.transcript.drawn(drawing),

    output({ id, text }) {
      parts.cards.output(id, text);
      return parts.editor.backlog();
    },

    async callTool({ id, name, input }, signal) {
      const tool = toolsOf(parts.hooks).find((tool) => tool.name === name);
      const card = parts.cards.get(id);
      if (!tool || !card) throw new Failure("refused", `The tool "${name}" is no longer available`);
      return await tool.run({ callId: id, card, input, signal });
    },

    bus({ event, params, toolCallId }) {
      const handler = parts.hooks.find((feature) => feature.bus?.[event])?.bus?.[event];
      if (!handler) throw new Failure("refused", `Nothing serves "${event}" in this session`);
      return handler(params, toolCallId);
    },

    switchRefused() {
      const advice = "Open or fork sessions in the editor instead.";
      parts.out.notify("warning", "An extension tried to switch to another session", advice);
    },
  };
}
