/** Whole folders, for tests of checkpoints. */
import { readdirSync } from "node:fs";
import { join } from "node:path";
import { sha256 } from "../../src/base/disk.ts";
import { calls, type Reply } from "../../tasks/scripted_model.ts";
import type { EditorOptions } from "./editor.ts";
import type { World } from "./world.ts";

export const UNASKED: EditorOptions = { args: ["--permission-mode", "full-access"] };

export const shell = (command: string): Reply => calls("bash", { command });

/** By path, all that an undo has to bring back. Git's own folders are left out unless `folder` is one. */
export function treeOf(folder: string, prefix = ""): Record<string, string> {
  const tree: Record<string, string> = {};
  for (const entry of readdirSync(folder, { withFileTypes: true })) {
    const [path, name] = [join(folder, entry.name), prefix + entry.name];
    if (entry.name === ".git") continue;
    if (entry.isSymbolicLink()) tree[name] = `link to ${Deno.readLinkSync(path)}`;
    else if (entry.isDirectory()) Object.assign(tree, { [name]: "folder" }, treeOf(path, `${name}/`));
    else {
      const bytes = Deno.readFileSync(path);
      const content = bytes.length > 200 ? sha256(bytes) : String.fromCharCode(...bytes);
      tree[name] = `${Deno.statSync(path).mode! & 0o100 ? "program" : "file"} ${content}`;
    }
  }
  return tree;
}

export async function commitAll(world: World, folder = "."): Promise<void> {
  for (const args of [["init"], ["add", "-A"], ["commit", "-m", "First"]]) await world.git("-C", folder, ...args);
}
