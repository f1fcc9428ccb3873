/** Loads the payload's modules. The build makes a script of each, since V8 lets only a script's code be cached. @module */
import { compile } from "./code_cache.ts";

/** What a script is: CommonJS, with its `import.meta` passed in. */
type Body = (module: Module, require: (specifier: string) => unknown, meta: Meta) => void;
type Module = { exports: unknown };
type Meta = Pick<ImportMeta, "url" | "dirname">;

/** A script's first line holds the checksum of the rest, which saves working it out at every start. */
const SUM_LENGTH = "//0000000000".length;

const modules = new Map<string, Module>();

// An extension that imports pi by its path must get the copy that is running, with its patches.
Object.assign(globalThis, { [Symbol.for("pier-acp.loadScript")]: loadScript });

/** @param url The module's. Its script lies beside it. */
export function loadScript<Exports>(url: URL): Exports {
  let module = modules.get(url.href);
  if (module) return module.exports as Exports;
  modules.set(url.href, module = { exports: {} });
  const filename = process.getBuiltinModule("node:url").fileURLToPath(url).replace(/\.js$/, ".cjs");
  const source = Deno.readTextFileSync(filename);
  const body: Body = compile(source, filename, Number(source.slice(2, SUM_LENGTH))).runInThisContext();
  body(module, (specifier) => required(specifier, url), {
    url: url.href,
    dirname: filename.replace(/[\\/][^\\/]+$/, ""),
  });
  return module.exports as Exports;
}

function required(specifier: string, from: URL): unknown {
  if (/^(\.\.?\/|file:).*\.js$/.test(specifier)) return loadScript(new URL(specifier, from));
  return process.getBuiltinModule(specifier) ?? process.getBuiltinModule("node:module").createRequire(from)(specifier);
}
