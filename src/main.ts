/** The program's entry. It has no `node:` import, as the first costs more than starting pi does. @module */
import { restoreEnvironment } from "./base/environment.ts";
import { messageOf } from "./base/failure.ts";
import { holdInstalledCopies, LOGIN_FLAG, ROLE_VARIABLE } from "./base/self.ts";
import type * as Roles from "./cli/roles.ts";
import { loadScript } from "./loader/scripts.ts";
import type * as Node from "./pi/as_node.ts";
import { spawnStandby } from "./pi/child.ts";
import type * as Pi from "./pi/entry.ts";
import { isPlainlyNode } from "./pi/node_arguments.ts";

// As the Node role, a binary may run this file again, under its other name.
const args = import.meta.url.endsWith("/pi.js") && Deno.build.standalone ? process.argv.slice(2) : Deno.args;
// The payload has this file under both names.
const role = import.meta.url.endsWith("/pi.js") ? "pi" : Deno.env.get(ROLE_VARIABLE);
restoreEnvironment();
holdInstalledCopies();

try {
  if (role === "pi" && args[0] !== LOGIN_FLAG) {
    await loadScript<typeof Pi>(new URL("entry.js", import.meta.url)).runPi(args);
  } else if (role === "node" || (Deno.build.standalone && isPlainlyNode(args))) {
    await loadScript<typeof Node>(new URL("as_node.js", import.meta.url)).runAsNode(args);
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
