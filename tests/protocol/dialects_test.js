/** One set of conversations, in each dialect, live and replayed: an editor must end up showing the same. */
import assert from "node:assert/strict";
import { join } from "node:path";
import { applyPatch } from "diff";
import { calls } from "../../tasks/scripted_model.ts";
import { air, airOf, NOTICES, V2, ZED } from "../support/editor.ts";
import { PNG } from "../support/samples.ts";
import { scenario } from "../support/world.ts";

const DIALECTS = {
  v1: { capabilities: { ...ZED.capabilities, ...NOTICES.capabilities } },
  v2: V2,
  air: air(["diffPatch", "sessionFailure", "asyncTasks"], NOTICES),
};
const ASIDE =
  `(pi) => pi.on("agent_end", () => pi.sendMessage({ customType: "note", content: "Seen", display: true }, { triggerTurn: false }))`;

const CONVERSATION = [
  [["Look", { type: "image", data: PNG, mimeType: "image/png" }], {
    thinking: "Hm",
    text: ["Read", "ing"],
    ...calls("read", { path: "p.png" }, "same"),
  }, calls("read", { path: "nope" }, "same")],
  [
    "/ship it",
    calls("edit", { path: "a.txt", edits: [{ oldText: "two", newText: "2" }] }, "edit"),
    calls("write", { path: "b.txt", content: "b\n" }, "write"),
  ],
  [
    ["Run", { type: "resource_link", name: "a", uri: "file:///a" }],
    calls("bash", { command: "echo out; exit 3" }, "run"),
    calls("bash", { command: "true" }, "quiet"),
  ],
  ["!echo mine"],
  ["/compact"],
  ["Bye"],
];

/** Each dialect writes a diff in its own way, so it is compared by what it makes of the file. */
function outcomeOf(diff) {
  const patch = diff.patch?.text ?? airOf(diff)?.diffPatch.text;
  return patch ? applyPatch(patch.includes("/dev/null") ? "" : "one\ntwo\n", patch) : diff.newText;
}

function shown({ transcript }) {
  return transcript.map(({ role, id, text, title, kind, status, locations, output, exitCode, diffs, content }) => (
    {
      role,
      id,
      text,
      title,
      kind,
      status,
      locations,
      output,
      exitCode,
      diffs: diffs?.map(outcomeOf),
      images: content?.filter((block) => block.content?.type === "image").length,
    }
  ));
}

scenario("v1, v2 and Air show the same transcript, live and replayed", {
  extensions: { aside: ASIDE },
  settings: { compaction: { keepRecentTokens: 1 } },
}, async (world) => {
  world.write(join(world.agentDir, "prompts", "ship.md"), "Ship $1 now");
  world.write("p.png", Uint8Array.fromBase64(PNG));
  const withoutUser = (items) => items.filter(({ role }) => role !== "user");
  const timeless = (items) => JSON.parse(JSON.stringify(items).replace(/-\d{13}(-\d)?/g, ""));
  let reference;
  for (const options of Object.values(DIALECTS)) {
    world.write("a.txt", "one\ntwo\n");
    await world.run(["-f", "b.txt"], { command: "rm" });
    const live = await world.open(options);
    for (const [prompt, ...replies] of CONVERSATION) {
      world.model.says(...replies);
      await live.prompt(prompt);
    }
    await live.editor.end();
    for (const other of Object.values(DIALECTS)) {
      const replayed = await (await world.connect(other)).load(live.id);
      await replayed.editor.end();
      assert.deepEqual(withoutUser(shown(replayed)), withoutUser(shown(live)));
      if (options === V2) assert.deepEqual(shown(replayed), shown(live).filter(({ id }) => !id.startsWith("local-")));
      assert.deepEqual(timeless(shown(replayed)), reference ??= timeless(shown(replayed)));
    }
  }
  assert.deepEqual(reference.filter(({ role }) => role === "user").map(({ text }) => text), [
    "Look[image image/png]",
    "/ship it",
    "Run[resource_link a]",
    "Bye",
  ]);
  assert.deepEqual(reference.flatMap(({ diffs }) => diffs ?? []), ["one\n2\n", "b\n"]);
  assert.deepEqual([...new Set(reference.map(({ role }) => role))], ["user", "thought", "agent", "tool", "compaction"]);
});
