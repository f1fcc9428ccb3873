/** Which of the user's rules bear on an action. Invariant: pure. @module */
import type { Action } from "./action.ts";
import type { Rule } from "./rules.ts";
import type { Target } from "./territory.ts";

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
  const pathsOf = (
    target: Target,
  ): string[] => [target.path, target.real, ...confined && target.shows === "tree" ? [] : target.holds ?? []];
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
