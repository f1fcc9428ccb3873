/** `!command` and `!!command`: the user's own shell command, whose output the model sees only after a single `!`. @module */
import { ignore, onAbort } from "../../base/async.ts";
import type { Command } from "../../session/feature.ts";
import type { Session } from "../../session/session.ts";

export function userCommand(session: Session, typed: string): Pick<Command, "run"> {
  const command = typed.replace(/^!!?/, "").trim();
  return {
    async run(_args, { signal }) {
      const pi = await session.prepare();
      signal.throwIfAborted();
      const { transcript } = session;
      transcript.startUserCommand(transcript.ids.following("shell"), command);
      const stopListening = onAbort(signal, () => pi.send({ type: "abort_bash" }, ignore));
      const running = pi.request({ type: "bash", command, excludeFromContext: typed.startsWith("!!") });
      transcript.endUserCommand(await running.finally(stopListening));
    },
  };
}
