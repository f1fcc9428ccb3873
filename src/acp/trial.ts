/** Plays an editor to a copy of this program, as far as one new session. @module */
import * as acp from "@agentclientprotocol/sdk";
import { abortable, ignore } from "../base/async.ts";
import { ownEnvironment } from "../base/environment.ts";
import { messageOf } from "../base/failure.ts";
import { selfCommand } from "../base/self.ts";

const PATIENCE_MS = 60_000;

export interface Trial {
  /** Milliseconds, by method. */
  timings: Record<string, number>;
  model?: string;
  modelCount: number;
  error?: { message: string; needsLogin: boolean };
}

export async function openTrialSession(args: string[], cwd: string): Promise<Trial> {
  const timings: Trial["timings"] = {};
  let since = performance.now();
  const lap = (method: string): void => {
    timings[method] = Math.round(performance.now() - since);
    since = performance.now();
  };
  const [file, ...rest] = selfCommand(args);
  const env = ownEnvironment(Deno.env.toObject());
  const child = new Deno.Command(file, { args: rest, clearEnv: true, env, stdin: "piped", stdout: "piped" }).spawn();
  const opening = acp.client({ name: "doctor" })
    .onRequest("session/request_permission", () => ({ outcome: { outcome: "cancelled" } }))
    .connectWith(acp.ndJsonStream(child.stdin, child.stdout), async (agent) => {
      await agent.request("initialize", { protocolVersion: 1 });
      lap("initialize");
      const { configOptions } = await agent.request("session/new", {
        cwd,
        mcpServers: [],
        _meta: { piAcp: { waitForPi: true } },
      });
      lap("session/new");
      return configOptions?.find(({ id }) => id === "model");
    });
  try {
    const option = await abortable(opening, AbortSignal.timeout(PATIENCE_MS));
    const choices = option?.type === "select" ? option.options : [];
    const modelCount = choices.reduce((sum, choice) => sum + ("options" in choice ? choice.options.length : 1), 0);
    return { timings, model: String(option?.currentValue), modelCount };
  } catch (error) {
    const needsLogin = error instanceof acp.RequestError && error.code === acp.RequestError.authRequired().code;
    return { timings, modelCount: 0, error: { message: messageOf(error), needsLogin } };
  } finally {
    await child.stdin.close().catch(() => child.kill()).catch(ignore);
    await child.status;
  }
}
