/** Turns the editor's content blocks into a prompt. @module */
import { pathToFileURL } from "node:url";
import { basename } from "node:path";
import type * as v2 from "@agentclientprotocol/sdk/experimental/v2/unstable";
import type * as v1 from "@agentclientprotocol/sdk/unstable";
import { sha256, statePath, tryStat, writeAtomically } from "../../base/disk.ts";
import { unlessThrown } from "../../base/failure.ts";
import { imageTypeOf } from "../../base/images.ts";
import { commandIn, type Prompt } from "../../session/turn/prompt.ts";
import { decoded } from "../../workspace/disk_files.ts";
import { attachedPath } from "../../workspace/roots.ts";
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
  const warnings: string[] = prompt.warnings = [];
  const parts: Part[] = [];
  const attachments: string[] = [];
  const addLink = (uri: string, name = basename(placeOf(required(uri)))): void => {
    parts.push({ text: placeOf(required(uri)), typed: name, isText: false });
    prompt.blocks.push({ type: "resource_link", uri, name: required(name) });
  };
  const addText = (text: string): void => {
    parts.push({ text: required(text), typed: dialect.typedText(text), isText: true });
    prompt.blocks.push({ type: "text", text });
  };

  const addFile = (uri: string, text: string): void => {
    addLink(uri);
    attachments.push(`<file path=${JSON.stringify(placeOf(uri))}>\n${required(text)}\n</file>`);
  };
  /** It goes in the form that the model can take, whatever the editor calls it. */
  const addBytes = (uri: string, base64: string): void => {
    const bytes = bytesOf(required(base64), uri);
    const mimeType = imageTypeOf(bytes);
    if (mimeType) {
      const image = { type: "image" as const, data: bytes.toBase64(), mimeType };
      prompt.images.push(image);
      prompt.blocks.push(image);
      return;
    }
    const text = decoded(bytes);
    if (text !== null && !text.includes("\0") && !text.startsWith("%PDF")) return addFile(uri, text);
    const path = fileWith(bytes, uri);
    warnings.push(`The model cannot be sent ${basename(path)} itself, so it gets the file's path`);
    addLink(pathToFileURL(path).href);
  };

  for (const block of content as ContentBlock[]) {
    if (block.type === "text") addText(block.text);
    else if (block.type === "image") {
      addBytes(block.uri || `pasted:${required(block.mimeType).replace("/", ".")}`, block.data);
    } else if (block.type === "resource_link") addLink(block.uri, block.name);
    else if (block.type === "skill" && profile.version === 2) {
      const name = `skill:${required(block.name).replace(/^skill:/, "")}`;
      if (!isPiCommand(name)) throw invalid(`Cannot find the skill "${block.name}" in this session`);
      addText(`/${name} `);
    } else if (block.type !== "resource") {
      const remedy = "send text, images, embedded resources or resource links";
      throw invalid(`Cannot take "${block.type}" content in a prompt: ${remedy}`);
    } else if (required(block.resource?.uri) && "blob" in block.resource) {
      addBytes(block.resource.uri, block.resource.blob);
    } else addFile(block.resource.uri, Object(block.resource).text);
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
    prompt.text = joined([{ ...commanding, text: line }, ...parts.slice(from + 1)], "text").trimEnd();
    const others = parts.filter((part) => part !== commanding).map(({ text }) => text.trim());
    prompt.attachments = [...others, rest, ...attachments].filter(Boolean);
  } else prompt.text = [joined(parts, "text"), ...attachments].join("\n\n");
  if (!prompt.text.trim() && prompt.images.length === 0) throw invalid("Cannot send an empty prompt");
  return prompt;
}

function bytesOf(base64: string, uri: string): Uint8Array {
  const bytes = unlessThrown(() => Uint8Array.fromBase64(base64.replace(/^data:[^,]*;base64,/, "")));
  if (!bytes?.length) throw invalid(`Cannot read the attachment "${uri}" as its data is empty or not base64`);
  return bytes;
}

/** The attachment's own file, or else a copy, for tools to open. */
function fileWith(bytes: Uint8Array, uri: string): string {
  const own = attachedPath(uri);
  if (own && tryStat(own)?.size === bytes.length) return own;
  const name = basename(own ?? uri).replace(/[^\w.-]+/g, "_").replace(/^\.*/, "").slice(-100) || "attachment";
  const path = statePath("attachments", sha256(bytes).slice(0, 16), name);
  writeAtomically(path, bytes);
  return path;
}

/** A file's URI becomes a path that pi's tools can open. */
function placeOf(uri: string): string {
  const path = attachedPath(uri);
  const lines = uri.match(/#L(\d+)(?:[:-]L?(\d+))?$/);
  return path ? path + (lines ? ` (lines ${lines[1]}-${lines[2] ?? lines[1]})` : "") : uri;
}

/** A mention sits inside a sentence, while two texts are two paragraphs. */
function joined(parts: Part[], form: "text" | "typed"): string {
  return parts.map((part, index) => {
    const previous = parts[index - 1];
    if (!previous || /\s/.test(previous[form].at(-1) ?? " ") || /^\s/.test(part[form])) return part[form];
    return (previous.isText && part.isText ? "\n\n" : " ") + part[form];
  }).join("");
}

/** The SDK checks a prompt's blocks, but not those of steering. */
function required(value: unknown): string {
  if (typeof value === "string") return value;
  throw invalid("Cannot read the prompt as one of its blocks lacks a field");
}
