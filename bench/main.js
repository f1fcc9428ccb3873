/** `deno task bench [part…]` prints the tables of docs/benchmarks.md. */
import { adapter } from "./adapter.js";
import { checkpoints } from "./checkpoints.js";
import { piAcp } from "./contenders.js";
import { features } from "./features.js";
import { history } from "./history.js";
import { requests } from "./requests.js";
import { sandbox } from "./sandbox.js";
import { turns } from "./turns.js";

const PARTS = {
  turns: async () => turns(await piAcp()),
  history: async () => history(await piAcp()),
  features,
  checkpoints,
  sandbox,
  adapter,
  requests,
};

if (Deno.build.os !== "linux") throw new Error("The benchmark reads /proc, so it runs only on Linux");
for (const name of Deno.args.length > 0 ? Deno.args : Object.keys(PARTS)) {
  if (!(name in PARTS)) throw new Error(`Cannot run "${name}": choose from ${Object.keys(PARTS).join(", ")}`);
  await PARTS[name]();
}
Deno.exit();
