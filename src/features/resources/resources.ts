/** The manifest as a feature. Invariant: without the user's saved yes, a project's manifest is not even read. @module */
import { dirname, join, resolve } from "node:path";
import { expandHome, stat, statePath } from "../../base/disk.ts";
import { resourceSummary } from "../commands/status.ts";
import type { Feature, LaunchNeeds } from "../../session/feature.ts";
import type { Session } from "../../session/session.ts";
import type { Composed } from "./compose.ts";

export class Resources implements Feature {
  readonly #session: Session;
  #composed?: Composed;
  #summaryDue = false;

  constructor(session: Session) {
    this.#session = session;
  }

  needsTrust(): boolean {
    const { place: { setup }, host } = this.#session;
    return !setup.extras.manifest && Boolean(stat(this.#projectFile)) &&
      host.catalog.folders.savedTrust(setup.cwd) !== false && !this.#usesProjectFile;
  }

  async setUp(): Promise<LaunchNeeds | undefined> {
    const session = this.#session;
    if (session.parent) return { args: (this.#composed = session.root.feature(Resources).#composed)?.args };
    const { cwd: project, extras: { manifest: given } } = session.place.setup;
    const { folders } = session.host.catalog;
    const file = typeof given === "string"
      ? resolve(project, expandHome(given))
      : given
      ? undefined
      : [this.#projectFile, statePath("config.yaml")].find((path) =>
        stat(path) && (path !== this.#projectFile || folders.savedTrust(project))
      );
    this.#usesProjectFile = false;
    if (!file && !given) return this.#composed = undefined;

    const { checkManifest, compose, readManifest } = await import("./compose.ts");
    const manifest = file ? readManifest(file) : checkManifest(given, "in _meta.piAcp.manifest");
    this.#composed = await compose(manifest, { project, base: file ? dirname(file) : project, folders });
    this.#usesProjectFile = file === this.#projectFile;
    this.#summaryDue = manifest.diagnostics;
    for (const { id, problem } of this.#composed.problems) {
      session.notify("warning", `The manifest's root "${id}" did not load in full`, problem);
    }
    return { args: this.#composed.args, scratch: manifest.mode === "none" };
  }

  loadout: Feature["loadout"] = () => ({ contextFiles: this.#composed?.contextFiles });

  beforeTurn(): void {
    if (this.#summaryDue) this.#session.notify("info", `Resources: ${resourceSummary(this.#session)}`);
    this.#summaryDue = false;
  }

  #usesProjectFile = false;

  get #projectFile(): string {
    return join(this.#session.place.setup.cwd, ".pi-acp.yaml");
  }
}
