/** `fetch` as users expect it: through their proxy except to this machine, and trusting the system's certificates. @module */
import { withoutProxyFor } from "./patches.ts";

const clients = new Map<string, Deno.HttpClient>();

export function isLoopback({ hostname }: URL): boolean {
  return /^(localhost|127\.\d+\.\d+\.\d+|\[::1\])$/.test(hostname);
}

export function fetchAsUser(address: string | URL, init?: RequestInit): Promise<Response> {
  const url = new URL(address);
  const key = isLoopback(url) ? url.origin : url.protocol;
  return fetch(url, { ...init, client: clients.getOrInsertComputed(key, () => clientFor(url)) });
}

function clientFor(url: URL): Deno.HttpClient {
  const secure = url.protocol === "https:";
  const caCerts = secure
    ? (["system", "extra"] as const).flatMap((store) => process.getBuiltinModule("node:tls").getCACertificates(store))
    : [];
  if (!isLoopback(url)) return Deno.createHttpClient({ caCerts });
  return withoutProxyFor(url.hostname.replace(/^\[|\]$/g, ""), () => Deno.createHttpClient({ caCerts }));
}
