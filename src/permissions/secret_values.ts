/** The values in secret files that are worth hiding: those that could not turn up in other text by chance. @module */
import { join } from "node:path";
import { tryListDir, tryStat } from "../base/disk.ts";
import { unlessThrown } from "../base/failure.ts";
import { globToRegExp } from "../workspace/glob.ts";
import { KEY_VARIABLES } from "./secrets.ts";

const MAX_FILE_BYTES = 256 * 1024;
const SECRET_NAME = /key|token|secret|pass|credential|private|salt|auth\b|^access$|^refresh$/i;
/** As in `NAME=value`, `"name": "value"`, `name: value` and `<name>value</name>`. */
const SETTING = /([\w.-]{1,100})["']?[ \t]*[=:>][ \t]*(?:"([^"\n]*)"|'([^'\n]*)'|([^\s#<,{]+))/g;
/** A shell takes all of such a value, where other readers stop at a `#` or a comma. */
const BARE_VARIABLE = /^(?:export )?([A-Z_\d]+)=([^\s"']+)/gm;
const PLAIN_VALUE = /^([a-z]{1,11}|\d{1,11}|[A-Z]+(_[A-Z]+)+|\$[A-Z_\d]+|\$[{(].*|(![a-z]+ |[~.]*\/|https?:).*)$/;
const URL_PASSWORD = /:\/\/[^\s:/@]*:([^\s@/]+)@/g;
const KEY_LINE = /^[\w+/]{40,}=*$/gm;

export function valuesIn(path: string): string[] {
  const info = tryStat(path);
  if (info?.isDirectory) {
    const files = tryListDir(path).filter(({ isFile, name }) =>
      isFile && !/\.pub$|known_hosts|^config$|authorized/.test(name)
    );
    return files.slice(0, 50).flatMap(({ name }) => valuesIn(join(path, name)));
  }
  const isSmall = info?.isFile && info.size <= MAX_FILE_BYTES && !path.endsWith("_history");
  const text = (isSmall && unlessThrown(() => Deno.readTextFileSync(path))) || "";
  const settings = [...text.matchAll(SETTING), ...text.matchAll(BARE_VARIABLE)].flatMap(([, name, ...forms]) => {
    const value = forms.find((form) => form !== undefined) ?? "";
    return (SECRET_NAME.test(name) ? isTelling(value) : isRandom(value) && /^[A-Z_\d]+$/.test(name)) ? [value] : [];
  });
  const passwords = text.matchAll(URL_PASSWORD).map(([, password]) => password).filter(isTelling);
  return [...settings, ...passwords, ...text.match(KEY_LINE) ?? []];
}

/** By name, the keys in the environment, with those that `models.json` points to. */
export function keyVariables(agentDir: string): Record<string, string> {
  const patterns = KEY_VARIABLES.map((pattern) => globToRegExp(pattern));
  const models = unlessThrown(() => Deno.readTextFileSync(join(agentDir, "models.json"))) ?? "";
  const named = models.matchAll(/"apiKey"\s*:\s*"\$?\{?(\w+)\}?"/g).map(([, name]) => name).toArray();
  const isKey = ([name]: [string, string]): boolean =>
    named.includes(name) || patterns.some((pattern) => pattern.test(name));
  return Object.fromEntries(Object.entries(Deno.env.toObject()).filter(isKey));
}

/** Not a word such as "postgres", a number, a path, an address or the name of a variable. */
export function isTelling(value: string): boolean {
  return isRandom(value) || (value.length >= 8 && !PLAIN_VALUE.test(value));
}

/** Also true of an address with a token in it. */
function isRandom(value: string): boolean {
  const runs = value.length >= 20 ? value.match(/[a-z\d+]{12,}/gi) ?? [] : [];
  return runs.some((run) => /\d.*[a-z].*\d/i.test(run));
}
