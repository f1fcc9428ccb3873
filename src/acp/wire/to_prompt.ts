/** Turns the editor's content blocks into a prompt. @module */
import { basename } from "node:path";
import type * as v2 from "@agentclientprotocol/sdk/experimental/v2/unstable";
import type * as v1 from "@agentclientprotocol/sdk/unstable";
import { commandIn, type Prompt } from "../../session/turn/prompt.ts";
import { filePath } from "../../workspace/roots.ts";
import type { Dialect } from "../dialect.ts";
import type { Profile } from "../profile.ts";
import { invalid } from "./errors.ts";
import { isObject } from "./meta.ts";

type ContentBlock = v1.ContentBlock | ({ type: "skill" } & v2.SkillReference);

/** A stretch of the prompt: what the model reads there, and what a person would call it. */
interface Part {
  text: string;
  typed: string;
  isText: boolean;
}

/** @param isPiCommand Whether pi expands or runs this name, which it does only at the very start of a prompt. */
export function toPrompt(
  content: unknown,
  { can: profile, dialect }: { can: Profile; dialect: Dialect },
  isPiCommand: (name: string) => boolean,
): Prompt {
  if (!Array.isArray(content) || !content.every(isObject)) {
    throw invalid("Cannot read the prompt as it is not a list of content blocks");
  }
  const prompt: Prompt = { text: "", typed: "", images: [], blocks: [] };
  const parts: Part[] = [];
  const attachments: string[] = [];
  const addImage = (data: string, mimeType: string): void => {
    const image = { type: "image" as const, data: required(data), mimeType: required(mimeType) };
    prompt.images.push(image);
    prompt.blocks.push(image);
  };
  const addLink = (uri: string, name = basename(placeOf(required(uri)))): void => {
    parts.push({ text: placeOf(required(uri)), typed: name, isText: false });
    prompt.blocks.push({ type: "resource_link", uri, name: required(name) });
  };
  const addText = (text: string): void => {
    parts.push({ text: required(text), typed: dialect.typedText(text), isText: true });
    prompt.blocks.push({ type: "text", text });
  };

  for (const block of content as ContentBlock[]) {
    if (block.type === "text") addText(block.text);
    else if (block.type === "image") addImage(block.data, block.mimeType);
    else if (block.type === "resource_link") addLink(block.uri, block.name);
    else if (block.type === "skill" && profile.version === 2) {
      addText(`/skill:${required(block.name).replace(/^skill:/, "")} `);
    } else if (block.type !== "resource") {
      throw invalid(
        `Cannot take "${block.type}" content in a prompt: send text, images, embedded resources or resource links`,
      );
    } else if (required(block.resource?.uri) && "blob" in block.resource && isImage(block.resource.mimeType)) {
      addImage(block.resource.blob, block.resource.mimeType);
    } else {
      addLink(block.resource.uri);
      attachments.push(
        `<file path=${JSON.stringify(placeOf(block.resource.uri))}>\n${resourceText(block.resource)}\n</file>`,
      );
    }
  }

  const texts = parts.filter(({ isText, typed }) => isText && typed.trim());
  const commanding = texts.slice(0, profile.attachesAsText ? undefined : 1).find(({ typed }) => commandIn(typed));
  const from = commanding ? parts.indexOf(commanding) : 0;
  prompt.typed = joined(parts, "typed");
  prompt.command = commanding && commandIn(commanding.typed);
  if (commanding && prompt.command && isPiCommand(prompt.command.name)) {
    // pi ends a command's name only at a space.
    const rest = commanding.text.replace(commanding.typed.trim(), "").trim();
    const line = `/${prompt.command.name} ${prompt.command.args}${commanding.text.match(/ +$/)?.[0] ?? ""}`;
    const others = [joined(parts.slice(0, from), "text"), rest].filter(Boolean);
    prompt.text = [joined([{ ...commanding, text: line }, ...parts.slice(from + 1)], "text"), ...others, ...attachments]
      .join("\n\n").trimEnd();
  } else prompt.text = [joined(parts, "text"), ...attachments].join("\n\n");
  if (!prompt.text.trim() && prompt.images.length === 0) throw invalid("Cannot send an empty prompt");
  return prompt;
}

/** A mention sits inside a sentence, while two texts are two paragraphs. */
function joined(parts: Part[], form: "text" | "typed"): string {
  return parts.map((part, index) => {
    const previous = parts[index - 1];
    if (!previous || /\s/.test(previous[form].at(-1) ?? " ") || /^\s/.test(part[form])) return part[form];
    return (previous.isText && part.isText ? "\n\n" : " ") + part[form];
  }).join("");
}

/** A file's URI becomes a path that pi's tools can open. */
function placeOf(uri: string): string {
  const path = uri.startsWith("file:") ? filePath(uri) : undefined;
  const lines = uri.match(/#L(\d+)(?:[:-]L?(\d+))?$/);
  return path ? path + (lines ? ` (lines ${lines[1]}-${lines[2] ?? lines[1]})` : "") : uri;
}

function isImage(mimeType: unknown): mimeType is string {
  return String(mimeType).startsWith("image/");
}

function resourceText(resource: v1.EmbeddedResourceResource): string {
  if ("text" in resource) return required(resource.text);
  try {
    const text = new TextDecoder("utf-8", { fatal: true }).decode(Uint8Array.fromBase64(resource.blob));
    if (!text.includes("\0") && !text.startsWith("%PDF")) return text;
  } catch {
    // Refused below, like any other binary content.
  }
  throw invalid(
    `Cannot take the binary resource "${resource.uri}" in a prompt: attach text or an image, or send a link to it`,
  );
}

/** The SDK checks a prompt's blocks, but not those of steering. */
function required(value: unknown): string {
  if (typeof value === "string") return value;
  throw invalid("Cannot read the prompt as one of its blocks lacks a field");
}
