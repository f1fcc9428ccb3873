/** Picks a role other than pi's, and loads only its code. @module */
import { LOGIN_FLAG, RUNNER_FLAG } from "../base/self.ts";
import { saveCodeAtExit } from "../loader/saving.ts";

export async function runRole(args: string[], standby?: Deno.ChildProcess): Promise<void> {
  saveCodeAtExit();
  if (args[0] === LOGIN_FLAG) {
    await import("../pi/patches.ts");
    await (await import("./login/login.ts")).logIn(args[1]);
  } else if (args[0] === RUNNER_FLAG) {
    await (await import("../features/background/runner.ts")).runTask();
  } else if (args[0] === "pi") {
    await (await import("./pi_command.ts")).runPiCommand(args.slice(1));
  } else if (args.length === 0 && !Deno.stdin.isTerminal()) {
    const { runAdapter } = await import("./serve.ts");
    const { resolveSettings } = await import("./settings.ts");
    await runAdapter(resolveSettings({}, []), standby);
  } else {
    await (await import("./program.ts")).runProgram(args);
  }
}
