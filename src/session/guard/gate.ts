/** Answers pi's question before each tool call: may this run, and where? @module */
import { join } from "node:path";
import { stat } from "../../base/disk.ts";
import { messageOf } from "../../base/failure.ts";
import { logFailure } from "../../base/log.ts";
import { type GatedCall, HIDDEN, SHELL_TOOLS, type Verdict } from "../../channel/protocol.ts";
import { type Action, actionOf, plainAction } from "../../permissions/action.ts";
import { approvalsOf, narrowed, saveApprovals } from "../../permissions/approvals.ts";
import { examine, fingerprintsOf, type Sources } from "../../permissions/examine.ts";
import { type Approval, confinesCommands, judge, type Judgement } from "../../permissions/judge.ts";
import { isInPackage } from "../../permissions/territory.ts";
import { exists, realPath } from "../../workspace/roots.ts";
import type { Needs } from "../context.ts";
import type { Card } from "../events.ts";
import { type Feature, toolsOf } from "../feature.ts";
import { optionsFor, questionAbout } from "./question.ts";

type Parts = Needs<
  "asker" | "cards" | "choices" | "confinement" | "edits" | "hider" | "out" | "pi" | "turns" | "workplace"
>;

/** Puts the question, and gives the id of the option that was chosen. */
type Ask = (judgement: Judgement, signal: AbortSignal) => Promise<string | undefined>;

const CANCELLED = "The turn was cancelled";
const NO_WAY_ROUND = "Do not look for another way to do the same. Go on without it, or ask the user what they want";

export async function gate(parts: Parts, features: Feature[], call: GatedCall, signal: AbortSignal): Promise<Verdict> {
  const { cards, confinement, hider, turns, workplace } = parts;
  const card = cards.describe(call);
  const turn = turns.current;
  await turn?.begun;
  if (turn?.signal.aborted) return { allow: false, reason: CANCELLED };
  const veto = features.map((feature) => feature.veto?.(call.name, call.input)).find(Boolean);
  if (veto) return { allow: false, reason: veto };

  const ours = call.ours ? toolsOf(features).find(({ name }) => name === call.name) : undefined;
  const plain = ours?.action(call.input) ?? actionOf(workplace.territory, call);
  const action = { ...plain, tool: call.name, urls: urlsIn(plain, call.input) };
  if (action.effect === "edit" && JSON.stringify(call.input).includes(HIDDEN) && hider.valuesFor().length > 0) {
    return {
      allow: false,
      reason: `${HIDDEN} stands for a secret that you were not shown: leave that text out of the change`,
    };
  }
  const ask: Ask = async (judgement, signal) =>
    await parts.asker.permit(await questionAbout(parts, card, judgement), signal);
  const { judgement, asked } = await settle(parts, action, card, ask, signal);
  if (judgement.decision === "refuse") return { allow: false, reason: judgement.reason };
  if (turn?.signal.aborted) return { allow: false, reason: CANCELLED };

  const { risk } = judgement;
  const writes = !["none", "read", "read_outside"].includes(risk) && !action.delegates;
  const named = workplace.filesIn(action.commands?.line ?? "");
  for (const path of named) workplace.files.sightings.glimpse(path);
  if (writes && (action.commands || ours || risk !== "edit")) workplace.expectChanges(call.id, named);
  hider.expect(call.id, action);
  if (action.commands) {
    const written = action.commands.parts.flatMap(({ writes }) => writes);
    for (const { real, how, editable } of written) {
      if (how === "writes" && !editable && !exists(real)) parts.edits.checkpoints.made.add(real);
    }
    confinement.grant(call.id, {
      confinement: judgement.confinement,
      rules: workplace.rules.filter(({ verdict }) => verdict === "deny" || (verdict === "ask" && !asked)),
      mayHideFailure: action.commands.parts.length > 1,
      namesPackage: action.commands.parts.some(({ effect, reads }) =>
        effect === "other" && reads.some(({ real }) => isInPackage(real))
      ),
      askHost: (host, ended) => askHost(parts, host, card, ended),
    });
  }
  const cancellable = ours !== undefined || (call.builtin && SHELL_TOOLS.includes(call.name));
  cards.update(card, { status: "in_progress", ...cancellable && { cancellable } });
  return { allow: true, writes };
}

async function askHost(parts: Parts, host: string, command: Card, ended: AbortSignal): Promise<boolean> {
  const ask: Ask = (judgement, signal) =>
    parts.asker.choose({
      title: `Let the command reach ${host}?`,
      description: [command.title, judgement.caution].filter(Boolean).join("\n\n"),
      card: { kind: "fetch" },
      options: optionsFor(judgement),
    }, signal);
  const { judgement } = await settle(parts, { ...plainAction(command.name, "other"), host }, command, ask, ended);
  return judgement.decision !== "refuse";
}

/** Judges the action, and asks the user if that is the judgement. Anything but a refusal then runs. */
async function settle(
  parts: Parts,
  action: Action,
  card: Card,
  ask: Ask,
  signal: AbortSignal,
): Promise<{ judgement: Judgement; asked: boolean }> {
  const { choices, workplace } = parts;
  const assessed = (): Promise<Judgement> => assess(parts, action, card);
  const mode = choices.mode;
  const judgement = await assessed();
  if (choices.mode !== mode) return await settle(parts, action, card, ask, signal);
  const hinted = withTemporaryHint(workplace, action, judgement);
  if (hinted.decision !== "ask") return { judgement: hinted, asked: false };
  const refusal = (reason: string): { judgement: Judgement; asked: boolean } => ({
    judgement: { ...judgement, decision: "refuse", reason },
    asked: true,
  });

  // A new mode may settle the question.
  const settled = new AbortController();
  using _watching = choices.onModeChange(() => {
    assessed().then(({ decision }) => decision !== "ask" && settled.abort(), logFailure("judge a call again"));
  });
  const scripts = action.commands && await fingerprintsOf(action.commands, workplace.roots);
  let answer: string | undefined;
  try {
    answer = await ask(judgement, AbortSignal.any([signal, settled.signal]));
  } catch (error) {
    return refusal(
      `This call needs approval, and the editor failed to ask for it (${messageOf(error)}). The user has not seen it`,
    );
  }
  if (settled.signal.aborted && !answer && !signal.aborted) return await settle(parts, action, card, ask, signal);
  if (answer !== "allow_once" && answer !== "allow_always") {
    return refusal(`${answer ? "The user rejected this call" : "The user did not approve this call"}. ${NO_WAY_ROUND}`);
  }
  remember(parts, answer === "allow_always" ? judgement.approval : undefined, scripts ?? {});
  // The mode may have become stricter while the question was open.
  return { judgement: choices.mode === mode ? judgement : await assessed(), asked: true };
}

async function assess(parts: Parts, action: Action, card: Card): Promise<Judgement> {
  const { choices: { mode, modes }, confinement, workplace: { rules, roots } } = parts;
  const { commands } = action;
  const lack = commands?.confinable && confinesCommands(mode) ? await confinement.lack() : { problem: "" };
  const situation = { mode, modes, rules, remembered: [] as string[], sandbox: !lack };
  // Most calls are settled without a look at the disk.
  if (rules.length === 0 && (mode === "full-access" || !commands)) {
    const plain = judge(action, situation);
    if (plain.decision !== "ask") return plain;
  }

  const { allowed, scripts } = approvalsOf(roots.cwd);
  situation.remembered = allowed.map(narrowed);
  const sound = await examine(action, situation, sourcesOf(parts, card, scripts));
  let judgement = judge(action, situation);
  if (judgement.confinement === "write" && commands) {
    const gap = await parts.edits.checkpoints.gapIn(
      commands.parts.flatMap(({ cwd, writes }) => [cwd ?? roots.real[0], ...writes.map(({ real }) => real)]),
    );
    if (gap) {
      judgement = judge(
        { ...action, commands: { ...commands, need: `its changes could not be undone: ${gap}` } },
        situation,
      );
    }
  }
  if (judgement.decision === "run" && !judgement.confinement) remember(parts, undefined, sound);
  const isCostly = judgement.decision !== "run" && commands && confinesCommands(mode);
  const cause = isCostly && (confinement.evidentLack ?? (commands.confinable ? lack : undefined));
  if (cause) confinement.sayLack(cause);
  return judgement;
}

function sourcesOf({ cards, edits, workplace }: Parts, card: Card, fingerprints: Record<string, string>): Sources {
  const beside = cards.all.filter((other) => other !== card);
  const coming = beside.flatMap(({ kind, locations, title, terminal }) =>
    terminal ? workplace.filesIn(title) : kind === "edit" ? locations.map(({ path }) => path) : []
  );
  return {
    roots: workplace.roots,
    fingerprints,
    coming: coming.map((path) => realPath(path)).filter((path) => !stat(path)?.isDirectory),
    gapsAt: (paths) => edits.checkpoints.gapsAt(paths),
    wasMade: (path) => edits.checkpoints.made.has(path),
    wasChanged: (path) => edits.checkpoints.changed.has(path),
  };
}

function remember(
  { out, workplace: { roots: { cwd } } }: Parts,
  approval: Approval | undefined,
  scripts: Record<string, string>,
): void {
  if (!approval && Object.keys(scripts).length === 0) return;
  try {
    const saved = approvalsOf(cwd);
    saveApprovals(cwd, {
      allowed: [...saved.allowed, ...approval?.keys ?? []],
      scripts: { ...saved.scripts, ...scripts },
    });
  } catch (error) {
    logFailure("save an approval")(error);
    if (approval) out.notify("warning", "Pier cannot save this approval, so it will ask again");
  }
}

/** Only a command in the sandbox finds its `/tmp` under that name. */
function withTemporaryHint(
  { temporary }: Parts["workplace"],
  { paths, commands }: Action,
  judgement: Judgement,
): Judgement {
  const targets = [...paths, ...commands?.parts.flatMap(({ reads }) => reads) ?? []];
  const inside = (path: string): string => join(temporary ?? "", path.slice("/tmp".length));
  const astray = temporary && !judgement.confinement &&
    targets.find((target) =>
      target.temporary && target.real.startsWith("/tmp/") && !exists(target.real) && exists(inside(target.real))
    );
  if (!astray) return judgement;
  return {
    ...judgement,
    decision: "refuse",
    reason: `${astray.real} is in the sandbox's own /tmp. From here, use ${inside(astray.real)}`,
  };
}

function urlsIn({ commands }: Action, input: GatedCall["input"]): string[] {
  const texts = commands?.parts.flatMap(({ effect, words }) => effect === "other" ? words : []) ?? Object.values(input);
  return texts.filter((text): text is string => typeof text === "string" && /^\w+:\/\/\S+$/.test(text));
}
