/** The program's entry. It has no `node:` import, as the first costs more than starting pi does. @module */
import { restoreEnvironment } from "./base/environment.ts";
import { messageOf } from "./base/failure.ts";
import { holdInstalledCopies, LOGIN_FLAG, ROLE_VARIABLE } from "./base/self.ts";
import type * as Roles from "./cli/roles.ts";
import { loadScript } from "./loader/scripts.ts";
import { spawnStandby } from "./pi/child.ts";
import type * as Pi from "./pi/entry.ts";

const { args } = Deno;
// The payload has this file under both names.
const isPi = Deno.env.get(ROLE_VARIABLE) === "pi" || import.meta.url.endsWith("/pi.js");
restoreEnvironment();
holdInstalledCopies();

try {
  if (isPi && args[0] !== LOGIN_FLAG) {
    await loadScript<typeof Pi>(new URL("entry.js", import.meta.url)).runPi(args);
  } else {
    // pi's start is the long wait, so it begins before any more of our code is loaded, if no setting bears on it.
    const servesAtOnce = args.length === 0 && !Deno.stdin.isTerminal();
    const isUsual = !Deno.env.get("PI_ACP_PI_COMMAND") && !Deno.env.get("PI_ACP_SHELL_ENV");
    const standby = servesAtOnce && isUsual ? spawnStandby() : undefined;
    await loadScript<typeof Roles>(new URL("roles.js", import.meta.url)).runRole(args, standby);
  }
} catch (error) {
  Deno.stderr.writeSync(new TextEncoder().encode(`${messageOf(error)}\n`));
  Deno.exit(1);
}
