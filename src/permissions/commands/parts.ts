/** Says what each command of a line would do, as facts for `judge`. @module */
import { basename, dirname, extname, isAbsolute, join, sep } from "node:path";
import { tryStat } from "../../base/disk.ts";
import { unlessThrown } from "../../base/failure.ts";
import { commandLine } from "../../base/text.ts";
import { isProtectedName } from "../../workspace/protected.ts";
import { exists, isWithin, nativeDrive, realPath } from "../../workspace/roots.ts";
import type { Shows, Target, Territory } from "../territory.ts";
import { pathsIn, withoutGitPrefix } from "./arguments.ts";
import { type Invocation, parseLine } from "./command_line.ts";
import { formsOf, scriptIn, wholeForms } from "./forms.ts";
import { needOf } from "./needs.ts";
import { readingOf } from "./readers.ts";
import { shapeOf } from "./shapes.ts";
import type { Known } from "./words.ts";
import { type How, type Writing, writingOf } from "./writers.ts";

export interface CommandLine {
  line: string;
  parts: Part[];
  /** False if the line does more than its parts say. */
  whole: boolean;
  /** Whether Pier starts it, and so can put it in the sandbox. */
  confinable: boolean;
  /** Why it plainly cannot work there. */
  need?: string;
  /** The model's reason, if it has asked to run it outside. */
  request?: string;
}

/** One command, or one redirect. */
export interface Part {
  effect: "read" | "edit" | "other";
  words: Known[];
  cwd: Known;
  /** The command without its path and Git's own options, and each that it may launch. */
  forms: Known[][];
  /** For a program that is not understood, every path that it names. */
  reads: Target[];
  writes: Written[];
  /** What "always" remembers. Without one, only the exact line can be. */
  shape?: string;
  /** The same with its files named, for when they turn out not to be covered. */
  exactShape?: string;
  /** If it is fed input, the files that this may come from. */
  inputs?: string[];
  /** What a rule that allows it must match. */
  text?: string;
  /** Set by `examine`: a program that Git's settings name, and the scripts that have changed since it was approved. */
  gitRuns?: string;
  rewritten?: string[];
}

export type Written = Target & {
  how: How;
  /** Set by `examine`: why it could not be undone, and whether something that is there now would be lost. */
  gap?: string;
  loses?: boolean;
};

const HARMLESS_SETTING = /^(LC_\w+|LANG|TZ|NO_COLOR|FORCE_COLOR)=[\w.-]*$/;
const DEVICES = /^\/dev\/(null|zero|stdin|stdout|stderr|urandom|fd\/\d)$/;
const MAX_NESTING = 3;
const REMOVERS = /^(rm|unlink|shred|truncate)$/;
/** With one of these words, a command in another folder is another command. */
const DRASTIC =
  /^(git clean|\.\.?\/(?!gradlew|mvnw)|(rm|mv|cp|find) )|\b(destroy|delete|drop|down|purge|prune|wipe|remove|apply|deploy|publish|migrate)\b/;

/** @param elsewhere It runs in a terminal that is not ours, which may be in any folder. */
export function commandLineOf(territory: Territory, shell: string, line: string, elsewhere: boolean): CommandLine {
  const { invocations, whole, jobs } = parseLine(shell, line, territory.roots.real[0], !territory.remote);
  const describer = new Describer(territory, shell, elsewhere);
  const parts = invocations.flatMap((invocation) => describer.partsOf(invocation));
  for (const { inputs } of parts) inputs?.push(...parts.flatMap(({ reads }) => reads.map(({ real }) => real)));
  const others = parts.filter(({ effect }) => effect === "other");
  const leavesJob = jobs === "left" && /&\s*$|\b(nohup|disown|setsid)\b/.test(line);
  const need = needOf(others.flatMap(({ forms }) => forms.map((form) => form.join(" "))), jobs !== undefined) ??
    (others.some(removesUnknown) ? "it removes files that cannot be told beforehand" : undefined) ??
    (leavesJob ? "it leaves a job running" : undefined);
  return { line, parts, whole, need, confinable: shell === "bash" && !elsewhere && !territory.remote };
}

class Describer {
  /** Where earlier commands of the line put folders or links, through which a later path may lead anywhere. */
  readonly #unforeseen: string[] = [];

  constructor(
    private readonly territory: Territory,
    private readonly shell: string,
    private readonly elsewhere: boolean,
  ) {}

  partsOf(invocation: Invocation, depth = 0): Part[] {
    const { words, cwd, redirects } = invocation;
    const script = depth < MAX_NESTING ? scriptIn(invocation) : undefined;
    const inner = script === undefined ? [] : parseLine("bash", script, cwd, !this.territory.remote).invocations;
    return [
      ...redirects.flatMap(({ path, how }) => DEVICES.test(path ?? "") ? [] : this.#redirect(path, how, cwd)),
      ...words.length > 0 ? [this.#command(invocation)] : [],
      ...inner.flatMap((nested) => this.partsOf(nested, depth + 1)),
    ];
  }

  #redirect(path: Known, how: "reads" | How, cwd: Known): Part {
    const part: Part = { effect: "other", words: [], cwd, forms: [], reads: [], writes: [] };
    if (path === undefined || !(cwd || isAbsolute(path))) return part;
    if (how === "reads") part.reads = [this.#locate(path, cwd ?? sep)];
    else part.writes = [this.#written(path, how, cwd ?? sep)];
    const [target] = [...part.reads, ...part.writes];
    if (this.#isUnforeseen(target) || this.elsewhere) return part;
    const sign = how === "reads" ? "<" : ">";
    const exactShape = `${sign} ${this.#display(target)}`;
    const shape = isOrdinary(target, how) ? `${sign} <files>` : exactShape;
    return { ...part, effect: how === "reads" ? "read" : "edit", shape, exactShape };
  }

  #command({ words: given, cwd: start, settings: allSettings, input }: Invocation): Part {
    const { words, folders } = withoutGitPrefix(given);
    const cwd = folders.reduce((from, to) => from && to && this.#locate(to, from).real, start);
    const settings = allSettings.filter((setting) => !HARMLESS_SETTING.test(setting ?? ""));
    const known = words.filter((word) => word !== undefined);
    const part: Part = { effect: "other", words, cwd, forms: formsOf(words), reads: [], writes: [] };
    if (!cwd) return part;

    const isPlain = known.length === words.length && settings.length === 0 && !this.elsewhere;
    const here = this.territory.locate(realPath(cwd), words[0] === "git" ? "content" : "names");
    const reading = isPlain ? readingOf(known) : undefined;
    const isFolder = (path: string): boolean | undefined => this.#stat(path, cwd)?.isDirectory;
    const writing = this.shell === "bash" && words[0]
      ? wholeForms(part.forms).map((form) => writingOf(form, isFolder)).find(Boolean)
      : undefined;
    if (reading) {
      const paths = reading.paths.filter((path) => !DEVICES.test(path));
      part.reads = [...words[0] === "cd" ? [] : [here], ...paths.map((path) => this.#locate(path, cwd, reading.shows))];
    } else if (writing) {
      part.reads = writing.reads.map((path) => this.#locate(path, cwd, "tree"));
      part.writes = writing.writes.filter(({ path }) => !DEVICES.test(path)).map(({ path, how }) =>
        this.#written(path, how, cwd)
      );
    } else {
      part.reads = [here, ...this.#named([...settings, ...words.slice(1)], cwd)];
    }
    const targets = [...part.reads, ...part.writes];
    const isDoubtful = writing && (writing.doubtful || writing.verb[0] !== words[0]);
    const isUnderstood = isPlain && !isDoubtful && !targets.some((target) => this.#isUnforeseen(target)) &&
      // A later glob would take such a file for an option.
      !part.writes.some(({ path }) => basename(path).startsWith("-"));
    if (isUnderstood && (reading || writing)) part.effect = reading ? "read" : "edit";
    if (writing) this.#foresee(writing, part, cwd);

    const isUsual = part.reads.every((target) => isOrdinary(target, "reads") && (reading || !target.guarded)) &&
      part.writes.every((target) => isOrdinary(target, target.how));
    const verb = writing?.verb ?? known.slice(0, words[0] === "git" ? 2 : 1);
    const files = part.effect === "other" ? undefined : isUsual ? "<files>" : this.#newFiles(part);
    // Its input may be all that says what it does, as for `python -` or `xargs rm`. A commit's is its message.
    const isFed = input !== undefined && part.effect === "other" && verb.join(" ") !== "git commit";
    const exactShape = isFed ? undefined : this.#exactShape(part, settings, !isUsual);
    return {
      ...part,
      shape: files ? `${verb.join(" ")} ${files}` : exactShape,
      exactShape,
      inputs: isFed ? [] : undefined,
      text: known.length === words.length && !settings.includes(undefined)
        ? [...settings, ...known].join(" ")
        : undefined,
    };
  }

  /** A copy of one of the project's files under a new name replaces nothing, so only its folder and its kind count. */
  #newFiles({ words, reads, writes }: Part): string | undefined {
    const [copy] = writes.filter(({ how }) => how === "writes");
    const isPlainCopy = words[0] === "cp" && words.length === 3 && isOrdinary(reads[0], "reads") && copy;
    if (!isPlainCopy || !extname(copy.real) || exists(copy.real) || isProtectedName(basename(copy.real))) {
      return undefined;
    }
    return `<files> <a new ${join(dirname(copy.real), `*${extname(copy.real)}`)}>`;
  }

  #exactShape({ words, cwd = "" }: Part, settings: Known[], exactly: boolean): string | undefined {
    const { roots } = this.territory;
    // A `cd` makes no difference, except to what a path means.
    const isPath = (word: string): boolean => /^\.\.?$|\/|^[\w-]+\.\w+$/.test(word) || words[0] === "rm";
    const spell = (word: string): string =>
      isPath(word) && !/^-|:\/\//.test(word) && this.#stat(word, cwd) ? this.#display(this.#locate(word, cwd)) : word;
    const shape = shapeOf(words, spell, exactly);
    if (shape === undefined || !settings.every((setting) => setting !== undefined)) return undefined;
    const placeMatters = !roots.contains(cwd) ||
      (cwd !== roots.real[0] && DRASTIC.test(shape));
    const place = placeMatters ? [`cd ${commandLine([roots.displayReal(cwd)], "linux")} &&`] : [];
    return [...place, ...settings.map((setting) => commandLine([setting], "linux")), shape].join(" ");
  }

  /** The words that are, or could soon be, paths. */
  #named(args: Known[], cwd: string): Target[] {
    const candidates = args.flatMap((arg) => arg === undefined || arg.includes("\n") ? [] : pathsIn(arg));
    return candidates.filter((path) => !DEVICES.test(path) && path !== "/").map((path) => this.#locate(path, cwd))
      .filter(({ real, readable, guarded }) =>
        guarded || exists(real) || (!readable && dirname(real) !== sep && exists(dirname(real)))
      );
  }

  #foresee({ reads }: Writing, { words, writes }: Part, cwd: string): void {
    const movesMore = words[0] !== "sed" &&
      reads.some((path) => unlessThrown(() => !Deno.lstatSync(this.#absolute(path, cwd)).isFile));
    if (movesMore) this.#unforeseen.push(...writes.filter(({ how }) => how === "writes").map(({ real }) => real));
  }

  #isUnforeseen({ real }: Target): boolean {
    return this.#unforeseen.some((folder) => isWithin(folder, real));
  }

  #stat(path: string, cwd: string): Deno.FileInfo | undefined {
    return tryStat(this.#absolute(path, cwd));
  }

  #locate(path: string, cwd: string, shows?: Shows): Target {
    return this.territory.locate(this.#absolute(path, cwd), shows);
  }

  #written(path: string, how: How, cwd: string): Written {
    return { ...this.territory.locateWritten(this.#absolute(path, cwd), { isFolder: how === "creates" }), how };
  }

  /** Not normalised, since the system takes `..` from where a link leads. */
  #absolute(spelled: string, cwd: string): string {
    const path = this.shell === "bash" ? nativeDrive(spelled) : spelled;
    return isAbsolute(path) ? path : `${cwd}${sep}${path}`;
  }

  #display({ real }: Target): string {
    return this.territory.roots.displayReal(real);
  }
}

function removesUnknown({ forms, cwd }: Part): boolean {
  return forms.some(([program = "", ...args]) =>
    REMOVERS.test(program) && (!cwd || args.includes(undefined) || args.every((word) => word?.[0] === "-"))
  );
}

function isOrdinary({ readable, editable, secret }: Target, how: "reads" | How): boolean {
  return how === "reads" ? readable && !secret : editable;
}
