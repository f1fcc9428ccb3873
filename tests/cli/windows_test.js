/** The parts of Windows' behaviour that can be checked on any system. */
import assert from "node:assert/strict";
import { starterScript } from "../../src/base/starter.ts";
import { commandLine } from "../../src/base/text.ts";
import { JSON_EDITORS } from "../../src/cli/editors/editors.ts";
import { isOurCommand } from "../../src/cli/editors/lasting_command.ts";
import { nativeDrive } from "../../src/workspace/roots.ts";

Deno.test("each editor's settings are found on each system", () => {
  const find = (id, os, home, env = {}) => JSON_EDITORS[id].files({ os, home, env }).settings;
  assert.equal(find("jetbrains", "windows", "C:\\Users\\me"), "C:\\Users\\me\\.jetbrains\\acp.json");
  assert.equal(find("zed", "windows", "C:\\Users\\me", { APPDATA: "D:\\Roam" }), "D:\\Roam\\Zed\\settings.json");
  assert.equal(find("zed", "darwin", "/Users/me", { XDG_CONFIG_HOME: "/x" }), "/Users/me/.config/zed/settings.json");
  assert.equal(find("zed", "linux", "/home/me", { XDG_CONFIG_HOME: "/x" }), "/x/zed/settings.json");
});

Deno.test("Windows commands are quoted for cmd", () => {
  assert.equal(commandLine(["C:\\Program Files\\p.exe", "login"], "windows"), '"C:\\Program Files\\p.exe" login');
  const script = starterScript("C:\\100% mine\\deno.exe", "C:\\a&b", "windows");
  assert.match(script, /^@"C:\\100%% mine\\deno\.exe" run .* "C:\\a&b\\app\\main\.js" %\*\r$/m);
  assert.deepEqual(["C:\\x\\pier-acp.exe", "C:\\pier-acp\\wrap.cmd"].map(isOurCommand), [true, false]);
});

Deno.test("a shell's drive path is judged as the Windows path that pi makes of it", () => {
  assert.equal(nativeDrive("/c/Users/me/x", "windows"), "C:\\Users\\me\\x");
  assert.equal(nativeDrive("/code/x", "windows"), "/code/x");
  assert.equal(nativeDrive("/c/Users/me/x", "linux"), "/c/Users/me/x");
});
