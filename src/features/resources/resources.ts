/** The manifest as a feature. Invariant: without the user's saved yes, a project's manifest is not even read. @module */
import { dirname, join, resolve } from "node:path";
import { expandHome, stat, statePath } from "../../base/disk.ts";
import { plural } from "../../base/text.ts";
import { Rule, RULE_KINDS, VERDICTS } from "../../permissions/rules.ts";
import type { Needs } from "../../session/context.ts";
import type { Feature, LaunchNeeds } from "../../session/feature.ts";
import type { Turn, TurnKind } from "../../session/turn/turn.ts";
import type { Composed } from "./compose.ts";
import type { Manifest } from "./manifest.ts";

const GIVEN = "_meta.piAcp.manifest";

export class Resources implements Feature {
  #composed?: Composed;
  #summaryDue = false;
  #usesProjectFile = false;

  constructor(
    private readonly needs: Needs<"folders" | "out" | "pi" | "workplace">,
    private readonly parent?: Resources,
  ) {}

  needsTrust(): boolean {
    const { workplace: { setup }, folders } = this.needs;
    return !setup.extras.manifest && Boolean(stat(this.#projectFile)) &&
      folders.savedTrust(setup.cwd) !== false && !this.#usesProjectFile;
  }

  async setUp(): Promise<LaunchNeeds | undefined> {
    const { folders, out, workplace } = this.needs;
    if (this.parent) {
      this.#composed = this.parent.#composed;
      return { args: this.#composed?.args };
    }
    const { cwd: project, extras: { manifest: given } } = workplace.setup;
    const usable = (path: string): unknown => stat(path) && (path !== this.#projectFile || folders.savedTrust(project));
    const files = [this.#projectFile, statePath("config.yaml")].filter(usable);
    if (typeof given === "string") files.unshift(resolve(project, expandHome(given)));
    const loaded: { file?: string; manifest: Manifest }[] = [];
    if (given || files.length > 0) {
      const { checkManifest, readManifest } = await import("./manifest.ts");
      if (given && typeof given !== "string") loaded.push({ manifest: checkManifest(given, `in ${GIVEN}`) });
      loaded.push(...files.map((file) => ({ file, manifest: readManifest(file) })));
    }
    // The rules of all apply, and the rest of the first that has any.
    workplace.rules = loaded.flatMap(({ file, manifest }) => rulesOf(manifest, file ?? GIVEN, project));
    this.#usesProjectFile = files.includes(this.#projectFile);
    const { file, manifest } = loaded.find(({ manifest }) => !manifest.hasOnlyRules) ?? {};
    if (!manifest) return this.#composed = undefined;

    const { compose } = await import("./compose.ts");
    this.#composed = await compose(manifest, { project, base: file ? dirname(file) : project, folders });
    this.#summaryDue = manifest.diagnostics;
    for (const { id, problem } of this.#composed.problems) {
      out.notify("warning", `The manifest's root "${id}" did not load in full`, problem);
    }
    return { args: this.#composed.args, scratch: manifest.mode === "none" };
  }

  loadout: Feature["loadout"] = () => ({ contextFiles: this.#composed?.contextFiles });

  beforeTurn(_turn: Turn, kind: TurnKind): void {
    if (kind !== "prompt" || !this.#summaryDue) return;
    this.needs.out.notify("info", `Resources: ${this.summary()}`);
    this.#summaryDue = false;
  }

  summary(): string {
    const { contextFiles, skills, prompts, extensions } = this.needs.pi.info.resources;
    return [
      plural(contextFiles.length + (this.#composed?.contextFiles.length ?? 0), "context file"),
      plural(skills.length, "skill"),
      plural(prompts.length, "prompt template"),
      plural(extensions.length, "extension"),
    ].join(", ");
  }

  get #projectFile(): string {
    return join(this.needs.workplace.project, ".pi-acp.yaml");
  }
}

function rulesOf({ permissions }: Manifest, source: string, project: string): Rule[] {
  return VERDICTS.flatMap((verdict) =>
    (permissions?.[verdict] ?? []).flatMap((given) =>
      RULE_KINDS.flatMap((kind) =>
        given[kind] === undefined ? [] : new Rule(verdict, kind, given[kind], source, project)
      )
    )
  );
}
