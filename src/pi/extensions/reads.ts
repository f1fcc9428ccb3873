/** Who hears of the files that this process reads. The patches and the importer are bundled apart, and share it. @module */

export const reads: { listener?(path: string): void } = Object(globalThis)[Symbol.for("pier-acp.reads")] ??= {};
