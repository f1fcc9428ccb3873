/** State that outlives reloads of the extension. @module */
import { CHANNEL } from "../channel/protocol.ts";

/** Keeps a value for the life of the process. A reload evaluates our modules again, so their variables will not do. */
export function oncePerProcess<T>(name: string, create: () => T): T {
  const store = globalThis as Record<symbol, T | undefined>;
  return store[Symbol.for(`${CHANNEL}.${name}`)] ??= create();
}
