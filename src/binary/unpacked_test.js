import assert from "node:assert/strict";
import { readdirSync } from "node:fs";
import { join } from "node:path";
import { RUNTIME_FILE } from "../base/self.ts";

const MODULES = ["unpacked.ts", "archive.ts"].map((name) => JSON.stringify(new URL(name, import.meta.url)));
/** Unpacks the version that it is given, reads all of it, says where it lies, and stays until its input ends. */
const START = `const [{ unpacked }, { pack }] = [await import(${MODULES[0]}), await import(${MODULES[1]})];
  const files = Array.from({ length: 200 }, (_, n) => ({ path: "app/" + n, bytes: new Uint8Array(9000).fill(n), mode: 0o644 }));
  const folder = unpacked(Deno.args[0], () => pack(files), Deno.args[1]);
  const isWhole = files.every(({ path }, n) => Deno.readFileSync(folder + "/node_modules/" + path)[8999] === n);
  console.log(isWhole ? folder : "torn");
  await new Response(Deno.stdin.readable).text();`;

Deno.test("starts at once share one whole folder, which goes when nothing runs from it", async () => {
  const home = Deno.makeTempDirSync();
  using _cleanUp = { [Symbol.dispose]: () => Deno.removeSync(home, { recursive: true }) };
  const binary = join(home, "binary");
  Deno.writeTextFileSync(binary, "The program");
  const start = async (id) => {
    const options = { env: { HOME: home, USERPROFILE: home }, stdin: "piped", stdout: "piped" };
    const child = new Deno.Command(Deno.execPath(), { ...options, args: ["eval", "--no-config", START, id, binary] })
      .spawn();
    let folder = "";
    for await (const text of child.stdout.pipeThrough(new TextDecoderStream())) {
      if ((folder += text).endsWith("\n")) break;
    }
    return { folder: join(folder.trim()), end: () => child.stdin.close().then(() => child.status) };
  };
  const versions = join(home, ".pi-acp", "runtime");
  const kept = () => readdirSync(versions).filter((name) => !name.endsWith(".lock")).sort();

  const old = await Promise.all(["old", "old", "old", "old"].map((id) => start(id)));
  assert.deepEqual([...new Set(old.map(({ folder }) => folder))], [join(versions, "old")]);
  assert.equal(Deno.readTextFileSync(join(versions, "old", RUNTIME_FILE)), "The program");
  await (await start("new")).end();
  assert.deepEqual(kept(), ["new", "old"]);
  await Promise.all(old.map(({ end }) => end()));
  await (await start("new")).end();
  assert.deepEqual(kept(), ["new"]);

  Deno.removeSync(join(home, ".pi-acp"), { recursive: true });
  Deno.writeTextFileSync(join(home, ".pi-acp"), "A file in its place");
  const homeless = await start("new");
  await homeless.end();
  assert.equal(homeless.folder, join(home, ".pier-acp", "new"));
});
