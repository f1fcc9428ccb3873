/** Gathers the licences of the packages whose code is in the payload. @module */
import { join } from "node:path";
import { ifExists, listDir, readJson } from "../src/base/disk.ts";

export const LICENCES_FILE = "THIRD_PARTY_LICENSES.md";

interface Manifest {
  name: string;
  version: string;
  license?: string;
  author?: string | { name: string };
  dependencies?: Record<string, string>;
}

/** pi's bundle does not say what it holds, so all that a package depends on is counted in. */
export function licencesOf(packageFolders: string[]): string {
  const sections = new Map<string, string>();
  const visit = (folder: string): void => {
    const manifest = readJson<Manifest>(join(folder, "package.json"))!;
    const { name, version, license = "see below", author, dependencies = {} } = manifest;
    const title = `${name} ${version}`;
    if (sections.has(title)) return;
    const texts = listDir(folder).filter((entry) => entry.isFile && /^(licen[cs]e|copying|notice)/i.test(entry.name))
      .map((entry) => `\n${Deno.readTextFileSync(join(folder, entry.name)).trim().replace(/^(?=.)/gm, "    ")}\n`);
    const credit = author ? `, by ${typeof author === "string" ? author : author.name}` : "";
    sections.set(title, `## ${title}\n\nLicence: ${license}${credit}\n${texts.join("")}`);
    for (const dependency of Object.keys(dependencies)) {
      const beside = ifExists(() => Deno.realPathSync(join(folder.slice(0, -name.length), dependency)));
      if (beside) visit(beside);
    }
  };
  packageFolders.forEach(visit);
  const deno =
    `## Deno ${Deno.version.deno}\n\nLicence: MIT, copyright the Deno authors. The binary holds its runtime, ` +
    "with V8 (BSD-3-Clause).\n";
  return ["# Third-party licences\n", deno, ...[...sections.values()].sort()].join("\n");
}
