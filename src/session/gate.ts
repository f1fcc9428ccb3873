/** Answers pi's question before each tool call: may this run? @module */
import { SHELL_TOOLS, type Verdict } from "../channel/protocol.ts";
import { ignore } from "../base/async.ts";
import { logFailure } from "../base/log.ts";
import { changeBetween, type FileChange } from "../workspace/changes.ts";
import { accessOf, EDITING_TOOLS, type GatedCall } from "../permissions/action.ts";
import { approvalsOf, saveApprovals } from "../permissions/approvals.ts";
import { requestedChanges } from "./transcript/cards.ts";
import type { PermissionOption } from "./editor.ts";
import type { Card } from "./events.ts";
import { type Access, decide } from "../permissions/modes.ts";
import type { Session } from "./session.ts";

export async function gate(session: Session, call: GatedCall, signal: AbortSignal): Promise<Verdict> {
  const { cards } = session.transcript;
  const card = cards.describe(call);
  const turn = session.turns.current;
  const hosted = call.hosted ? session.hostedTool(call.name) : undefined;
  const access = hosted?.access(call.input) ?? accessOf(session, call);
  const reason = turn?.signal.aborted
    ? "The turn was cancelled"
    : session.features.map((feature) => feature.veto?.(call.name, call.input)).find(Boolean) ??
      await refusal(session, access, card, signal);
  if (reason || turn?.signal.aborted) return { allow: false, reason: reason ?? "The turn was cancelled" };
  for (const path of access.reads ?? []) session.files.glimpse(path);
  const cancellable = Boolean(hosted) || (call.builtin && SHELL_TOOLS.includes(call.name));
  cards.update(card, { status: "in_progress", ...cancellable && { cancellable } });
  return { allow: true };
}

/** Applies the mode, asking the user if it says so. Gives the reason, for the model, if the call must not run. */
export async function refusal(
  session: Session,
  access: Access,
  card: Card,
  signal?: AbortSignal,
): Promise<string | undefined> {
  const byMode = (): string | undefined => {
    const { mode } = session.choices;
    return decide(mode, access.effect) === "refuse"
      ? `The session is in ${mode} mode, which allows only reading, and in a shell only plain reads inside the project`
      : undefined;
  };
  if (decide(session.choices.mode, access.effect) !== "ask") return byMode();
  const { approval } = access;
  const { cwd } = session.roots;
  const remembered = approvalsOf(cwd);
  if (approval && !approval.askAnyway && approval.keys.every((key) => remembered.includes(key))) return undefined;

  const options: PermissionOption[] = [
    { id: "allow_once", name: "Allow", kind: "allow_once" },
    ...approval ? [{ id: "allow_always", name: `Always allow ${approval.label}`, kind: "allow_always" } as const] : [],
    { id: "reject_once", name: "Reject", kind: "reject_once" },
  ];
  const changes = await proposedChanges(session, card);
  const answer = await session.questions.permit({ title: card.title, card: { ...card, changes }, options }, signal);
  if (answer === "allow_always") {
    try {
      saveApprovals(cwd, [...approvalsOf(cwd), ...approval!.keys]);
    } catch (error) {
      logFailure("save an approval")(error);
      session.notify("warning", "Pier cannot save this approval, so it will ask again");
    }
  } else if (answer !== "allow_once") {
    return answer ? "The user rejected this call" : "The user did not approve this call";
  }
  // The mode may have become stricter while the question was open.
  return byMode();
}

async function proposedChanges(session: Session, { name, input, locations, changes }: Card): Promise<FileChange[]> {
  if (!EDITING_TOOLS.includes(name) || !input || !locations[0]) return changes;
  const { path } = locations[0];
  const exact = async (): Promise<FileChange[]> => {
    const text = await session.files.read(path);
    const after = name === "write"
      ? String(input.content)
      : await session.pi.call("preview", { input, text: text ?? "" });
    return [changeBetween(path, text, after)];
  };
  // An edit may build on an earlier one that has been approved but has not run yet.
  return await exact().catch(ignore) ?? requestedChanges(name, input, path);
}
