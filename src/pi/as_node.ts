/** The Node role: a compiled binary runs an extension's script, as `deno run` does by itself for every other form. @module */
import "./patches.ts";
import Module, { createRequire } from "node:module";
import { dirname, join, resolve } from "node:path";
import { pathToFileURL } from "node:url";
import vm from "node:vm";
import { readJson } from "../base/disk.ts";
import { Failure } from "../base/failure.ts";
import { importNatively } from "../loader/native_import.ts";
import { type NodeCommand, nodeCommandOf } from "./node_arguments.ts";

export async function runAsNode(args: string[]): Promise<void> {
  const command = nodeCommandOf(args);
  if (!command) throw new Failure("invalid", `Cannot run "${args.join(" ")}" as Node would: an option is not known`);
  const here = resolve("[eval]");
  const require = createRequire(here);
  const script = command.script && require.resolve(resolve(command.script));
  process.argv.splice(1, Infinity, ...script ? [script] : [], ...command.args);
  process.execArgv = command.options;
  try {
    for (const [option, specifier] of command.preloads) {
      if (option === "require") require(specifier);
      else {await importNatively(
          /^[a-z]{2,}:/.test(specifier) ? specifier : pathToFileURL(require.resolve(specifier)).href,
        );}
    }
    await (script ? runScript(script) : runCode(command, require));
  } catch (error) {
    // With its stack, as Node prints it.
    console.error(error);
    process.exit(1);
  }
}

async function runScript(path: string): Promise<void> {
  if (isModule(path)) await importNatively(pathToFileURL(path).href);
  // Only so does `require.main === module` hold.
  else Reflect.get(Module, "_load")(path, null, true);
}

function isModule(path: string): boolean {
  if (/\.(cjs|cts)$/.test(path)) return false;
  return /\.(mjs|m?ts)$/.test(path) || packageTypeAt(dirname(path)) === "module";
}

function packageTypeAt(folder: string): string | undefined {
  const manifest = readJson<{ type?: string }>(join(folder, "package.json"));
  return manifest || dirname(folder) === folder ? manifest?.type : packageTypeAt(dirname(folder));
}

async function runCode({ code, prints, ...command }: NodeCommand, require: NodeJS.Require): Promise<void> {
  const source = code ?? await new Response(Deno.stdin.readable).text();
  if (command.isModule) return void await importNatively(`data:text/javascript,${encodeURIComponent(source)}`);
  Object.assign(globalThis, { require });
  const importModuleDynamically = vm.constants.USE_MAIN_CONTEXT_DEFAULT_LOADER;
  const value = new vm.Script(source, { filename: pathToFileURL(resolve("[eval]")).href, importModuleDynamically })
    .runInThisContext();
  if (prints) console.log(value);
}
