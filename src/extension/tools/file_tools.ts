/** pi's own read, edit and write, with their file operations sent to the adapter. @module */
import { Buffer } from "node:buffer";
import { hash } from "node:crypto";
import { access, readFile } from "node:fs/promises";
import {
  createEditToolDefinition,
  createReadToolDefinition,
  createWriteToolDefinition,
  defineTool,
  detectSupportedImageMimeTypeFromFile,
  type EditOperations,
  type ExtensionToolContext,
  type ReadOperations,
  type ToolDefinition,
} from "@earendil-works/pi-coding-agent";
import type { FileRead, Shown } from "../../channel/protocol.ts";
import { namedDetails, requireOnlyNamedChanges, requireUtf8 } from "./exact_edits.ts";
import type { State } from "../state.ts";

/** Each failed attempt is another writer's success, so only a file that never rests uses these up. */
const MAX_EDIT_ATTEMPTS = 200;
const NOTES = new Map<unknown, string>([
  ["reformatted", "The editor reformatted the file as it saved it. Read it again before you rely on its exact text."],
  ["conflict", "This is the file on disk. The editor has other text for it, which the user has not saved."],
]);

/** Operations are not told which call they serve, so each call gets a tool of its own. */
export function fileTools(state: State): ToolDefinition[] {
  return [readTool(state), editTool(state), writeTool(state)];
}

/** pi's tools resolve paths against the context's folder, which must be the project's even when it is remote. */
export function inProject({ loadout }: State, context: ExtensionToolContext): ExtensionToolContext {
  return loadout.remoteCwd ? Object.create(context, { cwd: { value: loadout.remoteCwd } }) : context;
}

function readTool(state: State): ToolDefinition {
  const { sessionManager, settingsManager } = state.session;
  const cwd = sessionManager.getCwd();
  const make = (operations?: ReadOperations): ReturnType<typeof createReadToolDefinition> =>
    createReadToolDefinition(cwd, { autoResizeImages: settingsManager.getImageAutoResize(), operations });
  return defineTool({
    ...make(),
    async execute(id, input, signal, onUpdate, context) {
      const { editorFiles } = state.loadout;
      const shown = (input.offset ?? 1) > 1 || input.limit ? "part" : "whole";
      // Without operations pi streams a large file, so the adapter is only told of the read.
      if (!editorFiles) await state.channel.call("readFile", { path: input.path, shown }, signal);
      const reads = new Map<string, FileRead>();
      const tool = make(editorFiles ? readOperations(state, shown, signal, reads) : undefined);
      return noted(await tool.execute(id, input, signal, onUpdate, inProject(state, context)), [...reads.values()][0]);
    },
  });
}

/** An edit is worked out from what was read, and starts again if the file changes before it is written. */
function editTool(state: State): ToolDefinition {
  const cwd = state.session.sessionManager.getCwd();
  return defineTool({
    ...createEditToolDefinition(cwd),
    async execute(id, input, signal, onUpdate, context) {
      for (let attempt = 0; attempt < MAX_EDIT_ATTEMPTS; attempt++) {
        const reading = readOperations(state, "nothing", signal);
        let original: Buffer;
        let outcome = "stale";
        const operations: EditOperations = {
          access: reading.access,
          async readFile(path) {
            original = await reading.readFile(path);
            requireUtf8(path, original);
            return original;
          },
          async writeFile(path, text) {
            await requireOnlyNamedChanges(input, original.toString());
            const write = { id, path, text, basis: hash("sha256", original, "hex") };
            outcome = await state.channel.call("writeFile", write, signal);
          },
        };
        const result = await createEditToolDefinition(cwd, { operations })
          .execute(id, input, signal, onUpdate, inProject(state, context));
        if (outcome !== "stale") return { ...noted(result, outcome), details: namedDetails(input, result.details) };
      }
      throw new Error(`Cannot edit "${input.path}" as something else keeps changing it`);
    },
  });
}

function writeTool(state: State): ToolDefinition {
  const cwd = state.session.sessionManager.getCwd();
  return defineTool({
    ...createWriteToolDefinition(cwd),
    async execute(id, input, signal, onUpdate, context) {
      let outcome = "";
      const operations = {
        mkdir: () => Promise.resolve(), // The adapter makes folders as it writes.
        async writeFile(path: string, text: string): Promise<void> {
          outcome = await state.channel.call("writeFile", { id, path, text }, signal);
        },
      };
      const tool = createWriteToolDefinition(cwd, { operations });
      return noted(await tool.execute(id, input, signal, onUpdate, inProject(state, context)), outcome);
    },
  });
}

function noted<Result extends { content: unknown[] }>(result: Result, outcome: unknown): Result {
  const text = NOTES.get(outcome);
  return text ? { ...result, content: [...result.content, { type: "text", text }] } : result;
}

function readOperations(
  { channel, loadout }: State,
  shown: Shown,
  signal?: AbortSignal,
  seen = new Map<string, FileRead>(),
): ReadOperations {
  /** The editor's text, or `undefined` for a file to read from disk. */
  const editorText = async (path: string): Promise<string | undefined> => {
    if (!loadout.editorFiles) return undefined;
    const file = seen.get(path) ?? await channel.call("readFile", { path, shown }, signal);
    seen.set(path, file);
    if (file === "missing") throw Object.assign(new Error(`ENOENT: no such file '${path}'`), { code: "ENOENT" });
    return typeof file === "string" ? undefined : file.text;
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
  };
}
