/** The manifest as a feature. Invariant: without the user's saved yes, a project's manifest is not even read. @module */
import { dirname, join, resolve } from "node:path";
import { expandHome, stat, statePath } from "../../base/disk.ts";
import { plural } from "../../base/text.ts";
import type { Needs } from "../../session/context.ts";
import type { Feature, LaunchNeeds } from "../../session/feature.ts";
import type { Turn, TurnKind } from "../../session/turn/turn.ts";
import type { Composed } from "./compose.ts";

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
    const usual = given ? undefined : [this.#projectFile, statePath("config.yaml")].find(usable);
    const file = typeof given === "string" ? resolve(project, expandHome(given)) : usual;
    this.#usesProjectFile = false;
    if (!file && !given) return this.#composed = undefined;

    const { checkManifest, compose, readManifest } = await import("./compose.ts");
    const manifest = file ? readManifest(file) : checkManifest(given, "in _meta.piAcp.manifest");
    this.#composed = await compose(manifest, { project, base: file ? dirname(file) : project, folders });
    this.#usesProjectFile = file === this.#projectFile;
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
