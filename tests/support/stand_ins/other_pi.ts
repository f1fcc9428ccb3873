/** A pi that knows nothing of Pier, as a user's own installation would be. */
const { main } = await import(new URL("../../../dist/node_modules/pi/dist/bundle/index.js", import.meta.url));
await main(Deno.args);
