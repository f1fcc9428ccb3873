/** Keeps the values of a server's `env` and `headers` out of what the server says back. @module */
import type { McpServer } from "../../session/setup.ts";

/** An error loses little by a word too many. A result may rightly hold a path or a name from the settings. */
const HIDDEN_IN = {
  error: { names: /./, length: 4 },
  result: { names: /(key|token|secret|password|authorization|cookie)$/i, length: 12 },
};

/** Each value and each of its words, as in `Bearer TOKEN`, the longest first. */
export function secretsOf(server: McpServer, place: keyof typeof HIDDEN_IN): string[] {
  const { names, length } = HIDDEN_IN[place];
  return Object.entries<string>("env" in server ? server.env : "headers" in server ? server.headers : {})
    .flatMap(([name, value]) => names.test(name) ? [value, ...value.split(/\s+/)] : [])
    .filter((value) => value.length >= length).sort((a, b) => b.length - a.length);
}

export function hide(secrets: string[], text: string): string {
  return secrets.reduce((rest, secret) => rest.replaceAll(secret, "[hidden]"), text);
}
