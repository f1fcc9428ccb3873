/** Picks a role and loads only its code. @module */
import { restoreEnvironment } from "./base/environment.ts";
import { messageOf } from "./base/failure.ts";
import { holdInstalledCopies, LOGIN_FLAG, ROLE_VARIABLE, RUNNER_FLAG } from "./base/self.ts";
import { spawnStandby } from "./pi/child.ts";

const { args } = Deno;
const isPi = Deno.env.get(ROLE_VARIABLE) === "pi";
restoreEnvironment();
holdInstalledCopies();

try {
  if (isPi && args[0] === LOGIN_FLAG) {
    await import(new URL("patches.js", import.meta.url).href);
    await (await import("./cli/login/login.ts")).logIn(args[1]);
  } else if (isPi) {
    // `pi/entry.ts`, which is bundled apart.
    await import(new URL("pi.js", import.meta.url).href);
  } else if (args[0] === RUNNER_FLAG) {
    await (await import("./features/background/runner.ts")).runTask();
  } else if (args[0] === "pi") {
    await (await import("./cli/pi_command.ts")).runPiCommand(args.slice(1));
  } else if (args.length === 0 && !Deno.stdin.isTerminal()) {
    // pi's start is the long wait, so it begins before any more of our code is loaded, if no setting bears on it.
    const standby = Deno.env.get("PI_ACP_PI_COMMAND") || Deno.env.get("PI_ACP_SHELL_ENV") ? undefined : spawnStandby();
    const [{ runAdapter }, { resolveSettings }] = await Promise.all([
      import("./cli/serve.ts"),
      import("./cli/settings.ts"),
    ]);
    await runAdapter(resolveSettings({}, []), standby);
  } else {
    await (await import("./cli/program.ts")).runProgram(args);
  }
} catch (error) {
  Deno.stderr.writeSync(new TextEncoder().encode(`${messageOf(error)}\n`));
  Deno.exit(1);
}
