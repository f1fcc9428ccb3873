/** Project trust. pi cannot ask over RPC and silently skips an undecided project's resources, so we ask for it. @module */
import { oneOf } from "../base/failure.ts";
import type { Feature } from "../session/feature.ts";
import type { Session } from "../session/session.ts";

export function trust(session: Session): Feature {
  const { folders } = session.host.catalog;
  const project = (): string => session.place.setup.cwd;
  let asked = false;

  const save = async (trusted: boolean): Promise<void> => {
    await session.pi.call("saveTrust", { cwd: project(), trusted });
    const restart = trusted !== (session.pi.info.trust === "trusted");
    await session.setUp(undefined, { restart });
    await session.pi.describe();
  };

  const ask = async (signal: AbortSignal): Promise<boolean | undefined> => {
    const answer = await session.questions.choose({
      title: "Trust this project?",
      description: `${project()} has its own settings, extensions or skills for pi. They can run code on this machine.`,
      options: [
        { id: "trust", name: "Trust", kind: "allow_always" },
        { id: "distrust", name: "Do not trust", kind: "reject_always" },
      ],
    }, signal);
    return answer === undefined ? undefined : answer === "trust";
  };

  return {
    commands: [{
      name: "trust",
      description: "Decide whether this project's own pi resources are loaded",
      hint: "yes | no",
      async run(args, { signal }) {
        const trusted = args ? oneOf("the answer", args, ["yes", "no"]) === "yes" : await ask(signal);
        if (trusted === undefined) return `Nothing was saved. The project is ${session.pi.info.trust}.`;
        await save(trusted);
        return trusted ? "The project is now trusted." : "The project is now untrusted.";
      },
    }],

    async beforeTurn({ signal }) {
      if (asked || session.parent || folders.trustIsForced) return;
      const wanted = session.pi.info.trust === "undecided" ||
        session.features.some((feature) => feature.needsTrust?.());
      if (!wanted) return;
      // Another session of this project may have asked since this one started.
      const saved = folders.savedTrust(project());
      const trusted = saved ?? await ask(signal);
      asked = !signal.aborted;
      if (trusted !== undefined && saved !== false) await save(trusted);
    },
  };
}
