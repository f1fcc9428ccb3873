/** The npm launcher as it is published, with a script where its platform's package would hold the binary. */
import { join } from "node:path";
import { starterScript } from "../../src/base/starter.ts";
import { PAYLOAD } from "../../tasks/release.ts";
import { ROOT } from "./world.js";

/** Returns the command. `script` is `null` for a package that is not installed. */
export function installLauncher(world, options = {}) {
  const { script = starterScript(Deno.execPath(), PAYLOAD), platform = `linux-${process.arch}` } = options;
  const write = (path, text) => world.write(join(world.dir, "node_modules", path), text, 0o755);
  const optionalDependencies = { [`pier-acp-${platform}`]: "*" };
  write("pier-acp/package.json", JSON.stringify({ name: "pier-acp", optionalDependencies }));
  if (script) {
    write(`pier-acp-${platform}/package.json`, "{}");
    write(`pier-acp-${platform}/bin/pier-acp`, script);
  }
  return ["node", write("pier-acp/npm/launcher.cjs", Deno.readFileSync(join(ROOT, "npm", "launcher.cjs")))];
}
