/** `pier-acp install` and `uninstall`. @module */
import { remove, stat } from "../../base/disk.ts";
import { Failure, messageOf, oneOf } from "../../base/failure.ts";
import { AGENTS_KEY, ENTRY_NAME, JSON_EDITOR_IDS, JSON_EDITORS, type JsonEditorId } from "./editors.ts";
import { JsoncFile } from "./jsonc_file.ts";
import { installFolder, isOurCommand, lastingCommand } from "./lasting_command.ts";

export const ENTRY = [AGENTS_KEY, ENTRY_NAME];

/** @param args Pier's options, for the editor to pass. */
export function install(editor: string | undefined, args: string[]): void {
  const ids = editor ? [oneOf("the editor", editor, JSON_EDITOR_IDS)] : editorsFound();
  if (ids.length === 0) {
    throw new Failure("not_found", `Cannot find an editor's settings: name one of ${JSON_EDITOR_IDS.join(", ")}`);
  }
  let command: string | undefined;
  forEachFile(ids, (file, id) => {
    const { title, entry, nextStep } = JSON_EDITORS[id];
    const current = file.get([...ENTRY, "command"]);
    // A wrapper of the user's own, such as npx, has arguments that go with it.
    const isUsers = typeof current === "string" && !isOurCommand(current) && current !== Deno.execPath();
    if (isUsers && args.length > 0) {
      throw new Failure("refused", `Cannot add options to your own command, ${current}: edit its args in ${file.path}`);
    }
    if (isUsers) console.log(`${title}: kept your own command, ${current}`);
    const wanted = entry(isUsers ? current : command ??= lastingCommand(), args);
    if (file.get(ENTRY) === undefined) file.set(ENTRY, wanted);
    for (const [key, value] of Object.entries(wanted)) {
      const held = file.get([...ENTRY, key]);
      const isAskedFor = key === "command" || (key === "args" && args.length > 0);
      const isMissing = held === undefined && !["args", "env"].includes(key);
      if (isMissing || (isAskedFor && JSON.stringify(held) !== JSON.stringify(value))) file.set([...ENTRY, key], value);
    }
    console.log(`${title}: ${ENTRY_NAME} is ${file.save() ? "now" : "already"} in ${file.path}\n${nextStep}`);
  });
}

export function uninstall(editor: string | undefined): void {
  forEachFile(editor ? [oneOf("the editor", editor, JSON_EDITOR_IDS)] : JSON_EDITOR_IDS, (file, id) => {
    const wasThere = file.get(ENTRY) !== undefined;
    file.delete(ENTRY);
    // acp.json exists to hold this key.
    if (wasThere && id !== "jetbrains" && file.isBlank([AGENTS_KEY])) file.delete([AGENTS_KEY]);
    console.log(`${JSON_EDITORS[id].title}: ${ENTRY_NAME} is ${file.save() ? "no longer" : "not"} in ${file.path}`);
  });
  if (!JSON_EDITOR_IDS.some(mayNamePier)) remove(installFolder());
}

export function editorsFound(): JsonEditorId[] {
  return JSON_EDITOR_IDS.filter((id) => JSON_EDITORS[id].files().traces.some(stat));
}

/** One editor's broken file does not keep Pier from the other. */
function forEachFile(ids: JsonEditorId[], change: (file: JsoncFile, id: JsonEditorId) => void): void {
  for (const id of ids) {
    try {
      change(new JsoncFile(JSON_EDITORS[id].files().settings), id);
    } catch (error) {
      console.error(messageOf(error));
      Deno.exitCode = 1;
    }
  }
}

function mayNamePier(id: JsonEditorId): boolean {
  try {
    const agents = new JsoncFile(JSON_EDITORS[id].files().settings).get([AGENTS_KEY]);
    return JSON.stringify(agents ?? {}).includes(JSON.stringify(installFolder()).slice(1, -1));
  } catch {
    return true;
  }
}
