/** Makes of a bundled module the script that `src/loader/scripts.ts` loads. @module */
import { crc32 } from "node:zlib";
import * as esbuild from "esbuild";

/** With these, the loader sees every import. */
export const AS_SCRIPT = {
  format: "cjs",
  platform: "node",
  target: "node22",
  supported: { "dynamic-import": false },
  define: { "import.meta": "__meta" },
  minifyWhitespace: true,
  legalComments: "none",
} satisfies esbuild.TransformOptions;

/** What pi makes as it loads, mostly for its terminal interface. Together they are a fifth of that time. */
const MADE_LATER =
  /(?<==)(new Intl\.Segmenter\([^()]*\)|new RegExp\("\^\\\\p\{RGI_Emoji\}\$","v"\)|Compile\(\w+Schema\))(?=[,;])/g;

export async function scriptOfPi(module: string): Promise<string> {
  // pi's bundle gives each chunk a `require` of its own.
  const plain = module.replace(/^import \{ createRequire as __piCreateRequire \}.*$/m, "");
  return wrapped((await esbuild.transform(plain.replace(MADE_LATER, "__lazily(() => $&)"), AS_SCRIPT)).code);
}

export async function scriptOfOurs(module: string): Promise<string> {
  const { code } = await esbuild.transform(module, AS_SCRIPT);
  // The loader has a form of it that does not start Deno's Node layer until it is used.
  return wrapped(code.replace(/(?<==)require\("node:path"\)/g, 'require("pier:path")'));
}

export function wrapped(commonJs: string): string {
  // One other character would double the size of the text in memory. esbuild leaves them only in regular expressions.
  const ascii = commonJs.replace(/[^\0-\x7f]/g, (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, "0")}`);
  const body = `(function (module, require, __meta, __lazily) {"use strict";${ascii}\n})`;
  return `//${String(crc32(body)).padStart(10, "0")}\n${body}`;
}
