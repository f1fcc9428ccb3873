/** Air's place in `_meta`. @module */
import { type Json, objectAt, withMeta } from "../wire/meta.ts";

export function airOf(carrier: unknown): Json | undefined {
  return objectAt(carrier, "_meta", "jetbrains", "air");
}

export function withAir<T extends object>(carrier: T, air: Json): T {
  return withMeta(carrier, { jetbrains: { air: { version: 1, ...airOf(carrier), ...air } } });
}
