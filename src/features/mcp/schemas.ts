/** Makes a tool's schema one that the SDK and every provider accept: a plain object at its root. @module */
import type { Input } from "../../channel/protocol.ts";

type FlatSchema = Input & { properties: Input; required?: string[] };

const COMBINATORS = ["anyOf", "oneOf", "allOf"];
/** Some providers refuse these at the root. The server still checks each call against its own schema. */
const DROPPED = new Set([...COMBINATORS, "$schema", "$ref", "not", "enum", "const", "if", "then", "else"]);
const REFERENCE_TO_BRANCH = /(?<="\$ref":"#\/)(anyOf|oneOf|allOf)\/(\d+)/g;

/** Mends a `tools/list` result before the SDK sees it, since one odd schema would fail the whole list. */
export function mendTools(result: unknown): void {
  const { tools } = Object(result);
  for (const tool of Array.isArray(tools) ? tools.filter(isObject) : []) {
    for (const key of Object.keys(tool)) if (tool[key] === null) delete tool[key];
    const root = withoutNulls(tool.inputSchema) as Input;
    tool.inputSchema = withBranchesKept(flattened(root, root, new Set()), root);
    if (Object(tool.outputSchema).type !== "object") delete tool.outputSchema;
  }
}

/** Offers the properties of every alternative, and requires those that all of them do. */
function flattened(given: unknown, root: Input, visited: Set<unknown>): FlatSchema {
  // Each part counts once, since references may form a circle.
  const schema = isObject(given) && !visited.has(given) ? given : {};
  visited.add(given);
  const partsOf = (list: unknown) => (Array.isArray(list) ? list : []).map((part) => flattened(part, root, visited));
  const referred = typeof schema.$ref === "string" && schema.$ref.startsWith("#/")
    ? [schema.$ref.split("/").slice(1).reduce<unknown>((outer, key) => Object(outer)[key], root)]
    : [];
  const own = {
    properties: isObject(schema.properties) ? schema.properties : {},
    required: stringsIn(schema.required),
  };
  const musts = [own, ...partsOf(schema.allOf), ...partsOf(referred)];
  const choices = [...partsOf(schema.anyOf), ...partsOf(schema.oneOf)];

  const offered = [...musts, ...choices].flatMap(({ properties }) => Object.entries(properties));
  const variants = [...Map.groupBy(offered, ([name]) => name)];
  const properties = Object.fromEntries(variants.map(([name, all]) => [name, anyOf(all.map(([, one]) => one))]));
  const isAlwaysRequired = (name: string): boolean => choices.every(({ required }) => required?.includes(name));
  const always = (choices[0]?.required ?? []).filter(isAlwaysRequired);
  const required = [...new Set([...musts.flatMap(({ required }) => required ?? []), ...always])];
  const rest = Object.entries(schema).filter(([key]) => !DROPPED.has(key) && key !== "required");
  return { ...Object.fromEntries(rest), type: "object", properties, ...required.length > 0 && { required } };
}

/** A property may refer into a branch of the root, which then has to stay somewhere. */
function withBranchesKept(flat: Input, root: Input): Input {
  const branches = [...JSON.stringify(root).matchAll(REFERENCE_TO_BRANCH)];
  if (branches.length === 0) return flat;
  const kept = Object.fromEntries(branches.map(([, key, index]) => [`${key}_${index}`, Object(root[key])[index]]));
  const text = JSON.stringify({ ...flat, $defs: { ...Object(flat.$defs), ...kept } });
  return JSON.parse(text.replace(REFERENCE_TO_BRANCH, "$$defs/$1_$2"));
}

function anyOf(schemas: unknown[]): Input {
  const distinct = [...new Map(schemas.map((one) => [JSON.stringify(one), isObject(one) ? one : {}])).values()];
  return distinct.length === 1 ? distinct[0] : { anyOf: distinct };
}

/** Go's encoder, among others, writes `null` for an empty map or list. */
function withoutNulls(value: unknown): unknown {
  const keywords = ["properties", "required", "items", "description"];
  const dropNull = (key: string, inner: unknown) => inner === null && keywords.includes(key) ? undefined : inner;
  return JSON.parse(JSON.stringify(value ?? {}, dropNull));
}

function stringsIn(value: unknown): string[] {
  return Array.isArray(value) ? value.filter((item) => typeof item === "string") : [];
}

function isObject(value: unknown): value is Input {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}
