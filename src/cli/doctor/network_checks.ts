/** Checks the proxy, the extra certificates, and that the model's server answers through them. @module */
import { X509Certificate } from "node:crypto";
import { join } from "node:path";
import { ModelRuntime } from "@earendil-works/pi-coding-agent";
import { messageOf } from "../../base/failure.ts";
import { fetchAsUser } from "../../base/http.ts";
import { SessionFolders } from "../../history/folders.ts";
import type { Settings } from "../settings.ts";
import { fail, type Finding, ok } from "./finding.ts";

const PROXY_VARIABLES = ["HTTPS_PROXY", "https_proxy", "HTTP_PROXY", "http_proxy"];
const CERTIFICATE_VARIABLES = ["NODE_EXTRA_CA_CERTS", "SSL_CERT_FILE", "DENO_CERT"];
const WAIT_MS = 10_000;

/** @param model As `provider/id`. */
export async function checkNetwork({ piArgs }: Settings, model: string | undefined): Promise<Finding[]> {
  const isSet = (name: string): boolean => Boolean(Deno.env.get(name));
  const proxies = PROXY_VARIABLES.filter(isSet).map(checkProxy);
  const certificates = CERTIFICATE_VARIABLES.filter(isSet).map(checkCertificates);
  const address = model && await addressOf(model, new SessionFolders(piArgs).agentDir);
  return [
    ...proxies.length > 0 ? proxies : [ok("proxy", "None is set")],
    ...certificates.length > 0 ? certificates : [ok("certificates", "The system's and Mozilla's")],
    ...address ? [await checkServer(address)] : [],
  ];
}

function checkProxy(name: string): Finding {
  const url = URL.parse(Deno.env.get(name) ?? "");
  // The value may hold a password.
  return url?.host
    ? ok("proxy", `${name} is ${url.protocol}//${url.host}`)
    : fail("proxy", `${name} is not a URL`, "Write it as http://host:port");
}

function checkCertificates(name: string): Finding {
  const path = Deno.env.get(name) ?? "";
  try {
    new X509Certificate(Deno.readTextFileSync(path));
    return ok("certificates", `${name} is ${path}`);
  } catch (error) {
    return fail("certificates", `${name} is ${path}: ${messageOf(error)}`, "Point it at a file of PEM certificates");
  }
}

/** A model that an extension provides is not found here. */
async function addressOf(model: string, agentDir: string): Promise<URL | null> {
  const files = { authPath: join(agentDir, "auth.json"), modelsPath: join(agentDir, "models.json") };
  const runtime = await ModelRuntime.create({ ...files, allowModelNetwork: false });
  return URL.parse(runtime.getModels().find(({ provider, id }) => `${provider}/${id}` === model)?.baseUrl ?? "");
}

/** Any HTTP answer will do, so no credential is sent. */
async function checkServer({ origin }: URL): Promise<Finding> {
  try {
    await fetchAsUser(origin, { method: "HEAD", redirect: "manual", signal: AbortSignal.timeout(WAIT_MS) });
    return ok("connection", `${origin} answers`);
  } catch (error) {
    const cause = messageOf(error instanceof Error && error.cause ? error.cause : error);
    const remedy = /certificate/i.test(cause)
      ? "Set NODE_EXTRA_CA_CERTS to the PEM file of the authority that signs for it"
      : "Check the provider's baseUrl, your network and HTTPS_PROXY";
    return fail("connection", `${origin} does not answer: ${cause}`, remedy);
  }
}
