/** Extensions' dialogs and notifications, in whatever form the editor can show. @module */
import type { RpcExtensionUIRequest } from "@earendil-works/pi-coding-agent";
import { ignore } from "../base/async.ts";
import { stripAnsi } from "../base/text.ts";
import type { Input } from "../channel/protocol.ts";
import type { PiProcess } from "../pi/process.ts";
import type { Needs } from "../session/context.ts";
import type { PermissionOption } from "../session/editor.ts";
import type { Feature } from "../session/feature.ts";

type Dialog = Extract<RpcExtensionUIRequest, { method: "select" | "confirm" | "input" | "editor" }>;
type Answer = { value: string } | { confirmed: boolean } | undefined;

type Parts = Needs<"asker" | "editor" | "links" | "out" | "pi">;

const YES_NO: PermissionOption[] = [
  { id: "yes", name: "Yes", kind: "allow_once" },
  { id: "no", name: "No", kind: "reject_once" },
];

export function dialogs(parts: Parts): Feature {
  const notify = (kind: unknown, message: unknown): void => {
    const severity = kind === "warning" || kind === "error" ? kind : "info";
    const [title, ...rest] = stripAnsi(String(message)).trim().split("\n");
    if (title) parts.out.notify(severity, title, rest.join("\n"));
  };
  return {
    bus: {
      "acp:elicitation:url": (params) => parts.links.offer(Object(params)),
      "acp:elicitation:complete": (params) => ({
        completed: parts.links.complete(String(Object(params).elicitationId)),
      }),
    },

    piEvent(event, pi) {
      if (event.type === "extension_error") {
        return notify("error", `The extension ${event.extensionPath} failed: ${event.error}`);
      }
      if (event.type !== "extension_ui_request") return;
      switch (event.method) {
        case "notify":
          return notify(event.notifyType, event.message);
        case "set_editor_text":
          return void (event.text?.trim() && parts.out.show({ type: "suggestion", text: event.text }));
        case "select":
        case "confirm":
        case "input":
        case "editor":
          return void answer(parts, pi, event);
      }
    },

    // A command may have registered others.
    afterTurn: (turn) => turn.submission?.prompt.command && parts.pi.describe().catch(ignore),
  };
}

async function answer(parts: Parts, pi: PiProcess, dialog: Dialog): Promise<void> {
  const timeout = "timeout" in dialog ? dialog.timeout : undefined;
  const signal = timeout && timeout > 0 ? AbortSignal.timeout(Math.ceil(timeout)) : undefined;
  const ask = parts.editor.can.forms ? askInForm : askAsPermission;
  const given = await ask(parts, { ...dialog, title: stripAnsi(String(dialog.title)) }, signal).catch(ignore);
  pi.answerDialog({ type: "extension_ui_response", id: dialog.id, ...given ?? { cancelled: true } });
}

async function askInForm(parts: Parts, dialog: Dialog, signal?: AbortSignal): Promise<Answer> {
  if (dialog.method === "select" && dialog.options.length === 0) return undefined;
  const detail = dialog.method === "confirm" && dialog.message ? `\n\n${stripAnsi(dialog.message)}` : "";
  const required = dialog.method === "select" ? ["value"] : [];
  const requestedSchema = { type: "object", properties: { value: fieldOf(dialog) }, required };
  const message = dialog.title + detail;
  const { action, content } = await parts.asker.elicit({ mode: "form", message, requestedSchema }, signal);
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

async function askAsPermission(parts: Parts, dialog: Dialog, signal?: AbortSignal): Promise<Answer> {
  const { asker, editor } = parts;
  const { title } = dialog;
  if (dialog.method === "confirm") {
    const chosen = await asker.choose({ title, description: dialog.message, options: YES_NO }, signal);
    return chosen ? { confirmed: chosen === "yes" } : undefined;
  }
  const declined = `An extension's question was declined, as this editor has no forms: ${title}`;
  if (dialog.method !== "select") return void parts.out.notify("warning", declined);
  if (editor.can.oneOptionPerKind) {
    for (const value of dialog.options) {
      const chosen = await asker.choose({ title: `${title}: ${stripAnsi(value)}?`, options: YES_NO }, signal);
      if (chosen !== "no") return chosen ? { value } : undefined;
    }
    return undefined;
  }
  const names = dialog.options.map(stripAnsi);
  const options = names.map((name, index): PermissionOption => ({ id: `${index}`, name, kind: "allow_once" }));
  const none: PermissionOption = { id: "none", name: "None of these", kind: "reject_once" };
  const chosen = await asker.choose({ title, options: [...options, none] }, signal);
  const value = dialog.options[Number(chosen)];
  return value === undefined ? undefined : { value };
}
