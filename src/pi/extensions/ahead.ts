/**
 * A standby's imports of the user's global extensions. Their factories run only once pi asks for them.
 * Invariant: a standby that has imported a file which has changed since says so, and is not used. @module
 */
import { createRequire } from "node:module";
import { isAbsolute, resolve } from "node:path";
import { ignore } from "../../base/async.ts";
import { stampAt } from "../../base/disk.ts";
import { codeFolder } from "../../base/environment.ts";
import { reads } from "./reads.ts";

export class ImportsAhead {
  readonly #imports = new Map<string, Promise<unknown>>();
  readonly #stamps = new Map<string, string>();
  readonly #launched = Promise.withResolvers<void>();
  #isAhead = false;
  #stalled = Promise.withResolvers<void>();

  /** Imports one after another, as pi would, until the launch. */
  async run(paths: string[], load: (path: string) => Promise<unknown>): Promise<void> {
    this.#isAhead = true;
    // An extension may read its settings as it is imported.
    reads.listener = (path) => void (path.startsWith(codeFolder()) || this.note(path));
    for (const path of paths) {
      if (!this.#isAhead) break;
      this.note(path);
      const loading = load(path);
      this.#imports.set(path, loading);
      this.#stalled = Promise.withResolvers();
      // pi reports a failure when it asks.
      await Promise.race([loading.catch(ignore), this.#stalled.promise]);
      for (const required of Object.keys(createRequire(import.meta.url).cache)) this.note(required);
    }
  }

  /** Says whether all that was imported is still as it was. */
  launch(): boolean {
    this.#isAhead = false;
    reads.listener = undefined;
    this.#launched.resolve();
    return this.#stamps.entries().every(([path, stamp]) => stampAt(path) === stamp);
  }

  /** Only once, as a reload must read the files again. */
  take(path: string): Promise<unknown> | undefined {
    const loading = this.#imports.get(path);
    this.#imports.delete(path);
    return loading;
  }

  note(path: string): void {
    if (this.#isAhead && !this.#stamps.has(resolve(path))) this.#stamps.set(resolve(path), stampAt(path));
  }

  /** What a module imports natively is not seen here. A package is replaced as a whole, but the user's own files wait. */
  async beforeNativeImport(path: string): Promise<void> {
    if (!this.#isAhead || !isAbsolute(path)) return;
    if (/[\\/]node_modules[\\/]/.test(path)) return this.note(path);
    this.#stalled.resolve();
    await this.#launched.promise;
  }
}
