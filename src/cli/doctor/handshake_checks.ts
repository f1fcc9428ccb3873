/** Starts Pier as an editor would, which shows at once whether pi starts, its extensions load and a model is usable. @module */
import { openTrialSession, type Trial } from "../../acp/trial.ts";
import { NAME } from "../../base/self.ts";
import { plural } from "../../base/text.ts";
import { fail, type Finding, ok } from "./finding.ts";

export async function checkHandshake(args: string[]): Promise<{ findings: Finding[]; model?: string }> {
  const trial = await openTrialSession(args, Deno.cwd());
  const times = Object.entries(trial.timings).map(([method, ms]) => `${method} in ${ms} ms`).join(", ");
  const handshake = times ? [{ ...ok("handshake", times), timings: trial.timings }] : [];
  return { findings: [...judge(trial), ...handshake], model: trial.model };
}

function judge({ model, modelCount, error }: Trial): Finding[] {
  const loaded = ok("extensions", "All load");
  if (!error) {
    return [loaded, ok("models", `${plural(modelCount, "model")} with a credential; ${model} is the default`)];
  }
  if (/^Cannot use the .+ server at /.test(error.message)) {
    return [loaded, fail("models", "The local server gives none", 'See "connection"')];
  }
  if (error.needsLogin) {
    const remedy = `Run "${NAME} login". If your keys are in your shell's start-up files, add --shell-env`;
    return [loaded, fail("models", "No model has a credential", remedy)];
  }
  // A parser's message may quote a key from the file.
  if (/models\.json/.test(error.message)) {
    return [loaded, fail("models", "pi cannot read models.json", `"${NAME} pi --list-models" shows the mistake`)];
  }
  return /Failed to load extension/.test(error.message)
    ? [fail("extensions", error.message, "Fix or remove that extension")]
    : [fail("session", error.message, "Run again with --log-level debug, and read the log")];
}
