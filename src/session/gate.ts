/** Answers pi's question before each tool call: may this run? @module */
import { ignore } from "../base/async.ts";
import { messageOf } from "../base/failure.ts";
import { logFailure } from "../base/log.ts";
import { type GatedCall, SHELL_TOOLS, type Verdict } from "../channel/protocol.ts";
import { type Action, actionOf, EDITING_TOOLS } from "../permissions/action.ts";
import { approvalsOf, saveApprovals } from "../permissions/approvals.ts";
import { judge, type Judgement } from "../permissions/judge.ts";
import { changeBetween, type FileChange } from "../workspace/changes.ts";
import type { Needs } from "./context.ts";
import type { PermissionOption } from "./editor.ts";
import type { Card } from "./events.ts";
import { type Feature, toolsOf } from "./feature.ts";
import { requestedChanges } from "./transcript/cards.ts";

type Parts = Needs<"asker" | "cards" | "choices" | "out" | "pi" | "turns" | "workplace">;

const CANCELLED = "The turn was cancelled";

export async function gate(parts: Parts, features: Feature[], call: GatedCall, signal: AbortSignal): Promise<Verdict> {
  const { cards, turns, workplace } = parts;
  const card = cards.describe(call);
  const turn = turns.current;
  await turn?.begun;
  if (turn?.signal.aborted) return { allow: false, reason: CANCELLED };
  const veto = features.map((feature) => feature.veto?.(call.name, call.input)).find(Boolean);
  if (veto) return { allow: false, reason: veto };

  const ours = call.ours ? toolsOf(features).find(({ name }) => name === call.name) : undefined;
  const action = ours?.action(call.input) ?? actionOf(workplace.territory, call);
  const { decision, reason, risk } = await settle(parts, action, card, signal);
  if (decision === "refuse") return { allow: false, reason };
  if (turn?.signal.aborted) return { allow: false, reason: CANCELLED };

  const named = workplace.filesIn(action.commands?.line ?? "");
  for (const path of named) workplace.files.sightings.glimpse(path);
  if (risk === "other" || (ours && risk === "edit")) workplace.expectChanges(call.id, named);
  const cancellable = ours !== undefined || (call.builtin && SHELL_TOOLS.includes(call.name));
  cards.update(card, { status: "in_progress", ...cancellable && { cancellable } });
  return { allow: true, writes: (risk === "edit" || risk === "other") && !action.delegates };
}

/** Judges the action, and asks the user if that is the judgement. Anything but a refusal then runs. */
async function settle(parts: Parts, action: Action, card: Card, signal: AbortSignal): Promise<Judgement> {
  const { asker, choices, out, workplace: { roots: { cwd } } } = parts;
  let judgement = judge(action, choices.mode);
  // Remembered answers are read from disk, so only when they could matter.
  if (judgement.decision === "ask") judgement = judge(action, choices.mode, approvalsOf(cwd));
  const { decision, approval } = judgement;
  if (decision !== "ask" || !approval) return judgement;

  const label = card.mcp
    ? approval.label.replace(card.name, () => `${card.mcp?.tool} (${card.mcp?.server})`)
    : approval.label;
  const options: PermissionOption[] = [
    { id: "allow_once", name: "Allow", kind: "allow_once" },
    { id: "allow_always", name: `Always allow ${label}`, kind: "allow_always" },
    { id: "reject_once", name: "Reject", kind: "reject_once" },
  ];
  const changes = await proposedChanges(parts, card);
  const request = { title: card.title, card: { ...card, changes, content: argumentsOf(card) }, options };
  let answer: string | undefined;
  try {
    answer = await asker.permit(request, signal);
  } catch (error) {
    const reason = `This call needs approval, and the editor failed to ask for it (${
      messageOf(error)
    }). The user has not seen it`;
    return { ...judgement, decision: "refuse", reason };
  }
  if (answer === "allow_always") {
    try {
      saveApprovals(cwd, [...approvalsOf(cwd), ...approval.keys]);
    } catch (error) {
      logFailure("save an approval")(error);
      out.notify("warning", "Pier cannot save this approval, so it will ask again");
    }
  } else if (answer !== "allow_once") {
    const reason = answer ? "The user rejected this call" : "The user did not approve this call";
    return { ...judgement, decision: "refuse", reason };
  }
  // The mode may have become stricter while the question was open.
  return judge(action, choices.mode);
}

/** A title has room for little, and not every editor shows a call's raw input. */
function argumentsOf({ kind, terminal, input = {}, title, content }: Card): Card["content"] {
  const texts = Object.entries(input).map((
    [name, value],
  ) => [name, typeof value === "string" ? value : JSON.stringify(value)]);
  if (terminal || kind === "edit" || kind === "read" || texts.every(([, text]) => title.includes(text))) return content;
  return [{ type: "text", text: texts.map((pair) => pair.join(": ")).join("\n") }];
}

async function proposedChanges({ pi, workplace }: Parts, card: Card): Promise<FileChange[]> {
  const { name, input, locations, changes } = card;
  if (!EDITING_TOOLS.includes(name) || !input || !locations[0]) return changes;
  const { path } = locations[0];
  const exact = async (): Promise<FileChange[]> => {
    const text = await workplace.files.read(path);
    const after = name === "write" ? String(input.content) : await pi.call("preview", { input, text: text ?? "" });
    return [changeBetween(path, text, after)];
  };
  // An edit may build on an earlier one that has been approved but has not run yet.
  return await exact().catch(ignore) ?? requestedChanges(name, input, path);
}
