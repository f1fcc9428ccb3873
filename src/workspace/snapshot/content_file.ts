/** The contents of many files, end to end in one private file, which costs far less than a file for each. @module */

export interface Place {
  at: number;
  size: number;
}

export class ContentFile implements Disposable {
  readonly #file: Deno.FsFile;
  #size: number;

  constructor(path: string, use: "read" | "append") {
    const options = use === "read" ? { read: true } : { read: true, write: true, create: true, mode: 0o600 };
    this.#file = Deno.openSync(path, options);
    this.#size = this.#file.statSync().size;
  }

  get size(): number {
    return this.#size;
  }

  append(bytes: Uint8Array): Place {
    const at = this.#file.seekSync(this.#size, Deno.SeekMode.Start);
    for (let done = 0; done < bytes.length;) done += this.#file.writeSync(bytes.subarray(done));
    this.#size += bytes.length;
    return { at, size: bytes.length };
  }

  /** Gives `undefined` if the file has been cut short. */
  read({ at, size }: Place): Uint8Array | undefined {
    if (at + size > this.#size) return undefined;
    const bytes = new Uint8Array(size);
    this.#file.seekSync(at, Deno.SeekMode.Start);
    for (let done = 0; done < size;) {
      const count = this.#file.readSync(bytes.subarray(done));
      if (!count) return undefined;
      done += count;
    }
    return bytes;
  }

  [Symbol.dispose](): void {
    this.#file.close();
  }
}
