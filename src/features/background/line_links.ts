/** Turns each `path:line` in a model's Markdown into a link that the editor opens. @module */
import { pathToFileURL } from "node:url";
import { tryStat } from "../../base/disk.ts";
import { code } from "../../base/text.ts";
import type { Roots } from "../../workspace/roots.ts";

const FENCE_OR_LINK = /^```[^]*?^```|\[[^[\]\n]*\]\([^)\n]*\)/;
const CODE_SPAN = /`[^`\n]+`(:\d+([-–]\d+)?)?/;
const BARE_PLACE = /[\w./~@][^\s`*"':]{0,300}:\d+([-–:]\d+)?/;
const CANDIDATE = new RegExp([FENCE_OR_LINK, CODE_SPAN, BARE_PLACE].map(({ source }) => source).join("|"), "gm");
/** A column or further lines may follow. */
const PLACE = /^(.+?):(\d+)(?:[-–](\d+))?[\d:, ]*$/;

/** @param prefix Where the folder lies in its repository, as Git's paths start with that. */
export function withLinks(markdown: string, roots: Roots, prefix: string): string {
  return markdown.replace(CANDIDATE, (whole) => {
    const text = whole.replaceAll("`", "");
    const [, name, first, last = first] = text.match(PLACE) ?? [];
    const names = !name ? [] : name.startsWith(prefix) ? [name, name.slice(prefix.length)] : [name];
    const path = names.map((name) => roots.resolve(name)).find((path) => tryStat(path)?.isFile);
    // Zed's older releases open only a range of lines.
    return path ? `[${code(text)}](<${pathToFileURL(path)}#L${first}:${last}>)` : whole;
  });
}
