/** What an editor can do for the agent: hold unsaved buffers, and run terminals. */
import { dirname } from "node:path";
import type {
  CreateTerminalRequest,
  ReadTextFileRequest,
  WriteTextFileRequest,
} from "@agentclientprotocol/sdk/unstable";
import type { Editor } from "../editor.ts";

interface Terminal {
  child: Deno.ChildProcess;
  result: Promise<Deno.CommandOutput>;
}

interface TerminalRef {
  terminalId: string;
}

export const SERVICES = { fs: { readTextFile: true, writeTextFile: true }, terminal: true };

/** @param options.at Where a path really is, for a project that the agent cannot see. */
export function holdBuffers(
  editor: Editor,
  { at = (path: string) => path, normalises = false } = {},
): Map<string, string> {
  const buffers = new Map<string, string>();
  editor.handlers["fs/read_text_file"] = ({ path }: ReadTextFileRequest) => {
    const text = buffers.get(path) ?? editor.world.read(at(path));
    if (text === undefined) throw { code: -32002, message: "Not found" };
    return { content: normalises ? text.replace(/^\uFEFF/, "").replaceAll("\r\n", "\n") : text };
  };
  editor.handlers["fs/write_text_file"] = ({ path, content }: WriteTextFileRequest) => {
    buffers.set(path, content);
    Deno.mkdirSync(dirname(at(path)), { recursive: true });
    Deno.writeTextFileSync(at(path), content);
  };
  return buffers;
}

export function runTerminals(editor: Editor, { at = (path: string) => path } = {}): Map<string, Terminal> {
  const open = new Map<string, Terminal>();
  const kill = ({ terminalId }: TerminalRef) =>
    void Promise.try(() => process.kill(-open.get(terminalId)!.child.pid, "SIGKILL")).catch(() => {});
  Object.assign(editor.handlers, {
    "terminal/create"({ command, args, cwd, env }: CreateTerminalRequest) {
      const variables = Object.fromEntries(env!.map(({ name, value }) => [name, value]));
      const child = new Deno.Command(command, {
        args,
        cwd: at(cwd!),
        env: variables,
        stdin: "null",
        stdout: "piped",
        stderr: "piped",
        detached: true,
      }).spawn();
      const terminalId = crypto.randomUUID();
      open.set(terminalId, { child, result: child.output() });
      return { terminalId };
    },
    "terminal/wait_for_exit": async ({ terminalId }: TerminalRef) => ({
      exitCode: (await open.get(terminalId)!.result).code,
    }),
    "terminal/output": async ({ terminalId }: TerminalRef) => ({
      output: new TextDecoder().decode((await open.get(terminalId)!.result).stdout),
      truncated: false,
    }),
    "terminal/kill": kill,
    "terminal/release": (params: TerminalRef) => {
      kill(params);
      open.delete(params.terminalId);
    },
  });
  return open;
}
