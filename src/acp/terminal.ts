/** Runs a command in the editor's terminal. Invariant: a terminal that was created is released. @module */
import type * as acp from "@agentclientprotocol/sdk/unstable";
import { abortable, ignore, within } from "../base/async.ts";
import type { TerminalRun } from "../session/editor.ts";
import type { Client } from "./profile.ts";

/** pi shows the model only the end of the output, and keeps this much in its overflow log. */
const OUTPUT_BYTES = 4 * 1024 * 1024;
const LAST_WORDS_MS = 1000;

export async function runInTerminal(
  client: Client,
  sessionId: string,
  { launch, signal, onCreated }: TerminalRun,
): Promise<{ output: string; exitCode: number }> {
  const { terminalId } = await client.request<acp.CreateTerminalResponse>("terminal/create", {
    sessionId,
    command: launch.file,
    args: launch.args,
    cwd: launch.cwd,
    env: Object.entries(launch.env).map(([name, value]) => ({ name, value })),
    outputByteLimit: OUTPUT_BYTES,
  });
  const terminal = { sessionId, terminalId };
  try {
    onCreated(terminalId);
    const waiting = client.request<acp.WaitForTerminalExitResponse>("terminal/wait_for_exit", terminal);
    const exit = await abortable(waiting, signal).catch(async (error) => {
      if (!signal.aborted) throw error;
      await within(LAST_WORDS_MS / 2, client.request("terminal/kill", terminal).catch(ignore));
    });
    const reading = client.request<acp.TerminalOutputResponse>("terminal/output", terminal);
    const printed = await (signal.aborted ? within(LAST_WORDS_MS / 2, reading.catch(ignore)) : reading);
    const output = (printed?.truncated ? "[Earlier output was dropped]\n" : "") + (printed?.output ?? "");
    return { output, exitCode: exit?.exitCode ?? 1 };
  } finally {
    await within(LAST_WORDS_MS / 2, client.request("terminal/release", terminal).catch(ignore));
  }
}
