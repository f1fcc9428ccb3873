/** `deno task bench [part…]` prints the tables of docs/benchmarks.md. */
import { adapter } from "./adapter.js";
import { checkpoints } from "./checkpoints.js";
import { rivals } from "./contenders.js";
import { features } from "./features.js";
import { history } from "./history.js";
import { requests } from "./requests.js";
import { sandbox } from "./sandbox.js";
import { start } from "./start.js";
import { turns } from "./turns.js";

const PARTS = {
  start: async () => start(await rivals()),
  turns: async () => turns(await rivals()),
  history: async () => history(await rivals()),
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
