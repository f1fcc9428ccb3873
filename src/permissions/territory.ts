/** Where a session may read and edit without leaving its own ground. @module */
import { basename, dirname, join } from "node:path";
import type { Description } from "../channel/protocol.ts";
import { isWithin, realPath, type Roots } from "../workspace/roots.ts";

export interface Target {
  path: string;
  readable: boolean;
  editable: boolean;
}

const OVERFLOW_LOG = /^pi-(bash|powershell|output|mcp|codemode)-[\w-]+\.\w+$/;

export class Territory {
  constructor(readonly roots: Roots, readonly pi: Pick<Description, "packageDir" | "resources">) {}

  /** Each loaded skill's folder, or just its file when it has no folder of its own. */
  get skills(): string[] {
    return this.pi.resources.skills.map((file) => basename(file) === "SKILL.md" ? dirname(file) : file);
  }

  locate(path: string): Target {
    return { path, readable: this.isReadable(path), editable: this.roots.allowsEdit(path) };
  }

  /** Inside the roots, or one of the files that pi itself points the model to. */
  isReadable(path: string): boolean {
    if (this.roots.contains(path)) return true;
    const real = realPath(path);
    const docs = ["README.md", "docs", "examples"].map((name) => join(this.pi.packageDir, name));
    return [...docs, ...this.skills].some((folder) => isWithin(realPath(folder), real)) ||
      (OVERFLOW_LOG.test(basename(real)) && dirname(real) === realPath(process.getBuiltinModule("node:os").tmpdir()));
  }
}
