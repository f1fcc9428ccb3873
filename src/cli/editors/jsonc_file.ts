/**
 * A settings file in JSON with comments. Invariant: an edit changes only the text that it adds or removes.
 * jsonc-parser's own `modify` reformats nearby lines, and deletes the comments next to what it removes. @module
 */
import { getNodeValue, type Node, type ParseError, parseTree, printParseErrorCode } from "jsonc-parser";
import { ifExists } from "../../base/disk.ts";
import { Failure, messageOf } from "../../base/failure.ts";
import { writeToDisk } from "../../workspace/disk_files.ts";
import { realPath } from "../../workspace/roots.ts";

const COMMENT = String.raw`//.*(?!.)|/\*(?:(?!\*/)[^])*\*/`;
const COMMENTS_TO_LINE_END = new RegExp(String.raw`^(?:[ \t]|${COMMENT})*?(?=\r?\n)`);
const UP_TO_COMMA = new RegExp(String.raw`^((?:\s|${COMMENT})*?),`);

/** A number is an index in an array. */
type Keys = (string | number)[];

export class JsoncFile {
  readonly #original: string;
  #text: string;

  constructor(readonly path: string) {
    try {
      const bytes = ifExists(() => Deno.readFileSync(path));
      this.#text = this.#original = new TextDecoder("utf-8", { fatal: true, ignoreBOM: true }).decode(bytes);
    } catch (error) {
      throw new Failure("invalid", `Cannot read ${path} as UTF-8 text: ${messageOf(error)}`);
    }
  }

  get(keys: Keys): unknown {
    const node = this.#find(keys);
    return node && getNodeValue(node);
  }

  set(keys: Keys, value: unknown): void {
    if (!this.#find([])) this.#text += `${/[^\n\uFEFF]$/.test(this.#text) ? this.#newline : ""}{}${this.#newline}`;
    const node = this.#find(keys);
    if (node) return this.#splice(node.offset, node.length, JSON.stringify(value));
    const [outer, key] = [keys.slice(0, -1), keys[keys.length - 1]];
    const parent = this.#find(outer);
    if (parent) this.#insert(parent, `${JSON.stringify(key)}: `, value);
    else this.set(outer, { [key]: value });
  }

  prepend(keys: Keys, value: unknown): void {
    const array = this.#find(keys);
    if (!array) return this.set(keys, [value]);
    if (array.type !== "array") throw this.#mistake(array.offset, "an array expected");
    this.#insert(array, "", value);
  }

  delete(keys: Keys): void {
    const property = this.#find(keys)?.parent;
    if (!property) return;
    const previous = property.parent?.children?.findLast(({ offset }) => offset < property.offset);
    // The later cut comes first, so that it does not move the earlier one.
    const hadComma = this.#cutCommaAfter(property);
    const before = this.#text.slice(0, property.offset);
    const after = this.#text.slice(property.offset + property.length);
    const lineStart = /^[ \t]*\r?\n/.test(after) ? before.match(/\r?\n[ \t]*$/)?.[0] ?? "" : "";
    this.#splice(property.offset - lineStart.length, property.length + lineStart.length, "");
    if (!hadComma && previous) this.#cutCommaAfter(previous);
    const { offset, length } = this.#find(keys.slice(0, -1)) ?? property;
    if (/^\{\s*\}$/.test(this.#text.slice(offset, offset + length))) this.#splice(offset, length, "{}");
  }

  /** Whether an object holds nothing, not even a comment. */
  isBlank(keys: Keys): boolean {
    return this.#find(keys)?.length === "{}".length;
  }

  /** Returns whether there was anything to save. */
  save(): boolean {
    if (this.#text === this.#original) return false;
    writeToDisk(realPath(this.path), this.#text, 0o600);
    return true;
  }

  get #newline(): string {
    return this.#text.includes("\r\n") ? "\r\n" : "\n";
  }

  /** Of two keys with one name the last counts, as it does for the editors. */
  #find(keys: Keys): Node | undefined {
    const errors: ParseError[] = [];
    const options = { allowTrailingComma: true, allowEmptyContent: true };
    let node = parseTree(this.#text.replace(/^\uFEFF/, " "), errors, options);
    if (errors[0]) throw this.#mistake(errors[0].offset, words(printParseErrorCode(errors[0].error)));
    for (const key of keys) {
      if (typeof key === "number") node = node?.children?.[key];
      else if (node && node.type !== "object") throw this.#mistake(node.offset, "an object expected");
      else node = node?.children?.findLast(({ children }) => children?.[0].value === key)?.children?.[1];
    }
    return node;
  }

  /** A new member goes first, where no other needs a comma added. */
  #insert(object: Node, label: string, value: unknown): void {
    const [first] = object.children ?? [];
    const inside = this.#text.slice(object.offset + 1, object.offset + object.length - 1);
    const restOfLine = inside.match(COMMENTS_TO_LINE_END)?.[0];
    if (first && restOfLine === undefined) {
      return this.#splice(first.offset, 0, `${label.trim()}${JSON.stringify(value)},`);
    }
    const step = this.#text.match(/^[ \t]+(?=")/m)?.[0] ?? "  ";
    const outer = this.#indentAt(object.offset);
    const lineBreak = this.#newline + (first ? this.#indentAt(first.offset) : outer + step);
    const member = `\n${label}${JSON.stringify(value, null, step)}`.replaceAll("\n", lineBreak);
    const end = first ? "," : restOfLine === undefined ? this.#newline + outer : "";
    this.#splice(object.offset + 1 + (restOfLine?.length ?? 0), 0, member + end);
  }

  #cutCommaAfter({ offset, length }: Node): boolean {
    const between = this.#text.slice(offset + length).match(UP_TO_COMMA)?.[1];
    if (between !== undefined) this.#splice(offset + length + between.length, 1, "");
    return between !== undefined;
  }

  #indentAt(offset: number): string {
    return this.#text.slice(this.#text.lastIndexOf("\n", offset) + 1).match(/^[ \t]*/)?.[0] ?? "";
  }

  #splice(offset: number, length: number, text: string): void {
    this.#text = this.#text.slice(0, offset) + text + this.#text.slice(offset + length);
  }

  #mistake(offset: number, what: string): Failure {
    const line = this.#text.slice(0, offset).split("\n").length;
    return new Failure("invalid", `Cannot use ${this.path}, line ${line}: ${what}. Correct it, then try again`);
  }
}

function words(camelCase: string): string {
  return camelCase.replace(/\B[A-Z]/g, " $&").toLowerCase();
}
