/**
 * What "always" remembers of a command. Invariant: every word counts, unless a row here says that it does not matter,
 * so an answer never stretches to another option or subcommand, whatever the program. @module
 */
import { commandLine } from "../../base/text.ts";
import { splitArguments, words } from "./arguments.ts";
import type { Known } from "./words.ts";

interface Family {
  start: RegExp;
  /** Options that make no difference, and those of them that take a value. */
  harmless?: string[];
  valued?: string[];
  /** The operands that make none either, as long as no other option is given. */
  operands?: RegExp;
  /** That holds even for paths outside the project. */
  anywhere?: boolean;
}

const ANY = /./s;
const GRADLE_TASKS = /^(:?[\w-]+:)*:?(build|assemble|check|clean|test|classes|testClasses|jar|compile\w*)$/;
const MAVEN_PHASES = /^(clean|validate|compile|test-compile|test|package|verify)$/;
const TEST_OPTIONS = { harmless: words("-q -v -x -s --quiet --verbose --run --silent"), valued: words("-k -t --tb") };

const FAMILIES: Family[] = [
  { start: /^git add/, harmless: words("-A -u -v --all --update"), operands: ANY },
  {
    start: /^git commit/,
    harmless: words("-a -q -s --all --quiet --signoff"),
    valued: words("-m -F --message"),
    operands: ANY,
  },
  { start: /^git (checkout -b|switch -c|branch|mv)/, operands: ANY },
  { start: /^git tag/, harmless: words("-a"), valued: words("-m"), operands: ANY },
  { start: /^(code|idea|zed)/, operands: /\.(json|md|txt|ya?ml|toml|[jt]sx?|py|java|kt|rs|go)$/, anywhere: true },
  { start: /^git stash push/, valued: words("-m") },
  { start: /^git (push|pull|fetch)/, harmless: words("-q -v --quiet") },
  { start: /^(npm|pnpm|yarn|bun)( run)? test/, ...TEST_OPTIONS, operands: ANY },
  { start: /^((uv|poetry) run )?(python3? -m )?pytest/, ...TEST_OPTIONS, operands: ANY },
  { start: /^(npx )?(vitest run|jest)/, ...TEST_OPTIONS, operands: ANY },
  { start: /^(cargo|go|deno) test/, ...TEST_OPTIONS, operands: ANY },
  { start: /^npx (tsc|tsgo|eslint)/, harmless: words("--noEmit --skipLibCheck --quiet"), operands: ANY },
  {
    start: /^(\.\/gradlew|gradle)/,
    harmless: words("-q -i --quiet --info --offline --stacktrace --console"),
    valued: words("--tests"),
    operands: GRADLE_TASKS,
  },
  { start: /^(\.\/mvnw|mvn)/, harmless: words("-q -B -o --quiet --offline"), operands: MAVEN_PHASES },
];

/**
 * Gives `undefined` if a word that matters cannot be known.
 * @param spell Gives a word as it would be written in the project's own folder.
 * @param exactly It names a path that is out of the ordinary, so no operand may be dropped.
 */
export function shapeOf(command: Known[], spell: (word: string) => string, exactly: boolean): string | undefined {
  const text = command.map((word) => word?.replaceAll(" ", "\0") ?? "\0").join(" ");
  const family = FAMILIES.find(({ start, anywhere }) =>
    (anywhere || !exactly) && new RegExp(`${start.source}( |$)`).test(text)
  );
  if (!family) return lineOf([command[0], ...command.slice(1).map((word) => word && spell(word))]);

  const { start, harmless = [], valued = [], operands: droppable } = family;
  const head = text.match(start)?.[0].split(" ") ?? [];
  const args = command.slice(head.length);
  // A script takes what follows `--` as options of its own.
  const { options, operands } = splitArguments(
    command[0] === "git" ? args : args.filter((arg) => arg !== "--"),
    valued,
  );
  const isPlain = options.every(({ name }) => harmless.includes(name) || valued.includes(name));
  if (isPlain) {
    return lineOf([
      ...head,
      ...operands.filter((operand) => operand === undefined || !droppable?.test(operand)),
    ]);
  }
  const isMessage = (index: number): boolean => valued.includes("-m") && [args[index], args[index - 1]].includes("-m");
  return lineOf([...head, ...args.filter((_, index) => !isMessage(index))]);
}

function lineOf(command: Known[]): string | undefined {
  return command.every((word) => word !== undefined) ? commandLine(command, "linux") : undefined;
}
