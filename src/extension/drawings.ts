/** Some extensions draw their messages themselves. This sends the adapter, as plain text, what pi's terminal would show. @module */
import {
  type AgentSession,
  type ExtensionUIContext,
  keyHint,
  keyText,
  type MessageRenderer,
} from "@earendil-works/pi-coding-agent";
import { unlessThrown } from "../base/failure.ts";
import { stripAnsi } from "../base/text.ts";
import type { Channel } from "./channel.ts";

type Component = ReturnType<MessageRenderer>;

const WIDTH = 100;
const MAX_FOLLOWED = 20;
const OPTIONS = { expanded: true, outputPad: 0, keyText, keyHint };

export function shareDrawings(session: AgentSession, ui: ExtensionUIContext, channel: Channel): void {
  /** A drawing may change after it is made, as a job's does when the job ends. */
  let followed: { source: string; component: Component; text: string }[] = [];
  const show = (source: string, draw: () => Component, ofNextMessage: boolean): void => {
    // Like pi, it falls back to the message's own text.
    const component = unlessThrown(draw);
    const text = textOf(component);
    if (!text) return;
    followed = [...followed.slice(1 - MAX_FOLLOWED), { source, component, text }];
    channel.notify("drawn", { source, text, ofNextMessage });
  };
  const showChanges = (source: string): void => {
    for (const drawing of followed.filter((drawing) => drawing.source === source)) {
      const text = textOf(drawing.component);
      if (text && text !== drawing.text) channel.notify("drawn", { source, text, ofNextMessage: false });
      drawing.text = text;
    }
  };

  session.subscribe((event) => {
    const runner = session.extensionRunner;
    if (event.type === "entry_appended" && event.entry.type === "custom") {
      const { entry } = event;
      show(entry.customType, () => runner.getEntryRenderer(entry.customType)?.(entry, OPTIONS, ui.theme), false);
    }
    if (event.type !== "message_start" || event.message.role !== "custom") return;
    const { message } = event;
    const source = message.customType;
    // A hidden message is the usual sign that one which is on the screen has changed.
    if (message.display) show(source, () => runner.getMessageRenderer(source)?.(message, OPTIONS, ui.theme), true);
    else showChanges(source);
  });
}

function textOf(component: Component): string {
  const lines = unlessThrown(() => component?.render(WIDTH)) ?? [];
  return lines.map((line) => stripAnsi(line).trimEnd()).join("\n").replace(/^\n+/, "").trimEnd();
}
