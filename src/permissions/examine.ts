/** Adds to an action the facts that take Git or the checkpoints to find. @module */
import { basename, dirname } from "node:path";
import { stat } from "../base/disk.ts";
import { messageOf } from "../base/failure.ts";
import { lstat } from "../workspace/file_state.ts";
import { git } from "../workspace/git.ts";
import { exists, isWithin, type Roots } from "../workspace/roots.ts";
import type { Action } from "./action.ts";
import type { CommandLine, Part, Written } from "./commands/parts.ts";
import { programNamedIn } from "./git_settings.ts";
import { isGranted, refusesEdits, type Situation } from "./judge.ts";
import { fingerprintOf, scriptsOf } from "./scripts.ts";
import { isInPackage } from "./territory.ts";

export interface Sources {
  roots: Roots;
  /** For each path, why a change to it could not be undone. */
  gapsAt(paths: string[]): Promise<(string | undefined)[]>;
  /** Whether the agent has made this file, or changed it, in this session. */
  wasMade(path: string): boolean;
  wasChanged(path: string): boolean;
  /** The paths that the calls beside this one may write. */
  coming: string[];
  fingerprints: Record<string, string>;
}

const STATUS = ["--literal-pathspecs", "status", "--porcelain", "--untracked-files=all", "-z", "--"];

/** Gives the scripts that the action runs, with their fingerprints, if an answer or a rule may let it run. */
export async function examine(action: Action, situation: Situation, sources: Sources): Promise<Record<string, string>> {
  const { commands, paths } = action;
  const parts = commands?.parts ?? [];
  const writes = parts.flatMap(({ writes }) => writes);
  const folders = [...paths, ...parts.flatMap(({ reads }) => reads)].filter(({ shows }) => shows === "tree")
    .concat(writes).filter(({ real }) => situation.rules.length > 0 && stat(real)?.isDirectory);
  const ruled = folders.length > 0
    ? situation.rules.filter(({ verdict }) => verdict !== "allow").flatMap((rule) => rule.files())
    : [];
  for (const folder of folders) folder.holds = ruled.filter((path) => isWithin(folder.real, path));
  if (!commands || situation.mode === "full-access") return {};

  const gitReads = parts.filter(({ effect, words }) => effect === "read" && words[0] === "git");
  for (const [cwd = "", reads] of Map.groupBy(gitReads, ({ cwd }) => cwd)) {
    const setting = await programNamedIn(cwd).catch((error) => `its settings cannot be read (${messageOf(error)})`);
    for (const part of reads) part.gitRuns = setting;
  }
  if (refusesEdits(situation.mode)) return {};
  await findGaps(writes, sources);
  for (const part of parts) {
    if (part.writes.some(({ loses, real }) => loses || isInPackage(real))) part.shape = part.exactShape;
    if (removesOwnFiles(part, sources)) part.shape = "rm <files that it made>";
  }
  const isRemembered = situation.remembered.includes(`line ${commands.line}`);
  const granted = parts.filter((part) => part.effect === "other" && (isRemembered || isGranted(part, situation)));
  const written = writes.filter(({ how }) => how !== "copies").map(({ real }) => real);
  return await checkScripts(granted, [...sources.coming, ...written], sources);
}

/** The fingerprints of all the scripts that a line runs, for when the user has approved it. */
export async function fingerprintsOf(commands: CommandLine, roots: Roots): Promise<Record<string, string>> {
  const others = commands.parts.filter(({ effect }) => effect === "other");
  const scripts = await Promise.all(others.map((part) => scriptsOf(part, roots, [])));
  return Object.fromEntries(scripts.flat().map((path) => [path, fingerprintOf(path)]));
}

/** Files outside the project, which nobody has changed since the agent made them. */
function removesOwnFiles({ effect, words, writes }: Part, { wasMade }: Sources): boolean {
  const isAsMade = (path: string): boolean => {
    const info = lstat(path);
    return wasMade(path) && (!info || (info.isFile && Number(info.mtime) - Number(info.birthtime) < 1000));
  };
  return effect === "edit" && words[0] === "rm" && writes.length > 0 &&
    writes.every(({ editable, real }) => !editable && isAsMade(real));
}

async function findGaps(all: Written[], { gapsAt, wasMade }: Sources): Promise<void> {
  const writes = all.filter(({ how, real, temporary }) => !temporary && (how !== "copies" || stat(real)?.isDirectory));
  const gaps = writes.length > 0 ? await gapsAt(writes.map(({ real }) => real)) : [];
  writes.forEach((target, index) => {
    const { how, real } = target;
    if (!gaps[index] || wasMade(real)) return;
    target.gap = gaps[index];
    target.loses = (how === "writes" || how === "removes") && exists(real);
    // In the sandbox, what is written to a package is thrown away.
    target.editable &&= !isInPackage(real);
  });
}

/** A script that no approval has seen counts as the user's, unless the agent or anyone else has lately changed it. */
async function checkScripts(parts: Part[], coming: string[], sources: Sources): Promise<Record<string, string>> {
  const { roots, fingerprints, wasChanged } = sources;
  const sound: Record<string, string> = {};
  for (const part of parts) {
    const scripts = await scriptsOf(part, roots, coming);
    const uncommitted = await uncommittedAmong(scripts.filter((path) => !(path in fingerprints)));
    part.rewritten = [];
    for (const path of scripts) {
      const fingerprint = fingerprintOf(path);
      const isNew = !(path in fingerprints);
      const isSound = isNew ? !wasChanged(path) && !uncommitted.has(path) : fingerprints[path] === fingerprint;
      if (!isSound || coming.some((written) => isWithin(written, path))) {
        part.rewritten.push(roots.displayReal(path));
      } else if (isNew) sound[path] = fingerprint;
    }
  }
  return sound;
}

/** Where asking Git could itself run a program, all count. */
async function uncommittedAmong(paths: string[]): Promise<Set<string>> {
  const found = new Set<string>();
  for (const [folder, files] of Map.groupBy(paths.filter(exists), dirname)) {
    if (await programNamedIn(folder).catch(() => undefined)) {
      for (const path of files) found.add(path);
      continue;
    }
    const names = files.map((path) => basename(path));
    const listed = await git(folder, [...STATUS, ...names], { may: [128] }).catch(() => "");
    for (const path of files) if (listed.includes(`${basename(path)}\0`)) found.add(path);
  }
  return found;
}
