/** The files that a patch may touch. The IDE picks a grammar by a single line, so this reads every line in both. @module */

const ENVELOPE = /^\s*\*\*\* (?:(?:Add|Update|Delete) File|Move to):\s*(.+)$/i;
const GIT_NAME = /^\s*(?:---|\+\+\+|(?:rename|copy) (?:from|to)) (.+)$/;
const GIT_HEADER = /^\s*diff --git (.+)$/;
const ESCAPES = new Map(Object.entries({ n: "\n", t: "\t", r: "\r" }));

export function patchPaths(patch: string): string[] {
  const names = patch.split(/\r\n?|\n/).flatMap((line) => {
    const plain = line.match(ENVELOPE)?.[1];
    if (plain) return [plain.trim()];
    const header = line.match(GIT_HEADER)?.[1];
    const inGit = header
      ? header.split(/ (?="?b\/)/).flatMap((half) => half === header ? half.split(" ") : half)
      : line.match(GIT_NAME)?.slice(1);
    const named = (inGit ?? []).map((name) => unquoted(name.split("\t")[0].trim()));
    return named.filter((name) => name !== "/dev/null").map((name) => name.replace(/^[ab]\//, ""));
  });
  return [...new Set(names)].filter(Boolean);
}

/** Git quotes a name in C's way, with each byte beyond ASCII in octal. */
function unquoted(name: string): string {
  if (!/^".*"$/.test(name)) return name;
  return name.slice(1, -1).replace(/((?:\\[0-7]{3})+)|\\(.)/g, (_match, octal?: string, character = "") => {
    if (!octal) return ESCAPES.get(character) ?? character;
    return new TextDecoder().decode(Uint8Array.from(octal.split("\\").slice(1), (digits) => parseInt(digits, 8)));
  });
}
