/** A pi that knows nothing of Pier, as a user's own installation would be. */
const { main }: typeof import("@earendil-works/pi-coding-agent") = await import(
  new URL("../../../dist/node_modules/pi/dist/bundle/index.js", import.meta.url).href
);
await main(Deno.args);
