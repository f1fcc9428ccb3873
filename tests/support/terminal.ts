/** Runs the built command in a terminal, as a person would. Linux only. */
import { stripAnsi } from "../../src/base/text.ts";
import { COMMAND, type World } from "./world.ts";

/** Each of `replies` is typed, with Enter, once the screen has shown its pattern since the one before. */
export async function inTerminal(
  world: World,
  args: string,
  replies: [RegExp, string][] = [],
  env: Record<string, string> = {},
): Promise<{ code: number; screen: string }> {
  const signal = AbortSignal.timeout(40_000);
  const child = new Deno.Command("script", {
    args: ["-qec", `stty cols 200; ${COMMAND} ${args}`, "/dev/null"],
    clearEnv: true,
    env: { ...world.env, ...env },
    stdin: "piped",
    stdout: "piped",
    signal,
  }).spawn();
  const keys = child.stdin.getWriter();
  const open = [...replies];
  let [screen, answered] = ["", 0];
  for await (const text of child.stdout.pipeThrough(new TextDecoderStream())) {
    screen += stripAnsi(text);
    if (!open[0]?.[0].test(screen.slice(answered))) continue;
    answered = screen.length;
    await keys.write(new TextEncoder().encode(`${open.shift()![1]}\r`));
  }
  if (signal.aborted) throw new Error(`It still waited after:\n${screen}`);
  return { code: (await child.status).code, screen };
}
