/** Uses a standby's idle time to load what its first prompt would otherwise wait for. @module */
import { pathToFileURL } from "node:url";
import { listDir } from "../base/disk.ts";
import { payloadPath } from "../base/self.ts";

const COMMON_PROVIDERS = /^(openai-completions|anthropic-messages|openai-responses)-\w+\.js$/;

/** Reads nothing of the user's, so a login made while the standby waits still counts. */
export async function warmUp(launched: AbortSignal): Promise<void> {
  const chunks = payloadPath("pi", "dist", "bundle", "chunks");
  for (const { name } of listDir(chunks)) {
    if (!COMMON_PROVIDERS.test(name)) continue;
    // A launch that is already waiting on stdin goes first.
    await new Promise((resolve) => setTimeout(resolve, 5));
    if (launched.aborted) return;
    await import(pathToFileURL(`${chunks}/${name}`).href);
  }
}
