/** Finds the editor among our ancestors. A shell, npx or our launcher may stand between, and ends when we do. @module */
import { unlessThrown } from "../../base/failure.ts";

const GO_BETWEENS = /(^|\/)-?(sh|bash|dash|zsh|fish|env|node|npm|npx|pnpm|bunx?)( [^/]*)?$/;

/** Gives `undefined` where that cannot be told. */
export function editorProcess(): number | undefined {
  if (Deno.build.os === "windows") return undefined;
  let pid = Deno.ppid;
  for (let parent; pid > 1 && (parent = unlessThrown(() => parentIfGoBetween(pid)));) pid = parent;
  return pid > 1 ? pid : undefined;
}

function parentIfGoBetween(pid: number): number | undefined {
  if (Deno.build.os === "linux") {
    // A go-between has passed its own stdin on to us.
    if (Deno.readLinkSync(`/proc/${pid}/fd/0`) !== Deno.readLinkSync("/proc/self/fd/0")) return undefined;
    return Number(Deno.readTextFileSync(`/proc/${pid}/status`).match(/^PPid:\s*(\d+)/m)?.[1]);
  }
  const { stdout } = new Deno.Command("/bin/ps", { args: ["-o", "ppid=,comm=", "-p", `${pid}`] }).outputSync();
  const [, parent, name = ""] = new TextDecoder().decode(stdout).match(/(\d+) +(.*)/) ?? [];
  return GO_BETWEENS.test(name) ? Number(parent) : undefined;
}
