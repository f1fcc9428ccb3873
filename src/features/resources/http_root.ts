/** A root on a web server. Invariant: nothing is fetched over plain HTTP, not even after a redirect. @module */
import { messageOf } from "../../base/failure.ts";
import { fetchAsUser } from "../../base/http.ts";
import type { Root } from "./manifest.ts";
import { type Fetched, type Kind, KINDS, LIMITS, type Provided, readAtMost, stage, withLastGood } from "./staging.ts";

const MAX_REDIRECTS = 5;

export async function loadHttpRoot({ baseUrl, cache, paths }: Root<"http">): Promise<Provided> {
  const base = new URL(baseUrl);
  const signal = AbortSignal.timeout(LIMITS.ms);
  const fetchEntry = async (kind: Kind, path: string): Promise<{ entry?: Fetched; problem?: string }> => {
    // A server lists no folders, so a skill is named by its file, or by the folder that holds its SKILL.md.
    const parts = path.split("/").filter(Boolean);
    if (kind === "skills" && !path.endsWith(".md")) parts.push("SKILL.md");
    const url = new URL(base);
    url.pathname = [base.pathname.replace(/\/$/, ""), ...parts.map(encodeURIComponent)].join("/");
    const { value: base64, problem } = await withLastGood(url.href, cache.ttl, () => download(url, signal));
    const name = parts.slice(parts.at(-1) === "SKILL.md" ? -2 : -1).join("/");
    const source = url.origin + url.pathname;
    const entry = base64 === undefined ? undefined : { kind, source, files: [{ name, base64 }] };
    return { entry, problem: problem && `${path}: ${problem}` };
  };
  const results = await Promise.all(KINDS.flatMap((kind) => paths[kind].map((path) => fetchEntry(kind, path))));
  return {
    ...stage(results.flatMap(({ entry }) => entry ?? [])),
    problem: results.flatMap(({ problem }) => problem ?? []).join("\n"),
  };
}

async function download(start: URL, signal: AbortSignal): Promise<string> {
  let url = start;
  for (let redirects = 0; redirects <= MAX_REDIRECTS; redirects++) {
    if (url.protocol !== "https:") throw new Error("it redirects to an address that is not HTTPS");
    const response = await fetchAsUser(url, { redirect: "manual", signal }).catch((error) => {
      // A query may hold a token.
      throw new Error(messageOf(error.cause ?? error).replace(/\?[^\s)]*/g, ""));
    });
    if (response.ok) return response.body ? (await readAtMost(response.body, LIMITS.fileBytes)).toBase64() : "";
    await response.body?.cancel();
    const location = response.headers.get("location");
    if (!location || response.status >= 400) throw new Error(`the server answered ${response.status}`);
    url = new URL(location, url);
  }
  throw new Error("it redirects too often");
}
