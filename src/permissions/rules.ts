/** The user's own rules, what each matches, and which bear on an action. @module */
import { isAbsolute, sep } from "node:path";
import { expandHome } from "../base/disk.ts";
import { escapeGlob, expandGlob, globToRegExp } from "../workspace/glob.ts";
import { realPath } from "../workspace/roots.ts";
import type { Action } from "./action.ts";
import type { Known } from "./commands/words.ts";
import type { Target } from "./territory.ts";

export const VERDICTS = ["deny", "ask", "allow"] as const;
export const RULE_KINDS = ["command", "host", "tool", "read", "edit"] as const;

export class Rule {
  readonly #regExp: RegExp;
  /** For a path: the pattern from the top of the disk. */
  readonly #glob: string = "";

  /**
   * @param source The manifest that holds it.
   * @param project Where a relative path starts.
   */
  constructor(
    readonly verdict: typeof VERDICTS[number],
    readonly kind: typeof RULE_KINDS[number],
    readonly pattern: string,
    readonly source: string,
    project: string,
  ) {
    if (kind === "read" || kind === "edit") {
      this.#glob = absoluteGlob(pattern, project);
      // A folder covers all that is in it.
      this.#regExp = globToRegExp(`${this.#glob}/**`, Deno.build.os === "linux" ? "" : "i");
      return;
    }
    const body = pattern.trim().replace(/\s+/g, " ").split("*").map(RegExp.escape).join(".*");
    // `git push *` means a bare `git push` too.
    this.#regExp = new RegExp(`^${body.replace(/\\x20\.\*$/, "( .*)?")}$`, kind === "host" ? "is" : "s");
  }

  /** Whether it picks out files, rather than taking in all that a folder holds. */
  get isSpecific(): boolean {
    return !/(^|\/)\*+$|\/$/.test(this.pattern);
  }

  matches(text: string): boolean {
    if (this.kind === "host") return [text, text.replace(/\.?(:\d+)?$/, "")].some((host) => this.#regExp.test(host));
    return this.#regExp.test(this.#glob ? text.replaceAll(sep, "/") : text);
  }

  /** A word that cannot be known may be the one that the rule names. */
  mayMatch(command: Known[]): boolean {
    const expected = this.pattern.trim().split(/\s+/);
    const words = command.filter((word, index) =>
      word !== undefined || index === 0 || command[index - 1] !== undefined
    );
    return words.some((word) => word !== undefined) &&
      this.matches(words.map((word, index) => word ?? expected[index]).join(" "));
  }

  /** The paths on disk that it names. */
  files(): string[] {
    return this.#glob ? expandGlob(this.#glob, sep, false) ?? [] : [];
  }

  toString(): string {
    return `${this.verdict} { ${this.kind}: ${JSON.stringify(this.pattern)} } in ${this.source}`;
  }
}

export function allows(rules: Rule[], kind: Rule["kind"], text: string): boolean {
  return rules.some((rule) => rule.verdict === "allow" && rule.kind === kind && rule.matches(text));
}

/** A rule for all of a folder does not give away the secrets in it, or the files that make code run. */
export function allowsPath(rules: Rule[], kind: "read" | "edit", { real, secret, guarded }: Target): boolean {
  const isSpecial = kind === "read" ? secret : guarded;
  return allows(rules.filter((rule) => !isSpecial || rule.isSpecific), kind, real);
}

/** The first rule that denies the action, or else the first that asks about it. */
export function restrictingRule(action: Action, rules: Rule[], { confined }: { confined: boolean }): Rule | undefined {
  const { tool, effect, paths, commands, host, urls = [] } = action;
  const parts = commands?.parts ?? [];
  const writes = [
    ...effect === "edit" ? paths : [],
    ...parts.flatMap(({ writes }) => writes.filter(({ how }) => how !== "copies")),
  ];
  const reads = [...paths, ...parts.flatMap(({ reads }) => reads), ...writes];
  const hosts = [...host ? [host] : [], ...urls.flatMap((url) => URL.parse(url)?.host ?? [])];
  // The sandbox itself keeps a search from what a rule hides.
  const pathsOf = ({ path, real, shows, holds = [] }: Target): string[] =>
    confined && shows === "tree" ? [path, real] : [path, real, ...holds];
  const tests: Record<Rule["kind"], (rule: Rule) => boolean> = {
    tool: (rule) => !host && rule.matches(tool),
    host: (rule) => hosts.some((name) => rule.matches(name)),
    command: (rule) => parts.some(({ words, forms }) => [words, ...forms].some((form) => rule.mayMatch(form))),
    read: (rule) => reads.flatMap(pathsOf).some((path) => rule.matches(path)),
    edit: (rule) => writes.flatMap(pathsOf).some((path) => rule.matches(path)),
  };
  const applying = rules.filter((rule) => rule.verdict !== "allow" && tests[rule.kind](rule));
  return applying.find(({ verdict }) => verdict === "deny") ?? applying[0];
}

/** As in `.gitignore`, a pattern without a slash holds at any depth. */
function absoluteGlob(pattern: string, project: string): string {
  const plain = pattern.replace(/(\/\*\*|\/)+$/, "");
  const path = expandHome(plain.includes("/") || plain !== pattern || plain === "~" ? plain : `**/${plain}`).replaceAll(
    sep,
    "/",
  );
  const wildcardAt = path.search(/(^|\/)[^/]*[*?[]/);
  const [fixed, rest] = wildcardAt === -1
    ? [path, ""]
    : [path.slice(0, wildcardAt), path.slice(wildcardAt).replace(/^\/?/, "/")];
  const start = realPath(isAbsolute(path) ? fixed || sep : project + sep + fixed);
  return (escapeGlob(start.replaceAll(sep, "/")).replace(/\/$/, "") + rest).replace(/\/\*\*$/, "");
}
