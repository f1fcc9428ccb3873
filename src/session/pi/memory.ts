/**
 * What pi described last time, so that an editor need not wait for it. It fills the pickers and nothing else.
 * Invariant: it is given only while all that it depends on is as it was. @module
 */
import { join } from "node:path";
import { ifExists, readJson, stampAt, statePath, tryStat, writeAtomically } from "../../base/disk.ts";
import { userEnvironment } from "../../base/environment.ts";
import { unlessThrown } from "../../base/failure.ts";
import { logFailure } from "../../base/log.ts";
import { payloadPath } from "../../base/self.ts";
import { checksum } from "../../base/text.ts";
import type { Description } from "../../channel/protocol.ts";
import type { SessionFolders } from "../../history/folders.ts";
import type { Launch } from "../../pi/launcher.ts";

export type Recalled = Pick<Description, "models" | "model" | "thinkingLevel" | "commands">;

interface Stored {
  stamp: string;
  extensions: Record<string, string>;
  description: Recalled;
}

/** Those that give pi a credential or an address. The rest of an editor's environment differs from one start to the next. */
const VARIABLES = /KEY|TOKEN|SECRET|CREDENTIAL|_URL$|ENDPOINT|^(PI|AWS|AZURE|GOOGLE|GCLOUD|CLOUDFLARE)_/;
const FILES = ["settings.json", "models.json", "extensions"];

export class Memory {
  readonly #path: string;
  /** Taken before pi starts, so that a change in the meantime is not missed. */
  readonly #stamp: string;

  constructor({ cwd, args }: Launch, folders: SessionFolders, piCommand = payloadPath("app", "main.js")) {
    const { agentDir } = folders;
    // Projects without anything of their own share one, so a new worktree opens at once too.
    const project = tryStat(join(cwd, ".pi")) ? cwd : undefined;
    this.#path = statePath("cache", "descriptions", `${checksum(JSON.stringify([agentDir, project, args]))}.json`);
    const models = unlessThrown(() => Deno.readTextFileSync(join(agentDir, "models.json"))) ?? "";
    const named = new Set(models.match(/(?<=\$\{?)\w+/g));
    const variables = Object.entries(userEnvironment()).filter(([name]) => VARIABLES.test(name) || named.has(name));
    this.#stamp = checksum(JSON.stringify([
      stampAt(piCommand),
      [agentDir, ...project ? [join(project, ".pi")] : []].flatMap((folder) =>
        FILES.map((name) => stampAt(join(folder, name)))
      ),
      // The file itself changes with every token that is refreshed.
      Object.keys(readJson<object>(join(agentDir, "auth.json")) ?? {}),
      variables.sort(),
      project && folders.trusts(project),
    ]));
  }

  recall(): Recalled | undefined {
    const stored = readJson<Stored>(this.#path);
    if (stored?.stamp !== this.#stamp) return undefined;
    return Object.entries(stored.extensions).every(([path, stamp]) => stampAt(path) === stamp)
      ? stored.description
      : undefined;
  }

  /** @param options.isNew Only a new session's model and level are pi's defaults. */
  keep(
    { models, model, thinkingLevel, commands, resources, modelsProblem }: Description,
    { isNew }: { isNew: boolean },
  ): void {
    if (modelsProblem || (isNew && !model)) return this.forget();
    const before = this.recall();
    const defaults = isNew
      ? { model, thinkingLevel }
      : { model: before?.model, thinkingLevel: before?.thinkingLevel ?? "off" };
    const description = {
      models,
      ...defaults,
      commands: commands.filter(({ sourceInfo }) => sourceInfo.scope !== "project"),
    };
    if (JSON.stringify(description) === JSON.stringify(before)) return;
    const extensions = Object.fromEntries(resources.extensions.map((path) => [path, stampAt(path)]));
    const text = JSON.stringify({ stamp: this.#stamp, extensions, description } satisfies Stored);
    Promise.try(writeAtomically, this.#path, text).catch(logFailure("keep pi's description"));
  }

  forget(): void {
    Promise.try(ifExists, () => Deno.removeSync(this.#path)).catch(logFailure("forget pi's description"));
  }
}
