/** A session's side of its link to pi: what it launches, and what it does with all that pi sends. @module */
import { Failure } from "../../base/failure.ts";
import { ignore } from "../../base/async.ts";
import { readSessionFile } from "../../history/session_file.ts";
import type { PiListener } from "../../pi/process.ts";
import type { FileChange } from "../../workspace/changes.ts";
import { Usage } from "../../features/usage.ts";
import { gate } from "../gate.ts";
import type { LinkOwner } from "./link.ts";
import type { Session } from "../session.ts";

export function linkOwner(session: Session): LinkOwner {
  return {
    calls: extensionCalls(session),
    launch: (launch, listener) => session.host.launch(launch, listener),
    plan: () => session.launchPlan(),
    busy: () => session.turns.runner.busy,
    backlog: () => session.editor.backlog(),

    event(event, pi) {
      session.transcript.live(event);
      if (event.type === "message_update") return;
      if (event.type === "agent_start") session.turns.adoptRun();
      session.turns.runner.observe(event);
      for (const feature of session.features) feature.piEvent?.(event, pi);
    },

    exited(failure) {
      const unnoticed = !session.turns.current && failure.data;
      session.questions.withdrawAll();
      session.transcript.cutOff(failure.message);
      session.turns.runner.dispatch({ type: "pi_exited", failure });
      if (unnoticed) session.notify("warning", ...failure.message.split(/\n([^]*)/, 2) as [string, string?]);
    },

    async started(pi, previous) {
      if (previous) session.choices.inherit(previous);
      await session.sync();
      for (const feature of session.features) await feature.piStarted?.(pi);
      session.showCommands();
    },

    described() {
      session.choices.show();
      session.showCommands();
    },

    async appended(ids) {
      const file = readSessionFile(session.pi.info.sessionFile!);
      session.transcript.continueFrom(file.branch);
      await session.replay(file, { from: ({ id }) => ids.has(id), show: (event) => session.show(event) });
    },
  };
}

function extensionCalls(session: Session): PiListener["calls"] {
  return {
    changed: () => void session.pi.describe().catch(ignore),
    stats: (stats) => session.feature(Usage).show(stats),
    gate: (call, signal) => gate(session, call, signal),
    runCommand: (params, signal) => session.terminals.run(params, signal),

    readFile: ({ path, shown }, signal) => session.files.readForTool(session.roots.resolve(path), shown, signal),

    async writeFile({ id, path, text, basis }, signal) {
      const record = (change: FileChange): Promise<void> => session.fileChanged(change, id);
      const change = await session.files.write(session.roots.resolve(path), text, { basis, record, signal });
      return change === "stale" ? change : "written";
    },

    output({ id, text }) {
      session.transcript.cards.output(id, text);
      return session.editor.backlog();
    },

    async callTool({ id, name, input }, signal) {
      const tool = session.hostedTool(name);
      const card = session.transcript.cards.get(id);
      if (!tool || !card) throw new Failure("refused", `The tool "${name}" is no longer available`);
      return await tool.run({ callId: id, card, input, signal });
    },

    bus({ event, params, toolCallId }) {
      const handler = session.features.find((feature) => feature.bus?.[event])?.bus?.[event];
      if (!handler) throw new Failure("refused", `Nothing serves "${event}" in this session`);
      return handler(params, toolCallId);
    },

    switchRefused: () =>
      session.notify(
        "warning",
        "An extension tried to switch to another session",
        "Open or fork sessions in the editor instead.",
      ),
  };
}
