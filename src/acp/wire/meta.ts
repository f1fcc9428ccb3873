/** Reading and writing `_meta`, where all that the protocol does not define goes. @module */

export type Json = Record<string, unknown>;
export type WithMeta = { _meta?: Json | null };

export function isObject(value: unknown): value is Json {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}

export function objectAt(value: unknown, ...keys: string[]): Json | undefined {
  const found = keys.reduce((outer, key) => isObject(outer) ? outer[key] : undefined, value);
  return isObject(found) ? found : undefined;
}

export function withMeta<T extends object>(carrier: T, meta: Json): T {
  return { ...carrier, _meta: { ...(carrier as WithMeta)._meta, ...meta } };
}
