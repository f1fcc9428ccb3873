/** Holds pi's edit tool to the text that a call names: in what it changes, and in what it stores. @module */
import { Buffer, isUtf8 } from "node:buffer";
import {
  createEditToolDefinition,
  type EditOperations,
  type EditToolDetails,
  type EditToolInput,
  type ExtensionToolContext,
  generateDiffString,
  generateUnifiedPatch,
} from "@earendil-works/pi-coding-agent";

/** The text that an edit would leave, by pi's own matching rules. */
export async function previewEdit(input: EditToolInput, text: string): Promise<string> {
  let result = text;
  const operations: EditOperations = {
    access: () => Promise.resolve(),
    readFile: () => Promise.resolve(Buffer.from(text)),
    writeFile: (_path, content) => Promise.resolve(void (result = content)),
  };
  // Under its own name, it would wait in pi's queue for the very edit that asks.
  await createEditToolDefinition(process.cwd(), { operations })
    .execute("preview", { ...input, path: crypto.randomUUID() }, undefined, undefined, {} as ExtensionToolContext);
  return result;
}

/** pi would replace each byte that it cannot decode, all through the file. */
export function requireUtf8(path: string, bytes: Buffer): void {
  if (isUtf8(bytes)) return;
  throw new Error(`Cannot edit "${path}" without damage, as it is not UTF-8: use a command that keeps its encoding`);
}

/** When pi matches loosely, it also straightens the quotes and dashes in the rest of each line that it touches. */
export async function requireOnlyNamedChanges(input: EditToolInput, text: string): Promise<void> {
  if (input.edits.every(({ oldText }) => text.includes(oldText))) return;
  const gap = crypto.randomUUID();
  const edits = input.edits.map(({ oldText }) => ({ oldText, newText: gap }));
  const kept = (await previewEdit({ ...input, edits }, text)).split(gap);
  const intact = text.startsWith(kept[0]) && text.endsWith(kept[kept.length - 1]) &&
    kept.every((piece) => text.includes(piece));
  if (intact) return;
  const remedy = "copy oldText exactly from the file";
  throw new Error(`Cannot edit "${input.path}" without changing other characters on the same line: ${remedy}`);
}

/** pi's own details quote whole lines and their neighbours, which would put unread secrets into the session's file. */
export function namedDetails({ path, edits }: EditToolInput, details: EditToolDetails | undefined): EditToolDetails {
  const before = edits.map(({ oldText }) => `${oldText}\n`).join("");
  const after = edits.map(({ newText }) => `${newText}\n`).join("");
  const firstChangedLine = details?.firstChangedLine;
  const above = "\n".repeat((firstChangedLine ?? 1) - 1);
  return {
    diff: generateDiffString(above + before, above + after, 0).diff,
    patch: generateUnifiedPatch(path, above + before, above + after, 0),
    firstChangedLine,
  };
}
