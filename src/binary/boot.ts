/**
 * The entry of a compiled binary. It unpacks the payload once, and then runs that as any other form does.
 * Deno's own extraction lets one process truncate the files that another is reading, and never removes any. @module
 */
import { messageOf } from "../base/failure.ts";
import { unpacked } from "./unpacked.ts";

/** Set by `tasks/compile.ts`. */
declare const PAYLOAD_ID: string;

try {
  const folder = unpacked(PAYLOAD_ID, () => Deno.readFileSync(new URL("payload", import.meta.url)));
  const path = `${folder}/node_modules/app/main.js`.replaceAll("\\", "/").replace(/^(?!\/)/, "/");
  await import(`file://${path.replace(/[%#?\s]/g, encodeURIComponent)}`);
} catch (error) {
  console.error(messageOf(error));
  Deno.exit(1);
}
