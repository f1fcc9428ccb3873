/** What the user sent, in the forms that pi, the transcript and the command table need. @module */
import type { ImageContent } from "@earendil-works/pi-ai";
import type { Block } from "../events.ts";

export interface Prompt {
  /** What the model reads. */
  text: string;
  images: ImageContent[];
  /** What the editor shows. */
  blocks: Block[];
  /** What the user typed, without attachments. */
  typed: string;
  /** Set when the prompt starts with `/name`. */
  command?: { name: string; args: string };
  /** What the model must read beside a template or a skill, whose expansion would drop it. */
  attachments?: string[];
  /** What the user has to be told about how the model gets their attachments. */
  warnings?: string[];
  /** Makes a repeat of this prompt harmless. */
  key?: string;
}

export function textPrompt(text: string): Prompt {
  return { text, images: [], blocks: [{ type: "text", text }], typed: text };
}

export function commandIn(text: string): Prompt["command"] {
  const match = text.trim().match(/^\/([^\s/]+)(?:\s+([^]*))?$/);
  return match ? { name: match[1], args: match[2] ?? "" } : undefined;
}
