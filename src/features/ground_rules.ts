/** Tells the model what it may do, so that it need not find out by failing. @module */
import { confinesCommands, refusesEdits } from "../permissions/judge.ts";
import { MODES } from "../permissions/modes.ts";
import type { Needs } from "../session/context.ts";
import type { Feature } from "../session/feature.ts";

const SANDBOX =
  "Commands run in a sandbox. They can write only in the project and in $TMPDIR. .git and files that make " +
  "code run later are read-only, what is written to node_modules or .venv is not kept, no job outlives its command, and " +
  "the user is asked about each host. A commit, an install or a server is put to the user by itself. For anything else " +
  'that the sandbox stops, set "outside" to the reason.';
const READ_ONLY_SANDBOX = "Commands run in a sandbox, where they can write only in $TMPDIR.";

export function groundRules({ choices, confinement, hider }: Needs<"choices" | "confinement" | "hider">): Feature {
  let isLikelyThere: boolean | undefined;
  return {
    loadout() {
      const { mode } = choices;
      const meaning = MODES.find(({ value }) => value === mode)?.description;
      const isConfined = confinesCommands(mode) && (isLikelyThere ??= !confinement.evidentLack);
      const sandbox = !isConfined ? "" : refusesEdits(mode) ? READ_ONLY_SANDBOX : SANDBOX;
      return { sections: { permissions: `The permission mode is ${mode}: ${meaning}. ${sandbox}`.trim() } };
    },
    beforeTurn: () => hider.forget(),
    turnOver: () => confinement.forgetCalls(),
  };
}
