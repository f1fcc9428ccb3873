/** The parts of pi that it loads by a path that it works out: workers, wasm and logins. The build must not cut them off. */
import assert from "node:assert/strict";
import { Buffer } from "node:buffer";
import { crc32, deflateSync } from "node:zlib";
import { calls } from "../../tasks/scripted_model.ts";
import { scenario } from "../support/world.ts";

function greyPng(width, height) {
  const word = (value) => Buffer.from(value.toString(16).padStart(8, "0"), "hex");
  const chunk = (name, data) => {
    const body = Buffer.concat([Buffer.from(name), data]);
    return Buffer.concat([word(data.length), body, word(crc32(body))]);
  };
  return Buffer.concat([
    Buffer.from("89504e470d0a1a0a", "hex"),
    chunk("IHDR", Buffer.concat([word(width), word(height), Buffer.of(8, 0, 0, 0, 0)])),
    chunk("IDAT", deflateSync(Buffer.alloc((width + 1) * height))),
    chunk("IEND", Buffer.of()),
  ]);
}

scenario("a wide picture is scaled down", { files: { "wide.png": greyPng(4000, 10) } }, async (world) => {
  world.model.says(calls("read", { path: "wide.png" }));
  await (await world.open()).prompt("Look");
  assert.match(world.modelSaw(), /2000x5[^]*data:image/);
});

scenario("codemode runs a script that calls a tool", {
  files: { "a.txt": "alpha" },
  settings: { defaultTools: ["read", "codemode"] },
}, async (world) => {
  world.model.says(calls("codemode", { code: 'return (await tools.read({ path: "a.txt" })).toUpperCase();' }));
  await (await world.open()).prompt("Go");
  assert.match(JSON.stringify(world.model.requests.at(-1).messages.at(-1)), /ALPHA/);
});

scenario("an account's login is loaded, and pi by its path is the one that runs", {
  extensions: {
    probe: `(pi) => pi.registerCommand("probe", { handler: async (_, { ui, modelRegistry }) => {
      const { SessionManager } = await import("@earendil-works/pi-coding-agent");
      const byPath = await import(process.argv[1].replace(/pier.js$/, "index.js"));
      const { oauth } = modelRegistry.getProvider("anthropic").auth;
      const { apiKey } = await oauth.toAuth({ type: "oauth", access: "token", refresh: "", expires: 9e12 });
      ui.notify(apiKey + " " + (byPath.SessionManager === SessionManager));
    } })`,
  },
}, async (world) => {
  assert.match(await (await world.open()).ask("/probe"), /token true/);
});
