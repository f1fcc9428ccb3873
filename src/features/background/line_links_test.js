import assert from "node:assert/strict";
import { dirname } from "node:path";
import { Roots } from "../../workspace/roots.ts";
import { withLinks } from "./line_links.ts";

const linked = (text) => withLinks(text, new Roots(dirname(import.meta.dirname)), "src/features/");
const LIST = new URL("../list.ts", import.meta.url);

Deno.test("a place is linked however a model writes it, and nothing else is", () => {
  for (
    const [text, expected] of [
      ["`list.ts:3:5`", `[\`list.ts:3:5\`](<${LIST}#L3:3>)`],
      ["`list.ts`:3", `[\`list.ts:3\`](<${LIST}#L3:3>)`],
      ["`list.ts:3,9`", `[\`list.ts:3,9\`](<${LIST}#L3:3>)`],
      ['("list.ts:3-4").', `("[\`list.ts:3-4\`](<${LIST}#L3:4>)").`],
      ["**src/features/list.ts:3**", `**[\`src/features/list.ts:3\`](<${LIST}#L3:3>)**`],
    ]
  ) assert.equal(linked(text), expected);
  for (const text of ["gone.ts:3 at 10:30", "[list.ts:3](x)", "```\nlist.ts:3\n```", "`see list.ts:3 now`"]) {
    assert.equal(linked(text), text);
  }
});
