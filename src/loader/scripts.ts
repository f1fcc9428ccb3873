/**
 * Loads the payload's modules. The build makes a script of each, since V8 lets only a script's code be cached.
 * Invariant: small scripts load without Deno's Node layer, which takes longer to start than `initialize` does to answer. @module
 */
import { payloadPath } from "../base/self.ts";
import { compile } from "./code_cache.ts";

/** What a script is: CommonJS, with its `import.meta` passed in. */
type Body = (module: Module, require: (specifier: string) => unknown, meta: Meta, lazy: typeof lazily) => void;
type Module = { exports: unknown };
type Meta = Pick<ImportMeta, "url" | "dirname">;

const PAYLOAD_URL = new URL("..", import.meta.url).href;
/** Below this, compiling is as quick as reading a cache. */
const WORTH_CACHING = 16 * 1024;
/** A script's first line holds the checksum of the rest, which saves working it out at every start. */
const SUM_LENGTH = "//0000000000".length;

const modules = new Map<string, Module>();
const path = lazily(() => process.getBuiltinModule("node:path"));

// An extension that imports pi by its path must get the copy that is running, with its patches.
Object.assign(globalThis, { [Symbol.for("pier-acp.loadScript")]: loadScript });

/** @param url The module's. Its script lies beside it. */
export function loadScript<Exports>(url: URL): Exports {
  let module = modules.get(url.href);
  if (module) return module.exports as Exports;
  modules.set(url.href, module = { exports: {} });
  const parts = url.href.slice(PAYLOAD_URL.length).replace(/\.js$/, ".script").split("/");
  const meta = { url: url.href, dirname: payloadPath(...parts.slice(0, -1)) };
  bodyOf(payloadPath(...parts))(module, (specifier) => required(specifier, url), meta, lazily);
  return module.exports as Exports;
}

function bodyOf(filename: string): Body {
  const source = Deno.readTextFileSync(filename);
  if (source.length < WORTH_CACHING) return globalThis.eval(`${source}\n//# sourceURL=${encodeURI(filename)}`);
  return compile(source, filename, Number(source.slice(2, SUM_LENGTH))).runInThisContext();
}

function required(specifier: string, from: URL): unknown {
  if (/^(\.\.?\/|file:).*\.js$/.test(specifier)) return loadScript(new URL(specifier, from));
  if (specifier === "pier:path") return path;
  return process.getBuiltinModule(specifier) ?? process.getBuiltinModule("node:module").createRequire(from)(specifier);
}

/** Stands for an object that is made only when one of its members is first wanted. */
function lazily<T extends object>(make: () => T): T {
  let made: T | undefined;
  const member = (name: PropertyKey): unknown => {
    const value = Reflect.get(made ??= make(), name);
    return typeof value === "function" ? value.bind(made) : value;
  };
  return new Proxy({}, { get: (known: Record<PropertyKey, unknown>, name) => known[name] ??= member(name) }) as T;
}
