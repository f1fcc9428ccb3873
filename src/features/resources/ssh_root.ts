/** A root on another machine. Invariant: the remote command is always `sh`, and paths reach it only as quoted words. @module */
import { posix } from "node:path";
import { ignore, onAbort } from "../../base/async.ts";
import { userEnvironment } from "../../base/environment.ts";
import { killTree } from "../../base/processes.ts";
import { oneLine } from "../../base/text.ts";
import type { Root } from "./manifest.ts";
import { type Fetched, KINDS, LIMITS, type Provided, readAtMost, stage, withLastGood } from "./staging.ts";

/** Prints a marker, then for each file: its entry's number, its name, whether it is executable, and its content. */
const SEND = `send() {
  [ -e "$2" ] || { echo "$2 does not exist" >&2; exit 3; }
  find -H "$2" -name .git -prune -o -type f -exec sh -c '
    entry=$1; shift
    for file; do
      [ -x "$file" ] && mode=x || mode=-
      printf "%s\\0%s\\0%s\\0" "$entry" "\${file#"$0"}" "$mode"; base64 < "$file" || exit 1; printf "\\0"
    done' "$2" "$1" {} + || exit 4
}
printf '\\0pier\\0'`;

export async function loadSshRoot(root: Root<"ssh">): Promise<Provided> {
  const key = [root.host, root.user, root.port, root.paths];
  const { value = [], problem } = await withLastGood(key, 0, () => fetchAll(root));
  return { ...stage(value), problem };
}

async function fetchAll(root: Root<"ssh">): Promise<Fetched[]> {
  const wanted = KINDS.flatMap((kind) =>
    root.paths[kind].map((path) => ({ kind, path: path.replace(/(?<=.)\/+$/, "") }))
  );
  const script = [SEND, ...wanted.map(({ path }, index) => `send ${index} ${remoteWord(path)}`), ""].join("\n");
  const fields = (await runRemotely(root, script)).split("\0pier\0").slice(1).join("\0pier\0").split("\0");
  if (fields.length / 4 > LIMITS.files + 1) throw new Error(`it has more than ${LIMITS.files} files`);
  const entries = wanted.map(({ kind, path }): Fetched => ({ kind, source: `${root.host}:${path}`, files: [] }));
  for (let at = 0; at + 3 < fields.length; at += 4) {
    const [index, below, mode, base64] = fields.slice(at, at + 4);
    const top = posix.basename(wanted[Number(index)].path).replace(/^\.{0,2}$|^~$/, "files");
    const file = { name: top + below, base64: base64.replace(/\s/g, ""), executable: mode === "x" };
    entries[Number(index)].files.push(file);
  }
  for (const { files } of entries) files.sort((a, b) => a.name.localeCompare(b.name));
  return entries;
}

/** A relative path starts with `./`, so that it cannot pass for an option. The remote shell starts in the home folder. */
function remoteWord(path: string): string {
  return `'${(path.startsWith("/") ? path : `./${path.replace(/^~(\/|$)/, "")}`).replaceAll("'", `'\\''`)}'`;
}

async function runRemotely({ host, user, port }: Root<"ssh">, script: string): Promise<string> {
  const settings = ["BatchMode=yes", "RemoteCommand=none", "ClearAllForwardings=yes", "ForwardAgent=no"];
  const options = settings.flatMap((setting) => ["-o", setting]);
  const child = new Deno.Command("ssh", {
    args: ["-T", ...options, ...user ? ["-l", user] : [], ...port ? ["-p", `${port}`] : [], "--", host, "sh"],
    clearEnv: true,
    env: { ...userEnvironment(), SSH_ASKPASS_REQUIRE: "never" },
    detached: true,
    stdin: "piped",
    stdout: "piped",
    stderr: "piped",
  }).spawn();
  const late = AbortSignal.timeout(LIMITS.ms);
  const stopListening = onAbort(late, () => killTree(child.pid));
  const stderr = readAtMost(child.stderr, LIMITS.fileBytes).catch(ignore);
  new Blob([script]).stream().pipeTo(child.stdin).catch(ignore);
  try {
    const output = await readAtMost(child.stdout, LIMITS.rootBytes * 4 / 3);
    if ((await child.status).success) return new TextDecoder().decode(output);
    if (late.aborted) throw new Error(`it did not answer in ${LIMITS.ms / 1000} s`);
    throw new Error(oneLine(new TextDecoder().decode(await stderr), 300) || "ssh failed");
  } finally {
    stopListening();
  }
}
