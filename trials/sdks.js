/** Fetches the SDKs and builds their clients. It runs before the trials, which have no network. */
import { join } from "node:path";
import { ROOT } from "../tasks/release.ts";

export const KOTLIN_RELEASES = ["0.10.5", "0.13.1"];
const PYTHON_SDK = "agent-client-protocol==1.2.0";

export const sdkPath = (...parts) => join(ROOT, "node_modules", ".cache", "sdks", ...parts);

async function run(program, ...args) {
  try {
    const { success } = await new Deno.Command(program, { args, cwd: import.meta.dirname }).spawn().status;
    if (!success) throw new Error(`Cannot prepare an SDK, as ${program} failed`);
    return true;
  } catch (error) {
    // Its trial is skipped.
    if (!(error instanceof Deno.errors.NotFound)) throw error;
  }
}

if (import.meta.main) {
  for (const release of KOTLIN_RELEASES) {
    const settings = ["-q", "-B", "-f", "kotlin_client", `-Dsdk=${release}`, `-Dout=${sdkPath(release)}`];
    await run("mvn", ...settings, "kotlin:compile", "dependency:copy-dependencies");
  }
  if (await run("python3", "-m", "venv", sdkPath("python"))) {
    await run(sdkPath("python", "bin", "pip"), "install", "-q", PYTHON_SDK);
  }
}
