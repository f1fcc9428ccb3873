/** Small clients on the real Kotlin and Python SDKs. Each has a turn with a diff, a question, a cancel, an error and a load. */
import assert from "node:assert/strict";
import { join } from "node:path";
import { calls } from "../tasks/scripted_model.ts";
import { edit } from "../tests/support/samples.ts";
import { COMMAND, scenario } from "../tests/support/world.ts";
import { KOTLIN_RELEASES, sdkPath } from "./sdks.js";

const CLIENTS = [
  ...KOTLIN_RELEASES.map((release) => {
    const classPath = ["classes", "dependency/*"].map((part) => sdkPath(release, part)).join(":");
    return {
      name: `Kotlin SDK ${release}`,
      needs: "mvn",
      command: "java",
      args: ["-cp", classPath, "ClientKt", COMMAND],
    };
  }),
  ...["1", "2"].map((version) => {
    const args = [join(import.meta.dirname, "python_client.py"), COMMAND, version];
    return { name: `Python SDK on v${version}`, needs: "python3", command: sdkPath("python", "bin", "python"), args };
  }),
];

for (const { name, needs, command, args } of CLIENTS) {
  scenario(name, { needs, files: { a: "one\n" } }, async (world) => {
    world.model.says(edit("a", "one", "two"), calls("bash", { command: "touch allowed" }), { text: "Done" });
    world.model.says(calls("bash", { command: "touch never" }), { error: { status: 429, message: "Slow down" } });
    const { code, stdout, stderr } = await world.run(args, { command });
    assert.equal(code, 0, stdout + stderr);
    // An SDK hands over updates and questions on different threads, so their order varies.
    assert.deepEqual(
      // The command's card shows the empty file that it made, as each version does that.
      stdout.replace("END_TURN", "end_turn").replace(
        /^diff: (diff --git .*allowed\n[^]*?100644\n*)?$/m,
        "diff: allowed",
      ).replace(/\n+/g, "\n").trim().split("\n").sort(),
      [
        "diff: two",
        "diff: allowed",
        "question: touch allowed",
        "stop: end_turn",
        "question: touch never",
        "withdrawn",
        "error: The provider answered 429: Slow down. Wait and try again, or choose another model.",
        ...["Edit", "Wait", "Fail"].map((prompt) => `replayed: ${prompt}`),
      ].sort(),
    );
    assert.deepEqual(["allowed", "never"].map((path) => world.exists(path)), [true, false]);
  });
}
