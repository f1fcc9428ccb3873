/**
 * Takes the place of the module through which pi gets jiti, its loader of extensions. It loads the same files in the same
 * way, without the work that jiti repeats at every start. @module
 */
import { createRequire } from "node:module";
import { fileURLToPath } from "node:url";
import vm from "node:vm";
import { crc32 } from "node:zlib";
import { codeFolder } from "../../base/environment.ts";
import { payloadPath } from "../../base/self.ts";
import { compile, wasCompiled } from "../../loader/code_cache.ts";
import { importNatively } from "../../loader/native_import.ts";
import { ImportsAhead } from "./ahead.ts";
import { plainTarget } from "./plain_target.ts";

type Import = (specifier: string, options?: object) => Promise<unknown>;
type Jiti = { import: Import };

/** How jiti wraps a module that it has transpiled. */
const JITI_WRAPPER = /^\((async )?function \(exports, require, module, __filename, __dirname, jitiImport, /;

const requireFromJiti = createRequire(payloadPath("pi", "node_modules", "jiti", "dist", "jiti.cjs"));

export const ahead = new ImportsAhead();

cacheWhatJitiRuns();

export function createJiti(parent: string, options: object): Jiti {
  const jiti: Jiti = requireFromJiti("./jiti.cjs")(parent, {
    // Its own place is in the temporary folder, which others can write to and a reboot empties.
    ...!process.env.JITI_FS_CACHE && { fsCache: codeFolder() },
    transform: (...args: unknown[]) => requireFromJiti("./babel.cjs")(...args),
    ...options,
  }, { createRequire, nativeImport, onError });
  return { import: (path, options) => ahead.take(path) ?? jiti.import(path, options) };
}

/** jiti tries this first for compiled code, and transpiles the file if it fails, as it does when that imports pi. */
async function nativeImport(id: string): Promise<unknown> {
  const path = id.startsWith("file:") ? fileURLToPath(id) : id;
  // Failing takes as long as loading all of the file's imports.
  if (/\.m?js$/.test(path) && wasCompiled(path.replaceAll("\\", "/"))) {
    throw new Error("It had to be transpiled before");
  }
  await ahead.beforeNativeImport(path);
  return await importNatively(id);
}

function onError(error: unknown): never {
  throw error;
}

function cacheWhatJitiRuns(): void {
  const run = vm.runInThisContext;
  vm.runInThisContext = (source, options) => {
    const { filename } = Object(options);
    if (!filename || !JITI_WRAPPER.test(source)) return run(source, options);
    ahead.note(filename);
    const body = compile(source, filename, crc32(source)).runInThisContext();
    return (
      exports: unknown,
      require: unknown,
      module: unknown,
      file: string,
      folder: string,
      ...rest: [Import, unknown]
    ) => {
      const [jitiImport, resolve] = rest;
      const quickly: Import = (specifier, options) => jitiImport(plainTarget(specifier, folder) ?? specifier, options);
      return body(exports, require, module, file, folder, quickly, resolve);
    };
  };
}
