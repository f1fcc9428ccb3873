/** Extensions' dialogs and notifications, in whatever form the editor can show. @module */
import type { RpcExtensionUIRequest } from "@earendil-works/pi-coding-agent";
import type { Input } from "../channel/protocol.ts";
import { ignore } from "../base/async.ts";
import { stripAnsi } from "../base/text.ts";
import type { PiProcess } from "../pi/process.ts";
import type { PermissionOption } from "../session/editor.ts";
import type { Feature } from "../session/feature.ts";
import type { Session } from "../session/session.ts";

type Dialog = Extract<RpcExtensionUIRequest, { method: "select" | "confirm" | "input" | "editor" }>;
type Answer = { value: string } | { confirmed: boolean } | undefined;

const YES_NO: PermissionOption[] = [
  { id: "yes", name: "Yes", kind: "allow_once" },
  { id: "no", name: "No", kind: "reject_once" },
];

export function dialogs(session: Session): Feature {
  const notify = (severity: "info" | "warning" | "error", message: unknown): void => {
    const [title, ...rest] = stripAnsi(String(message)).trim().split("\n");
    if (title) session.notify(severity, title, rest.join("\n"));
  };
  return {
    piEvent(event, pi) {
      if (event.type === "extension_error") {
        return notify("error", `The extension ${event.extensionPath} failed: ${event.error}`);
      }
      if (event.type !== "extension_ui_request") return;
      switch (event.method) {
        case "notify":
          return notify(
            event.notifyType === "warning" || event.notifyType === "error" ? event.notifyType : "info",
            event.message,
          );
        case "set_editor_text":
          return void (event.text && session.show({ type: "suggestion", text: event.text }));
        case "select":
        case "confirm":
        case "input":
        case "editor":
          return void answer(session, pi, event);
      }
    },

    // A command may have registered others.
    afterTurn: (turn) => turn.submission?.prompt.command && session.pi.describe().catch(ignore),
  };
}

async function answer(session: Session, pi: PiProcess, dialog: Dialog): Promise<void> {
  const timeout = "timeout" in dialog ? dialog.timeout : undefined;
  const signal = timeout && timeout > 0 ? AbortSignal.timeout(Math.ceil(timeout)) : undefined;
  const ask = session.editor.can.forms ? askInForm : askAsPermission;
  const given = await ask(session, { ...dialog, title: stripAnsi(String(dialog.title)) }, signal).catch(ignore);
  pi.answerDialog({ type: "extension_ui_response", id: dialog.id, ...given ?? { cancelled: true } });
}

async function askInForm(session: Session, dialog: Dialog, signal?: AbortSignal): Promise<Answer> {
  if (dialog.method === "select" && dialog.options.length === 0) return undefined;
  const { action, content } = await session.questions.elicit({
    mode: "form",
    message: dialog.method === "confirm" && dialog.message
      ? `${dialog.title}\n\n${stripAnsi(dialog.message)}`
      : dialog.title,
    requestedSchema: {
      type: "object",
      properties: { value: fieldOf(dialog) },
      required: dialog.method === "select" ? ["value"] : [],
    },
  }, signal);
  if (action !== "accept") return undefined;
  const value = content?.value;
  if (dialog.method === "confirm") return { confirmed: (value ?? true) === true };
  if (dialog.method === "select") {
    return dialog.options.includes(value as string) ? { value: value as string } : undefined;
  }
  return { value: typeof value === "string" ? value : dialog.method === "editor" ? dialog.prefill ?? "" : "" };
}

function fieldOf(dialog: Dialog): Input {
  switch (dialog.method) {
    case "select":
      return {
        type: "string",
        title: "Choice",
        oneOf: [...new Set(dialog.options)].map((option) => ({ const: option, title: stripAnsi(option) })),
      };
    case "confirm":
      return { type: "boolean", title: "Confirm", default: true };
    case "input":
      return { type: "string", title: "Answer", description: dialog.placeholder };
    case "editor":
      return { type: "string", title: "Text", default: dialog.prefill };
  }
}

async function askAsPermission(session: Session, dialog: Dialog, signal?: AbortSignal): Promise<Answer> {
  const { questions, editor } = session;
  const { title } = dialog;
  if (dialog.method === "confirm") {
    const chosen = await questions.choose({ title, description: dialog.message, options: YES_NO }, signal);
    return chosen ? { confirmed: chosen === "yes" } : undefined;
  }
  if (dialog.method !== "select") {
    return void session.notify(
      "warning",
      `An extension's question was declined, as this editor has no forms: ${title}`,
    );
  }
  if (editor.can.oneOptionPerKind) {
    for (const value of dialog.options) {
      const chosen = await questions.choose({ title: `${title}: ${stripAnsi(value)}?`, options: YES_NO }, signal);
      if (chosen !== "no") return chosen ? { value } : undefined;
    }
    return undefined;
  }
  const options = dialog.options.map((name, index): PermissionOption => ({
    id: `${index}`,
    name: stripAnsi(name),
    kind: "allow_once",
  }));
  const chosen = await questions.choose({
    title,
    options: [...options, { id: "none", name: "None of these", kind: "reject_once" }],
  }, signal);
  const value = dialog.options[Number(chosen)];
  return value === undefined ? undefined : { value };
}
