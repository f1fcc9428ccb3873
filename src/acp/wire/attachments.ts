/** What an attachment is, whatever the editor calls it, and the form in which the model can take it. @module */
import { basename } from "node:path";
import { sha256, statePath, tryStat, writeAtomically } from "../../base/disk.ts";
import { unlessThrown } from "../../base/failure.ts";
import { imageTypeOf } from "../../base/images.ts";
import { decoded } from "../../workspace/disk_files.ts";
import { attachedPath } from "../../workspace/roots.ts";
import { invalid } from "./errors.ts";

export type Attachment =
  | { form: "image"; data: string; mimeType: string }
  | { form: "text"; text: string }
  /** Only tools can open it. */
  | { form: "file"; path: string };

export function attachmentOf(base64: string, uri: string): Attachment {
  const bytes = unlessThrown(() => Uint8Array.fromBase64(base64.replace(/^data:[^,]*;base64,/, "")));
  if (!bytes?.length) throw invalid(`Cannot read the attachment "${uri}" as its data is empty or not base64`);
  const mimeType = imageTypeOf(bytes);
  if (mimeType) return { form: "image", data: bytes.toBase64(), mimeType };
  const text = decoded(bytes);
  if (text !== null && !text.includes("\0") && !text.startsWith("%PDF")) return { form: "text", text };

  const own = attachedPath(uri);
  if (own && tryStat(own)?.size === bytes.length) return { form: "file", path: own };
  const name = basename(own ?? uri).replace(/[^\w.-]+/g, "_").replace(/^\.*/, "").slice(-100) || "attachment";
  const path = statePath("attachments", sha256(bytes).slice(0, 16), name);
  writeAtomically(path, bytes);
  return { form: "file", path };
}

/** A file's URI becomes a path that pi's tools can open. */
export function placeOf(uri: string): string {
  const path = attachedPath(uri);
  const lines = uri.match(/#L(\d+)(?:[:-]L?(\d+))?$/);
  return path ? path + (lines ? ` (lines ${lines[1]}-${lines[2] ?? lines[1]})` : "") : uri;
}
