/** Stages the payload in `dist/`: our bundled code, pi's prebuilt bundle and the files that they need. @module */
import { cpSync, realpathSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { pathToFileURL } from "node:url";
import * as esbuild from "esbuild";
import { listDir, remove } from "../src/base/disk.ts";
import { AT_DENO_START, CODE_CACHE, SAVED_PREFIX } from "../src/base/environment.ts";
import { DENO_FLAGS } from "../src/base/self.ts";
import { starterName, starterScript } from "../src/base/starter.ts";
import { LICENCES_FILE, licencesOf } from "./licences.ts";
import { DIST, PAYLOAD, ROOT } from "./release.ts";
import { AS_SCRIPT, scriptOfOurs, scriptOfPi, wrapped } from "./scripts.ts";

const PI = "@earendil-works/pi-coding-agent";
const PI_SOURCE = realpathSync(join(ROOT, "node_modules", PI));

const PI_BUNDLE = join(PI_SOURCE, "dist", "bundle");

const PI_FILES = [
  "package.json",
  "README.md",
  "CHANGELOG.md",
  "docs",
  "examples",
  "dist/bundle",
  "dist/modes/interactive/theme",
  "dist/modes/interactive/assets",
  "dist/core/export-html",
];
/** pi's bundle loads these at run time. */
const PI_DEPENDENCIES = [
  "jiti",
  "@silvia-odwyer/photon-node",
  "quickjs-wasi/package.json",
  "quickjs-wasi/quickjs.wasm",
];
/** Extensions that start a Node process of their own expect to find these beside pi. */
const PI_PACKAGES = ["@earendil-works/pi-ai", "@earendil-works/pi-agent-core", "@earendil-works/pi-tui", "typebox"];

remove(DIST);
stagePi();
stageSandbox();
await Promise.all([bundle(), stagePiScripts(), stagePiPackages()]);
await esbuild.stop();
Deno.writeTextFileSync(join(DIST, starterName()), starterScript(Deno.execPath(), PAYLOAD), { mode: 0o755 });
console.log("Built dist/pier-acp");

async function bundle(): Promise<void> {
  const common: esbuild.BuildOptions = {
    absWorkingDir: ROOT,
    outdir: join(PAYLOAD, "app"),
    bundle: true,
    format: "esm",
    platform: "node",
    target: "node22",
    mainFields: ["module", "main"],
    minifyWhitespace: true,
    minifySyntax: true,
    metafile: true,
  };
  const stagedPi: esbuild.Plugin = {
    name: "staged-pi",
    setup: (build) =>
      build.onResolve(
        { filter: new RegExp(`^${PI}$`) },
        () => ({ path: "../pi/dist/bundle/index.js", external: true }),
      ),
  };

  // zod's other languages are half of its size, and every start would load them.
  const englishZod: esbuild.Plugin = {
    name: "english-zod",
    setup: (build) =>
      build.onLoad(
        { filter: /zod.v4.locales.index\.js$/ },
        () => ({ contents: 'export { default as en } from "./en.js";' }),
      ),
  };
  // The sandbox's package would start `which` for every command. Pier gives it only full paths.
  const noWhich: esbuild.Plugin = {
    name: "no-which",
    setup: (build) =>
      build.onLoad(
        { filter: /sandbox-runtime.dist.utils.which\.js$/ },
        () => ({ contents: "export const whichSync = (path) => path;" }),
      ),
  };
  const roles = await esbuild.build({
    ...common,
    entryPoints: ["src/cli/roles.ts"],
    splitting: true,
    write: false,
    plugins: [stagedPi, englishZod, noWhich],
    // For the CommonJS libraries, which ask only for Node's own modules.
    banner: { js: "var require = (name) => process.getBuiltinModule(name);" },
  });
  for (const { path, text } of roles.outputFiles) {
    write(`app/${basename(path, ".js")}.script`, await scriptOfOurs(text));
  }
  // As CommonJS from the start, or pi's import would be moved ahead of the patches.
  const entryPoints = ["src/pi/entry.ts", "src/pi/as_node.ts"];
  const patched = await esbuild.build({ ...common, ...AS_SCRIPT, entryPoints, write: false, plugins: [stagedPi] });
  for (const { path, text } of patched.outputFiles) write(`app/${basename(path, ".js")}.script`, wrapped(text));
  const modules = await Promise.all([
    esbuild.build({
      ...common,
      entryPoints: {
        main: "src/main.ts",
        pi: "src/main.ts",
        patches: "src/pi/patches.ts",
        loader: "src/loader/scripts.ts",
      },
    }),
    // Another pi loads the extension by path. Only to a `.ts` file is it sure to supply its own package.
    esbuild.build({
      ...common,
      entryPoints: { "pier-extension": "src/extension/main.ts" },
      external: [PI],
      outExtension: { ".js": ".ts" },
    }),
  ]);
  // In NODE_OPTIONS, Deno takes only CommonJS. Without the loader, it fails on a script that imports two of pi's packages.
  write("app/preload.cjs", 'require("./patches.js");\nrequire("./loader.js");\n');
  // The npm launcher reads here how to start Deno.
  const deno = { flags: DENO_FLAGS, variables: AT_DENO_START, savedPrefix: SAVED_PREFIX, codeCache: CODE_CACHE };
  write("app/package.json", JSON.stringify({ type: "module", deno }));
  const bundled = [roles, patched, ...modules].flatMap(({ metafile }) => Object.keys(metafile!.inputs))
    .flatMap((path) => path.match(/^.*node_modules\/(@[^/]+\/)?[^/]+/)?.[0] ?? []);
  write(LICENCES_FILE, licencesOf([PI_SOURCE, ...new Set(bundled.map((path) => join(ROOT, path)))]));
}

function stagePi(): void {
  const copy = (from: string, to: string): void =>
    cpSync(realpathSync(from), join(PAYLOAD, "pi", to), {
      recursive: true,
      filter: (path) => !/\.(map|d\.[cm]?ts)$/.test(path),
    });
  for (const path of PI_FILES) copy(join(PI_SOURCE, path), path);
  for (const path of PI_DEPENDENCIES) copy(join(PI_SOURCE, "..", "..", path), join("node_modules", path));
  write("pi/dist/pier.js", 'import "../../app/pi.js";\n');
}

/** The modules stay too, for workers and for extensions that run pi on Node. */
async function stagePiScripts(): Promise<void> {
  const chunks = listDir(join(PI_BUNDLE, "chunks")).map(({ name }) => `chunks/${name}`);
  const modules = ["index.js", ...chunks.filter((path) => !path.endsWith("-worker.js"))];
  await Promise.all(modules.map(async (path) => {
    const isImporter = path.startsWith("chunks/jiti-static-loader-");
    const script = await (isImporter ? importerScript() : scriptOfPi(Deno.readTextFileSync(join(PI_BUNDLE, path))));
    write(`pi/dist/bundle/${path.replace(/\.js$/, ".script")}`, script);
  }));
}

/** Our code must lie in `app` to find the payload. */
async function importerScript(): Promise<string> {
  const entryPoints = ["src/pi/extensions/importer.ts"];
  const { outputFiles } = await esbuild.build({
    ...AS_SCRIPT,
    absWorkingDir: ROOT,
    entryPoints,
    bundle: true,
    write: false,
  });
  write("app/importer.script", wrapped(outputFiles[0].text));
  return wrapped('module.exports = require("../../../../app/importer.js");');
}

/** A module that gives what a file of pi's bundle exports: the running pi's, in a process of ours. */
function reexport(names: string[], path: string, member = ""): string {
  return `import { createRequire } from "node:module";
const load = globalThis[Symbol.for("pier-acp.loadScript")];
const exported = (load?.(new URL("${path}", import.meta.url)) ?? createRequire(import.meta.url)("${path}"))${member};
const { ${names.map((key) => `${key}: _${key}`).join(", ")} } = exported;
export { ${names.map((key) => `_${key} as ${key}`).join(", ")} };
`;
}

/** Of the package's helper programs, Pier uses only Linux's filter for sockets. */
function stageSandbox(): void {
  const vendor = join(ROOT, "node_modules", "@anthropic-ai", "sandbox-runtime", "vendor", "seccomp");
  for (const [theirs, ours] of Object.entries({ x64: "x86_64", arm64: "aarch64" })) {
    cpSync(join(vendor, theirs, "apply-seccomp"), join(PAYLOAD, "sandbox", ours, "apply-seccomp"));
  }
  cpSync(join(ROOT, "src", "workspace", "sandbox", "tsx.cjs"), join(PAYLOAD, "sandbox", "tsx.cjs"));
}

/** Writes small packages that re-export what pi's bundle already holds. */
async function stagePiPackages(): Promise<void> {
  const chunks = join(PI_BUNDLE, "chunks");
  const chunk = listDir(chunks).find(({ name }) => name.startsWith("virtual-modules-"))!.name;
  const modules: Record<string, object> = (await import(pathToFileURL(join(chunks, chunk)).href)).VIRTUAL_MODULES;
  write("pi/dist/index.js", reexport(Object.keys(modules[PI]), "./bundle/index.js"));
  for (const name of PI_PACKAGES) {
    const exports: Record<string, string> = {};
    for (const specifier of Object.keys(modules).filter((key) => `${key}/`.startsWith(`${name}/`))) {
      const subpath = specifier.slice(name.length);
      const file = `index${subpath.replaceAll("/", "-")}.js`;
      const names = Object.keys(modules[specifier]);
      exports[`.${subpath}`] = `./${file}`;
      write(
        `pi/node_modules/${name}/${file}`,
        reexport(
          names,
          `${"../".repeat(name.split("/").length + 1)}dist/bundle/chunks/${chunk}`,
          `.VIRTUAL_MODULES["${specifier}"]`,
        ),
      );
    }
    const { version } = JSON.parse(Deno.readTextFileSync(join(PI_SOURCE, "..", "..", name, "package.json")));
    write(`pi/node_modules/${name}/package.json`, JSON.stringify({ name, version, type: "module", exports }));
  }
}

function write(path: string, text: string): void {
  Deno.mkdirSync(dirname(join(PAYLOAD, path)), { recursive: true });
  Deno.writeTextFileSync(join(PAYLOAD, path), text);
}
