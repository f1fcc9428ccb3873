/** Checks the programs that Pier runs: pi, the shell and the sandbox. @module */
import { getShellConfig, SettingsManager } from "@earendil-works/pi-coding-agent";
import { ignore } from "../../base/async.ts";
import { messageOf } from "../../base/failure.ts";
import { VERSION } from "../../base/self.ts";
import { SessionFolders } from "../../history/folders.ts";
import { BUNDLED_PI, isOlder, OLDEST_PI, versionOf } from "../../pi/launcher.ts";
import { Sandbox } from "../../workspace/sandbox/sandbox.ts";
import type { Settings } from "../settings.ts";
import { fail, type Finding, ok, warn } from "./finding.ts";

const SHELL_WAIT_MS = 10_000;

export async function checkVersions({ piCommand }: Settings): Promise<Finding[]> {
  const own = ok("versions", `Pier ${VERSION}, Deno ${Deno.version.deno}, bundled pi ${BUNDLED_PI}`);
  const other = await versionOf(piCommand ?? "pi").catch(ignore);
  if (piCommand) {
    const remedy = `Point --pi-command at pi ${OLDEST_PI} or later, or remove it to use the bundled pi`;
    const detail = other ? `${piCommand} is pi ${other}` : `${piCommand} does not print a version`;
    return [own, other && !isOlder(other, OLDEST_PI) ? ok("pi", detail) : fail("pi", detail, remedy)];
  }
  if (!other || !isOlder(BUNDLED_PI, other)) return [own];
  const remedy = "To run it in the editor too, add --pi-command with its full path to Pier's arguments";
  return [own, warn("pi", `The pi in your terminal is newer: ${other}`, remedy)];
}

export async function checkShell({ piArgs }: Settings): Promise<Finding[]> {
  // A project's own settings may name any program, and the user has not been asked to trust it.
  const settings = SettingsManager.create(Deno.cwd(), new SessionFolders(piArgs).agentDir, { projectTrusted: false });
  const unreadable = settings.drainErrors().map(({ error }) =>
    fail("settings", `pi's settings.json cannot be read: ${messageOf(error)}`, "Correct the file")
  );
  try {
    const { shell, args } = getShellConfig(settings.getShellPath());
    const signal = AbortSignal.timeout(SHELL_WAIT_MS);
    const { success, code } = await new Deno.Command(shell, { args: [...args, "exit 0"], signal }).output();
    if (!success) throw new Error(`${shell} exited with code ${code}`);
    return [...unreadable, ok("shell", shell)];
  } catch (error) {
    const remedy = "Install bash (on Windows, Git for Windows), or correct shellPath in pi's settings.json";
    return [...unreadable, fail("shell", messageOf(error), remedy)];
  }
}

export async function checkSandbox(settings: Settings): Promise<Finding[]> {
  const sandbox = new Sandbox(settings.sandbox);
  const started = await sandbox.start();
  sandbox.close();
  if (!("problem" in started) || sandbox.isOff) {
    return [ok("sandbox", sandbox.isOff ? "switched off" : "a command ran in it")];
  }
  const remedy = started.remedy ?? "Start Pier with --sandbox off to hear no more of it";
  return [warn("sandbox", `There is none, as ${started.problem}, so Pier asks before commands`, remedy)];
}
