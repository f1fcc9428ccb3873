/** What an editor can do for the agent: hold unsaved buffers, and run terminals. */
import { dirname } from "node:path";

export const SERVICES = { fs: { readTextFile: true, writeTextFile: true }, terminal: true };

/** @param options.at Where a path really is, for a project that the agent cannot see. */
export function holdBuffers(editor, { at = (path) => path, normalises = false } = {}) {
  const buffers = new Map();
  editor.handlers["fs/read_text_file"] = ({ path }) => {
    const text = buffers.get(path) ?? editor.world.read(at(path));
    if (text === undefined) throw { code: -32002, message: "Not found" };
    return { content: normalises ? text.replace(/^\uFEFF/, "").replaceAll("\r\n", "\n") : text };
  };
  editor.handlers["fs/write_text_file"] = ({ path, content }) => {
    buffers.set(path, content);
    Deno.mkdirSync(dirname(at(path)), { recursive: true });
    Deno.writeTextFileSync(at(path), content);
  };
  return buffers;
}

export function runTerminals(editor, { at = (path) => path } = {}) {
  const open = new Map();
  const kill = ({ terminalId }) =>
    void Promise.try(() => process.kill(-open.get(terminalId).child.pid, "SIGKILL")).catch(() => {});
  Object.assign(editor.handlers, {
    "terminal/create"({ command, args, cwd, env }) {
      const variables = Object.fromEntries(env.map(({ name, value }) => [name, value]));
      const child = new Deno.Command(command, {
        args,
        cwd: at(cwd),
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
    "terminal/wait_for_exit": async ({ terminalId }) => ({ exitCode: (await open.get(terminalId).result).code }),
    "terminal/output": async ({ terminalId }) => ({
      output: new TextDecoder().decode((await open.get(terminalId).result).stdout),
      truncated: false,
    }),
    "terminal/kill": kill,
    "terminal/release": (params) => {
      kill(params);
      open.delete(params.terminalId);
    },
  });
  return open;
}
