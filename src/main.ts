/** Picks a role and loads only its code. @module */
import { messageOf } from "./base/failure.ts";
import { payloadPath, ROLE_VARIABLE, RUNNER_FLAG } from "./base/self.ts";

const { args } = Deno;

try {
  if (Deno.env.get(ROLE_VARIABLE) === "pi") {
    // An extension that relaunches a compiled binary may put the script's path first, as it would for Node.
    await (await import("./pi/entry.ts")).runPi(args[0] === payloadPath("app", "main.js") ? args.slice(1) : args);
  } else if (args[0] === RUNNER_FLAG) {
    await (await import("./background/runner.ts")).runTask();
  } else if (args[0] === "pi") {
    await (await import("./cli/pi_command.ts")).runPiCommand(args.slice(1));
  } else if (args.length === 0 && !Deno.stdin.isTerminal()) {
    const [{ runAdapter }, { resolveSettings }] = await Promise.all([
      import("./cli/adapter.ts"),
      import("./cli/settings.ts"),
    ]);
    await runAdapter(resolveSettings({}, []));
  } else {
    await (await import("./cli/program.ts")).runProgram(args);
  }
} catch (error) {
  Deno.stderr.writeSync(new TextEncoder().encode(`${messageOf(error)}\n`));
  Deno.exit(1);
}
