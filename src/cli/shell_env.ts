/** Takes the login shell's environment, for editors that were started without the user's PATH and keys. @module */
import { within } from "../base/async.ts";
import { log, logFailure } from "../base/log.ts";
import { killTree } from "../base/processes.ts";
import { exists } from "../workspace/roots.ts";

const LIMIT_MS = 5000;
/** These describe the shell that printed them. */
const SHELL_STATE = /^(PWD|OLDPWD|SHLVL|_|PI_ACP\w*)$/;

/** What the editor set stays, apart from PATH, which gains the shell's folders. */
export async function adoptShellEnvironment(): Promise<void> {
  if (Deno.build.os === "windows") return;
  const variables = await readShellEnvironment().catch(logFailure("read the login shell's environment")) ?? [];
  const path = joinedPath(Deno.env.get("PATH") ?? "", new Map(variables).get("PATH") ?? "");
  for (const [name, value] of variables) if (!SHELL_STATE.test(name) && !Deno.env.has(name)) Deno.env.set(name, value);
  if (path) Deno.env.set("PATH", path);
}

/** The shell's folders go first, apart from those of a virtual environment that the editor has made active. */
function joinedPath(editors: string, shells: string): string {
  const active = ["VIRTUAL_ENV", "CONDA_PREFIX"].map((name) => Deno.env.get(name)?.replace(/\/*$/, "/bin"));
  const own = editors.split(":");
  const first = own.filter((folder) => active.includes(folder) || exists(`${folder}/../pyvenv.cfg`));
  return [...new Set([...first, ...shells.split(":"), ...own])].filter(Boolean).join(":");
}

async function readShellEnvironment(): Promise<[string, string][]> {
  // Start-up files print what they like, so the answer goes between markers.
  const marker = crypto.randomUUID();
  const child = new Deno.Command(Deno.env.get("SHELL") || "/bin/sh", {
    args: ["-l", "-i", "-c", `printf ${marker}; env -0; printf ${marker}`],
    stdin: "null",
    stdout: "piped",
    stderr: "null",
    detached: true,
  }).spawn();
  // Something that a start-up file leaves running can hold the output open, so the end is the second marker.
  const read = async (): Promise<string | undefined> => {
    let text = "";
    for await (const piece of child.stdout.pipeThrough(new TextDecoderStream())) {
      const parts = (text += piece).split(marker);
      if (parts.length === 3) return parts[1];
    }
  };
  const printed = await within(LIMIT_MS, read());
  if (printed === undefined) {
    killTree(child.pid);
    log("warn", `The login shell gave no environment within ${LIMIT_MS / 1000} s`);
  }
  return [...(printed ?? "").matchAll(/([^=\0]+)=([^\0]*)\0/g)].map(([, name, value]) => [name, value]);
}
