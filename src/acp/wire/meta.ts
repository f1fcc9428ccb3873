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

export function airOf(carrier: unknown): Json | undefined {
  return objectAt(carrier, "_meta", "jetbrains", "air");
}

export function withMeta<T extends object>(carrier: T, meta: Json): T {
  return { ...carrier, _meta: { ...(carrier as WithMeta)._meta, ...meta } };
}

export function withAir<T extends object>(carrier: T, air: Json): T {
  return withMeta(carrier, { jetbrains: { air: { version: 1, ...airOf(carrier), ...air } } });
}
