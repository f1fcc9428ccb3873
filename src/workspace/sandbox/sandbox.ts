/**
 * The process's one sandbox: whether there is one, and the script that runs a command in it.
 * Invariant: it counts as there only once a command has really run in it. @module
 */
import { join } from "node:path";
import { programFolders } from "../../base/environment.ts";
import { remove, shortTemporaryFolder, tryStat } from "../../base/disk.ts";
import { messageOf, unlessThrown } from "../../base/failure.ts";
import type { Runtime } from "./runtime.ts";

/** Why there is none, and how to get one. */
export interface Lack {
  problem: string;
  remedy?: string;
}

const PROGRAMS: Partial<Record<typeof Deno.build.os, string[]>> = {
  linux: ["bash", "bwrap", "socat"],
  darwin: ["bash", "sandbox-exec"],
};
const INSTALL = 'Install bubblewrap and socat, as with "sudo apt install bubblewrap socat"';
const NAMESPACES = "Let bwrap make user namespaces. On Ubuntu 24.04 and later, that takes an AppArmor profile for it";

export class Sandbox {
  #started?: Promise<Runtime | Lack>;
  #folder?: string;

  constructor(private readonly setting: "auto" | "off") {}

  get isOff(): boolean {
    return this.setting === "off";
  }

  /** What can be told at once, without loading or running anything. */
  get evidentLack(): Lack | undefined {
    if (this.isOff) return { problem: "it is switched off", remedy: "Start Pier with --sandbox auto" };
    const missing = PROGRAMS[Deno.build.os]?.filter((name) => !findProgram(name));
    if (!missing) return { problem: "there is none for this system", remedy: "Run Pier inside WSL 2" };
    return missing.length > 0 ? { problem: `${missing.join(" and ")} cannot be found`, remedy: INSTALL } : undefined;
  }

  /** Holds the proxy's socket, whose path has to be short, and each session's temporary folder. */
  get folder(): string {
    return this.#folder ??= shortTemporaryFolder("pier-");
  }

  start(): Promise<Runtime | Lack> {
    return this.#started ??= this.#probe();
  }

  /** What a background command still uses stays. */
  close(): void {
    if (!this.#folder) return;
    remove(join(this.#folder, "proxy"));
    unlessThrown(() => Deno.removeSync(this.folder));
  }

  async #probe(): Promise<Runtime | Lack> {
    const lack = this.evidentLack;
    if (lack) return lack;
    try {
      const { Runtime } = await import("./runtime.ts");
      const [bash = "", bwrap, socat] = ["bash", "bwrap", "socat"].map(findProgram);
      return await Runtime.start({ bash, bwrap, socat }, this.folder);
    } catch (error) {
      return {
        problem: `it does not start: ${messageOf(error)}`,
        remedy: Deno.build.os === "linux" ? NAMESPACES : undefined,
      };
    }
  }
}

function findProgram(name: string): string | undefined {
  return programFolders().map((folder) => join(folder, name)).find((path) => tryStat(path)?.isFile);
}
