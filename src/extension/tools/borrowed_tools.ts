/**
 * Another extension's own read, edit or write. Most only restyle pi's, but any may do something else, so each still runs.
 * It works on the disk, and the adapter sees to unsaved text and to `/undo` around it. @module
 */
import { createReadToolDefinition, type EditToolInput, type ToolDefinition } from "@earendil-works/pi-coding-agent";
import { deferred, ignore } from "../../base/async.ts";
import { messageOf } from "../../base/failure.ts";
import { namedDetails } from "./exact_edits.ts";
import { fileTools } from "./file_tools.ts";
import type { State } from "../state.ts";

type Execute = ToolDefinition["execute"];

/** Any other tool is given back as it is. */
export function adopted(state: State, name: string, execute: Execute): Execute {
  const ours = fileTools(state).find((tool) => tool.name === name);
  if (!ours) return execute;
  const adapted = name === "read" ? readingBuffers(state, execute, ours) : recorded(state, execute, name);
  return (id, input, ...rest) => (typeof Object(input).path === "string" ? adapted : execute)(id, input, ...rest);
}

/** If their result is just what pi's own tool makes of the disk, the editor's text takes its place. */
function readingBuffers(state: State, execute: Execute, ours: ToolDefinition): Execute {
  return async (...args) => {
    const plain = createReadToolDefinition(process.cwd()) as unknown as ToolDefinition;
    const [theirs, fromDisk] = await Promise.allSettled([execute(...args), plain.execute(...args)]);
    const [shown, usual] = [theirs, fromDisk].map((outcome) =>
      outcome.status === "fulfilled" ? JSON.stringify(outcome.value.content) : messageOf(outcome.reason)
    );
    if (shown === usual) return await ours.execute(...args);
    if (theirs.status === "rejected") throw theirs.reason;
    await state.channel.call("readFile", { path: Object(args[1]).path, shown: "whole" }).catch(ignore);
    return theirs.value;
  };
}

function recorded(state: State, execute: Execute, name: string): Execute {
  return async (...args) => {
    const [id, input, signal] = args;
    const work = deferred<Awaited<ReturnType<Execute>>>();
    state.held.set(id, () => execute(...args).then(work.resolve, work.reject));
    try {
      await state.channel.call("changeOnDisk", { id, path: Object(input).path, whole: name === "write" }, signal);
    } finally {
      state.held.delete(id);
    }
    const result = await work.promise;
    const isPisEdit = name === "edit" && Array.isArray(Object(input).edits) && "patch" in Object(result.details);
    return isPisEdit ? { ...result, details: namedDetails(input as EditToolInput, Object(result.details)) } : result;
  };
}
