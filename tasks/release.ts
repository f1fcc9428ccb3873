/** What the release tasks share: the targets, and the names of what is published. @module */
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { Failure, messageOf } from "../src/base/failure.ts";
import { NAME, VERSION } from "../src/base/self.ts";

export const ROOT: string = fileURLToPath(new URL("..", import.meta.url));
export const DIST: string = join(ROOT, "dist");
/** Deno parses every module that a program might import before it starts, except under a folder of this name. */
export const PAYLOAD: string = join(DIST, "node_modules");
export const RELEASE: string = Deno.env.get("PIER_RELEASE_DIR") ?? join(ROOT, "release");

/** By the ACP registry's name, with Deno's and npm's. */
export const TARGETS = {
  "linux-x86_64": { deno: "x86_64-unknown-linux-gnu", os: "linux", cpu: "x64" },
  "linux-aarch64": { deno: "aarch64-unknown-linux-gnu", os: "linux", cpu: "arm64" },
  "darwin-x86_64": { deno: "x86_64-apple-darwin", os: "darwin", cpu: "x64" },
  "darwin-aarch64": { deno: "aarch64-apple-darwin", os: "darwin", cpu: "arm64" },
  "windows-x86_64": { deno: "x86_64-pc-windows-msvc", os: "win32", cpu: "x64" },
  "windows-aarch64": { deno: "aarch64-pc-windows-msvc", os: "win32", cpu: "arm64" },
};

export type Target = keyof typeof TARGETS;
export const TARGET_IDS = Object.keys(TARGETS) as Target[];

export function executableName(target: Target): string {
  return TARGETS[target].os === "win32" ? `${NAME}.exe` : NAME;
}

export function packageName(target: Target): string {
  return `@${NAME}/${TARGETS[target].os}-${TARGETS[target].cpu}`;
}

/** The registry follows new releases by swapping the version in this name. */
export function archiveName(target: Target): string {
  return `${NAME}-${VERSION}-${target}.${TARGETS[target].os === "win32" ? "zip" : "tar.gz"}`;
}

/** Runs a program to its end and gives its output, or throws its error output. */
export async function run(command: string, args: string[], cwd: string): Promise<string> {
  const { success, stdout, stderr } = await new Deno.Command(command, { args, cwd, stdin: "null" }).output();
  if (!success) throw new Failure("internal", new TextDecoder().decode(stderr).trim());
  return new TextDecoder().decode(stdout).trim();
}

/** Shows a failure as its message alone. */
export async function runTask(task: () => void | Promise<void>): Promise<void> {
  try {
    await task();
  } catch (error) {
    console.error(messageOf(error));
    Deno.exit(1);
  }
}
