/** Checks the entry that `pack` wrote against a copy of the ACP registry's `agent.schema.json`. @module */
import { join } from "node:path";
import { Ajv } from "ajv";
import { Failure } from "../src/base/failure.ts";
import { NAME } from "../src/base/self.ts";
import { RELEASE, runTask } from "./release.ts";

await runTask(() => {
  const entry = join(RELEASE, "registry", NAME, "agent.json");
  const [schema, agent] = [Deno.args[0], entry].map((path) => JSON.parse(Deno.readTextFileSync(path)));
  const ajv = new Ajv({ strict: false, allErrors: true, formats: { uri: (text: string) => URL.canParse(text) } });
  if (!ajv.validate(schema, agent)) throw new Failure("invalid", `${entry} does not fit: ${ajv.errorsText()}`);
  console.log(`${entry} fits the schema`);
});
