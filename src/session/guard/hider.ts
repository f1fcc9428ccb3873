/** Keeps the values of secrets out of what calls print, unless the user has let a call read one. @module */
import { basename, join } from "node:path";
import { tryListDir } from "../../base/disk.ts";
import { homeDir } from "../../base/environment.ts";
import { withoutSecrets } from "../../channel/protocol.ts";
import type { SessionFolders } from "../../history/folders.ts";
import type { Action } from "../../permissions/action.ts";
import { isTelling, keyVariables, valuesIn } from "../../permissions/secret_values.ts";
import { isExample, isSecretName, loginPlaces } from "../../permissions/secrets.ts";
import type { Checkpoints } from "../changes/checkpoints.ts";
import type { Workplace } from "../workplace.ts";

interface Parts {
  edits: { checkpoints: Checkpoints };
  folders: SessionFolders;
  workplace: Workplace;
}

const MAX_FOLDERS = 5000;
/** A search of the roots for secret files is good for this long. */
const SEARCH_KEPT_MS = 60_000;

export class Hider {
  /** By call, the secret files that it has been allowed to read. */
  readonly #shown = new Map<string, string[]>();
  /** Secret files below the top of a root. */
  readonly #deeper = new Set<string>();
  #searchedAt = -Infinity;
  #values?: string[];

  constructor(private readonly parts: Parts) {}

  /** A call is about to run. */
  expect(callId: string, { paths, commands }: Action): void {
    const parts = commands?.parts ?? [];
    const reads = [...paths, ...parts.flatMap(({ effect, reads }) => effect === "read" ? reads : [])];
    const secrets = reads.filter(({ secret }) => secret).map(({ real }) => real);
    if (secrets.length > 0) this.#shown.set(callId, secrets);
    const mayReadAnywhere = reads.some(({ shows }) => shows === "tree") ||
      parts.some(({ effect }) => effect === "other");
    if (mayReadAnywhere && performance.now() - this.#searchedAt > SEARCH_KEPT_MS) this.#search();
  }

  /** The files may have changed. */
  forget(): void {
    this.#values = undefined;
  }

  ended(callId: string): void {
    this.#shown.delete(callId);
  }

  valuesFor(callId = ""): string[] {
    const shown = new Set(this.#shown.get(callId)?.flatMap((path) => valuesIn(path)));
    this.#values ??= this.#read();
    return this.#values.filter((value) => !shown.has(value));
  }

  hide(text: string, callId?: string): string {
    return withoutSecrets(text, this.valuesFor(callId));
  }

  /** The longest first, as one may hold another. */
  #read(): string[] {
    const { edits, folders: { agentDir }, workplace: { roots, remote } } = this.parts;
    const atTop = remote ? [] : roots.real.flatMap((root) => tryListDir(root).map(({ name }) => join(root, name)));
    const own = [...atTop, ...this.#deeper, ...edits.checkpoints.notable].filter((path) =>
      isSecretName(basename(path))
    );
    // What an example also says is a placeholder.
    const examples = new Set(atTop.filter((path) => isExample(basename(path))).flatMap(valuesIn));
    const files = new Set([...own, ...loginPlaces(agentDir), join(homeDir(), ".m2", "settings.xml")]);
    const inFiles = [...files].flatMap((path) => valuesIn(path)).filter((value) => !examples.has(value));
    const inEnvironment = Object.values(keyVariables(agentDir)).filter(isTelling);
    return [...new Set([...inFiles, ...inEnvironment])].sort((a, b) => b.length - a.length);
  }

  #search(): void {
    const { edits, workplace: { roots, remote } } = this.parts;
    if (remote || edits.checkpoints.notable.length > 0) return;
    const folders = [...roots.real];
    for (const folder of folders.values().take(MAX_FOLDERS)) {
      for (const { name, isDirectory } of tryListDir(folder)) {
        if (isDirectory && !name.startsWith(".") && name !== "node_modules") folders.push(join(folder, name));
        else if (isSecretName(name)) this.#deeper.add(join(folder, name));
      }
    }
    this.#searchedAt = performance.now();
    this.forget();
  }
}
