/**
 * Finds every command that a line may run, with the folder that it would run in.
 * Invariant: a line that does anything more than those commands is marked as not whole. @module
 */
import { isAbsolute, resolve, sep } from "node:path";
import {
  type AndOr,
  type Assignment,
  type Command,
  parse,
  type ParsedScript,
  type PipelineNode,
  type Redirection,
  type Statement,
  type Word,
} from "unbash";
import { tryStat } from "../../base/disk.ts";
import { homeDir } from "../../base/environment.ts";
import { unlessThrown } from "../../base/failure.ts";
import { expand, type Known, type Scope, SOME_TEMPORARY } from "./words.ts";

export interface Invocation {
  /** Empty for the redirects of a loop or a group. */
  words: Known[];
  cwd: Known;
  /** The variables that are set for it alone, each as `NAME=value`. */
  settings: Known[];
  redirects: { path: Known; how: "reads" | "writes" | "appends" }[];
  /** Set if it is fed by a pipe, a file or a here-document, whose text this is. */
  input?: { text?: string };
}

export interface Parsed {
  invocations: Invocation[];
  whole: boolean;
  /** Whether it starts a job with `&`, and whether the line ends while that may still run. */
  jobs?: "awaited" | "left";
}

/** The scopes that the shell may be in after a command, by how it ended. */
interface Outcome {
  ok: Scope[];
  failed: Scope[];
}

const MAX = { length: 100_000, invocations: 1000, scopes: 8 };
/** bash's grammar holds for PowerShell only while a line is plain words and pipes. */
const PLAIN_IN_POWERSHELL = /^[\w ./|=-]*$/;
/** These change how the shell takes the rest of the line. */
const BUILTINS =
  /^(alias|builtin|declare|enable|eval|exec|getopts|hash|let|local|mapfile|popd|pushd|read|readarray|readonly|shopt|trap|typeset|unset)$/;
const SHELLS_OWN =
  /^(PATH|IFS|CDPATH|ENV|HOME|PWD|OLDPWD|TMPDIR|PS4|OPTIND|RANDOM|SECONDS|_|(BASH|POSIX|GLOB|EXEC|HIST|SHELL)\w*)$/;

/** @param onDisk Whether `cwd` is on this machine. */
export function parseLine(shell: string, line: string, cwd: Known, onDisk: boolean): Parsed {
  const isBash = line.length <= MAX.length && (shell === "bash" || PLAIN_IN_POWERSHELL.test(line));
  // Very deep nesting overflows the stack.
  const parsed = isBash ? unlessThrown(() => new Walk(onDisk).of(parse(line), cwd)) : undefined;
  if (parsed?.whole) return parsed;
  // The user's rules must find their commands even in what cannot be parsed.
  const pieces = parsed
    ? []
    : line.split(/[;|&\n(){}`]+/).map((piece) => piece.replace(/["']/g, "").trim().split(/\s+/));
  const guesses = pieces.map((words) => ({ words, cwd, settings: [], redirects: [] }));
  return { ...parsed, invocations: parsed?.invocations ?? guesses, whole: false };
}

class Walk {
  readonly #found: Parsed = { invocations: [], whole: true };
  /** A folder that exists now may have gone by the time of a `cd`. */
  #mayHaveMoved = false;
  /** What the commands that are being walked get as their input. */
  #input: Invocation["input"];

  constructor(private readonly onDisk: boolean) {}

  of(script: ParsedScript, cwd: Known): Parsed | undefined {
    this.#list(script.commands, [{ cwd, variables: { HOME: homeDir(), TMPDIR: SOME_TEMPORARY, "?": "0" } }]);
    if (script.commands.length === 0) this.#found.whole = false;
    return script.errors?.length ? undefined : this.#found;
  }

  #list(statements: readonly Statement[], scopes: Scope[]): Outcome {
    let outcome: Outcome = { ok: scopes, failed: [] };
    for (const { command, background } of statements) {
      const before = this.#either(outcome);
      outcome = command.type === "AndOr" ? this.#andOr(command, before) : this.#node(command, before);
      if (background) outcome = unchanged(before);
      if (background) this.#found.jobs = "left";
    }
    return outcome;
  }

  #andOr({ commands: [first, ...rest], operators }: AndOr, scopes: Scope[]): Outcome {
    return rest.reduce((before, node, index): Outcome => {
      const isAnd = operators[index] === "&&";
      const entering = isAnd ? before.ok : before.failed;
      // What should never run is judged all the same.
      const after = this.#node(node, entering.length > 0 ? entering : scopes);
      if (entering.length === 0) return before;
      return isAnd
        ? { ok: after.ok, failed: this.#distinct([...before.failed, ...after.failed]) }
        : { ok: this.#distinct([...before.ok, ...after.ok]), failed: after.failed };
    }, this.#node(first, scopes));
  }

  #node(node: PipelineNode, scopes: Scope[]): Outcome {
    if (this.#found.invocations.length > MAX.invocations) throw new RangeError("Too many commands");
    switch (node.type) {
      case "Command": {
        const outcomes = scopes.map((scope) => this.#command(node, scope));
        return { ok: outcomes.flatMap(({ ok }) => ok), failed: outcomes.flatMap(({ failed }) => failed) };
      }
      case "Pipeline": {
        const [first] = node.commands.map((command, index) => this.#fed(index > 0 ? {} : undefined, command, scopes));
        return unchanged(node.commands.length === 1 ? this.#either(first) : scopes);
      }
      case "Subshell":
        this.#list(node.body.commands, scopes);
        return unchanged(scopes);
      case "BraceGroup":
        return this.#list(node.body.commands, scopes);
      case "Redirected":
        for (const scope of scopes) this.#add([], [], node.redirects, scope);
        return unchanged(
          this.#distinct([...scopes, ...this.#either(this.#fed(inputOf(node.redirects), node.command, scopes))]),
        );
      case "If": {
        const lists = [node.clause, node.then, ...node.elif.flatMap(({ clause, then }) => [clause, then]), node.else];
        return unchanged(lists.reduce((before, list) => this.#perhaps(list?.commands ?? [], before), scopes));
      }
      case "For":
        return unchanged(scopes.flatMap((scope) => {
          const values = node.wordlist?.flatMap((word) => this.#expand(word, scope)) ?? [undefined];
          const round = (before: Scope[], value: Known): Scope[] => {
            const inside = before.map((scope) => this.#assign(scope, node.name.value, value));
            const after = this.#either(this.#list(node.body.commands, inside));
            return this.#distinct(after.map((scope) => this.#assign(scope, node.name.value, undefined)));
          };
          // A loop that changes the scope may be left at any point.
          const start = [this.#assign(scope, node.name.value, undefined)];
          const end = values.reduce(round, start);
          if (end.some(({ cwd }) => cwd !== scope.cwd)) this.#found.whole = false;
          return [{ ...start[0], variables: commonVariables([...start, ...end]) }];
        }));
      case "While":
        this.#found.whole = false;
        return unchanged(this.#perhaps([...node.clause.commands, ...node.body.commands], scopes));
      default:
        this.#found.whole = false;
        this.#within(node, scopes[0]);
        return unchanged(scopes);
    }
  }

  #fed(input: Invocation["input"], node: PipelineNode, scopes: Scope[]): Outcome {
    const outer = this.#input;
    this.#input = input ?? outer;
    const outcome = this.#node(node, scopes);
    this.#input = outer;
    return outcome;
  }

  #command({ name, prefix, suffix }: Command, scope: Scope): Outcome {
    const assignments = prefix.filter((item) => item.type === "Assignment");
    const redirects = [...prefix, ...suffix].filter((item) => item.type !== "Assignment" && item.type !== "Word");
    const words = [...name ? [name] : [], ...suffix].flatMap((item): Known[] => {
      if (item.type === "Assignment") return [this.#setting(item, scope)];
      return item.type === "Word" ? this.#expand(item, scope) : [];
    });
    if (!name) {
      this.#add([], [], redirects, scope);
      return unchanged([
        assignments.reduce((scope, item) => this.#assign(scope, item.name, this.#valueOf(item, scope)), scope),
      ]);
    }
    this.#add(words, assignments.map((item) => this.#setting(item, scope)), redirects, scope);

    const [program = "", ...args] = words;
    const sources = /^(source|\.)$/.test(program);
    if (BUILTINS.test(program) || (sources && !args[0]?.endsWith("bin/activate"))) this.#found.whole = false;
    if (program === "command" && args[0] !== "-v") this.#found.whole = false;
    if (/^(rm|rmdir|mv|git)$/.test(program)) this.#mayHaveMoved = true;
    if (/^(wait|kill|pkill)$/.test(program) && this.#found.jobs) this.#found.jobs = "awaited";
    if (program === "export" || sources) return unchanged([{ ...scope, variables: {} }]);
    if (program === "popd") return unchanged([{ ...scope, cwd: undefined }]);
    return program === "cd" || program === "pushd" ? this.#cd(args, scope) : unchanged([scope]);
  }

  #cd(args: Known[], scope: Scope): Outcome {
    const [target = scope.variables.HOME] = args;
    const isPlain = args.length <= 1 && !args.includes(undefined) && target && !target.startsWith("-") &&
      (!Deno.env.get("CDPATH") || /^\.{0,2}\//.test(target));
    const from = isPlain && isAbsolute(target) ? target : scope.cwd;
    const cwd = isPlain && from ? resolve(from, target) : undefined;
    const cannotFail = cwd && !this.#mayHaveMoved &&
      tryStat(`${from === target ? "" : from + sep}${target}${sep}.`);
    return { ok: [{ ...scope, cwd }], failed: cannotFail ? [] : [scope] };
  }

  #add(words: Known[], settings: Known[], redirections: readonly Redirection[], scope: Scope): void {
    const redirects = redirections.flatMap((item): Invocation["redirects"] => {
      if (item.descriptor?.type === "FileDescriptorVariable") this.#found.whole = false;
      if (item.type !== "Redirect") return this.#within(item, scope) ?? [];
      const [path, ...more] = item.target ? this.#expand(item.target, scope) : [];
      if (item.operator.endsWith("&") && /^(\d+|-)$/.test(path ?? "")) return [];
      const how = /^<&?$/.test(item.operator) ? "reads" : item.operator.endsWith(">>") ? "appends" : "writes";
      return [{ path: more.length === 0 ? path : undefined, how }];
    });
    if (words.length + redirects.length > 0) {
      this.#found.invocations.push({
        words,
        settings,
        redirects,
        cwd: scope.cwd,
        input: inputOf(redirections) ?? this.#input,
      });
    }
  }

  #expand(word: Word, scope: Scope): Known[] {
    this.#within(word, scope);
    return expand(word, scope, this.onDisk);
  }

  /** Follows the commands that lie inside a word, or inside syntax that is not understood. */
  #within(node: object, scope: Scope): undefined {
    const { type, text } = node as { type?: string; text?: string };
    if (type === "Statement") return void this.#list([node as Statement], [scope]);
    // These can assign, or run what a variable holds.
    const isExotic = type === "ArithmeticExpansion" ||
      (type === "ParameterExpansion" && !/^\$\{\w+\}$/.test(text ?? ""));
    if (isExotic || "errors" in node && node.errors) this.#found.whole = false;
    const plain = "toJSON" in node && typeof node.toJSON === "function" ? node.toJSON() : node;
    for (const inner of Object.values(plain)) if (typeof inner === "object" && inner) this.#within(inner, scope);
  }

  #valueOf({ value, append, index }: Assignment, scope: Scope): Known {
    if (value.type !== "Word" || append || index) this.#found.whole = false;
    this.#within(value, scope);
    const isPattern = value.type !== "Word" || value.parts?.some(({ type }) => /Glob|Brace/.test(type));
    return isPattern ? undefined : expand(value, scope, false)[0];
  }

  #setting(item: Assignment, scope: Scope): Known {
    const value = this.#valueOf(item, scope);
    return value === undefined ? undefined : `${item.name}=${value}`;
  }

  /** A variable that the shell or the environment has changes what later commands do. */
  #assign(scope: Scope, name: string, value: Known): Scope {
    if (SHELLS_OWN.test(name) || Deno.env.has(name)) this.#found.whole = false;
    return { ...scope, variables: { ...scope.variables, [name]: value } };
  }

  #perhaps(statements: readonly Statement[], scopes: Scope[]): Scope[] {
    return this.#distinct([...scopes, ...this.#either(this.#list(statements, scopes))]);
  }

  #either({ ok, failed }: Outcome): Scope[] {
    return this.#distinct([...ok, ...failed]);
  }

  #distinct(scopes: Scope[]): Scope[] {
    const distinct = [...new Map(scopes.map((scope) => [JSON.stringify(scope), scope])).values()];
    return distinct.length <= MAX.scopes ? distinct : [{ cwd: undefined, variables: {} }];
  }
}

function inputOf(redirections: readonly Redirection[]): Invocation["input"] {
  const last = redirections.findLast(({ operator }) => operator.startsWith("<"));
  if (last?.type === "HereDoc") return { text: last.body.text };
  if (last?.type === "HereString") return { text: last.target?.value };
  return last && last.target?.value !== "/dev/null" ? {} : undefined;
}

function unchanged(scopes: Scope[]): Outcome {
  return { ok: scopes, failed: scopes };
}

function commonVariables([first, ...others]: Scope[]): Scope["variables"] {
  const isCommon = ([name, value]: [string, Known]): boolean =>
    others.every(({ variables }) => variables[name] === value);
  return Object.fromEntries(Object.entries(first.variables).filter(isCommon));
}
