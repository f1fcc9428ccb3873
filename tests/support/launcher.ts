/** The npm launcher as it is published. Each function returns the command. */
import { dirname, join } from "node:path";
import { starterScript } from "../../src/base/starter.ts";
import { DIST, PAYLOAD } from "../../tasks/release.ts";
import { ROOT, type World } from "./world.ts";

/** With a script where its platform's package would hold the binary. `script` is `null` for a package that is not installed. */
export function installLauncher(world: World, options: { script?: string | null; platform?: string } = {}): string[] {
  const { script = starterScript(Deno.execPath(), PAYLOAD), platform = `linux-${process.arch}` } = options;
  if (script) {
    write(world, `@pier-acp/${platform}/package.json`, "{}");
    write(world, `@pier-acp/${platform}/bin/pier-acp`, script);
  }
  return launcher(world, { [`@pier-acp/${platform}`]: "*" });
}

/** As a package built from source, which runs the payload on the `deno` package. */
export function installSourceLauncher(world: World): string[] {
  const command = launcher(world, { deno: "*" });
  write(world, "deno/package.json", "{}");
  const build = dirname(write(world, `@deno/linux-${process.arch}-glibc/package.json`, "{}"));
  Deno.symlinkSync(Deno.execPath(), join(build, "deno"));
  Deno.symlinkSync(DIST, join(world.dir, "node_modules", "pier-acp", "dist"));
  return command;
}

function launcher(world: World, optionalDependencies: Record<string, string>): string[] {
  write(world, "pier-acp/package.json", JSON.stringify({ name: "pier-acp", optionalDependencies }));
  return ["node", write(world, "pier-acp/npm/launcher.cjs", Deno.readFileSync(join(ROOT, "npm", "launcher.cjs")))];
}

function write(world: World, path: string, text: string | Uint8Array): string {
  return world.write(join(world.dir, "node_modules", path), text, 0o755);
}
