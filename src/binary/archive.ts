/** The payload as one file: a line of JSON that lists the files, and then their bytes, all compressed. @module */

export interface PackedFile {
  /** With forward slashes. */
  path: string;
  bytes: Uint8Array;
  mode: number;
}

export function pack(files: PackedFile[]): Uint8Array {
  const { Buffer } = process.getBuiltinModule("node:buffer");
  const list = JSON.stringify(files.map(({ path, bytes, mode }) => [path, bytes.length, mode]));
  const whole = Buffer.concat([Buffer.from(`${list}\n`), ...files.map(({ bytes }) => bytes)]);
  return process.getBuiltinModule("node:zlib").gzipSync(whole);
}

export function unpack(archive: Uint8Array): PackedFile[] {
  const whole = process.getBuiltinModule("node:zlib").gunzipSync(archive);
  let end = whole.indexOf("\n") + 1;
  const list: [string, number, number][] = JSON.parse(whole.toString("utf8", 0, end));
  return list.map(([path, size, mode]) => {
    end += size;
    return { path, mode, bytes: whole.subarray(end - size, end) };
  });
}
