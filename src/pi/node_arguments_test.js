import assert from "node:assert/strict";
import { isPlainlyNode, nodeCommandOf } from "./node_arguments.ts";

Deno.test("pi's command lines are not taken for Node's", () => {
  for (const line of ["--mode json -p Hi", "-p --no-session Hi", "-e ext.ts --mode rpc", "--list-models", "-p"]) {
    assert.equal(nodeCommandOf(line.split(" ")), undefined, line);
  }
  assert.deepEqual(["install", "--trace", "pi", "worker.js", "-e"].map((word) => isPlainlyNode([word])), [
    false,
    false,
    false,
    true,
    true,
  ]);
});

Deno.test("Node's options end at the script", () => {
  const { preloads, script, args, options } = nodeCommandOf("--no-warnings -r a --import=b worker --mode x".split(" "));
  assert.deepEqual([preloads, script, args], [[["require", "a"], ["import", "b"]], "worker", ["--mode", "x"]]);
  assert.deepEqual(options, ["--no-warnings", "-r", "a", "--import=b"]);
});
