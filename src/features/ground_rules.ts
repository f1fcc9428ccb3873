/** Tells the model what it may do, so that it need not find out by failing. @module */
import { confinesCommands, refusesEdits } from "../permissions/judge.ts";
import { type Mode, MODES } from "../permissions/modes.ts";
import type { Needs } from "../session/context.ts";
import type { Feature } from "../session/feature.ts";

const SANDBOX = "Commands run in a sandbox: they can write only in the project and $TMPDIR, not to .git or installed " +
  "packages, and no job outlives them. Hosts, commits, installs and servers are put to the user by themselves.";
const READ_ONLY_SANDBOX = "Commands run in a sandbox, where they can write only in $TMPDIR.";

type Parts = Needs<"choices" | "confinement" | "conversation" | "hider" | "self" | "settings">;

export function groundRules({ choices, confinement, conversation, hider, self, settings }: Parts): Feature {
  let isLikelyThere: boolean | undefined;
  const rulesOf = (given: Mode): string => {
    // A subagent is not the one to propose a plan.
    const mode = given === "plan" && self.depth > 0 ? "read-only" : given;
    const meaning = MODES.find(({ value }) => value === mode)?.description;
    const isConfined = confinesCommands(mode) && (isLikelyThere ??= !confinement.evidentLack);
    const sandbox = !isConfined ? "" : refusesEdits(mode) ? READ_ONLY_SANDBOX : SANDBOX;
    return `The permission mode is ${mode}: ${meaning}. ${sandbox}`.trim();
  };
  const usual = self.depth > 0 ? choices.mode : settings.permissionMode;
  const watching = choices.onModeChange(() => conversation.syncSoon());

  return {
    loadout: () => ({
      sections: { permissions: `${rulesOf(usual)} A later <permissions> note replaces this.` },
      notes: [{ name: "permissions", text: rulesOf(choices.mode), implied: choices.mode === usual }],
    }),
    beforeTurn: () => hider.forget(),
    turnOver: () => confinement.forgetCalls(),
    close: () => watching[Symbol.dispose](),
  };
}
