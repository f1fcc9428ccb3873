/** Checks that the editors on this machine can start Pier. @module */
import { isAbsolute } from "node:path";
import { expandHome, stat } from "../../base/disk.ts";
import { messageOf } from "../../base/failure.ts";
import { NAME } from "../../base/self.ts";
import { AGENTS_KEY, JSON_EDITORS, type JsonEditorId } from "../editors/editors.ts";
import { editorsFound, ENTRY } from "../editors/install.ts";
import { JsoncFile } from "../editors/jsonc_file.ts";
import { fail, type Finding, ok, warn } from "./finding.ts";

export function checkEditors(): Finding[] {
  const findings = editorsFound().map((id) => {
    try {
      return checkEditor(id, new JsoncFile(JSON_EDITORS[id].files().settings));
    } catch (error) {
      return fail(id, messageOf(error), "Correct the file in a text editor");
    }
  });
  return findings.length > 0 ? findings : [ok("editors", "Found no settings of Zed or a JetBrains IDE")];
}

function checkEditor(id: JsonEditorId, file: JsoncFile): Finding {
  const install = `Run "${NAME} install ${id}"`;
  // The entry may come from the registry, or have a name of the user's choosing.
  const name = Object.entries(file.get([AGENTS_KEY]) ?? {})
    .find(([key, entry]) => key === ENTRY[1] || JSON.stringify([key, entry]).includes(NAME))?.[0];
  if (name === undefined) return warn(id, `Pier is not in ${file.path}`, install);
  const setting = (key: string): unknown => file.get([AGENTS_KEY, name, key]);
  if (setting("type") === "registry") return ok(id, "Installed from the registry");
  const command = expandHome(String(setting("command") ?? ""));
  if (!isAbsolute(command)) return warn(id, `"${command}" may not be on the editor's PATH`, "Give its full path");
  const info = stat(command);
  if (!info?.isFile || (Deno.build.os !== "windows" && !(Number(info.mode) & 0o111))) {
    return fail(id, `${file.path} names ${command}, which is not a program`, `Remove that entry's command. ${install}`);
  }
  if (id === "jetbrains" && !(setting("use_idea_mcp") ?? file.get(["default_mcp_settings", "use_idea_mcp"]))) {
    return warn(id, "The IDE's own tools are switched off", `Set "use_idea_mcp": true for ${name} in ${file.path}`);
  }
  return ok(id, `${file.path} runs ${command}`);
}
