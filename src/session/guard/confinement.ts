/** Runs a session's commands in the sandbox, within what its checkpoints cover. Invariant: a call that was not judged does not run. @module */
import { basename, dirname, join, sep } from "node:path";
import { statePath } from "../../base/disk.ts";
import { Failure } from "../../base/failure.ts";
import { oneLine } from "../../base/text.ts";
import type { ShellLaunch } from "../../channel/protocol.ts";
import type { SessionFolders } from "../../history/folders.ts";
import type { Rule } from "../../permissions/rules.ts";
import { keyVariables } from "../../permissions/secret_values.ts";
import { isSecretName, KEY_VARIABLES, loginPlaces } from "../../permissions/secrets.ts";
import { PACKAGE_FOLDERS } from "../../permissions/territory.ts";
import { isGitHead, isProtectedName } from "../../workspace/protected.ts";
import { exists, isHeadFile, isWithin } from "../../workspace/roots.ts";
import type { Bounds } from "../../workspace/sandbox/runtime.ts";
import type { Lack, Sandbox } from "../../workspace/sandbox/sandbox.ts";
import { stoppedBySandbox } from "../../workspace/sandbox/signs.ts";
import type { Checkpoints } from "../changes/checkpoints.ts";
import type { Warden } from "../changes/take_back.ts";
import type { Output } from "../output/output.ts";
import type { Journal } from "../pi/journal.ts";
import type { Workplace } from "../workplace.ts";

interface Parts {
  edits: { checkpoints: Checkpoints };
  folders: SessionFolders;
  journal: Journal;
  out: Output;
  sandbox: Sandbox;
  workplace: Workplace;
}

/** How the gate has let a call run. */
export interface Grant {
  /** Absent: outside the sandbox. */
  confinement?: "read" | "write";
  /** The rules that the sandbox is to keep. One that only asks is not among them once the user has answered. */
  rules: Rule[];
  /** Its exit code may hide a failure, as in a pipeline. */
  mayHideFailure: boolean;
  /** It names a file of an installed package. */
  namesPackage: boolean;
  askHost(host: string, ended: AbortSignal): Promise<boolean>;
}

interface Running extends Grant {
  ending: AbortController;
  /** By host, the answer that holds for the rest of this command. */
  hosts: Map<string, Promise<boolean>>;
  notes: string[];
  inBackground?: boolean;
}

export class Confinement {
  readonly #calls = new Map<string, Running>();
  #saidLack = false;

  constructor(private readonly parts: Parts, private readonly parent?: Confinement) {}

  /** Why commands cannot be confined, as far as that shows without trying. */
  get evidentLack(): Lack | undefined {
    return this.parts.workplace.remote
      ? { problem: "the folder is not on this machine" }
      : this.parts.sandbox.evidentLack;
  }

  async lack(): Promise<Lack | undefined> {
    const started = this.evidentLack ?? await this.parts.sandbox.start();
    return "problem" in started ? started : undefined;
  }

  /** For when the lack has just cost the user a question. */
  sayLack({ problem, remedy }: Lack): void {
    if (this.parent) return this.parent.sayLack({ problem, remedy });
    if (this.#saidLack || this.parts.sandbox.isOff) return;
    this.#saidLack = true;
    this.parts.out.notify("info", `Pier has no sandbox, as ${problem}, so it asks before commands`, remedy);
  }

  grant(callId: string, grant: Grant): void {
    this.#calls.set(callId, { ...grant, ending: new AbortController(), hosts: new Map(), notes: [] });
  }

  /** Gives `undefined` for a call that runs outside the sandbox. */
  wardenOf(callId: string): Warden | undefined {
    const call = this.#calls.get(callId);
    if (!call?.confinement) return undefined;
    const { workplace, out } = this.parts;
    return {
      forbids: (path) =>
        !workplace.roots.allowsEdit(path) || call.rules.some((rule) => rule.kind === "edit" && rule.matches(path)),
      tookBack(paths, place) {
        const names = oneLine(
          paths.map((path) => workplace.roots.displayReal(path)).join(", "),
          500,
        );
        call.notes.push(`The sandbox took back ${names}, as a command may not create protected files.`);
        out.notify("warning", `Pier took back what a command may not create: ${names}`, `It is now in ${place}`);
      },
    };
  }

  /** Gives the launch as it is if the call may run outside. */
  async confine(
    callId: string,
    launch: ShellLaunch,
    { inBackground }: { inBackground: boolean },
  ): Promise<ShellLaunch> {
    const call = this.#calls.get(callId);
    if (!call) throw new Failure("refused", "Cannot run a command for a call that was not approved");
    call.inBackground = inBackground;
    if (!call.confinement) return launch;
    const runtime = await this.parts.sandbox.start();
    if ("problem" in runtime || launch.args.at(-2) !== "-c") {
      throw new Failure("refused", `Cannot run "${launch.file}" in the sandbox: set "outside" to ask the user`);
    }
    return await runtime.confine(launch, this.#bounds(call));
  }

  /** Gives what the model should be told of the sandbox's part in how the call went. */
  async ended(
    callId: string,
    { failed, output }: { failed: boolean; output: string },
    inBackground = false,
  ): Promise<string | undefined> {
    const call = this.#calls.get(callId);
    if (!call || (call.inBackground && !inBackground && !failed)) return undefined;
    this.#calls.delete(callId);
    call.ending.abort();
    const refused: string[] = [];
    for (const [host, answer] of call.hosts) if (!await answer) refused.push(host);
    const stopped = call.confinement && (failed || call.mayHideFailure) && refused.length === 0
      ? stoppedBySandbox(output)
      : [];
    const remedy = call.confinement === "write"
      ? 'If the command needs that, run it again with "outside" set to the reason, and the user is asked.'
      : "In this mode, and for a command that only reads, nothing but $TMPDIR can be written.";
    const notes = [
      ...call.notes,
      ...call.confinement === "write" && call.namesPackage
        ? ['Whatever this wrote to an installed package was thrown away. To change one, set "outside" to the reason.']
        : [],

      ...refused.length > 0
        ? [`The command may not reach ${refused.join(", ")}. Do not look for another way to get there.`]
        : [],
      ...stopped.length > 0
        ? [`This ran in the sandbox, which may have stopped ${stopped.join("; or ")}. ${remedy}`]
        : [],
    ];
    return notes.join("\n") || undefined;
  }

  /** For the calls of a pi that has died. */
  forgetCalls(): void {
    for (const [id, { inBackground }] of this.#calls) {
      if (!inBackground) void this.ended(id, { failed: false, output: "" });
    }
  }

  #bounds({ confinement, rules, ending, hosts, askHost }: Running): Bounds {
    const { edits: { checkpoints }, folders: { agentDir }, journal, workplace } = this.parts;
    const { roots } = workplace;
    const notable = confinement === "write" ? checkpoints.notable : undefined;
    const writable = notable ? roots.real.filter((root) => checkpoints.covers(root)) : [];
    const named = (test: (name: string) => boolean): string[] => notable?.filter((path) => test(basename(path))) ?? [];
    const ruled = (kind: Rule["kind"]): string[] =>
      rules.filter((rule) => rule.kind === kind).flatMap((rule) => rule.files());
    const sessions = dirname(dirname(journal.sideFolder));
    return {
      roots: roots.real,
      writable,
      readOnly: [
        // Secrets are seldom covered, so a change to one could not be undone.
        ...named((name) => isProtectedName(name) || isSecretName(name)),
        ...named(isGitHead).filter(isHeadFile),
        ...ruled("edit"),
        ...workplace.territory.programPlaces.filter((folder) =>
          !folder.split(sep).some((name) => PACKAGE_FOLDERS.test(name))
        ),
        ...[statePath(), agentDir, sessions].filter((folder) =>
          writable.some((root) => isWithin(root, folder) && root !== folder)
        ),
      ],
      hidden: [...loginPlaces(agentDir), ...ruled("read"), join(agentDir, "sessions"), statePath("trash")],
      packages: named((name) => PACKAGE_FOLDERS.test(name)).filter((folder) =>
        !folder.endsWith("venv") || exists(join(folder, "pyvenv.cfg"))
      ),
      unset: [...KEY_VARIABLES, ...Object.keys(keyVariables(agentDir)).filter((name) => /^\w+$/.test(name))],
      scratch: workplace.makeTemporary(this.parts.sandbox.folder),
      ended: ending.signal,
      askHost: (host) => hosts.getOrInsertComputed(host, () => askHost(host, ending.signal)),
    };
  }
}
