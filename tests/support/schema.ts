/** Checks the frames that Pier sends against the SDK's JSON schemas. */
import { Ajv2020 } from "ajv/dist/2020.js";
import type { Format } from "ajv";
import { fullFormats } from "ajv-formats/dist/formats.js";
import v1 from "@agentclientprotocol/sdk/schema/v1/schema.unstable.json" with { type: "json" };
import v2 from "@agentclientprotocol/sdk/schema/v2/schema.unstable.json" with { type: "json" };
import type { Frame, Json } from "./connection.ts";

export type Version = 1 | 2;

const SCHEMAS: Record<Version, { $defs: Record<string, Json> }> = { 1: v1, 2: v2 };
/** Air's own updates, which no schema describes. */
const AIR_UPDATE = /^(subagent_spawned|subagent_state_update|async_task_\w+)$/;

const wholeUpTo = (bits: number): Format => ({
  type: "number",
  validate: (value: number) => Number.isInteger(value) && value >= 0 && value < 2 ** bits,
});

const ajv = new Ajv2020({
  strict: false,
  formats: { ...fullFormats, uint16: wholeUpTo(16), uint32: wholeUpTo(32), uint64: wholeUpTo(53) },
  code: { optimize: false },
  inlineRefs: false,
  validateSchema: false,
});
for (const [version, { $defs }] of Object.entries(SCHEMAS)) ajv.addSchema({ $defs }, `v${version}`);

const names = new Map<string, string | undefined>();
function definitionOf(version: Version, method: string | undefined, kind: string): string | undefined {
  const key = `${version} ${method} ${kind}`;
  if (!names.has(key)) {
    const found = Object.entries(SCHEMAS[version].$defs).find(([name, definition]) =>
      definition["x-method"] === method && name.endsWith(kind)
    );
    names.set(key, found?.[0]);
  }
  return names.get(key);
}

/** Returns what is wrong with a frame, if anything. `answers` is the method of the request that it answers. */
export function frameProblem(
  frame: Frame,
  { version, air, answers }: { version: Version; air?: boolean; answers?: string },
): string | undefined {
  if (frame.jsonrpc !== "2.0") return "it is not JSON-RPC 2.0";
  if (!air && JSON.stringify(frame).includes('"jetbrains":')) return "it has an Air key";
  if (frame.method === "$/cancelRequest") return undefined; // The name that JetBrains' SDK knows.
  if (frame.error && !/^[^\n]+$/.test(frame.error.message)) return "its error message is not one line";
  const update = frame.params?.update as { sessionUpdate?: string } | undefined;
  if (air && version === 1 && AIR_UPDATE.test(update?.sessionUpdate ?? "")) return undefined;
  const kind = frame.method ? ("id" in frame ? "Request" : "Notification") : "Response";
  const name = frame.error ? "Error" : definitionOf(version, frame.method ?? answers, kind);
  if (!name) return !frame.method || frame.method.startsWith("_") ? undefined : "its method is not in this version";
  const validate = ajv.getSchema(`v${version}#/$defs/${name}`)!;
  return validate(frame.error ?? frame.params ?? frame.result) ? undefined : ajv.errorsText(validate.errors!.slice(-3));
}
