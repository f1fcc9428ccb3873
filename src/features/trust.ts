/** Project trust. pi cannot ask over RPC and silently skips an undecided project's resources, so we ask for it. @module */
import { oneOf } from "../base/failure.ts";
import type { Needs } from "../session/context.ts";
import type { Feature } from "../session/feature.ts";

/** @param users Those who have files of their own in a project, which pi knows nothing of. */
export function trust(
  { asker, folders, pi, self, workplace }: Needs<"asker" | "folders" | "pi" | "self" | "workplace">,
  users: { needsTrust(): boolean }[],
): Feature {
  let asked = false;

  const save = async (trusted: boolean): Promise<void> => {
    await pi.call("saveTrust", { cwd: workplace.project, trusted });
    const restart = trusted !== (pi.info.trust === "trusted");
    await self.setUp({ restart });
    await pi.describe();
  };

  const ask = async (signal: AbortSignal): Promise<boolean | undefined> => {
    const answer = await asker.choose({
      title: "Trust this project?",
      description:
        `${workplace.project} has its own settings, extensions, skills or roles for pi. They can run code on this machine.`,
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
        if (trusted === undefined) return `Nothing was saved. The project is ${pi.info.trust}.`;
        await save(trusted);
        return trusted ? "The project is now trusted." : "The project is now untrusted.";
      },
    }],

    async beforeTurn({ signal }, kind) {
      if (asked || kind !== "prompt" || self.depth > 0 || folders.trustIsForced) return;
      if (pi.info.trust !== "undecided" && !users.some((user) => user.needsTrust())) return;
      // Another session of this project may have asked since this one started.
      const saved = folders.savedTrust(workplace.project);
      const trusted = saved ?? await ask(signal);
      asked = !signal.aborted;
      if (trusted !== undefined && saved !== false) await save(trusted);
    },
  };
}
