/** What the IDE has to say once a turn has changed files. @module */
import { abortable, ignore } from "../../base/async.ts";
import { stat } from "../../base/disk.ts";
import { oneLine, plural } from "../../base/text.ts";
import { dataOf, type IdeParts, type IdeProject } from "./project.ts";

const MAX_FILES = 30;
const PROBLEMS_SHOWN = 15;
const INSPECT_MS = 15_000;

interface Findings {
  filePath: string;
  problems?: Problem[];
  errors?: Problem[];
  timedOut?: boolean;
}
interface Problem {
  severity: string;
  description: string;
  line: number;
}

/** Shows the IDE's errors and warnings in these files, to the user now and to the model in its next turn. */
export async function inspect(
  parts: IdeParts,
  project: IdeProject,
  changed: string[],
  cancel: AbortSignal,
): Promise<void> {
  const inRoots = changed.filter((path) => parts.workplace.roots.contains(path) && stat(path)?.isFile);
  const all = inRoots.map((path) => project.relative(path));
  if (all.length === 0 || !project.toolFor("inspect")) return;
  const signal = AbortSignal.any([cancel, AbortSignal.timeout(INSPECT_MS + 1000)]);
  const ask = async <T>(tool: string, input: object): Promise<T | undefined> => {
    const call = project.call(tool, { ...input, timeout: INSPECT_MS }, { caller: parts, signal });
    const result = await abortable(call, signal).catch(ignore);
    return result && !result.isError ? dataOf<T>(result) : undefined;
  };
  const files = all.slice(0, MAX_FILES);
  const linted = project.has("lint_files") &&
    await ask<{ items?: Findings[]; more?: boolean }>("lint_files", { files, min_severity: "warning" });
  const inspectOne = (filePath: string) => ask<Findings>("get_file_problems", { filePath, errorsOnly: false });
  const findings = linted === false
    ? await Promise.all(files.map(inspectOne))
    : [linted && (linted.items ?? [])].flat();
  if (cancel.aborted) return;

  const problems = findings
    .flatMap((file) => (file?.problems ?? file?.errors ?? []).map((problem) => ({ ...problem, path: file?.filePath })))
    .filter(({ severity }) => /^(error|warning)$/i.test(severity))
    .sort((a, b) => Number(/warning/i.test(a.severity)) - Number(/warning/i.test(b.severity)));
  // An empty list proves nothing if the IDE ran out of time.
  const partial = files.length < all.length || (linted && linted.more) ||
    findings.some((file) => !file || file.timedOut);
  if (problems.length === 0) {
    return void (partial && parts.out.notify("info", "The IDE could not inspect all the changed files"));
  }
  const caveat = partial ? ", not all of which it inspected" : "";
  const title = `The IDE found ${plural(problems.length, "problem")} in the changed files${caveat}`;
  const lines = problems.slice(0, PROBLEMS_SHOWN).map(({ path, line, severity, description }) =>
    `${path}:${line} ${severity.toLowerCase()}: ${oneLine(description, 200)}`
  );
  parts.out.notify("warning", title, lines.join("\n"));
  await parts.conversation.tell(`${title}:\n${lines.join("\n")}`);
}
