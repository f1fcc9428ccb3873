/** pi's own read, edit and write, with their file operations sent to the adapter. @module */
import { Buffer, isUtf8 } from "node:buffer";
import { access, readFile } from "node:fs/promises";
import {
  createEditToolDefinition,
  createReadToolDefinition,
  createWriteToolDefinition,
  defineTool,
  detectSupportedImageMimeTypeFromFile,
  type EditOperations,
  type EditToolInput,
  type ExtensionToolContext,
  type ReadOperations,
  type ToolDefinition,
  type WriteOperations,
} from "@earendil-works/pi-coding-agent";
import type { ResultOf } from "./peer.ts";
import type { Host } from "./host.ts";
import type { AdapterCalls, Input } from "./protocol.ts";

type Operations = ReadOperations & EditOperations & WriteOperations;

export function fileTools(host: Host): ToolDefinition[] {
  const cwd = host.session.sessionManager.getCwd();
  const autoResizeImages = host.session.settingsManager.getImageAutoResize();
  const makers: ((operations: Operations) => ToolDefinition)[] = [
    // Without operations, pi streams a large file instead of reading it whole.
    (ours) =>
      defineTool(
        createReadToolDefinition(cwd, { autoResizeImages, operations: host.loadout.editorFiles ? ours : undefined }),
      ),
    (operations) => defineTool(createEditToolDefinition(cwd, { operations: onlyUtf8(operations) })),
    (operations) => defineTool(createWriteToolDefinition(cwd, { operations })),
  ];
  // Operations are not told which call they serve, so each call gets a tool of its own.
  return makers.map((make) => ({
    ...make(operationsFor(host, "")),
    execute: (id, input, signal, onUpdate, context) =>
      make(operationsFor(host, id, signal)).execute(id, input, signal, onUpdate, inProject(host, context)),
  }));
}

/** pi's tools resolve paths against the context's folder, which must be the project's even when it is remote. */
export function inProject({ loadout }: Host, context: ExtensionToolContext): ExtensionToolContext {
  return loadout.remoteCwd ? Object.create(context, { cwd: { value: loadout.remoteCwd } }) : context;
}

export async function previewEdit({ input, text }: { input: Input; text: string }): Promise<string> {
  let result = text;
  const operations: EditOperations = {
    access: () => Promise.resolve(),
    readFile: () => Promise.resolve(Buffer.from(text)),
    writeFile: (_path, content) => Promise.resolve(void (result = content)),
  };
  await createEditToolDefinition(process.cwd(), { operations })
    .execute("preview", input as EditToolInput, undefined, undefined, {} as ExtensionToolContext);
  return result;
}

/** pi's edit would replace each byte that it cannot decode, all through the file. */
function onlyUtf8(operations: EditOperations): EditOperations {
  return {
    ...operations,
    async readFile(path) {
      const bytes = await operations.readFile(path);
      if (isUtf8(bytes)) return bytes;
      throw new Error(
        `Cannot edit "${path}" without damage, as it is not UTF-8: use a command that keeps its encoding`,
      );
    },
  };
}

function operationsFor({ channel, loadout }: Host, id: string, signal?: AbortSignal): Operations {
  const seen = new Map<string, ResultOf<AdapterCalls["readFile"]>>();
  /** The editor's text, or `undefined` for a file to read from disk. */
  const editorText = async (path: string): Promise<string | undefined> => {
    if (!loadout.editorFiles) return undefined;
    const file = seen.get(path) ?? await channel.call("readFile", { path }, signal);
    seen.set(path, file);
    if (file === "missing") throw Object.assign(new Error(`ENOENT: no such file '${path}'`), { code: "ENOENT" });
    return file === "disk" ? undefined : file.text;
  };
  return {
    async access(path) {
      if (await editorText(path) === undefined) await access(path);
    },
    async readFile(path) {
      const text = await editorText(path);
      return text === undefined ? await readFile(path) : Buffer.from(text);
    },
    detectImageMimeType: async (path) =>
      await editorText(path) === undefined ? await detectSupportedImageMimeTypeFromFile(path) : null,
    mkdir: () => Promise.resolve(), // The adapter makes folders as it writes.
    writeFile: (path, text) => channel.call("writeFile", { id, path, text }),
  };
}
