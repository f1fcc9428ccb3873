/** `pier-acp doctor`: runs every check, and prints a remedy beside each failure. @module */
import { logPath } from "../../base/log.ts";
import { SessionFolders } from "../../history/folders.ts";
import { SETTINGS, type Settings } from "../settings.ts";
import { adoptShellEnvironment } from "../shell_env.ts";
import { checkEditors } from "./editor_checks.ts";
import type { Finding } from "./finding.ts";
import { checkHandshake } from "./handshake_checks.ts";
import { checkNetwork } from "./network_checks.ts";
import { checkSandbox, checkShell, checkVersions } from "./program_checks.ts";
import { checkModelServer } from "./server_checks.ts";

const MARKS = { ok: "ok  ", warn: "warn", fail: "FAIL" };

/** @param args Pier's options as an editor would pass them. */
export async function runDoctor(settings: Settings, args: string[], asJson: boolean): Promise<never> {
  // The trial would replace the trace that the user has just recorded.
  Deno.env.delete(SETTINGS.trace.variable);
  const untraced = args.includes("--trace") ? args.toSpliced(args.indexOf("--trace"), 2) : args;
  // First and alone, so that its timings are an editor's.
  const { findings: handshake, model } = await checkHandshake(untraced);
  if (settings.shellEnv) await adoptShellEnvironment();
  const others = await Promise.all([
    checkVersions(settings),
    checkShell(settings),
    checkSandbox(settings),
    checkNetwork(),
    checkModelServer(new SessionFolders(settings.piArgs).agentDir, model),
  ]);
  const findings = [...others.flat(), ...checkEditors(), ...handshake];
  const ok = findings.every(({ status }) => status !== "fail");
  console.log(
    asJson
      ? JSON.stringify({ version: 1, ok, log: logPath(), checks: findings }, null, 2)
      : `${findings.map(format).join("\n")}\n\nThe log is ${logPath()}`,
  );
  Deno.exit(ok ? 0 : 1);
}

function format({ check, status, detail, remedy }: Finding): string {
  const lines = [...detail.split("\n"), ...remedy ? [`→ ${remedy}`] : []];
  return `${MARKS[status]} ${check.padEnd(13)}${lines.join(`\n${" ".repeat(18)}`)}`;
}
