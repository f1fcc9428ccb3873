/** In a script, the build has turned `import()` into a call of the loader's. This is Deno's own. @module */
import vm from "node:vm";

export const importNatively: (specifier: string) => Promise<unknown> = new vm.Script("(id) => import(id)", {
  // A compiled binary refuses an import from a script that has no URL.
  filename: import.meta.url,
  importModuleDynamically: vm.constants.USE_MAIN_CONTEXT_DEFAULT_LOADER,
}).runInThisContext();
